"""A result comes in the container of its input."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]
COLUMNS = {"p0": [0.5, 0.0], "p1": [0.25, 0.25], "p2": [0.25, 0.75]}
ROWS = [[0.5, 0.25, 0.25], [0.0, 0.25, 0.75]]
HOLED = COLUMNS | {"p0": [0.5, None]}


def test_pandas_gives_pandas_on_the_same_index():
    index = pd.MultiIndex.from_tuples([("b", 1), ("a", 1)], names=["site", "visit"])
    frame = pd.DataFrame(COLUMNS, index)
    assert_series_equal(om.ord_map(frame), pd.Series([0, 2], index))
    assert_series_equal(om.crps([0, 2], frame), pd.Series([0.3125, 0.0625], index))
    assert_series_equal(om.is_unimodal(frame), pd.Series([True, True], index))
    words = pd.Categorical(["low", "high"], L, ordered=True)
    assert_series_equal(om.ord_map(frame, classes=L), pd.Series(words, index))
    assert_frame_equal(om.project_unimodal(frame), frame)
    assert_frame_equal(om.to_proba(frame, classes=L), frame.set_axis(L, axis=1))
    levels = pd.DataFrame({0.1: [1, 2], 0.9: [3, 3]}, index)
    assert_frame_equal(om.quantile(frame, [0.1, 0.9], classes=[1, 2, 3]), levels)


def test_polars_gives_polars():
    frame = pl.DataFrame(COLUMNS)
    assert om.ord_map(frame).equals(pl.Series([0, 2]), check_dtypes=True)
    words = pl.Series(["low", "high"], dtype=pl.Enum(L))
    assert om.ord_map(frame, classes=L).equals(words, check_dtypes=True)
    assert om.project_unimodal(frame).equals(frame)
    levels = om.quantile(frame, [0.1, 0.9], classes=L).to_dict(as_series=False)
    assert levels == {"0.1": ["low", "medium"], "0.9": ["high", "high"]}
    arrays = om.to_proba(pl.Series(ROWS))
    assert (arrays.dtype, arrays.to_list()) == (pl.Array(pl.Float64, 3), ROWS)


def test_arrow_gives_arrow():
    table = pa.table(COLUMNS)
    assert om.ord_map(table).equals(pa.array([0, 2]))
    words = om.ord_map(table, classes=L)
    assert (words.type.ordered, words.dictionary.to_pylist()) == (True, L)
    assert words.to_pylist() == ["low", "high"]
    assert om.project_unimodal(table).equals(table)
    assert om.to_proba(pa.array(ROWS)).equals(pa.array(ROWS, pa.list_(pa.float64(), 3)))


DAYS = [datetime.date(2020, 1, day) for day in (3, 2, 1)]


@pytest.mark.parametrize("classes", [L, [5, 7, 9], [0.5, 1.5, 2.5], DAYS])
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_missing_row_gives_a_null_label(frame, classes):
    decisions = om.ord_map(frame(HOLED), classes=classes, nan_policy="propagate")
    first, second = decisions.tolist() if hasattr(decisions, "tolist") else decisions.to_list()
    assert str(first) == str(classes[0])
    assert pd.isna(second)


@pytest.mark.parametrize(
    "classes",
    [L, [3, 2, 1], [0.5, 1, 1.5], [0, 1, "2+"], DAYS, [(0, 1), (1, 2), (2, 3)], [0, 1, 2**70]],
)
def test_decisions_in_arrays_are_the_labels_themselves(classes):
    assert om.ord_map(ROWS, classes=classes).tolist() == [classes[0], classes[2]]


@pytest.mark.parametrize("frame", [pl.DataFrame, pa.table])
def test_classes_of_mixed_types_fit_no_typed_column(frame):
    with pytest.raises(TypeError, match="give them as text"):
        om.ord_map(frame(COLUMNS), classes=[0, 1, "2+"])


def test_decisions_can_be_scored_as_labels():
    for frame in (pd.DataFrame(COLUMNS), pl.DataFrame(COLUMNS), pa.table(COLUMNS)):
        report = om.evaluate(om.ord_map(frame, classes=L), np.array(ROWS), columns=L)
        assert (report.classes, report.ord_map.mae) == (tuple(L), 0)
