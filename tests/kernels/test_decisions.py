from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ordmap_fast as om
from tests.kernels import oracles

CLASS_COUNTS = [*range(2, 71), 100, 128, 129, 257, 1000]

votes_lists = st.lists(st.integers(0, 12), min_size=2, max_size=20).filter(any)


def draw_votes(classes, voters, rows=203):
    rng = np.random.default_rng([classes, voters])
    return rng.multinomial(voters, rng.dirichlet(np.ones(classes), rows))


def test_vote_shares_give_the_integer_median_in_every_layout(build, dtype):
    for classes in CLASS_COUNTS:
        for voters in (6, 100):
            votes = draw_votes(classes, voters)
            for shares in oracles.layouts((votes / voters).astype(dtype)):
                np.testing.assert_array_equal(om.ord_map(shares), oracles.quantile_of_votes(votes))


def test_vote_shares_give_the_integer_quantiles_and_mode(build, dtype):
    for classes in CLASS_COUNTS:
        votes = draw_votes(classes, 20)
        shares = (votes / 20).astype(dtype)
        expected = [oracles.quantile_of_votes(votes, tenths, 10) for tenths in (1, 3, 9)]
        np.testing.assert_array_equal(om.quantile(shares, [0.1, 0.3, 0.9]).T, expected)
        np.testing.assert_array_equal(om.mode(shares), votes.argmax(axis=1))


def test_a_sum_within_rounding_of_the_threshold_follows_the_float64_rule(build):
    rng = np.random.default_rng(0)
    for classes in (4, 10, 40, 128):
        halves = rng.dirichlet(np.ones(classes // 2), (3000, 2))
        share = 0.5 - 2.0**-22 + rng.normal(0, 3e-8, (3000, 1))
        x = np.hstack([halves[:, 0] * share, halves[:, 1] * (1 - share)]).astype(np.float32)
        cumulative = x.astype(float).cumsum(axis=1)
        expected = (cumulative >= cumulative[:, -1:] * (0.5 - 2.0**-22)).argmax(axis=1)
        assert len(set(expected)) > 1
        np.testing.assert_array_equal(om.ord_map(x), expected)


def test_extreme_levels_skip_classes_without_mass(build, dtype):
    x = np.tile(np.array([0, 0, 0.5, 0.5, 0], dtype), (200, 1))
    assert (om.quantile(x, [5e-324, 1e-40, 1 - 1e-16]) == [2, 2, 3]).all()


def test_the_mode_of_logits_is_their_largest_however_near(build, dtype):
    assert om.mode(np.array([[1e-9, 2e-9, -5]], dtype), kind="logits")[0] == 1


def test_risks_and_their_decisions_match_exact_arithmetic(build, dtype):
    for classes in (2, 3, 4, 7, 16, 33, 130):
        votes = draw_votes(classes, 10)
        shares = (votes / 10).astype(dtype)
        gaps = np.arange(classes)[:, None] - np.arange(classes)
        table = np.random.default_rng(classes).integers(-3, 6, gaps.shape)
        losses = [("absolute", abs(gaps)), ("squared", gaps**2), ("zero_one", gaps != 0)]
        for loss, matrix in [*losses, (table, table)]:
            decided = om.bayes_decision(shares, loss)
            np.testing.assert_array_equal(decided, (votes @ matrix).argmin(axis=1))
            expected = oracles.normalised(shares) @ matrix
            oracles.assert_close(om.expected_loss(shares, loss), expected, dtype)


@given(votes_lists)
def test_the_median_minimises_expected_absolute_loss_and_crps(build, votes):
    """Delgado's Theorem 1."""
    classes = np.arange(len(votes))
    proba = np.array([votes]) / sum(votes)
    median = om.ord_map(proba)[0]
    losses = [sum(Fraction(v * abs(j - k)) for j, v in enumerate(votes)) for k in range(len(votes))]
    assert median == losses.index(min(losses))
    scores = om.crps(classes, np.repeat(proba, len(votes), axis=0))
    assert scores[median] <= scores.min() + 1e-12


@given(st.integers(0, 1000))
def test_with_two_classes_the_median_is_the_mode(build, thousandths):
    proba = np.array([[thousandths, 1000 - thousandths]]) / 1000
    assert om.ord_map(proba)[0] == om.mode(proba)[0] == (thousandths < 500)


def test_decisions_match_those_computed_with_r(build, data_folder):
    paths = sorted((data_folder / "reference" / "predictions").glob("*.csv"))
    assert paths
    for path in paths:
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        np.testing.assert_array_equal(om.ord_map(table[:, 3:-2]) + 1, table[:, -1])
        np.testing.assert_array_equal(om.mode(table[:, 3:-2]) + 1, table[:, -2])


@pytest.mark.parametrize("out_type", ["int8", "uint8", "int16", "uint32", "int64"])
def test_any_integer_type_takes_decisions(build, out_type):
    votes = draw_votes(100, 50)
    for out in np.zeros(len(votes), out_type), np.zeros(2 * len(votes), out_type)[::-2]:
        om.ord_map(votes / 50, out=out)
        np.testing.assert_array_equal(out, oracles.quantile_of_votes(votes))


@pytest.mark.parametrize("size", [5e-324, 1e-310, 1, 1.7e308])
def test_the_size_of_a_loss_matrix_changes_no_decision(build, size):
    votes = draw_votes(3, 10)
    table = np.array([[-1, 1, 1], [1, -1, 0], [1, 0, -1]])
    expected = (votes @ table).argmin(axis=1)
    np.testing.assert_array_equal(om.bayes_decision(votes / 10, table * size), expected)
