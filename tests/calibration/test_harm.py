"""Calibrating leaves a good model good, and a promise outlasts a change of the float type."""

from functools import partial
from itertools import product

import numpy as np
import pytest
from scipy.special import expit, softmax

import ordmap_fast as om

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ["ordinal", "temperature"]
FLOATS = ["float16", "float32", "float64"]


def events(rate, separation, rng, count):
    """The exact posterior of an event, given a normal signal that it shifts by `separation`."""
    signal = separation * (rng.random(count) < rate) + rng.normal(size=count)
    logit = np.log(rate / (1 - rate)) + separation * signal - separation**2 / 2
    return np.column_stack([expit(-logit), expit(logit)])


def bells(class_count, width, rng, count):
    distances = np.arange(class_count) - rng.integers(class_count, size=(count, 1))
    return softmax(-((distances / width) ** 2) / 2, axis=1)


def flat(class_count, rng, count):
    return rng.dirichlet(np.ones(class_count), count)


def labels_of(truth, rng):
    return (truth.cumsum(axis=1)[:, :-1] < rng.random((len(truth), 1))).sum(axis=1)


def expected_crps(proba, truth):
    at_most = truth.cumsum(axis=1)
    return ((proba.cumsum(axis=1) - at_most) ** 2 + at_most * (1 - at_most)).sum()


def against_the_best(calibration, proba, truth):
    calibrated = om.to_proba(proba, calibration=calibration)
    return expected_crps(calibrated, truth) / expected_crps(truth, truth)


@pytest.mark.parametrize("odds", [1, 30])
@pytest.mark.parametrize("seed", range(2))
def test_a_million_rows_with_a_rare_class_give_the_true_probabilities(seed, odds):
    rng = np.random.default_rng(seed)
    truth, new = events(1e-4, 5, rng, 1_000_000), events(1e-4, 5, rng, 500_000)
    logits = np.log(truth * [1, odds])
    calibration = om.calibrate(labels_of(truth, rng), logits, kind="logits", random_state=seed)
    model = softmax(np.log(new * [1, odds]), axis=1)
    # To learn a correction from a hundred events costs more than to see that none is needed.
    assert against_the_best(calibration, model, new) < (1.02 if odds == 1 else 1.1)
    assert odds == 1 or expected_crps(model, new) > 3 * expected_crps(new, new)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("model", "count", "new_count", "spread"),
    [
        pytest.param(partial(events, 0.001, 5), 200, 50_000, 0, id="events at 0.1%"),
        pytest.param(partial(events, 0.01, 5), 200, 10_000, 0, id="events at 1%"),
        pytest.param(partial(events, 0.01, 2), 200, 10_000, 0, id="events that surprise"),
        pytest.param(partial(events, 0.5, 6), 200, 10_000, 0, id="nearly perfect"),
        pytest.param(partial(bells, 100, 2), 20, 300, 0, id="a hundred classes"),
        pytest.param(partial(flat, 100), 20, 300, 0, id="a hundred flat classes"),
        pytest.param(partial(bells, 5, 1), 5, 300, 0, id="five rows"),
        pytest.param(partial(bells, 5, 1), 100, 300, 2, id="uneven weights"),
    ],
)
def test_few_rows_do_not_harm_a_model_that_is_right(method, model, count, new_count, spread):
    rng = np.random.default_rng(0)
    new, ratios = model(rng, new_count), []
    for _ in range(40):
        truth, weights = model(rng, count), rng.lognormal(0, spread, count)
        calibration = om.calibrate(labels_of(truth, rng), truth, method, sample_weight=weights)
        ratios.append(against_the_best(calibration, new, new))
    assert np.mean(ratios) < 1.02


@pytest.mark.parametrize("method", METHODS)
def test_twenty_rows_still_correct_a_model_that_is_far_too_sure(method):
    rng = np.random.default_rng(0)
    new, ratios = bells(5, 1, rng, 300), []
    for _ in range(20):
        truth = bells(5, 1, rng, 20)
        calibration = om.calibrate(labels_of(truth, rng), 8 * np.log(truth), method, kind="logits")
        ratios.append(against_the_best(calibration, softmax(8 * np.log(new), axis=1), new))
    assert expected_crps(softmax(8 * np.log(new), axis=1), new) > 1.3 * expected_crps(new, new)
    assert np.mean(ratios) < 1.1


def test_a_stray_label_does_not_lift_every_zero_of_a_nearly_perfect_model():
    y = np.arange(200) % 10
    p = np.eye(10)[y]
    y[0] = 1
    calibrated = om.to_proba(p, calibration=om.calibrate(y, p, "temperature"))
    assert calibrated.max(axis=1).min() > 0.999


@pytest.mark.parametrize("method", [*METHODS, None])
@pytest.mark.parametrize("promise", [{"coverage": 0.9}, {"miss_distance": 0.1}])
@pytest.mark.parametrize(
    ("row", "shares"),
    [
        ([0.3, 0.4, 0.3], [3, 4, 3]),
        ([0.33, 0.35, 0.32], [2, 6, 2]),
        ([0.01, 0.06, 0.93], [2, 3, 5]),
        ([0.1, 0.4, 0.5], [0, 5, 5]),
    ],
)
def test_tied_rows_keep_the_promise_in_any_other_float_type(method, promise, row, shares):
    y, p = np.repeat([0, 1, 2], 100 * np.array(shares)), np.tile(row, (1000, 1))
    for fitted_in, applied_in in product(FLOATS, FLOATS):
        calibration = om.calibrate(y, p.astype(fitted_in), method, **promise)
        assert om.evaluate(y, p.astype(applied_in), calibration=calibration).coverage == 1


def sure_model_with_random_labels(rng, count):
    """The posterior of five classes that are measured well, and the truth with 1% random labels."""
    measured = rng.integers(5, size=(count, 1)) + rng.normal(0, 0.21, (count, 1))
    model = softmax(-(((np.arange(5) - measured) / 0.21) ** 2) / 2, axis=1)
    return model, 0.99 * model + 0.01 / 5


@pytest.mark.parametrize("method", METHODS)
def test_a_few_wrong_labels_do_not_flatten_a_nearly_perfect_model(method):
    rng = np.random.default_rng(0)
    new, new_truth = sure_model_with_random_labels(rng, 10_000)
    for _ in range(10):
        p, truth = sure_model_with_random_labels(rng, 2000)
        y = labels_of(truth, rng)
        calibration = om.calibrate(y, p, method)
        assert om.crps(y, p, calibration=calibration).sum() <= om.crps(y, p).sum() + 1e-3
        calibrated = om.to_proba(new, calibration=calibration)
        assert expected_crps(calibrated, new_truth) < 1.02 * expected_crps(new, new_truth)


def test_near_misses_do_not_lift_the_zeros_of_a_long_scale():
    y = np.arange(3000) % 100
    p = np.eye(100)[y]
    y[:30] += 1
    calibration = om.calibrate(y, p, "temperature")
    assert om.crps(y, p, calibration=calibration).mean() <= 30 / 3000 + 1e-6


@pytest.mark.parametrize("method", METHODS)
def test_with_nothing_kept_the_probabilities_stay_as_they_are(method, tmp_path):
    calibration = om.calibrate([0, 1] * 5, [[0.5, 0.5, 0]] * 10, method)
    assert (calibration.method, calibration.map) == (None, None)
    assert "left alone, as no correction helped on 10 rows" in str(calibration)
    rows = [[0.5, 0.5, 0], [1e-9, 0.5, 0.5 - 1e-9]]
    np.testing.assert_array_equal(om.to_proba(rows, calibration=calibration), om.to_proba(rows))
    assert om.ord_map(rows[0], calibration=calibration) == 0
    calibration.save(tmp_path / "calibration.json")
    assert om.Calibration.load(tmp_path / "calibration.json") == calibration


@pytest.mark.parametrize(
    ("method", "small"), [("ordinal", 0), ("ordinal", 1e-30), ("temperature", 0)]
)
def test_a_label_that_the_model_rules_out_earns_the_floor(method, small):
    y, p = [0, 1] * 100 + [2], [[0.5, 0.5, small]] * 201
    assert om.to_proba(p[0], calibration=om.calibrate(y, p, method))[2] > 0.99e-6


def test_a_stored_map_that_is_only_a_floor_still_lifts_a_zero():
    stored = om.Calibration(class_count=3, method="ordinal", map=(1e-6, 1.0, *[0.0] * 7))
    assert om.to_proba([0.5, 0.5, 0], calibration=stored)[2] == pytest.approx(1e-6 / (1 + 3e-6))
