import re
from fractions import Fraction

import numpy as np
import pytest

from ordmap_fast._backends.numpy.calibration import mapped
from ordmap_fast._calibration.fitting import fit

pytestmark = pytest.mark.filterwarnings("error")
MARGIN = np.exp(-1 / 128)  # What a tail gives away, so that ties survive any rounding.


def ends(p, tail, tie=1e-12):
    """The lowest and highest class of each interval, by the kernels' rule."""
    share = max(tail - tie, tail / 2)
    lower = (p.cumsum(axis=1) < share).sum(axis=1)
    return lower, p.shape[1] - 1 - (p[:, ::-1].cumsum(axis=1) < share).sum(axis=1)


def distances(y, p, tail):
    lower, upper = ends(p, tail)
    return np.maximum(lower - y, 0) + np.maximum(y - upper, 0)


def rows_scoring(scores):
    """Rows of the first class, whose min(F, S) are these."""
    return np.zeros(len(scores), int), np.column_stack([scores, 1 - np.array(scores)])


@pytest.mark.parametrize(
    ("count", "coverage", "rank"),
    [(9, 0.9, 1), (18, 0.9, 1), (19, 0.9, 2), (99, 0.9, 10), (4, 0.8, 1), (99, 0.93, 7)],
)
def test_the_tail_is_the_score_of_rank_alpha_times_one_more_than_the_rows(count, coverage, rank):
    y, p = rows_scoring(np.arange(count, 0, -1) / 256)
    assert fit(y, p, method=None, coverage=coverage).tail == pytest.approx(MARGIN * rank / 256)


@pytest.mark.parametrize("trees", [None, 4, 10])
@pytest.mark.parametrize("count", [9, 10, 19, 60])
def test_whichever_row_is_the_new_one_the_promise_holds_on_average(simulate, count, trees):
    """Exchangeable rows are equally likely to be the new one, so this is the guarantee itself."""
    y, p = simulate(count + 1, sharpness=2, trees=trees)

    def left_out(**promise):
        for row in range(count + 1):
            tail = fit(np.delete(y, row), np.delete(p, row, 0), method=None, **promise).tail
            yield distances(y, p, tail)[row]

    misses, allowed = np.count_nonzero(list(left_out(coverage=0.9))), (count + 1) // 10
    assert misses == allowed if trees is None else misses <= allowed
    assert sum(left_out(miss_distance=0.4)) <= Fraction("0.4") * (count + 1)


@pytest.mark.parametrize(
    ("method", "count", "trees"),
    [("ordinal", 18, None), ("ordinal", 18, 3), ("temperature", 18, 3), ("ordinal", 58, None)],
)
def test_coverage_after_a_map_is_as_promised_down_to_the_least_rows(simulate, method, count, trees):
    y, p = simulate(3000, sharpness=3, trees=trees, seed=1000)
    covered = []
    for seed in range(300):
        made = fit(*simulate(count, 5, 3, seed, trees), method=method, coverage=0.9)
        q = p if made.map is None else mapped(p, made.map)
        covered.append((distances(y, q, made.tail) == 0).mean())
    error = 3 * np.sqrt(np.var(covered) / 300 + 0.09 / len(y))
    assert 0.9 - error < np.mean(covered) < (0.9 + error if trees is None else 0.98)


@pytest.mark.parametrize("trees", [None, 8])
@pytest.mark.parametrize("target", ["0.1", "0.25", "0.5", "4"])
def test_the_tail_for_a_distance_is_the_largest_that_a_search_allows(simulate, target, trees):
    y, p = simulate(79, sharpness=2, trees=trees)
    low = MARGIN * p
    tried = [0.5, *low.cumsum(axis=1).flat, *low[:, ::-1].cumsum(axis=1).flat]
    best = max(
        t for t in tried if t <= 0.5 and distances(y, low, t).sum() + 4 <= Fraction(target) * 80
    )
    assert fit(y, p, method=None, miss_distance=float(target)).tail == pytest.approx(best)


@pytest.mark.parametrize("method", ["ordinal", None])
def test_intervals_are_nested_and_hold_the_median(simulate, method):
    y, p = simulate(400, trees=6)
    lower = upper = None
    for coverage in (0.01, 0.3, 0.6, 0.8, 0.9, 0.99):
        made = fit(y, p, method=method, coverage=coverage)
        q = p if made.map is None else mapped(p, made.map)
        if lower is None:
            lower = upper = (q.cumsum(axis=1) < 0.5 - 1e-12).sum(axis=1)
        wider = ends(q, made.tail)
        assert (wider[0] <= lower).all()
        assert (wider[1] >= upper).all()
        lower, upper = wider


@pytest.mark.parametrize("score", [0, 5e-324, 1e-305])
def test_labels_of_no_probability_give_the_whole_scale(score):
    y, p = rows_scoring([score] * 3 + [0.4] * 16)
    assert fit(y, p, method=None, coverage=0.9).tail == 0
    assert fit(y, p, method=None, miss_distance=0.1).tail == 0


def test_a_small_upper_tail_keeps_its_digits():
    y, p = np.ones(9, int), np.tile([1, 1e-40], (9, 1))
    assert fit(y, p, method=None, coverage=0.9).tail / 1e-40 == pytest.approx(MARGIN)


def test_a_perfect_model_gets_the_median_alone():
    assert fit(np.arange(20) % 4, np.tile(np.eye(4), (5, 1)), method=None, coverage=0.9).tail == 0.5


def test_tied_rows_stay_covered_however_the_map_is_rounded():
    y, p = np.array([0, 1, 1, 1, 2] * 40), np.tile([0.1, 0.8, 0.1], (200, 1))
    made = fit(y, p, coverage=0.9)
    assert not distances(y, mapped(p, made.map) * (1 - 1e-6), made.tail).any()


def test_no_row_serves_both_the_map_and_the_guarantee(simulate):
    y, p = simulate(21, sharpness=20)
    made = fit(y, p, coverage=0.9)
    changed = [fit((y + (np.arange(21) == row)) % 5, p, coverage=0.9) for row in range(21)]
    assert (made.map_rows, made.guarantee_rows) == (11, 10)
    assert sum(other.map == made.map for other in changed) == 10


@pytest.mark.parametrize(
    ("keywords", "least"),
    [
        ({"coverage": 0.9, "method": None}, 9),
        ({"coverage": 0.9}, 18),
        ({"coverage": 0.99, "method": "temperature"}, 198),
        ({"coverage": 0.3}, 2),
        ({"miss_distance": 0.1, "method": None}, 39),
        ({"miss_distance": 0.3}, 26),
    ],
)
def test_too_few_rows_are_told_how_many_will_do(simulate, keywords, least):
    y, p = simulate(least)
    with pytest.raises(ValueError, match=f"needs {least} rows, and there are {least - 1}"):
        fit(y[1:], p[1:], **keywords)
    assert 0 <= fit(y, p, **keywords).tail <= 0.5


def test_uneven_weights_need_more_rows(simulate):
    y, p = simulate(200)
    weights = np.tile([9, 1, 1, 1], 50)
    with pytest.raises(ValueError, match="needs about 27 rows with weights"):
        fit(y[:20], p[:20], weights[:20], method=None, coverage=0.9)
    assert fit(y[:28], p[:28], weights[:28], method=None, coverage=0.9).guarantee_rows == 28


def test_with_weights_the_promise_is_of_the_weighted_mean(simulate):
    y, p = simulate(150, sharpness=2)
    weights = np.where(distances(y, p, 0.1) > 0, 4.0, 1.0)
    missed = []
    for row in range(150):
        rest = np.arange(150) != row
        tail = fit(y[rest], p[rest], weights[rest], method=None, coverage=0.8).tail
        missed.append(distances(y, p, tail)[row] > 0)
    assert 0.17 < np.average(missed, weights=weights) <= 0.2


@pytest.mark.parametrize("name", ["coverage", "miss_distance"])
@pytest.mark.parametrize("value", [0, -0.1, np.nan, np.inf, True, "0.9"])
def test_a_promise_that_means_nothing_is_refused(simulate, name, value):
    with pytest.raises(ValueError, match=f"{name} must be above 0.*{re.escape(repr(value))}"):
        fit(*simulate(100), **{name: value})


@pytest.mark.parametrize("distance", [1e-320, 1e-307, 1e-20])
def test_a_distance_that_no_input_could_show_is_refused(simulate, distance):
    with pytest.raises(ValueError, match=f"miss_distance={distance} needs more rows"):
        fit(*simulate(100), miss_distance=distance)


@pytest.mark.parametrize("coverage", [1, 90])
def test_coverage_is_a_share_below_one(simulate, coverage):
    with pytest.raises(ValueError, match=r"below 1.*coverage=0\.9"):
        fit(*simulate(100), coverage=coverage)


def test_two_promises_are_refused(simulate):
    with pytest.raises(ValueError, match="not both"):
        fit(*simulate(100), coverage=0.9, miss_distance=0.1)
