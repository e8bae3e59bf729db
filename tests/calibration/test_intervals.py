"""`interval`, and the guarantee as the kernels keep it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import ordmap_fast as om

pytestmark = pytest.mark.filterwarnings("error")

each_dtype = pytest.mark.parametrize("dtype", ["float32", "float64"])


def misses(y, p, calibration, **keywords):
    """How far each label lies outside its interval."""
    lower, upper = om.interval(p, calibration=calibration, **keywords).T
    return np.maximum(lower - y, 0) + np.maximum(y - upper, 0)


@each_dtype
@pytest.mark.parametrize("percent", [20, 60, 80, 90])
def test_the_ends_are_those_of_counting_votes(backend, dtype, percent):
    votes = np.random.default_rng(0).multinomial(20, [0.05, 0.1, 0.5, 0.25, 0.1], 300)
    needed = (100 - percent) // 10
    lower = (votes.cumsum(axis=1) >= needed).argmax(axis=1)
    upper = 4 - (votes[:, ::-1].cumsum(axis=1) >= needed).argmax(axis=1)
    assert_array_equal(om.interval((votes / 20).astype(dtype), percent / 100).T, [lower, upper])


@each_dtype
@pytest.mark.parametrize("method", ["ordinal", "temperature", None])
def test_intervals_hold_the_median_and_are_nested(simulate, backend, dtype, method):
    y, p = simulate(400, sharpness=2, trees=4)
    p, levels = p.astype(dtype), (0.01, 0.5, 0.8, 0.9, 0.99)
    fitted = [om.calibrate(y, p, method, level) for level in levels]
    median = om.ord_map(p, calibration=fitted[0])
    for ends in (
        np.array([om.interval(p, calibration=calibration) for calibration in fitted]),
        np.array([om.interval(p, x, calibration=om.calibrate(y, p, None)) for x in levels]),
    ):
        assert (np.diff(np.vstack([ends[::-1, :, 0], median, ends[:, :, 1]]), axis=0) >= 0).all()
        median = om.ord_map(p)


@each_dtype
@pytest.mark.parametrize("trees", [None, 10])
@pytest.mark.parametrize(("count", "promise"), [(9, "coverage"), (39, "coverage"), (39, "miss")])
def test_whichever_row_is_left_out_the_promise_holds_on_average(
    simulate, backend, dtype, trees, count, promise
):
    y, p = simulate(count + 1, sharpness=2, trees=trees)
    p, losses = p.astype(dtype), []
    keywords = {"coverage": 0.9} if promise == "coverage" else {"miss_distance": 0.2}
    for row in range(count + 1):
        calibration = om.calibrate(np.delete(y, row), np.delete(p, row, 0), None, **keywords)
        losses.append(misses(y, p, calibration)[row])
    if promise == "miss":
        assert sum(losses) <= 8
    else:
        allowed = (count + 1) // 10
        assert np.count_nonzero(losses) in (range(allowed + 1) if trees else [allowed])


@each_dtype
@pytest.mark.parametrize("method", ["ordinal", "temperature"])
@pytest.mark.parametrize(("count", "trees"), [(18, None), (18, 3), (100, 3)])
def test_coverage_after_a_map_is_as_promised_with_ties_and_the_least_rows(
    simulate, dtype, method, count, trees
):
    y, p = simulate(100 * count + 2000, sharpness=2, trees=trees)
    p, shares = p.astype(dtype), []
    for rows in np.split(np.arange(2000, len(y)), 100):
        calibration = om.calibrate(y[rows], p[rows], method, 0.9)
        shares.append(np.mean(misses(y[:2000], p[:2000], calibration) == 0))
    assert 0.9 - 3 * np.std(shares) / 10 < np.mean(shares) < 0.97


@each_dtype
@pytest.mark.parametrize("kind", ["proba", "logits", "cdf", "survival"])
@pytest.mark.parametrize("method", ["ordinal", "temperature", None])
def test_rows_that_tie_with_the_one_that_set_the_tail_are_covered(backend, dtype, kind, method):
    y = np.tile([0, 1, 1, 1, 2, 2, 2, 3], 10)
    for p in np.random.default_rng(0).dirichlet([1, 9, 9, 1], 8):
        row = {"proba": p, "logits": np.log(p), "cdf": p.cumsum()[:-1]}.get(
            kind, 1 - p.cumsum()[:-1]
        )
        x, keywords = np.tile(row, (80, 1)).astype(dtype), {"kind": kind, "classes": range(4)}
        calibration = om.calibrate(y, x, method, 0.97, **keywords, backend="numpy")
        assert not misses(y, x, calibration, **keywords).any()


def test_a_report_gives_each_groups_coverage_width_and_misses(backend):
    calibration = om.Calibration(class_count=4, tail=0.1, coverage=0.8)
    p = [[0.05, 0.6, 0.3, 0.05]] * 2 + [[0.95, 0.05, 0, 0]] * 2
    reports = om.evaluate([1, 3, 0, 3], p, [1, 1, 1, 3], by=[*"aabb"], calibration=calibration)
    found = [(r.coverage, r.interval_width, r.miss_distance) for r in reports.values()]
    assert found == [(0.5, 2, 0.5), (0.25, 1, 2.25)]
    assert reports.total.coverage == pytest.approx(1 / 3)
    unlabelled = om.evaluate(None, p, calibration=calibration)
    assert (unlabelled.coverage, unlabelled.interval_width) == (None, 1.5)


def test_a_group_whose_labels_drift_shows_it_in_its_coverage(simulate):
    calibration = om.calibrate(*simulate(4000, sharpness=2), coverage=0.9)
    y, p = simulate(4000, sharpness=2, seed=1)
    drifted = np.arange(4000) % 2
    reports = om.evaluate(np.minimum(y + 2 * drifted, 4), p, by=drifted, calibration=calibration)
    assert reports[0].coverage == pytest.approx(0.9, abs=0.025)
    assert reports[1].coverage < 0.7


def test_the_level_comes_from_the_caller_or_the_calibration_but_not_from_both():
    p, calibration = [[0.05, 0.9, 0.05]], om.Calibration(class_count=3, tail=0.01, coverage=0.8)
    assert om.interval(p, 0.8).tolist() == [[1, 1]]
    assert om.interval(p, 0.8, calibration=calibration).tolist() == [[0, 2]]
    with pytest.raises(ValueError, match="a guarantee of its own"):
        om.interval(p, 0.9, calibration=calibration)
    with pytest.raises(TypeError, match="needs coverage"):
        om.interval(p)


def test_labels_of_no_probability_make_every_interval_the_whole_scale(backend):
    calibration = om.calibrate([2] * 20, [[1, 0, 0]] * 20, None, 0.9)
    assert om.interval(np.eye(3), calibration=calibration).tolist() == [[0, 2]] * 3
