"""Models compared with a baseline: the statistics, and how their rows are paired."""

import json
import pickle
import tracemalloc

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.api as sm
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import ordmap_fast as om
from tests.kernels import oracles

L = ["low", "medium", "high"]
SORTED = [2, 0, 1]


def rows(n=300, k=3, seed=0):
    """Return labels, a noisy model, and the distributions that the labels were drawn from."""
    rng = np.random.default_rng(seed)
    truth = rng.dirichlet(np.full(k, 0.5), n)
    y = (truth.cumsum(axis=1)[:, :-1] < rng.random((n, 1))).sum(axis=1)
    return y, (truth + rng.dirichlet(np.ones(k), n)) / 2, truth


def scores(y, p):
    return {
        "crps": oracles.crps(y, p).astype(float),
        "brier": ((p - np.eye(p.shape[1])[y]) ** 2).sum(axis=1),
        "log_loss": -np.log(p[np.arange(len(y)), y]),
        "mae": abs((p.cumsum(axis=1) < 0.5).sum(axis=1) - y).astype(float),
    }


def compare(y, a, b, *arguments, **keywords):
    return om.compare_models(y, {"a": a, "b": b}, *arguments, **keywords)


def assert_same(found, expected):
    assert (found.n, found.cluster_count) == (expected.n, expected.cluster_count)
    np.testing.assert_allclose([*found.values()], [*expected.values()], 1e-8, 1e-12)


@pytest.mark.parametrize("n", [5, 40_000])
def test_the_test_is_scipys_paired_t_test(backend, n):
    y, a, b = rows(n, 5, seed=2)
    models = {"a": a, "b": b, "c": a[::-1]}
    result = om.compare_models(y, models, level=0.9)
    assert (list(result), result.baseline, result.n) == (["a", "b", "c"], "a", n)
    for name in "bc":
        for score, own in scores(y, models[name]).items():
            base = scores(y, a)[score]
            test = stats.ttest_rel(own, base)
            expected = (own.mean(), (own - base).mean(), *test.confidence_interval(0.9))
            expected += (test.pvalue, 1 - own.mean() / base.mean(), stats.sem(own - base))
            np.testing.assert_allclose(getattr(result[name], score), expected, 1e-8, 1e-14)


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_clustered_and_weighted_intervals_are_those_of_statsmodels(backend, clustered, weighted):
    y, a, b = rows(20_000)
    b = 0.999 * a + 0.001 * b[::-1]
    rng = np.random.default_rng(1)
    weights = rng.exponential(size=len(y)) if weighted else None
    clusters = 3 * rng.geometric(0.2, len(y)) if clustered else None
    result = compare(y, a, b, clusters, sample_weight=weights)["b"]
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": clusters}} if clustered else {}
    for score, own in scores(y, b).items():
        model = sm.WLS(own - scores(y, a)[score], np.ones(len(y)), weights if weighted else 1)
        fit = model.fit(use_t=True, **errors or {"cov_type": "HC1"})
        expected = [*fit.params, *fit.conf_int()[0], *fit.pvalues]
        np.testing.assert_allclose(getattr(result, score)[1:5], expected, 1e-7, 1e-14)


def test_intervals_cover_the_true_difference_and_need_clusters_where_rows_repeat():
    # Against a fair coin, forecasts of 0.3 and 0.6 have a CRPS of 0.29 and 0.26.
    rng, covered = np.random.default_rng(0), []
    models, units = {"a": [0.7, 0.3], "b": [0.4, 0.6]}, np.arange(600) // 6
    for _ in range(400):
        y = rng.integers(0, 2, 100)
        results = [
            om.compare_models(y, models),
            om.compare_models(y, models, sample_weight=rng.uniform(1, 3, 100)),
            om.compare_models(y[units], models, units),
            om.compare_models(y[units], models),
        ]
        covered.append([r["b"].crps.low <= -0.03 <= r["b"].crps.high for r in results])
    *right, wrong = np.mean(covered, axis=0)
    assert right == pytest.approx([0.95] * 3, abs=0.03)
    assert wrong < 0.7


def test_a_tiny_difference_keeps_its_standard_error():
    y, a, b = rows()
    b = a + 1e-9 * (b - a)
    expected = stats.sem((oracles.crps(y, b) - oracles.crps(y, a)).astype(float))
    assert compare(y, a, b)["b"].crps.standard_error == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("clusters", [None, np.arange(300) % 7])
def test_identical_models_do_not_differ(backend, clusters):
    y, a, _ = rows()
    result = compare(y, a, pd.DataFrame(a), clusters)
    assert {found[1:] for own in result.values() for found in own} == {(0, 0, 0, 1, 0, 0)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("clusters", [None, [0, 0, 1]])
def test_an_infinite_log_loss_has_no_interval_unless_it_is_bounded(backend, clusters):
    y, sure, coin, nan, inf = [0, 1, 1], [1.0, 0.0], [0.5, 0.5], np.nan, np.inf
    for a, b, expected in [
        (coin, sure, (inf, inf, nan, nan, nan, -inf)),
        (sure, coin, (np.log(2), -inf, nan, nan, nan, 1)),
        (sure, sure[::-1], (inf, nan, nan, nan, nan, nan)),
    ]:
        result = compare(y, a, b, clusters)
        np.testing.assert_allclose((result + result)["b"].log_loss[:6], expected)
        assert np.isfinite(result["b"].crps).all()
    bounded = compare(y, coin, sure, clusters, eps=1e-3)["b"].log_loss
    assert bounded.mean == pytest.approx(2 * np.log(1000) / 3)
    assert compare(y, coin, sure, clusters, sample_weight=[1, 0, 0])["b"].log_loss.mean == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("n", "clusters"), [(0, None), (0, []), (1, None), (3, ["one"] * 3)])
def test_fewer_than_two_units_have_no_interval_and_still_print(n, clusters):
    result = compare(*rows(n), clusters)
    assert np.isnan(result["b"].crps[2:5]).all()
    assert "nan" in str(result)


@pytest.mark.parametrize("clusters", [None, np.arange(300) // 3])
def test_a_row_that_anything_leaves_out_is_left_out_for_all(backend, clusters):
    y, a, b = rows()
    labels, weights, kept = y.astype(float), np.arange(300.0), slice(6, None)
    labels[:2], labels[2], a[[0, 3]], b[4:6, 1], weights[4] = 255, np.nan, np.nan, np.nan, -1
    found = compare(labels, a, b, clusters, 0.95, weights, ignore_label=255, nan_policy="propagate")
    clusters = None if clusters is None else clusters[kept]
    assert_same(found, compare(y[kept], a[kept], b[kept], clusters, 0.95, weights[kept]))
    assert (found.ignored, found.dropped) == (2, 4)


def test_distances_are_in_the_units_of_values(backend):
    result = compare([0, 2], [0, 1, 0], [1, 0, 0], values=[1, 3, 11])
    assert (result["a"].mae.mean, result["b"].mae.mean, result["b"].crps.mean) == (5, 5, 5)


@given(st.lists(st.integers(0, 300), max_size=3), st.booleans(), st.booleans())
def test_the_comparisons_of_parts_add_up_to_that_of_the_whole(cuts, clustered, weighted):
    y, a, b = rows()
    clusters, weights = np.array(list("abcdefghij")).repeat(30), np.arange(300) % 4

    def part(own):
        given = (clusters[own] if clustered else None, 0.9, weights[own] if weighted else None)
        return pickle.loads(pickle.dumps(compare(y[own], a[own], b[own], *given)))

    assert_same(sum(map(part, np.split(np.arange(300), sorted(cuts)))), part(slice(None)))


def test_only_like_comparisons_add():
    y, a, b = rows()
    for other, cause in [
        (om.compare_models(y, {"b": b, "a": a}), "different models"),
        (compare(y, a, b, level=0.5), "different level"),
        (compare(y, a, b, eps=0.1), "different eps"),
        (compare(y, a, b, y), "with clusters"),
        (compare(y + 1, a, b, classes=[1, 2, 3]), "different scales"),
    ]:
        with pytest.raises(ValueError, match=cause):
            compare(y, a, b) + other


def test_clusters_are_keys_of_any_type_and_none_may_be_missing():
    y, a, b = rows()
    units = np.arange(300) % 12
    for keys in [units / 2, pl.Series(units.astype(str)), {"x": units % 3, "y": units // 3}]:
        assert_same(compare(y, a, b, keys), compare(y, a, b, units))
    with pytest.raises(om.RowError, match="clusters, row 5: the cluster is missing"):
        compare(y, a, b, np.where(units == 5, np.nan, units))


def test_the_thread_count_changes_no_bit():
    y, a, b = rows(100_000)
    results = [compare(y, a, b, np.arange(len(y)) % 99, threads=count) for count in (1, 3)]
    assert results[0].to_dict() == results[1].to_dict()


@pytest.mark.parametrize("clustered", [False, True])
def test_memory_does_not_grow_with_the_rows(clustered):
    y, a, b = (np.resize(x, (1_000_000, *x.shape[1:])) for x in rows())
    tracemalloc.start()
    compare(y, a, b, y if clustered else None, threads=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4e6


def test_a_comparison_prints_as_a_table_and_gives_plain_values():
    result = om.compare_models([0, 1], {"coin": [0.5, 0.5], "<b>\n": [[1, 0], [0, 1]]})
    assert [line.split() for line in str(result).splitlines()[1:4]] == [
        ["crps", "mean", "difference", "low", "high", "p_value", "skill"],
        ["coin", "0.2500"],
        ["<b>\\n", "0.0000", "-0.2500", "-0.2500", "-0.2500", "0.0000", "1.0000"],
    ]
    assert "<b>" not in result._repr_html_()
    plain = json.loads(json.dumps(result.to_dict()))
    assert (plain["baseline"], plain["models"]["<b>\n"]["brier"]["difference"]) == ("coin", -0.5)


def test_models_may_differ_in_container_column_order_and_kind(backend):
    y, a, b = rows()
    shuffled = pd.DataFrame(b, columns=L).iloc[:, SORTED]
    for other in [
        shuffled,
        pl.from_pandas(shuffled),
        pa.concat_tables([pa.table(shuffled[:70]), pa.table(shuffled[70:])]),
        xr.DataArray(shuffled),
        b.tolist(),
        shuffled.to_dict("records"),
        {"proba": b[:, SORTED], "columns": sorted(L)},
        {"proba": np.log(b).T, "kind": "logits", "axis": 0},
        {"proba": oracles.as_kind(b, "corn"), "kind": "corn"},
    ]:
        assert_same(compare(np.take(L, y), a, other, classes=L), compare(y, a, b))


def test_a_model_is_compared_with_its_calibrated_self_on_the_calibrations_classes(backend):
    y, a, _ = rows()
    calibration = om.calibrate(y + 1, a, classes=[1, 2, 3])
    found = compare(y + 1, a, {"proba": a, "calibration": calibration})
    assert_same(found, compare(y, a, om.to_proba(a, calibration=calibration)))


def test_one_row_is_a_constant_forecast(backend):
    y, a, _ = rows()
    row = np.array([0.2, 0.5, 0.3])
    named, full = pd.Series(row, L).sort_index(), np.tile(row, (300, 1))
    for constant in [
        row,
        [row.tolist()],
        named,
        named.to_frame().T,
        {"proba": named.to_dict()},
        [named.to_dict()],
    ]:
        assert_same(compare(np.take(L, y), constant, a, classes=L), compare(y, full, a))
        assert_same(compare(np.take(L, y), a, constant, classes=L), compare(y, a, full))
    images = a.reshape(3, 100, 3).swapaxes(1, 2)
    for constant in [row, row.tolist()]:
        assert_same(compare(y.reshape(3, 100), constant, images, axis=1), compare(y, full, a))


def test_indexes_in_different_orders_are_refused_until_they_are_aligned():
    y, a, b = rows()
    first, second = pd.DataFrame(a), pd.DataFrame(b).sample(frac=1, random_state=0)
    with pytest.raises(ValueError, match=r"models\['b'\].loc\[proba.index\]"):
        compare(y, first, second)
    with pytest.raises(ValueError, match="sample_weight and proba have the same index"):
        compare(y, a, first, sample_weight=second[0])
    assert_same(compare(y, first, second.loc[first.index]), compare(y, a, b))


def test_xarrays_are_aligned_by_dimension_and_coordinate():
    y, a, b = rows(100)
    grid = {"lat": np.arange(10), "lon": np.arange(10)}
    labels = xr.DataArray(y.reshape(10, 10), grid)
    first, second = (xr.DataArray(p.reshape(10, 10, 3), grid | {"k": [0, 1, 2]}) for p in (a, b))
    turned = second.transpose("lon", "lat", "k")[:, ::-1, ::-1]
    expected = compare(y, a, b, np.arange(100) // 10)
    for pair in [(labels.T, first), (labels.values, first), (labels, first.values)]:
        assert_same(compare(*pair, turned, labels.lat), expected)
    assert_same(compare(labels, [0.2, 0.5, 0.3], turned), compare(y, [0.2, 0.5, 0.3], b))
    turned = turned.transpose("k", ...)
    assert_same(compare(labels, first, turned, labels.lat, dim="k"), expected)
    for pair in [
        (first.chunk(4), turned),
        (first, turned.chunk(3)),
        (first.chunk(4), turned.chunk(3)),
    ]:
        assert_same(compare(labels.T, *pair, labels.lat, dim="k").compute(), expected)
    lazy = compare(labels, [0.2, 0.5, 0.3], turned.chunk(3), dim="k")
    assert_same(lazy.compute(), compare(y, [0.2, 0.5, 0.3], b))
    with pytest.raises(ValueError, match="differ in the coordinate 'lat'"):
        compare(labels.values, first, second.assign_coords(lat=np.arange(1, 11)))


def test_an_error_names_the_model():
    y, a, b = rows()
    with pytest.raises(ValueError, match=r"models\['b'\] as proba: y_true has length 300"):
        compare(y, a, b[1:])
    with pytest.raises(ValueError, match=r"models\['b'\] has the classes \[0, 1, 2, 3\]"):
        compare(y, a, np.pad(b, ((0, 0), (0, 1))))
    with pytest.raises(ValueError, match=r"models\['b'\] as proba: the labels go far") as error:
        compare(np.take(L, y), a, b[:, SORTED], classes=L)
    assert isinstance(error.value.args[0], om.Message)
    b[7] *= 2
    with pytest.raises(om.RowError, match=r"models\['b'\], row 7"):
        compare(y, a, b)


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"y_true": None}, "needs labels"),
        ({"models": [[1, 0], [0, 1]]}, "must be a dictionary"),
        ({"models": {"a": [1, 0]}}, "a baseline and another"),
        ({"models": {"a": [1, 0], "b": {"proba": [1, 0], "classes": [1, 2]}}}, "may have any of"),
        ({"level": 95}, "between 0 and 1"),
        ({"sample_weight": [1, -1]}, "row 1: -1.0 is not a finite"),
        ({"out": np.empty(2)}, "out is for results"),
        ({"kinds": "logits"}, "unexpected keyword"),
    ],
)
def test_bad_arguments_are_refused(changed, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        om.compare_models(**{"y_true": [0, 1], "models": {"a": [1, 0], "b": [0, 1]}} | changed)


def test_dask_arrays_give_the_local_result_whatever_their_blocks():
    y, a, b = rows()
    units, weights, row = np.arange(300) % 9, np.arange(300) % 4, [0.2, 0.5, 0.3]
    first, second = da.from_array(a, ((1, 0, 299), 3)), da.from_array(b, (70, 2))
    logits = {"proba": np.log(second).T, "kind": "logits", "axis": 0}
    for lazy, local in [
        ((first, second), (a, b)),
        ((first, logits), (a, b)),
        ((a, second), (a, b)),
        ((pl.DataFrame(a, ["p0", "p1", "p2"]).select("p2", "p0", "p1"), logits), (a, b)),
        ((row, second), (row, b)),
    ]:
        found = compare(da.from_array(y, 200), *lazy, units, sample_weight=weights).compute()
        assert_same(found, compare(y, *local, units, sample_weight=weights))


def test_what_is_in_memory_beside_a_dask_array_keeps_its_checks():
    y, a, b = rows()
    lazy, frame = da.from_array(a, 100), pd.DataFrame(b)
    with pytest.raises(ValueError, match="same index in different orders"):
        om.compare_models(y, {"a": lazy, "b": frame, "c": frame[::-1]})
    with pytest.raises(ValueError, match="same index in different orders"):
        compare(pd.Series(y)[::-1], lazy, frame)
    with pytest.raises(TypeError, match=r"pass proba\.data"):
        compare(y, lazy, xr.DataArray(b))
    assert_same(compare(y, lazy, xr.DataArray(b).data).compute(), compare(y, a, b))


def test_dask_frames_are_paired_by_name_and_checked_as_local_ones_are():
    y, a, b = rows()
    frame = pd.DataFrame(np.c_[a, b], columns=[f"{model}_{c}" for model in "ab" for c in L])
    frame = frame.assign(y=pd.Categorical.from_codes(y, L, True), unit=np.arange(300) % 9)
    lazy, columns = dd.from_pandas(frame, 3), [f"b_{c}" for c in sorted(L)]
    first, expected = lazy[list(frame)[:3]], compare(y, a, b, frame["unit"])
    for second in [lazy[columns], dd.from_pandas(frame[columns], 2), frame[columns]]:
        assert_same(compare(lazy["y"], first, second, lazy["unit"]).compute(), expected)
    with pytest.raises(ValueError, match="declare an order that is not the sorted one"):
        compare(lazy["y"], first, b)
    with pytest.raises(ValueError, match="index"):
        compare(lazy["y"], first, frame[columns][::-1]).compute()


@pytest.mark.parametrize("unit", [1e-170, 1e170])
def test_weights_whose_squares_are_out_of_range_never_give_false_certainty(unit):
    y, noisy, truth = rows()
    models, weights, clusters = {"a": noisy, "b": truth}, np.full(len(y), unit), np.arange(len(y))
    assert np.isnan(om.evaluate(y, noisy, weights).crps_standard_error)
    assert np.isnan(om.compare_models(y, models, sample_weight=weights)["b"].crps.p_value)
    found = om.reliability(y, truth, weights)
    assert np.isnan(found.noise)
    assert not found.beyond_noise
    clustered = om.compare_models(y, models, clusters, sample_weight=weights)["b"].crps
    expected = stats.sem(om.crps(y, truth) - om.crps(y, noisy))
    assert clustered.standard_error == pytest.approx(expected)
