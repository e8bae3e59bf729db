import tracemalloc

import numpy as np
import pytest
from scipy.optimize import minimize, minimize_scalar
from scipy.special import log_softmax, softmax

from ordmap_fast._backends.numpy.calibration import mapped
from ordmap_fast._calibration import newton
from ordmap_fast._calibration.fitting import calibration_rows, fit

pytestmark = pytest.mark.filterwarnings("error")
METHODS = ["ordinal", "temperature"]


def crps(labels, p):
    return ((p.cumsum(axis=1) - (labels[:, None] <= np.arange(p.shape[1]))) ** 2).sum(axis=1)


def defined_features(p):
    """The seven features, each straight from its definition."""
    size, columns = p.shape[1], []
    for k in range(size):
        u = np.full(len(p), 2 * k / (size - 1) - 1)
        tails = (p[:, : k + 1].sum(axis=1) + 1e-6) * (p[:, k:].sum(axis=1) + 1e-6)
        logs = [np.log(p[:, k] + 1e-6), np.log(p[:, k] + 0.01)]
        square = (k - p @ np.arange(size)) ** 2 / (size - 1)
        columns.append([*logs, -crps(np.full(len(p), k), p), np.log(tails), -square, u, u**2])
    return np.transpose(columns, (2, 0, 1))


def earned_share(y, p, counts, design, best, precisions):
    """The share of a fit that is kept, as docs/calibration.md defines it."""
    q, rows = softmax(design @ best, axis=1), np.arange(len(y))
    centred = design - np.einsum("nk,nkf->nf", q, design)[:, None]
    hessian = np.einsum("n,nk,nkf,nkg->fg", counts, q, centred, centred)
    freedom = np.trace(hessian @ np.linalg.inv(hessian + np.diag(precisions)))
    gains = np.log(q[rows, y] / p[rows, y])
    typical = (counts**2 @ gains**2) / (counts @ gains**2)
    return 1 - (typical * (freedom / 2 + 3) / (counts @ gains)) ** 2


@pytest.mark.parametrize(("size", "trees", "uneven"), [(2, None, 0), (5, 10, 0), (7, None, 1)])
def test_ordinal_scaling_goes_towards_scipys_optimum_as_far_as_it_has_earned(
    simulate, size, trees, uneven
):
    y, p = simulate(150, size, 2.5, trees=trees)
    weights = np.random.default_rng(0).uniform(0, 30, len(y)) ** uneven
    counts, x = weights * weights.sum() / (weights @ weights), defined_features(p)

    def loss(theta):
        w, b = theta[:7], theta[7:]
        likelihood = counts @ log_softmax(x @ w + b, axis=1)[np.arange(len(y)), y]
        return ((w - np.eye(7)[0]) ** 2).sum() / 2 + 8 * b @ b - likelihood

    best = minimize(loss, np.zeros(7 + size), jac="3-point").x
    offsets = np.broadcast_to(np.eye(size), (len(y), size, size))
    design = np.concatenate([x, offsets], axis=2)
    share = earned_share(y, p + 1e-6, counts, design, best, [1] * 7 + [16] * size)
    assert 0 < share < 1
    unchanged = np.eye(7 + size)[0]
    best = unchanged + share * (best - unchanged)
    numbers = fit(y, p, weights).map
    np.testing.assert_allclose(numbers[1:6], best[:5], atol=1e-4)
    expected = softmax(x @ best[:7] + best[7:], axis=1)
    np.testing.assert_allclose(mapped(p, numbers), expected, atol=1e-5)


@pytest.mark.parametrize("from_logits", [False, True])
@pytest.mark.parametrize("sharpness", [0.3, 3, 100])
def test_a_temperature_divides_the_logits_and_never_the_probabilities(
    simulate, sharpness, from_logits
):
    y, p = simulate(2000, sharpness=sharpness)
    z = np.log(p)

    def loss(w):
        return (w - 1) ** 2 / 2 - log_softmax(w * z, axis=1)[np.arange(len(y)), y].sum()

    best = minimize_scalar(loss).x
    best = 1 + (best - 1) * earned_share(y, p, np.ones(len(y)), z[..., None], [best], [1])
    numbers = fit(y, p, method="temperature", from_logits=from_logits).map
    assert 1 / numbers[1] == pytest.approx(sharpness, rel=0.1)
    np.testing.assert_allclose(mapped(p, numbers), softmax(best * z, axis=1), atol=1e-6)


def test_a_masked_logit_leaves_the_textbook_temperature(simulate):
    y, p = simulate(500, sharpness=2)
    masked = fit(y, np.pad(p, ((0, 0), (0, 1))), method="temperature", from_logits=True).map
    assert masked[:2] == (1e-300, pytest.approx(fit(y, p, method="temperature").map[1]))


def test_a_temperature_never_reverses_the_order_of_the_classes(simulate):
    y, p = simulate(300)
    calibrated = mapped(p, fit(4 - y, p, method="temperature").map)
    np.testing.assert_array_equal(calibrated.argmax(axis=1), p.argmax(axis=1))
    np.testing.assert_allclose(calibrated, 0.2, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("trees", "most"), [(1, 0.8), (5, 1), (50, 1.005)])
def test_exact_zeros_are_lifted_without_harm(simulate, method, trees, most):
    numbers = fit(*simulate(2000, trees=trees), method=method).map
    y, p = simulate(5000, trees=trees, seed=1)
    assert (p[np.arange(len(y)), y] == 0).any()
    assert mapped(p, numbers).min() > 1e-6
    assert crps(y, mapped(p, numbers)).mean() < most * crps(y, p).mean()


def test_zeros_from_underflow_do_not_hide_small_probabilities(simulate):
    y, p = simulate(3000, sharpness=30)
    p = p.astype(np.float32).astype(float)
    assert not p.all()
    assert 1 / fit(y, p, method="temperature").map[1] == pytest.approx(30, rel=0.15)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("y", "p"),
    [
        pytest.param([1], [[0.2, 0.5, 0.3]], id="one row"),
        pytest.param([0] * 50, [[0.2, 0.5, 0.3]] * 50, id="one class"),
        pytest.param([0, 1, 2] * 20_000, np.tile(np.eye(3), (20_000, 1)), id="separable"),
        pytest.param([1, 2, 0] * 20, np.tile(np.eye(3), (20, 1)), id="always wrong"),
        pytest.param([0, 1] * 20, [[0.5, 0.5]] * 40, id="even"),
        pytest.param([0, 1] * 20, [[5e-324, 1], [0, 1]] * 20, id="subnormal"),
    ],
)
def test_degenerate_rows_give_a_map_that_is_no_worse_on_them(method, y, p):
    y, p = np.array(y), np.array(p, float)
    numbers = fit(y, p, method=method).map
    calibrated = p if numbers is None else mapped(p, numbers)
    np.testing.assert_allclose(calibrated.sum(axis=1), 1)
    assert crps(y, calibrated).mean() <= crps(y, p).mean() + 1e-6


@pytest.mark.parametrize("count", [300, 60_000])
def test_a_class_with_no_row_keeps_a_small_probability(simulate, count):
    y, p = simulate(count)
    share = mapped(p, fit(y[y != 2], p[y != 2]).map).mean(axis=0)
    assert 0 < share[2] < 0.15


def test_a_thousand_classes_improve_in_bounded_memory(simulate):
    rows = simulate(600, 1000, 3)
    tracemalloc.start()
    numbers = fit(*rows).map
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6
    y, p = simulate(500, 1000, 3, seed=1)
    assert crps(y, mapped(p, numbers)).mean() < 0.98 * crps(y, p).mean()


def test_too_many_classes_for_ordinal_scaling_take_a_temperature(simulate):
    y, p = simulate(20, 2001, sharpness=10)
    with pytest.raises(ValueError, match=r'up to 2,000 classes.*method="temperature"'):
        fit(y, p)
    assert len(fit(y, p, method="temperature").map) == 2007


def test_a_fit_that_does_not_converge_is_an_error(simulate, monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 2)
    y, p = simulate(100)
    with pytest.raises(RuntimeError, match=r"did not converge.*method=None"):
        fit(y, p)
    assert fit(y, p, method=None).map is None


@pytest.mark.parametrize("unit", [1e-300, 1e-3, 7, 1e300])
def test_the_unit_of_the_weights_does_not_count(simulate, unit):
    y, p = simulate(300, sharpness=2)
    weights = np.random.default_rng(0).uniform(0.5, 2, 300)
    one, other = (fit(y, p, weights * scale, coverage=0.9) for scale in (1, unit))
    assert (*other.map, other.tail) == pytest.approx((*one.map, one.tail))
    assert fit(y, p, np.full(300, unit), coverage=0.9) == fit(y, p, coverage=0.9)


def test_a_row_of_no_weight_is_as_good_as_absent(simulate):
    y, p = simulate(300)
    kept = np.arange(300) % 3 > 0
    assert fit(y, p, kept, coverage=0.8) == fit(y[kept], p[kept], coverage=0.8)


@pytest.mark.parametrize("weight", [1, 1000])
def test_a_large_input_keeps_the_share_of_a_rare_class(weight):
    y = (np.arange(400_000) % 4000 == 0).astype(int)
    p, weights = np.full((len(y), 2), 0.5), np.where(y, weight, 1)
    share = mapped(p[:1], fit(y, p, weights).map)[0, 1]
    assert share == pytest.approx(np.average(y, weights=weights), rel=0.05)


def test_a_large_input_gives_the_true_probabilities_back(simulate):
    y, p = simulate(150_000, sharpness=2)
    order = np.argsort(p[:, 0])
    truth = simulate(150_000)[1]
    assert np.abs(mapped(p, fit(y[order], p[order]).map) - truth).mean() < 0.003


def test_the_seed_alone_decides_the_split_and_the_input_is_left_as_it_was(simulate):
    y, p = simulate(100)
    weights = np.ones(100)
    y.flags.writeable = p.flags.writeable = weights.flags.writeable = False
    first, again, other = (fit(y, p, weights, coverage=0.9, random_state=s) for s in (3, 3, 4))
    assert first == again != other


def test_a_useful_sample_is_small_yet_enough_for_its_guarantee():
    assert [calibration_rows(size) for size in (2, 5, 100, 1000)] == [10**6, 10**6, 10**5, 10**4]
    assert calibration_rows(1000, coverage=0.999) == 2 * 20 * 999
    assert calibration_rows(1000, miss_distance=1) == 2 * 20 * 998


def test_nothing_to_learn_from_and_an_unknown_method_are_refused(simulate):
    y, p = simulate(10)
    with pytest.raises(ValueError, match="no labelled rows"):
        fit(y[:0], p[:0])
    with pytest.raises(ValueError, match="every weight is 0"):
        fit(y, p, np.zeros(10))
    with pytest.raises(ValueError, match=r"no method 'isotonic'.*method=\"ordinal\""):
        fit(y, p, method="isotonic")
