"""The sample that `calibrate` fits on."""

import operator
from functools import reduce
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast._calibration.calibrating import calibration_of
from ordmap_fast._calibration.sample import sample_of
from ordmap_fast._calibration.settings import Settings
from ordmap_fast._engine.binding import Excerpt, bind
from ordmap_fast._engine.keywords import EXCERPT

pytestmark = pytest.mark.filterwarnings("error")
SIZE = 200


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: SIZE)


def settings(seed=0):
    return Settings.of("ordinal", 0.8, None, seed, {})


def starting_at(first_row, proba, **keywords):
    """Return the keywords of a batch that starts at `first_row` of `proba`."""
    return {**keywords, EXCERPT: Excerpt(bind(proba, None, keywords), first_row)}


def as_a_tree(samples):
    if len(samples) == 1:
        return samples[0]
    return as_a_tree(samples[: len(samples) // 2]) + as_a_tree(samples[len(samples) // 2 :])


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("count", [150, SIZE + 1, 280, 3000])
@pytest.mark.parametrize("seed", range(3))
def test_batches_add_up_to_the_sample_of_all_rows(small_sample, simulate, weighted, count, seed):
    rng = np.random.default_rng(seed)
    y, p = simulate(count, sharpness=2, seed=seed)
    y[::40] = 9
    weights = rng.integers(5, size=count) ** 2 if weighted else np.ones(count)
    keywords = {"ignore_label": 9}
    cuts = [0, 0, *np.sort(rng.integers(count, size=4 * seed + 1)), count]
    batches = [
        sample_of(y[a:b], p[a:b], weights[a:b], starting_at(a, p, **keywords), settings(seed))
        for a, b in pairwise(cuts)
    ]
    whole = sample_of(y, p, weights, keywords, settings(seed))
    assert len(whole.rows.labels) == min(SIZE, np.count_nonzero(weights[y != 9]))
    expected = om.calibrate(
        y, p, coverage=0.8, random_state=seed, sample_weight=weights, **keywords
    )
    for total in reduce(operator.add, batches), as_a_tree(batches):
        for column, same in zip(total.rows, whole.rows, strict=True):
            assert_array_equal(column, same)
        assert_array_equal(total.corrected_weights, whole.corrected_weights)
        assert calibration_of(total, settings(seed)) == expected


def test_a_small_input_is_kept_whole_and_in_order():
    p = [[0.25, 0.75], [0.5, 0.5], [1, 0]]
    sample = sample_of(["b", "a", "a"], p, [2, 0, 3], {"classes": ["a", "b"]}, settings())
    assert sample.rows.labels.tolist() == [1, 0]
    assert sample.rows.proba.tolist() == [p[0], p[2]]
    assert sample.rows.weights.tolist() == sample.corrected_weights.tolist() == [2, 3]


def test_corrected_weights_estimate_the_weight_of_each_class(small_sample):
    y, p = np.repeat([0, 1, 2], [1500, 496, 4]), np.full((2000, 3), 1 / 3)
    weights, totals = np.array([1.0, 3, 500])[y], []
    for seed in range(60):
        batches = [
            sample_of(y[a:b], p[a:b], weights[a:b], starting_at(a, p), settings(seed))
            for a, b in pairwise([0, 100, 1200, 1600, 2000])
        ]
        sample = as_a_tree(batches)
        totals.append(np.bincount(sample.rows.labels, sample.corrected_weights))
    assert_allclose(np.mean(totals, axis=0), [1500, 1488, 2000], rtol=0.04)
    assert {total[2] for total in totals} == {2000}


@pytest.mark.parametrize("method", ["ordinal", "temperature", None])
def test_the_promise_is_kept_for_a_few_rows_that_carry_much_of_the_weight(monkeypatch, method):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 2000)
    rng, count = np.random.default_rng(0), 20_000
    bell = np.exp(-abs(np.arange(20) - 4))
    p = np.tile(bell / bell.sum(), (count, 1))
    y, weights = rng.choice(20, count, p=p[0]), np.ones(count)
    y[::5000], weights[::5000] = 19, 1000
    for seed in range(20):
        calibration = om.calibrate(y, p, method, 0.9, random_state=seed, sample_weight=weights)
        assert om.evaluate(y, p, weights, calibration=calibration).coverage >= 0.9


def test_without_a_seed_each_call_draws_its_own_rows(simulate):
    y, p = simulate(400)
    tails = {om.calibrate(y, p, coverage=0.8, random_state=None).tail for _ in range(6)}
    assert len(tails) > 1
