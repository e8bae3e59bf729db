"""A scan of a Dask frame gives what the array functions give for all its rows."""

from collections import Counter
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import ordmap_fast as om
from ordmap_fast._engine.sweep import Sweep

L = ["low", "medium", "high"]
rng = np.random.default_rng(0)
P = rng.dirichlet(np.full(3, 0.3), 600)
Y = (rng.random((600, 1)) > P.cumsum(axis=1)).sum(axis=1)
TABLE = pd.DataFrame(P, pd.Index(np.arange(600) * 2 + 7, name="id"), L).assign(
    y=pd.Categorical.from_codes(Y, L, ordered=True),
    weight=rng.random(600),
    size=pd.Categorical.from_codes(np.arange(600) // 200, ["S", "M", "L"], ordered=True),
    count=pd.array([None, *range(599)], "Int16"),
)
CUTS = [0, 0, 7, 7, 300, 301, 600, 600]


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def cut(table=TABLE, cuts=CUTS, computed=None):
    """Return a frame of unknown sizes, which counts in `computed` how often each part is made."""

    def partition(bounds):
        if computed is not None:
            computed[bounds] += 1
        return table.iloc[slice(*bounds)]

    parts = [dask.delayed(partition, pure=False)(bounds) for bounds in pairwise(cuts)]
    return dd.from_delayed(parts, table.iloc[:0], verify_meta=False)


def figures(summary):
    return pytest.approx(summary.to_dict(flat=True), nan_ok=True)


def test_summaries_are_those_of_all_rows():
    data, arrays = om.scan(cut(), "y", L, "weight"), (TABLE.y, TABLE[L], TABLE.weight)
    assert data.evaluate().to_dict(flat=True) == figures(om.evaluate(*arrays))
    assert data.reliability().to_dict(flat=True) == figures(om.reliability(*arrays))
    groups = data.evaluate(by="size")
    assert list(groups) == ["S", "M", "L"]
    assert groups["M"].crps == pytest.approx(om.evaluate(*arrays, by=TABLE["size"])["M"].crps)


def test_a_frame_without_rows_gives_an_empty_report_and_an_empty_frame():
    data = om.scan(cut(cuts=[0, 0, 0]), "y", L)
    assert data.evaluate().n == 0
    assert data.score(["crps"], keep="weight").compute().shape == (0, 2)


def test_the_calibration_is_that_of_the_rows_in_memory(monkeypatch):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 200)
    found = om.scan(cut(), "y", L).calibrate(coverage=0.8, random_state=3)
    assert found == om.calibrate(TABLE.y, TABLE[L], coverage=0.8, random_state=3)


@pytest.mark.parametrize(
    "method",
    [om.Scan.evaluate, om.Scan.calibrate, lambda data: data.score().compute()],
    ids=["evaluate", "calibrate", "score"],
)
def test_a_method_computes_each_partition_once_and_binding_only_the_first(method):
    computed = Counter()
    data = om.scan(cut(TABLE.assign(row=list(P)), [0, 200, 400, 600], computed), "y", L)
    assert (data.classes, computed) == (tuple(L), {(0, 200): 1})
    method(data)
    assert computed == {(0, 200): 2, (200, 400): 1, (400, 600): 1}


def test_only_the_needed_columns_are_computed():
    def unwanted(partition):
        computed.append(len(partition))
        return partition.weight

    frame, computed = dd.from_pandas(TABLE, 3), []
    data = om.scan(frame.assign(spare=frame.map_partitions(unwanted, meta=TABLE.weight)), "y", L)
    computed.clear()
    data.evaluate()
    data.score(keep="count").compute()
    assert computed == []


def test_a_task_runs_on_one_thread_unless_told_otherwise(monkeypatch):
    seen, opened = set(), Sweep.__init__

    def spy(sweep, *arguments):
        opened(sweep, *arguments)
        seen.add(sweep.keywords["threads"])

    monkeypatch.setattr(Sweep, "__init__", spy)
    om.scan(cut(), "y", L).evaluate()
    om.scan(cut(), "y", L).score().compute()
    assert seen == {1}
    om.scan(cut(), "y", L, threads=3).evaluate()
    assert seen == {1, 3}


@pytest.mark.parametrize("frame", [cut, lambda table: dd.from_pandas(table, 4)])
def test_score_is_lazy_and_keeps_the_types_and_the_index(frame):
    table = TABLE.assign(row=list(P)).rename(columns={"weight": 5})
    frame = frame(table)
    data = om.scan(frame, "y", L)
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("the call was not lazy")):
        scored = data.score(["ord_map", "crps"])
    assert scored.divisions == frame.divisions
    expected = table.assign(ord_map=om.ord_map(TABLE[L], classes=L), crps=om.crps(Y, P))
    assert_frame_equal(scored.compute(), expected)
    assert scored.dtypes.equals(expected.dtypes)
    chosen = data.score("crps", keep=["count", 5, "id"], prefix="a_").compute()
    assert_frame_equal(chosen, table[["count", 5]].assign(a_crps=om.crps(Y, P)))


def test_a_row_without_a_result_is_null_in_one_type_for_all_partitions():
    table = pd.DataFrame({"p0": [0.75, 0.25, np.nan], "p1": [0.25, 0.75, np.nan]}, [5, 5, 5])
    scored = om.scan(cut(table, [0, 2, 3]), nan_policy="propagate").score("ord_map", keep=[])
    assert_frame_equal(
        scored.compute(), pd.DataFrame({"ord_map": [0, 1, None]}, [5] * 3, dtype="Int64")
    )
    assert scored.partitions[0].compute().dtypes.equals(scored.dtypes)


def test_lists_and_the_fields_of_structs_are_read():
    table = pd.DataFrame({"model": [{"p": list(row), "y": y} for row, y in zip(P, Y, strict=True)]})
    data = om.scan(cut(table), "model.y", "model.p")
    assert data.evaluate().crps == pytest.approx(om.crps(Y, P).mean())
    assert_allclose(data.score("crps").compute().crps, om.crps(Y, P))


def test_a_bad_row_has_its_block_and_its_column(tmp_path):
    table = TABLE.assign(**{f"spare {k}": 0.5 for k in range(20)})
    table.iloc[250, 1] = np.nan
    dd.from_pandas(table, 6).to_parquet(tmp_path)
    data = om.scan(dd.read_parquet(tmp_path), "y", L)
    for method in data.evaluate, data.score(keep=[]).compute:
        with pytest.raises(om.RowError, match="block 2, row 50, column 'medium'") as caught:
            method()
        assert (caught.value.block, caught.value.row) == (2, 50)


EVERY_METHOD = pytest.mark.parametrize(
    "method", [om.Scan.evaluate, lambda data: data.score().compute()], ids=["evaluate", "score"]
)


@EVERY_METHOD
def test_small_partitions_do_not_hide_a_mix_up(method):
    table, cuts = TABLE.assign(y=Y), range(0, 601, 5)
    with pytest.raises(ValueError, match="look like probabilities"):
        method(om.scan(cut(table, cuts), "y", L, kind="logits"))
    with pytest.raises(ValueError, match="go far better") as caught:
        method(om.scan(cut(table, cuts), "y", sorted(L)))
    with pytest.raises(ValueError, match="go far better") as whole:
        om.evaluate(Y, table[sorted(L)])
    assert str(caught.value) == str(whole.value)


def test_a_partition_is_not_refused_for_what_the_whole_passes():
    table = pd.DataFrame([[0.25, 1]] * 30 + [[0.25, 0.5]] * 10, columns=["f0", "f1"])
    data = om.scan(cut(table, [0, 30, 40]), proba=["f0", "f1"], kind="cdf")
    assert data.evaluate().n == 40
    assert data.score("mean").compute()["mean"].tolist() == [0.75] * 30 + [1.25] * 10


def test_a_shuffle_is_not_redone_for_each_partition(tmp_path):
    computed, cuts = Counter(), range(0, 601, 100)
    frame = cut(TABLE.assign(key=range(600)), cuts, computed).shuffle("key")
    data = om.scan(frame, "y", L)
    computed.clear()
    data.score("crps", keep="key", to=tmp_path / "scored.parquet")
    assert computed == dict.fromkeys(pairwise(cuts), 1)
    scored = pq.read_table(tmp_path / "scored.parquet").sort_by("key")
    assert_allclose(scored["crps"], om.crps(Y, P))
    other = om.scan(TABLE.assign(key=range(600)), "y", L)
    assert data.compare({"same": other}, on="key")["same"].crps.difference == 0
    assert computed == dict.fromkeys(pairwise(cuts), 2)
