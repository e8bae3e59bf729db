import decimal
from itertools import accumulate
from operator import mul

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import isotonic_regression
from scipy.special import log_softmax, logit

import ordmap_fast as om
from tests.kernels import oracles

KINDS = ["proba", "weights", "logits", "cdf", "survival", "coral", "corn"]


def positive_rows(classes, count=203, seed=0):
    return np.random.default_rng([seed, classes]).dirichlet(np.full(classes, 2.0), count)


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_the_probabilities_that_it_stands_for(build, dtype, kind):
    for classes in (2, 3, 4, 5, 8, 9, 17, 64, 130):
        x = oracles.as_kind(positive_rows(classes), kind).astype(dtype)
        expected = oracles.from_kind(x, kind)
        for laid_out in oracles.layouts(x):
            oracles.assert_close(om.to_proba(laid_out, kind=kind), expected, dtype)


@pytest.mark.parametrize("kind", KINDS)
@given(st.integers(2, 40), st.integers(0, 2**32 - 1))
def test_every_kind_of_one_distribution_gives_one_report(build, kind, classes, seed):
    p = positive_rows(classes, 5, seed)
    y = np.arange(5) % classes
    found, expected = om.evaluate(y, oracles.as_kind(p, kind), kind=kind), om.evaluate(y, p)
    for figure in "crps", "brier", "log_loss", "unimodality_rate", "mean_unimodality_deviation":
        assert getattr(found, figure) == pytest.approx(getattr(expected, figure), abs=1e-10)
    np.testing.assert_array_equal(found.ord_map.confusion, expected.ord_map.confusion)
    np.testing.assert_array_equal(found.mode.confusion, expected.mode.confusion)


def test_log_loss_from_logits_is_right_far_in_the_tail(build, dtype):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(300, 6)) * np.geomspace(1e-3, 1e30, 300)[:, None]).astype(dtype)
    y = rng.integers(0, 6, len(x))
    expected = -log_softmax(x.astype(float), axis=1)[np.arange(len(x)), y]
    oracles.assert_close(om.log_loss(y, x, kind="logits"), expected, dtype)


def test_a_bend_far_in_the_tail_of_logits_counts(build, dtype):
    assert not om.is_unimodal(np.array([[0, -120, -100]], dtype), kind="logits")[0]


def test_exp_keeps_its_digits_over_the_whole_range(build, dtype):
    gaps = np.linspace(np.log(np.finfo(dtype).tiny) + 1, 0, 5000).astype(dtype)
    found = om.to_proba(np.column_stack([gaps, 0 * gaps]), kind="logits")[:, 0]
    expected = 1 / (1 + np.exp(-gaps.astype(np.longdouble)))
    np.testing.assert_allclose(found, expected, 4 * np.finfo(dtype).eps)


@pytest.mark.parametrize("kind", ["coral", "corn"])
def test_infinite_threshold_logits_are_certainty(build, dtype, kind):
    x = np.array([[np.inf, 0, -np.inf]], dtype)
    np.testing.assert_array_equal(om.to_proba(x, kind=kind), [[0, 0.5, 0.5, 0]])


def test_weights_of_any_size_give_the_same_figures(build, dtype):
    info = np.finfo(dtype)
    sizes = np.array([info.smallest_subnormal, info.tiny, 2.0**-40, 1, 2.0**60, info.max / 4])
    x = np.tile(sizes[:, None] * [3, 0, 1, 4], (30, 1)).astype(dtype)
    oracles.assert_close(om.to_proba(x, kind="weights") * 8, [[3, 0, 1, 4]] * len(x), dtype)
    oracles.assert_close(om.crps(np.full(len(x), 3), x, kind="weights"), 34 / 64, dtype)


@pytest.mark.parametrize("kind", ["cdf", "survival", "coral"])
def test_repair_gives_the_isotonic_fit(build, dtype, kind):
    for thresholds in (2, 3, 9, 100):
        below = np.random.default_rng(thresholds).uniform(0.01, 0.99, (70, thresholds))
        below[::3].sort(axis=1)
        x = {"cdf": below, "survival": 1 - below, "coral": -logit(below)}[kind].astype(dtype)
        crossing = oracles.from_kind(x, kind).cumsum(axis=1)[:, :-1].astype(float)
        fitted = [isotonic_regression(row).x for row in crossing]
        expected = np.diff(fitted, axis=1, prepend=0, append=1)
        oracles.assert_close(om.to_proba(x, kind=kind, repair=True), expected, dtype)


@pytest.mark.parametrize("kind", KINDS)
def test_nan_in_any_column_makes_the_row_missing_and_infinity_makes_it_bad(build, dtype, kind):
    good = oracles.as_kind(positive_rows(6), kind).astype(dtype)
    for column in range(good.shape[1]):
        x = good.copy()
        x[77, column] = np.nan
        found = om.to_proba(x, kind=kind, nan_policy="propagate")
        assert np.isnan(found[77]).all()
        expected = om.to_proba(good, kind=kind)
        np.testing.assert_array_equal(np.delete(found, 77, 0), np.delete(expected, 77, 0))
        if kind not in ("coral", "corn"):
            x[150, column] = np.inf
            with pytest.raises(om.RowError) as error:
                om.to_proba(x, kind=kind, nan_policy="propagate")
            assert error.value.row == 150


def test_a_float32_total_is_judged_in_float64(build):
    rng = np.random.default_rng(0)
    x = (rng.dirichlet(np.ones(20), 40) * rng.normal(1.01 + 2**-22, 5e-8, (40, 1))).astype("f4")
    accepted = x.astype(float).sum(axis=1) - 1 <= 0.01 + 2**-22
    assert 0 < accepted.sum() < len(x)
    om.to_proba(x[accepted], sum_tolerance=0.01)
    for row in x[~accepted]:
        with pytest.raises(om.RowError):
            om.to_proba(row[None], sum_tolerance=0.01)


def exact_log_loss(label, logits, kind):
    with decimal.localcontext(prec=1000):
        above = [1 / (1 + decimal.Decimal(-float(x)).exp()) for x in logits]
        above = [1, *(accumulate(above, mul) if kind == "corn" else above), 0]
        mass = above[label] - above[label + 1]
    return -float(mass.ln())


@pytest.mark.parametrize("kind", ["coral", "corn"])
def test_log_loss_from_threshold_logits_is_right_far_in_the_tail(build, dtype, kind):
    rows = [[800, 750, -900], [-300, -301, -302], [0.3 + 1e-7, 0.3, 0.3], [np.inf, 2, -np.inf]]
    x, y = np.repeat(np.array(rows, dtype), 4, axis=0), np.tile(np.arange(4), 4)
    expected = [exact_log_loss(label, row, kind) for label, row in zip(y, x, strict=True)]
    x, y = np.tile(x, (10, 1)), np.tile(y, 10)
    oracles.assert_close(om.log_loss(y, x, kind=kind), expected * 10, dtype)
    oracles.assert_close(
        om.evaluate(y[:8], x[:8], kind=kind).log_loss, np.mean(expected[:8]), dtype
    )


def test_log_loss_of_a_repaired_row_is_that_of_its_fit(build):
    found = om.log_loss([0, 0], -logit([[4e-4, 2e-4], [2e-4, 4e-4]]), kind="coral", repair=True)
    np.testing.assert_allclose(found, -np.log([3e-4, 2e-4]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("classes", [3, 33, 128])
def test_scores_of_each_kind_keep_their_digits(build, dtype, kind, classes):
    x = oracles.as_kind(positive_rows(classes, 37), kind).astype(dtype)
    y, p = np.arange(len(x)) % classes, oracles.from_kind(x, kind)
    oracles.assert_close(om.crps(y, x, kind=kind), oracles.crps(y, p), dtype)
    oracles.assert_close(om.entropy(x, kind=kind), -(p * np.log2(p)).sum(axis=1), dtype)
    deviations = oracles.nearest_unimodal(p[:3])[1]
    oracles.assert_close(om.unimodality_deviation(x, kind=kind)[:3], deviations, dtype)


@pytest.mark.parametrize("kind", ["coral", "corn"])
def test_the_mode_of_nearly_equal_masses_is_the_largest(build, kind):
    p = 1 + np.random.default_rng(0).uniform(0, 1e-6, (300, 5))
    x = oracles.as_kind(p / p.sum(axis=1, keepdims=True), kind).astype(np.float32)
    exact = oracles.from_kind(x, kind)
    chosen = exact[np.arange(len(x)), om.mode(x, kind=kind)]
    oracles.assert_close(chosen, exact.max(axis=1), np.float64)


@pytest.mark.parametrize("kind", ["cdf", "survival", "coral"])
@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("level", [1e-9, 0.25, 0.5, 0.9])
def test_a_quantile_of_cumulative_values_is_the_same_in_any_batch(
    build, dtype, kind, classes, level
):
    rng = np.random.default_rng(classes)
    below = np.sort(rng.uniform(0.001, 0.999, (9000, classes - 1)), axis=1)
    tie = 2.0**-22 if dtype == "float32" else 1e-12
    edge = max(level - tie, level / 2)
    near = [level, edge, *(edge + sign * tie / 2**n for sign in (1, -1) for n in (1, 3, 10))]
    below[100 : 100 + 1100 * len(near) : 1100] = np.maximum(near, 1e-30)[:, None]
    x = {"cdf": below, "survival": 1 - below, "coral": -logit(below)}[kind].astype(dtype)
    x[::97, -1] = np.nan
    keywords = {"kind": kind, "nan_policy": "propagate"}
    found = om.quantile(x, level, **keywords)
    in_tens = [om.quantile(rows, level, **keywords) for rows in np.split(x, len(x) // 10)]
    np.testing.assert_array_equal(found, np.concatenate(in_tens))
    clear = (abs(below - level) > 1e-5).all(axis=1) & ~np.isnan(x[:, -1])
    np.testing.assert_array_equal(found[clear], (below < level).sum(axis=1)[clear])
    assert (found[::97] == -1).all()


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("cdf", [0.2, 0.7], [[0.7, 0.6], [-0.01, 0.7], [0.2, 1.01], [0.2, np.inf], [np.nan, 1]]),
        ("survival", [0.7, 0.2], [[0.6, 0.7], [1.01, 0.2], [0.7, -0.01], [0.7, np.nan]]),
        ("coral", [np.inf, -np.inf], [[1, 2], [-np.inf, np.inf], [np.nan, 0]]),
    ],
)
def test_bad_cumulative_values_are_found_among_many(build, dtype, kind, good, bad):
    x = np.tile(np.array(good, dtype), (1000, 1))
    assert (om.ord_map(x, kind=kind, classes=range(3)) == 1).all()
    for row in bad:
        x[700] = row
        with pytest.raises(om.RowError) as error:
            om.ord_map(x, kind=kind)
        assert error.value.row == 700


def test_repair_takes_any_logits_however_many(build, dtype):
    x = (np.random.default_rng(0).normal(size=(200, 499)) * 8).astype(dtype)
    fits = [isotonic_regression(row).x for row in oracles.from_kind(x, "coral").cumsum(1)[:, :-1]]
    expected = np.diff(fits, prepend=0, append=1)
    oracles.assert_close(om.to_proba(x, kind="coral", repair=True), expected, dtype)


def test_a_tiny_level_is_reached_by_a_mass_too_small_for_float32(build, dtype):
    assert om.quantile(np.array([[-120, 0, -120]], dtype), 1e-60, kind="logits").tolist() == [0]
