"""`evaluate(by=...)`: each group's report is that of its rows, whatever the keys are."""

import datetime as dt
import enum
import json
import pickle
import tracemalloc
from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import ordmap_fast as om

Site = enum.Enum("Site", "A B")
DAYS = [dt.date(2020, 1, 2), dt.date(2020, 1, 1)]
TIMES = [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 1)]
ZONED = [time.replace(tzinfo=dt.UTC) for time in TIMES]


def sample(n, k=3):
    rng = np.random.default_rng(0)
    return rng.integers(0, k, n), rng.dirichlet(np.ones(k), n), rng.integers(0, 4, n) / 2


def assert_same(found, expected):
    own, other = found.to_dict(flat=True), expected.to_dict(flat=True)
    assert list(own) == list(other)
    assert_allclose([*own.values()], [*other.values()], 1e-9, 1e-7)
    if expected.mode:
        assert_allclose(found.mode.confusion, expected.mode.confusion)


def assert_same_groups(found, expected):
    assert list(found) == list(expected)
    for key in expected:
        assert_same(found[key], expected[key])
    assert_same(found.total, expected.total)


@pytest.mark.parametrize("labelled", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "k", "count"), [(500, 3, 4), (120_000, 5, 7), (300, 40, 25)])
def test_each_group_has_the_report_of_its_rows(backend, n, k, count, weighted, labelled):
    y, p, w = sample(n, k)
    by, keywords = np.arange(n) ** 2 // 5 % count, {"nan_policy": "propagate", "ignore_label": -1}
    y[::11], p[::13] = -1, np.nan

    def evaluate(rows, **more):
        labels, weights = y[rows] if labelled else None, w[rows] if weighted else None
        return om.evaluate(labels, p[rows], weights, **more, **keywords)

    reports = evaluate(slice(None), by=by)
    frame = reports.to_frame().set_index("group")
    assert list(reports) == list(frame.index) == sorted(set(by))
    for key, report in reports.items():
        assert_same(report, evaluate(by == key))
        assert_allclose(frame.loc[key], [*report.to_dict(flat=True).values()])
    assert_same(reports.total, evaluate(slice(None)))


def repeated(column):
    """Return the rows 0, 1, 0 of a column, and its last twice."""
    rows = [0, 1, 0, len(column) - 1, len(column) - 1]
    if isinstance(column, list):
        return [column[row] for row in rows]
    return column[rows] if isinstance(column, np.ndarray | pl.Series) else column.take(rows)


@pytest.mark.parametrize(
    ("column", "high", "low"),
    [
        (["b", "a", None], "b", "a"),
        (["b", "", np.nan], "b", ""),
        ([2, 1, None], 2, 1),
        ([2**70, 1, None], 2**70, 1),
        ([(1, "b"), (1, "a"), None], (1, "b"), (1, "a")),
        ([Decimal(2), Decimal(1), None], 2, 1),
        ([*DAYS, None], *DAYS),
        (np.array([0.5, -0.0, np.nan], "f2"), 0.5, 0),
        (np.array([np.inf, -np.inf, np.nan], ">f8"), np.inf, -np.inf),
        (np.array([*DAYS, None], "M8[D]"), *DAYS),
        (np.array([*TIMES, None], "M8[ns]"), *TIMES),
        (np.array([2, 1, None], "m8[s]"), dt.timedelta(0, 2), dt.timedelta(0, 1)),
        (np.array(["b", "a", None], np.dtypes.StringDType(na_object=None)), "b", "a"),
        (np.ma.masked_equal([2, 1, 0], 0), 2, 1),
        (pd.Series(["b", "a", None], dtype="string"), "b", "a"),
        (pd.Series(["b", "a", None], dtype="category"), "b", "a"),
        (pd.Series([2**60 + 1, 2**60, None], dtype="Int64"), 2**60 + 1, 2**60),
        (pd.Series([True, False, None], dtype="boolean"), True, False),
        (pd.Series([*TIMES, None]), *TIMES),
        (pd.Series([*ZONED, None]), *ZONED),
        (pd.PeriodIndex(["2021", "2020", None], freq="Y"), pd.Period("2021"), pd.Period("2020")),
        (pd.cut(pd.Series([2, 1, 9]), [0, 1, 2]), pd.Interval(1, 2), pd.Interval(0, 1)),
        (pl.Series(["b", "a", None]), "b", "a"),
        (pl.Series(["b", "a", None], dtype=pl.Categorical), "b", "a"),
        (pl.Series([2**60 + 1, 2**60, None]), 2**60 + 1, 2**60),
        (pl.Series([True, False, None]), True, False),
        (pl.Series([*DAYS, None]), *DAYS),
        (pl.Series([*TIMES, None]), *TIMES),
        (pl.Series([*ZONED, None]), *ZONED),
        (pa.array([b"b", b"a", None]), b"b", b"a"),
        (pa.array([Decimal(2), Decimal(1), None]), 2, 1),
        (pa.chunked_array([[1.5], [0.5, None]]), 1.5, 0.5),
        (pd.Categorical(["high", "low", None], ["low", "unused", "high"], True), "high", "low"),
        (pl.Series(["high", "low", None], dtype=pl.Enum(["low", "high"])), "high", "low"),
    ],
)
def test_keys_of_any_type_come_in_order_and_a_missing_one_last(column, high, low):
    y, p, _ = sample(5)
    by = repeated(column)
    reports = om.evaluate(y, p, by=by)
    assert [(key, report.n) for key, report in reports.items()] == [(low, 1), (high, 2), (None, 2)]
    assert_same(reports[high], om.evaluate(y[[0, 2]], p[[0, 2]]))
    parts = [om.evaluate(y[rows], p[rows], by=by[rows]) for rows in (slice(2), slice(2, 5))]
    assert_same_groups(pickle.loads(pickle.dumps(parts[0])) + parts[1], reports)
    if not isinstance(high, tuple | pd.Period | pd.Interval) and high != 2**70:
        for library in ("polars", "pyarrow"):
            assert pa.table(reports.to_frame(library))[0].to_pylist() == [low, high, None]
    keys = reports.to_frame("pandas").iloc[:, 0]
    assert keys.isna().tolist() == [False, False, True]
    assert keys[0] != keys[1]


@pytest.mark.parametrize(
    "keys",
    [
        np.array([False, True]),
        np.array([-128, 127], "i1"),
        np.array([-(2**63), 2**63 - 1]),
        np.array([2**63 - 2, 2**63 - 1]),
        np.array([1, 2**64 - 1], "u8"),
        np.array([1, 300], ">i4"),
        np.array(["a", "a" * 40]),
        np.array([b"a", b"b"]),
        np.array([1, "1"], object),
        np.array([Site.A, Site.B]),
    ],
)
def test_keys_keep_their_values(backend, keys):
    y, p, _ = sample(200)
    reports = om.evaluate(y, p, by=np.resize(keys, 400).repeat(2)[:400:2])
    assert {key: own.n for key, own in reports.items()} == dict.fromkeys(keys.tolist(), 100)
    assert reports.to_frame()["group"].tolist() == keys.tolist()


def test_times_of_any_container_are_one_group_unless_nanoseconds_part_them():
    y, p, _ = sample(2)
    stamps = np.array(TIMES, "M8[ns]")
    parts = [
        om.evaluate(y, p, by=by) for by in (stamps, stamps.astype("M8[s]"), pd.Series(TIMES), TIMES)
    ]
    assert {key: own.n for key, own in sum(parts).items()} == dict.fromkeys(TIMES, 4)
    close = stamps[0] + np.arange(2)
    assert [om.evaluate(y, p, by=close)[key].n for key in (TIMES[0], close[1])] == [1, 1]


def test_equal_keys_are_one_group(backend):
    y, p, _ = sample(4)
    twice = pa.DictionaryArray.from_arrays([0, 1, 2, 3], ["a", "b", "c", "a"])
    for by, sizes in [
        (twice, {"a": 2, "b": 1, "c": 1}),
        (
            pa.chunked_array(
                [twice[:2], pa.array(["a", "b"]).dictionary_encode().cast(twice.type)]
            ),
            {"a": 2, "b": 2},
        ),
        (np.array([0.0, -0.0, np.nan, -np.nan]), {0: 2, None: 2}),
        (np.array([None, np.nan, pd.NA, pd.NaT]), {None: 4}),
    ]:
        assert {key: own.n for key, own in om.evaluate(y, p, by=by).items()} == sizes


@pytest.mark.parametrize(
    "container",
    [dict, pd.DataFrame, pl.DataFrame, pa.table, lambda c: pd.DataFrame(c).to_records(False)],
)
def test_several_keys_give_tuples(backend, container):
    y, p, _ = sample(5)
    reports = om.evaluate(y, p, by=container({"site": [*"bab", None, "b"], "n": [2, 9, 1, 1, 2]}))
    assert reports.by == ("site", "n")
    assert list(reports) == [("a", 9), ("b", 1), ("b", 2), (None, 1)]
    assert_same(reports["b", 2], om.evaluate(y[::4], p[::4]))
    frame = reports.to_frame()
    assert type(frame) is {pl.DataFrame: pl.DataFrame, pa.table: pa.Table}.get(
        container, pd.DataFrame
    )
    assert [np.asarray(frame[name]).tolist() for name in ("by_n", "n")] == [
        [9, 1, 2, 1],
        [1, 1, 2, 1],
    ]


def test_a_list_of_columns_or_of_names_is_refused_with_the_cure():
    y, p, _ = sample(3)
    for by in ([y, y], ["site", "year"], "site"):
        with pytest.raises((TypeError, ValueError), match="a frame or dictionary"):
            om.evaluate(y, p, by=by)


def test_an_error_about_a_key_names_it():
    y, p, _ = sample(3)
    with pytest.raises(ValueError, match=r"by\['year'\] has length 2"):
        om.evaluate(y, p, by={"site": y, "year": y[:2]})
    with pytest.raises(ValueError, match="same index in different orders"):
        om.evaluate(y, pd.DataFrame(p), by=pd.DataFrame({"a": y, "b": y})[::-1])


def test_xarray_keys_are_broadcast_by_dimension():
    y, p, _ = sample(6)
    proba = xr.DataArray(p.reshape(2, 3, 3), {"lead": [6, 3]}, ("lead", "x", "k"))
    reports = om.evaluate(y.reshape(2, 3), proba, by=proba.lead)
    assert (reports.by, list(reports)) == (("lead",), [3, 6])
    assert_same(reports[6], om.evaluate(y[:3], p[:3]))


@given(
    st.lists(st.tuples(st.integers(0, 60), st.booleans(), st.booleans()), min_size=1, max_size=4),
    st.sampled_from([3, 30]),
    st.sampled_from([1, 1000]),
    st.booleans(),
)
def test_batches_add_up_whatever_their_groups_and_weights(batches, k, stride, several):
    y, p, w = sample(240, k)
    by = {"a": np.arange(240) ** 2 // 7000 * -stride} | ({"b": y % 2} if several else {})
    parts, stop = [], 0
    for size, weighted, as_objects in batches:
        rows, stop = slice(stop, stop + size), stop + size
        w[rows] = w[rows] if weighted else 1
        keys = {name: key[rows].astype(object if as_objects else int) for name, key in by.items()}
        parts.append(om.evaluate(y[rows], p[rows], w[rows] if weighted else None, by=keys))
    whole = om.evaluate(y[:stop], p[:stop], w[:stop], by={n: key[:stop] for n, key in by.items()})
    assert_same_groups(sum(parts), whole)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize("other_groups", [600, 5000])
def test_few_rows_in_many_groups_add_to_many_rows_in_fewer(weighted, step, other_groups):
    """The confusion matrices of the one are a list of cells, and those of the other an array."""
    y, p, w = sample(12_000)
    by = np.concatenate([np.arange(8000) % 600, 300 + np.arange(4000) * 7 % other_groups])
    parts = [
        om.evaluate(y[rows], p[rows], w[rows] if weighted else None, by=by[rows])
        for rows in (slice(8000), slice(8000, None))
    ]
    found, whole = sum(parts[::step]), om.evaluate(y, p, w if weighted else None, by=by)
    assert list(found) == list(whole)
    for key in list(whole)[::50]:
        assert_same(found[key], whole[key])
    assert_same(found.total, whole.total)


def test_only_like_groups_add():
    y, p, _ = sample(3)
    for other, cause in [
        (om.evaluate(y, p, by={"site": y}), "groups by"),
        (om.evaluate(None, p, by=y), "with labels"),
    ]:
        with pytest.raises(ValueError, match=cause):
            om.evaluate(y, p, by=y) + other


@pytest.mark.parametrize("count", [10, 30_000])
def test_the_thread_count_changes_no_bit(count):
    y, p, w = sample(600_000, 8)
    by = np.arange(len(y)) % count
    one, three = (om.evaluate(y, p, w + 0.1, by=by, threads=t).to_frame() for t in (1, 3))
    pd.testing.assert_frame_equal(one, three, check_exact=True)
    assert_allclose(
        one["ord_map_mae"],
        np.bincount(by, (w + 0.1) * abs(om.ord_map(p) - y)) / np.bincount(by, w + 0.1),
    )


def test_the_worst_groups_are_those_of_highest_crps_or_else_the_largest():
    p = [[1, 0, 0], [0, 0, 1], [0, 1, 0], [0, 1, 0], [np.nan] * 3]
    keywords = {"by": [*"abccd"], "nan_policy": "propagate"}
    worst = om.evaluate([0] * 5, p, **keywords).worst(3)
    assert [(key, own.crps) for key, own in worst.items()] == [("b", 2), ("c", 1), ("a", 0)]
    assert list(om.evaluate(None, p, **keywords).worst(1)) == ["c"]
    with pytest.raises(ValueError, match="count"):
        om.evaluate(None, p, **keywords).worst(-1)


def test_groups_print_as_a_table_and_give_plain_values():
    y, p, _ = sample(60)
    reports = om.evaluate(y, p, by=[f"<b>\x1b{row % 30}" for row in range(60)])
    lines = str(reports).splitlines()
    assert lines[0].startswith("30 groups, the worst 20 shown")
    assert (len(lines), lines[-1].split()[:2]) == (23, ["total", "60"])
    assert "\x1b" not in str(reports)
    assert "<b>" not in reports._repr_html_()
    assert json.dumps(reports.to_dict()) == json.dumps({k: r.to_dict() for k, r in reports.items()})


@pytest.mark.parametrize("by", [[], np.array([], "U1"), {"a": [], "b": np.array([], int)}])
def test_no_rows_make_no_groups(backend, by):
    reports = om.evaluate([], np.empty((0, 3)), by=by)
    assert (len(reports), reports.total.n, reports.worst(), reports.to_dict()) == (0, 0, {}, {})
    assert len(reports.to_frame()) == 0
    assert str(reports).startswith("0 groups")


def test_dask_gives_the_local_groups():
    y, p, w = sample(90)
    frame = pd.DataFrame(p).assign(
        y=y, w=w, site=[*"ab" * 30, *[None] * 30], day=np.arange(90) // 20
    )
    lazy, keys = dd.from_pandas(frame, 4), ["site", "day"]
    for own, by in [(lazy[keys], keys), (frame[keys], keys), (lazy["site"], "site")]:
        expected = om.evaluate(y, p, w, by=frame[by])
        assert_same_groups(
            om.evaluate(lazy["y"], lazy[[0, 1, 2]], lazy["w"], by=own).compute(), expected
        )
        assert_same_groups(om.evaluate(y, da.from_array(p, 25), w, by=own).compute(), expected)


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("n", "k", "count", "most"),
    [(200, 1000, 200, 30e6), (100_000, 10, 100_000, 100e6), (1_000_000, 5, 5000, 20e6)],
)
def test_memory_follows_the_cells_that_occur(n, k, count, most):
    y, p, _ = sample(200, k)
    y, p, by = np.resize(y, n), np.resize(p, (n, k)), np.arange(n) % count

    def use():
        reports = om.evaluate(y, p, by=by, threads=1)
        assert len(reports.to_frame()) == count
        assert str(reports)

    assert peak_of(use) < most


def test_a_profile_takes_a_fraction_of_the_memory_of_its_rows():
    y, p, _ = sample(100, 100)
    om.Profile.of(y, p)
    y, p = np.resize(y, 100_000), np.resize(p, (100_000, 100))
    assert peak_of(lambda: om.Profile.of(y, p, threads=1)) < p.nbytes / 4


@pytest.mark.parametrize(
    "keys",
    [
        np.array(["2020-01-01", "NaT", "2020-01-01"], "M8[D]"),
        np.array(["2020-01-01", "NaT", "2020-01-01"], "M8[ns]"),
        np.array([1, "NaT", 1], "m8[h]"),
        np.array([0.5, np.nan, 0.5]),
    ],
)
def test_a_group_is_found_by_the_entry_of_its_key_column(keys):
    rows = [0, 1, 1], [[0.5, 0.5]] * 3
    one, two = om.evaluate(*rows, by=keys), om.evaluate(*rows, by={"a": keys, "b": [7] * 3})
    assert [one[key].n for key in keys] == [two[key, 7].n for key in keys] == [2, 1, 2]
    assert "other" not in one


def test_a_distant_date_survives_adding_times_of_a_finer_unit():
    far, near = np.array(["9999-12-31"], "M8[D]"), np.array(["2020-01-01"], "M8[ns]")
    both = sum(om.evaluate([0], [[0.5, 0.5]], by=keys) for keys in (far, near))
    assert set(both) == {dt.date(9999, 12, 31), dt.datetime(2020, 1, 1)}


def test_keys_that_no_row_has_get_no_confusion_matrix():
    reports = om.evaluate([0, 5], np.eye(200)[[3, 4]], by=[250, 0])
    tracemalloc.start()
    found = reports.to_dict()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[250]["mode"]["confusion"][0][3] == found[0]["mode"]["confusion"][5][4] == 1
    assert peak < 20e6  # A matrix for each key from 0 to 250 takes 80 MB.


def test_a_rules_report_adds_only_to_another():
    report = om.evaluate([0], [[0.5, 0.5]])
    with pytest.raises(TypeError, match="unsupported operand"):
        report.mode + report


def test_key_columns_whose_names_read_alike_are_refused():
    with pytest.raises(ValueError, match="different names"):
        om.evaluate([0], [[0.5, 0.5]], by={1: ["a"], "1": ["b"]})
