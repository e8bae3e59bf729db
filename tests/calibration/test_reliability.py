import json
import pickle
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom
from sklearn.isotonic import IsotonicRegression

import ordmap_fast as om
from ordmap_fast._reports.tables import Dense

pytestmark = pytest.mark.filterwarnings("error")


def parts(found):
    return [found.miscalibration, found.discrimination, found.uncertainty]


def corp(y, p, weights=None, gaps=1):
    """The decomposition by its definition, with no bins."""
    scores = []
    for k, forecast in enumerate(p.cumsum(axis=1).round(12).T[:-1]):
        event = (y <= k) * 1.0
        fit = IsotonicRegression().fit(forecast, event, weights).predict(forecast)
        rivals = (forecast, fit, np.average(event, weights=weights))
        scores.append([np.average((x - event) ** 2, weights=weights) for x in rivals])
    own, corrected, flat = (np.transpose(scores) * gaps).sum(axis=1)
    return [own - corrected, flat - corrected, flat]


@pytest.mark.parametrize(("trees", "tolerance"), [(20, 1e-12), (None, 1e-3)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_parts_are_those_of_scikit_learns_isotonic_fit(
    simulate, backend, trees, tolerance, weighted
):
    y, p = simulate(3000, sharpness=2, trees=trees)
    weights = np.arange(3000) % 4 if weighted else None
    found = om.reliability(y, p, weights)
    assert_allclose(parts(found), corp(y, p, weights), rtol=0, atol=tolerance)
    crps = np.average(om.crps(y, p), weights=weights)
    assert np.dot(parts(found), [1, -1, 1]) == pytest.approx(crps, rel=1e-12)


def test_values_weigh_each_threshold_by_its_gap(simulate):
    y, p = simulate(500, sharpness=2, trees=20)
    found = om.reliability(y, p, values=[1, 2, 4, 8, 16])
    assert_allclose(parts(found), corp(y, p, gaps=[1, 2, 4, 8]))
    doubled = om.reliability(y, p, values=range(0, 10, 2))
    assert doubled.noise == pytest.approx(2 * om.reliability(y, p).noise)


def test_a_curve_pools_the_forecasts_that_are_out_of_order():
    forecast = np.array([0.1, 0.3, 0.3, 0.6, 0.9])
    (curve,) = om.reliability([1, 0, 0, 1, 0], forecast[:, None], kind="cdf").curves
    assert_allclose(curve, [[0.1, 0.3, 0.6, 0.9], [0, 2 / 3, 2 / 3, 1], [0.2, 0.4, 0.2, 0.2]])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exactly_zero_and_one_have_bins_of_their_own(backend, dtype):
    p = np.array([[0, 1], [1e-4, 1 - 1e-4], [1 - 1e-4, 1e-4], [1, 0]], dtype)
    (curve,) = om.reliability([1, 0, 0, 0], p).curves
    assert_allclose(curve, [p[:, 0], [0, 1, 1, 1], [0.25] * 4], rtol=1e-6)


def test_certainty_is_within_noise_until_it_is_wrong_once():
    y = np.arange(300) % 3
    right, wrong = (om.reliability(labels, np.eye(3)[y]) for labels in (y, np.r_[1, y[1:]]))
    assert (right.miscalibration, right.noise, right.beyond_noise) == (0, 0, False)
    assert right.discrimination == right.uncertainty == pytest.approx(4 / 9)
    assert wrong.beyond_noise


def test_no_part_is_negative_where_a_bin_hides_what_the_forecasts_tell_apart():
    found = om.reliability([0, 1], [[0.5004, 0.4996], [0.5001, 0.4999]])
    assert min(parts(found)) == 0
    assert np.dot(parts(found), [1, -1, 1]) == pytest.approx(found.crps, rel=1e-12)


def test_the_pit_spreads_a_row_over_its_labels_probability(backend):
    p = [[0.125, 0.125, 0.75], [0, 0.5, 0.5], [0.5, 0.5, 0]]
    expected = np.zeros(20)
    expected[[0, 2, 3, 4, 19]] = [1, 0.4, 0.8, 0.8, 1]
    assert_allclose(om.reliability([1, 0, 2], p, [2, 1, 1]).pit, expected / 4, atol=1e-12)


def test_the_pit_is_level_if_each_label_comes_as_often_as_forecast():
    p = [0.13, 0.4, 0, 0.47]
    assert_allclose(om.reliability(range(4), [p] * 4, p).pit, 0.05)


def test_the_noise_of_a_constant_forecast_is_the_variance_of_a_frequency():
    found = om.reliability([0] * 100, [[0.3, 0.7]] * 100)
    assert found.noise == pytest.approx(0.3 * 0.7 / 100, rel=0.1)


def perfect(rng, shape, rows):
    """Labels drawn from their own forecasts, and weights."""
    p = {
        "constant": np.tile([0.3, 0.7], (rows, 1)),
        "rare": rng.dirichlet([0.05, 5, 0.05], rows),
        "two ends": np.insert(rng.dirichlet([1, 1], rows), [1, 1, 1], 0, axis=1),
        "votes": rng.multinomial(10, rng.dirichlet([1] * 5, rows)) / 10,
    }.get(shape, rng.dirichlet([1] * 5, rows))
    y = (p.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    return y, p, rng.lognormal(size=rows) if shape == "weighted" else None


@pytest.mark.parametrize("shape", ["constant", "rare", "two ends", "votes", "weighted"])
def test_perfect_forecasts_show_the_noise_and_rarely_raise_the_alarm(shape):
    rng = np.random.default_rng(0)
    found = [om.reliability(*perfect(rng, shape, 40)) for _ in range(100)]
    assert sum(each.beyond_noise for each in found) <= binom.ppf(0.9, 100, 0.05)
    excess = [each.miscalibration - each.noise for each in found]
    assert abs(np.mean(excess)) < 3 * np.std(excess) / 10


@pytest.mark.parametrize("sharpness", [0.7, 1.5])
def test_a_model_too_shy_or_too_sure_is_beyond_noise_until_it_is_calibrated(simulate, sharpness):
    calibration = om.calibrate(*simulate(20_000, sharpness=sharpness))
    y, p = simulate(3000, sharpness=sharpness, seed=1)
    before, after = om.reliability(y, p), om.reliability(y, p, calibration=calibration)
    assert (before.beyond_noise, after.beyond_noise) == (True, False)
    assert (before.pit[0] > 0.05) == (sharpness > 1)
    assert_allclose(parts(after), parts(om.reliability(y, om.to_proba(p, calibration=calibration))))


@pytest.mark.parametrize("event", [0, 1])
@pytest.mark.parametrize(("lowest", "highest"), [(0, 9e-4), (1e-3, 1.9e-3), (0, 4e-5)])
def test_rare_events_that_fall_as_their_forecast_rises_are_beyond_noise(event, lowest, highest):
    rng, forecast = np.random.default_rng(0), np.linspace(lowest, highest, 2_000_000)
    p = np.column_stack([forecast, 1 - forecast] if event == 0 else [1 - forecast, forecast])
    right, reversed_ = (
        om.reliability(np.where(rng.random(len(p)) < truth, event, 1 - event), p)
        for truth in (forecast, forecast[::-1])
    )
    assert (right.beyond_noise, reversed_.beyond_noise) == (False, True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_forecasts_near_either_end_are_told_apart_and_counted_once(backend, dtype):
    small = np.r_[0, np.geomspace(1e-6, 0.45, 45)]
    p = np.r_[np.column_stack([small, 1 - small]), np.column_stack([1 - small, small])[::-1]]
    p = p.astype(dtype)
    (curve,) = om.reliability([0] * len(p), p).curves
    assert_allclose(curve.forecast, p[:, 0] / p.sum(axis=1, dtype=float), rtol=1e-12)
    assert_allclose(curve.share, 1 / len(p))


def test_the_bins_leave_no_gap_and_do_not_overlap(backend):
    small = np.geomspace(1e-8, 0.5, 100_000)
    forecast = np.r_[small, 1 - small]
    (curve,) = om.reliability([0] * len(forecast), forecast[:, None], kind="cdf").curves
    rows = curve.share * len(forecast)
    assert_allclose(rows, rows.round(), atol=1e-6)
    assert (np.diff(curve.forecast) > 0).all()


def test_stored_totals_with_even_bins_alone_keep_their_figures_and_add_to_a_new_one():
    forecast = np.repeat([0, 1e-4, 0.002, 0.3, 0.998, 1 - 1e-4, 1], 20)
    y, p = (np.arange(140) % 3 == 0) * 1, np.column_stack([forecast, 1 - forecast])
    new = om.reliability(y, p)
    cells = np.ceil(forecast * 1024 * (1 + 1e-6)).astype(int)
    terms = {"weight": None, "weight²": None, "forecast": forecast, "event": 1.0 - y}
    table = Dense({name: 1.0 * np.bincount(cells, x, 1026)[None] for name, x in terms.items()})
    old = om.Reliability(replace(new._totals, tables=new._totals.tables | {"threshold 0": table}))
    assert_allclose(parts(old), corp(y, p))
    assert old.noise == pytest.approx(new.noise)
    for total in old + new, new + old:
        assert total.n == 280
        assert_allclose(total.curves, new.curves)


def test_batches_dask_and_a_pickle_give_what_one_call_gives(simulate):
    y, p = simulate(600, sharpness=2)
    weights = np.r_[np.ones(200), np.arange(400) % 3]
    whole = om.reliability(y, p, weights)
    added = sum([om.reliability(y[:200], p[:200]), om.reliability(y[200:], p[200:], weights[200:])])
    lazy = om.reliability(da.from_array(y, 250), da.from_array(p, (150, 5)), weights)
    for found in (added, lazy.compute(), pickle.loads(pickle.dumps(whole))):
        assert found.to_dict(flat=True) == pytest.approx(whole.to_dict(flat=True))
        assert_allclose(found.pit, whole.pit)
    with pytest.raises(ValueError, match="different scales"):
        whole + om.reliability(y + 1, p, classes=range(1, 6))


def test_the_unit_of_the_weights_does_not_count(simulate):
    y, p = simulate(300)
    found = om.reliability(y, p, np.full(300, 0.1)).to_dict(flat=True)
    assert found == pytest.approx(om.reliability(y, p).to_dict(flat=True), rel=0.02)


def test_rows_that_are_left_out_reach_no_bin(backend):
    p = [[0.75, 0.25], [np.nan, np.nan], [0.5, 0.5]]
    found = om.reliability([0, 1, 9], p, nan_policy="propagate", ignore_label=9)
    assert found.n == 1
    assert_allclose(found.curves, [[[0.75], [1], [1]]])


def test_it_prints_and_gives_plain_values():
    found = om.reliability(["b", "a"] * 50, [[0.75, 0.25]] * 100, classes=["b", "a"])
    lines = [line.split() for line in str(found).splitlines()]
    assert lines[0] == ["classes:", "b", "<", "a"]
    assert ["miscalibration", "0.0625"] in lines
    assert ["beyond_noise", "True"] in lines
    plain = json.loads(json.dumps(found.to_dict()))
    assert (plain["classes"], plain["uncertainty"], len(plain["pit"])) == (["b", "a"], 0.25, 20)


def test_no_rows_have_no_figures_and_raise_no_alarm():
    found = om.reliability([], np.empty((0, 3)))
    assert np.isnan([*parts(found), found.noise, *found.pit]).all()
    assert found.beyond_noise is False


def test_it_needs_labels_and_a_scale_whose_tables_fit():
    with pytest.raises(TypeError, match="reliability needs labels"):
        om.reliability(None, [[0.5, 0.5]])
    with pytest.raises(ValueError, match="at most 1,024 classes, not 1,025"):
        om.reliability([0], np.eye(1, 1025))
    assert om.reliability([1023], np.eye(1, 1024)).miscalibration == 1023
