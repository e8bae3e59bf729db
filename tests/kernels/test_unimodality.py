import math
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, minimize

import ordmap_fast as om
from tests.kernels import oracles

CLASS_COUNTS = [*range(2, 71), 88, 89, 100, 128, 129, 257]

votes_lists = st.lists(st.integers(0, 9), min_size=2, max_size=150).filter(any)


@cache
def solved_rows(classes, dtype):
    x = oracles.mixed_rows(classes, 13, dtype)
    repeated = np.arange(203) % len(x)
    return [column[repeated] for column in (x, *oracles.nearest_unimodal(x))]


def test_projection_and_deviation_match_brute_force_over_all_modes(build, dtype):
    for classes in CLASS_COUNTS:
        x, projection, deviation = solved_rows(classes, dtype)
        for laid_out in oracles.layouts(x) if classes < 20 else (x, np.asfortranarray(x)):
            oracles.assert_close(om.unimodality_deviation(laid_out), deviation, dtype)
            oracles.assert_close(om.project_unimodal(laid_out), projection, dtype)


def test_a_unimodal_row_is_recognised_and_deviates_by_exactly_zero(build, dtype):
    for classes in CLASS_COUNTS:
        x = solved_rows(classes, dtype)[0]
        unimodal = np.resize([oracles.is_unimodal(row) for row in x[:13]], len(x))
        np.testing.assert_array_equal(om.is_unimodal(x), unimodal)
        assert not om.unimodality_deviation(x)[unimodal].any()


def test_a_bend_among_the_smallest_floats_counts(build, dtype):
    tiny = np.finfo(dtype).smallest_subnormal
    x = np.array([[2 * tiny, tiny, 1], [tiny, 2 * tiny, 1]] * 100, dtype)
    np.testing.assert_array_equal(om.is_unimodal(x), [False, True] * 100)
    assert not om.is_unimodal(x[0])


@pytest.mark.parametrize("classes", [5, 200])
def test_a_slight_bend_keeps_its_digits(build, classes):
    x = np.full((1, classes), 1 / classes)
    x[0, 1:4] += [1e-9, -2e-9, 1e-9]
    expected = oracles.nearest_unimodal(x)[1]
    np.testing.assert_allclose(om.unimodality_deviation(x), expected, 1e-6)


def test_deviation_matches_a_general_constrained_solver(build):
    for p in np.random.default_rng(0).dirichlet(np.ones(6), 4):
        steps, least = np.diff(np.eye(6), axis=0), np.inf
        for peak in range(6):
            signs = np.where(np.arange(5) < peak, 1, -1)[:, None]
            shape = [LinearConstraint(signs * steps, 0), LinearConstraint(np.ones(6), 1, 1)]
            solution = minimize(
                lambda q, p=p: ((q - p) ** 2).sum(),
                np.full(6, 1 / 6),
                bounds=[(0, 1)] * 6,
                constraints=shape,
                tol=1e-14,
            )
            least = min(least, math.sqrt(solution.fun))
        assert om.unimodality_deviation([p])[0] == pytest.approx(least, abs=1e-6)


@given(votes_lists)
def test_the_projection_is_a_unimodal_distribution_that_projects_to_itself(build, votes):
    p = np.array([votes]) / sum(votes)
    projection = om.project_unimodal(p)
    assert oracles.is_unimodal(projection[0])
    assert projection.sum() == pytest.approx(1, abs=1e-12)
    oracles.assert_close(om.project_unimodal(projection), projection, float)
    oracles.assert_close(om.unimodality_deviation(p), np.linalg.norm(projection - p), float)


@given(votes_lists)
def test_reversing_a_row_keeps_its_deviation(build, votes):
    forwards, backwards = om.unimodality_deviation(np.array([votes, votes[::-1]]) / sum(votes))
    assert forwards == pytest.approx(backwards, abs=1e-12)


@pytest.mark.parametrize("classes", [3, 4, 9, 150])
def test_of_equally_near_projections_the_lowest_mode_wins(build, dtype, classes):
    x = np.zeros((70, classes), dtype)
    x[:, [0, -1]] = 0.5
    assert (om.project_unimodal(x)[:, 0] == 0.5).all()


@pytest.mark.parametrize(
    ("classes", "published"), [(4, 0.0752), (5, 0.1), (6, 0.1162), (9, 0.1365), (10, 0.1385)]
)
def test_uniform_rows_give_yamasakis_figures(build, classes, published):
    x = np.random.default_rng(classes).dirichlet(np.ones(classes), 100_000)
    rate = 2 ** (classes - 1) / math.factorial(classes)
    assert om.is_unimodal(x).mean() == pytest.approx(rate, abs=4 * math.sqrt(rate / len(x)))
    assert om.unimodality_deviation(x).mean() == pytest.approx(published, abs=0.0012)
