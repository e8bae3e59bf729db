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
