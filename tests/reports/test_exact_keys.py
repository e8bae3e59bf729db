"""Keys that differ are different groups, and `to_frame` gives each back as it came."""

import datetime as dt
import pickle
from collections import Counter
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ordmap_fast as om

LIBRARIES = ["pandas", "polars", "pyarrow"]
BERLIN = ZoneInfo("Europe/Berlin")
# In Berlin these are 01:30, 02:30, 02:15, 02:30 and 03:30: at 03:00 the clocks go back an hour.
MIDNIGHT = dt.datetime(2026, 10, 25, tzinfo=dt.UTC)
INSTANTS = [MIDNIGHT + dt.timedelta(minutes=minutes) for minutes in (-30, 30, 75, 90, 150)]
ROWS = [3, 1, 4, 3, 0, 2, 3, 1]
SIZES = [1, 2, 1, 3, 1]
TIMES = pa.array([INSTANTS[row] for row in ROWS]).cast(pa.timestamp("us", "Europe/Berlin"))
ZONED_COLUMNS = {
    "arrow": TIMES,
    "arrow dictionary": TIMES.dictionary_encode(),
    "polars": pl.Series(TIMES),
    "pandas": TIMES.to_pandas(),
    "pandas with arrow": pd.Series(TIMES, dtype=pd.ArrowDtype(TIMES.type)),
    "list": [INSTANTS[row].astimezone(BERLIN) for row in ROWS],
}


def reports_by(keys, rows=None):
    return om.evaluate(None, np.full((rows or len(keys), 2), 0.5), by=keys)


def first_column(frame):
    if isinstance(frame, pd.DataFrame):
        return pa.array(frame.iloc[:, 0])
    return pa.table(frame)[0].combine_chunks()


@pytest.mark.parametrize("column", ZONED_COLUMNS.values(), ids=ZONED_COLUMNS)
def test_the_hour_that_comes_twice_has_two_groups_for_each_time(column):
    reports = pickle.loads(pickle.dumps(reports_by(column)))
    assert [key.timestamp() for key in reports] == [time.timestamp() for time in INSTANTS]
    assert [report.n for report in reports.values()] == SIZES
    assert [reports[time.astimezone(BERLIN)].n for time in INSTANTS] == SIZES
    assert [reports[time].n for time in INSTANTS] == SIZES
    for library in LIBRARIES:
        keys = first_column(reports.to_frame(library))
        assert keys.type.tz == "Europe/Berlin"
        assert keys.cast(pa.timestamp("us", "UTC")).to_pylist() == INSTANTS


def test_zoned_times_add_up_row_by_row_and_across_containers():
    columns = ZONED_COLUMNS.values()
    reports = sum(om.evaluate(None, [[1, 0]], by={"t": TIMES[row : row + 1]}) for row in range(8))
    assert [report.n for report in reports.values()] == SIZES
    reports = sum(reports_by({"t": column}, 8) for column in columns)
    assert [report.n for report in reports.values()] == [len(columns) * n for n in SIZES]


def test_zoned_times_stay_apart_beside_another_key_and_as_clusters():
    for by in ({"time": TIMES, "site": ["a"] * 8}, [(time, "a") for time in ZONED_COLUMNS["list"]]):
        reports = reports_by(by, 8)
        assert [reports[time.astimezone(BERLIN), "a"].n for time in INSTANTS] == SIZES
    models = {"coin": [0.5, 0.5], "sure": [1, 0]}
    assert om.compare_models([0, 1] * 4, models, clusters=TIMES).cluster_count == 5


@given(st.lists(st.sampled_from([2**53, 2**53 + 1, 2**63 + 1, 2**63 + 2, -1, 0.5, np.nan])))
def test_a_list_of_numbers_keeps_every_digit(keys):
    keys = [2**53, *keys]
    sizes = Counter(None if key != key else key for key in keys)
    reports = reports_by(keys)
    assert {key: report.n for key, report in reports.items()} == sizes
    found = reports.to_frame("pandas")["group"].dropna().tolist()
    assert found == sorted(sizes.keys() - {None})


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**64 - 2, 2**64 - 1, None], pa.uint64()),
        pa.array([2**53, 2**53 + 1, None]),
        pa.array([1, 2, None], pa.timestamp("ns")),
        pa.array([1, 2, None], pa.timestamp("ns", "UTC")),
        pa.array([1, 2, None], pa.duration("ns")),
    ],
    ids=lambda column: str(column.type),
)
def test_a_frame_of_any_library_has_the_keys_unchanged(column, library):
    for keys in (column, pl.Series(column)):
        assert first_column(reports_by(keys).to_frame(library)).equals(column)


@pytest.mark.parametrize("library", LIBRARIES)
def test_no_key_column_takes_the_place_of_another(library):
    by = {"n": [1, 2], "by_n": [3, 4], "by_by_n": [5, 6]}
    frame = reports_by(by, 2).to_frame(library)
    found = {name: np.asarray(frame[name]).tolist() for name in ("by_by_by_n", *by)}
    assert found == {"by_by_by_n": [1, 2], "by_n": [3, 4], "by_by_n": [5, 6], "n": [1, 1]}


def test_times_of_day_that_python_cannot_tell_apart_are_refused_with_the_cure():
    times = pa.array([1000, 1001], pa.time64("ns"))
    assert list(reports_by(times[:1])) == [dt.time(microsecond=1)]
    with pytest.raises(TypeError, match="cast them to integers"):
        reports_by(times)
    assert list(reports_by(times.cast(pa.int64()))) == [1000, 1001]
