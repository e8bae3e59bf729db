"""Arguments whose rows are, or may be, in different orders are never paired by position."""

import re

import dask.array as da
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import ordmap_fast as om

LABELS = np.array([0, 1, 2, 2, 1, 0])
PERFECT = np.eye(3)[LABELS]
SHUFFLE = [4, 2, 0, 5, 3, 1]
TABLE = pa.table({"y": LABELS, "w": [1.0] * 6} | {f"p{k}": PERFECT[:, k] for k in range(3)})

# Each takes labels, predictions and a third argument for each row.
WITH_A_THIRD = {
    "by": lambda y, p, third: om.evaluate(y, p, by=third),
    "several keys": lambda y, p, third: om.evaluate(y, p, by={"a": LABELS, "b": third}),
    "weights": lambda y, p, third: om.evaluate(y, p, third),
    "reliability": lambda y, p, third: om.reliability(y, p, sample_weight=third),
    "calibrate": lambda y, p, third: om.calibrate(y, p, sample_weight=third),
    "profile": lambda y, p, third: om.Profile.of(y, p, sample_weight=third),
    "rules": lambda y, p, third: om.compare_rules(y, p, third),
    "clusters": lambda y, p, third: om.compare_models(y, {"a": [0.5, 0.5, 0], "b": p}, third),
}
each_summary = pytest.mark.parametrize("call", WITH_A_THIRD.values(), ids=WITH_A_THIRD)


@each_summary
@pytest.mark.parametrize("container", [np.array, pl.DataFrame, pd.DataFrame, da.from_array])
def test_two_indexes_in_different_orders_are_refused_whatever_holds_proba(call, container):
    y, third = pd.Series(LABELS, [*"abcdef"]), pd.Series([1, 1, 1, 2, 2, 2], [*"abcdef"])
    with pytest.raises(ValueError, match="and y_true have the same index in different orders"):
        call(y.iloc[SHUFFLE], container(PERFECT[SHUFFLE]), third)


def test_the_cure_for_a_shuffled_index_gives_the_right_groups():
    given = {"y_true": pd.Series(LABELS).iloc[SHUFFLE], "by": pd.Series([*"aabbbb"])}
    proba = np.tile([1, 0, 0], (6, 1))
    with pytest.raises(ValueError, match="different orders") as caught:
        om.evaluate(proba=proba, **given)
    given["by"] = eval(re.search(r"pass (\S+)", str(caught.value))[1], dict(given))
    reports = om.evaluate(proba=proba, **given)
    assert (reports["a"].crps, reports["b"].crps) == (1 / 2, 5 / 4)


def test_weights_and_groups_are_compared_with_each_other():
    weights = pd.Series([1, 2, 3, 4, 5, 6])
    with pytest.raises(ValueError, match="by and sample_weight have the same index"):
        om.evaluate(LABELS, PERFECT, weights, by=pd.Series(LABELS)[::-1])


def test_equal_and_unrelated_indexes_pair_by_position():
    y = pd.Series(LABELS, SHUFFLE)
    for index in (SHUFFLE, range(10, 16)):
        reports = om.evaluate(y, PERFECT, by=pd.Series([*"aabbbb"], index))
        assert (reports["a"].n, reports.total.crps) == (2, 0)


@pytest.mark.parametrize("rearrange", [lambda w: w.T, lambda w: w[::-1], lambda w: w[:, ::-1].T])
def test_xarrays_beside_a_plain_array_must_be_arranged_alike(rearrange):
    grid = {"lat": [0, 10], "lon": [1, 2]}
    given = {"y_true": xr.DataArray([[0, 1], [2, 0]], grid)}
    given["sample_weight"] = rearrange(xr.DataArray([[0, 1], [0, 0]], grid))
    proba = np.tile([1, 0, 0], (2, 2, 1))
    with pytest.raises(ValueError, match="in different orders") as caught:
        om.evaluate(proba=proba, **given)
    given["sample_weight"] = eval(re.search(r"pass (\S+)", str(caught.value))[1], dict(given))
    assert om.evaluate(proba=proba, **given).crps == 1


@pytest.fixture
def joined():
    """A DuckDB join of labels with their perfect predictions."""
    with duckdb.connect() as connection:
        connection.register("rows", TABLE.append_column("id", [range(6)]))
        yield connection.sql(
            "select a.y, a.w, b.p0, b.p1, b.p2 from rows a join rows b on a.id = b.id"
        )


def test_a_query_is_refused_beside_any_other_argument_for_each_row(joined):
    y, proba = joined.select("y"), joined.select("p0, p1, p2")
    for call in (
        lambda: om.evaluate(y, proba),
        lambda: om.crps(y, PERFECT),
        lambda: om.crps(LABELS, proba),
        lambda: om.score(LABELS.tolist(), proba),
        lambda: om.evaluate(None, proba, np.ones(6)),
        lambda: om.evaluate(None, proba, by=LABELS),
        lambda: om.evaluate(None, PERFECT, by=joined.select("y, w")),
        lambda: om.compare_models(LABELS, {"array": PERFECT, "query": proba}),
        lambda: om.compare_models(y, {"array": PERFECT, "coin": [0.5, 0.5, 0]}),
    ):
        with pytest.raises(TypeError, match="is a lazy query"):
            call()


@each_summary
def test_no_summary_takes_a_query_as_its_third_argument(call, joined):
    with pytest.raises(TypeError, match="is a lazy query"):
        call(LABELS, PERFECT, joined.select("w"))


def test_a_query_is_read_by_itself_and_once_it_is_collected(joined):
    assert sorted(om.ord_map(joined.select("p0, p1, p2")).to_pylist()) == sorted(LABELS)
    assert om.evaluate(None, joined.select("p0, p1, p2")).n == 6
    table = joined.to_arrow_table()
    assert om.evaluate(table["y"], table.select(["p0", "p1", "p2"]), table["w"]).crps == 0


def test_the_refusal_of_a_query_names_scan_which_reads_it(joined):
    with pytest.raises(TypeError, match=r"ordmap_fast\.scan\(query, label="):
        om.evaluate(joined.select("y"), joined.select("p0, p1, p2"))
    for query in joined, SparkLikeFrame(TABLE):
        assert om.scan(query, label="y", proba=["p0", "p1", "p2"]).evaluate().crps == 0


class SparkLikeFrame:
    """What the intake sees of a `pyspark.sql.DataFrame`: an Arrow stream, and a plan to collect."""

    def __init__(self, table):
        self._table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self._table.__arrow_c_stream__(requested_schema)

    def collect(self):
        return self._table.to_pylist()


@pytest.mark.parametrize("lazy", [SparkLikeFrame, lambda table: pl.DataFrame(table).lazy()])
def test_the_queries_of_other_engines_are_refused_too(lazy):
    y, proba = TABLE.select(["y"]), TABLE.select(["p0", "p1", "p2"])
    for pair in ((lazy(y), lazy(proba)), (y, lazy(proba)), (lazy(y), proba)):
        with pytest.raises(TypeError, match="is a lazy query"):
            om.evaluate(*pair)
