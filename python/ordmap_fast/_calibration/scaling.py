"""Ordinal and temperature scaling: each returns the numbers of one and the same map.

Each fits the map by its log loss, and then keeps only as much of it as the rows have earned,
and as does not raise their CRPS. If that is nothing, there is no map.
"""

import numpy as np

from .._backends.numpy.calibration import FEATURE_COUNT, features, mapped
from .._errors import keyword
from .newton import Optimum, minimise

LEAST_FLOOR = 1e-300
ORDINAL_FLOOR = 1e-6
# A Newton step takes K^2 of memory and K^3 of time.
MOST_ORDINAL_CLASSES = 2_000
# Luck adds this many nats to the gain of a fit about one time in 20, as by a single rare event.
LUCKY_GAIN = 3
# So few labels on a probability of 0 do not tell how often that happens.
STRAY_LABELS = 3
# The parts of a map that are tried in turn, until one does not raise the CRPS.
PARTS = (1, 1 / 2, 1 / 4, 1 / 8, 1 / 16)
BLOCK_ENTRIES = 1 << 15


def ordinal_scaling(labels: np.ndarray, p: np.ndarray, weights: np.ndarray) -> list[float] | None:
    """Minimise the log loss + |w - (1, 0, ...)|^2 / 2 + 8 |b|^2.

    Besides the five features, w weighs u and u^2, where u runs from -1 to 1 over the classes.
    Those two are the same in every row, so they join the offsets b and widen their prior.
    """
    class_count = p.shape[1]
    if class_count > MOST_ORDINAL_CLASSES:
        raise ValueError(
            f"ordinal scaling takes up to {MOST_ORDINAL_CLASSES:,} classes, not {class_count:,}:"
            " pass " + keyword("method", "temperature")
        )
    u = np.linspace(-1, 1, class_count)
    covariance = np.eye(class_count) / 16 + np.outer(u, u) + np.outer(u**2, u**2)
    prior = np.eye(FEATURE_COUNT + class_count)
    prior[FEATURE_COUNT:, FEATURE_COUNT:] = np.linalg.inv(covariance)
    x = np.array([feature.T for feature in features(p, ORDINAL_FLOOR)])
    optimum = minimise(x, labels, weights, prior)
    share = _earned_share(optimum, p[np.arange(len(p)), labels] + ORDINAL_FLOOR, weights)
    unchanged = np.eye(1, len(prior))[0]
    earned = np.array([ORDINAL_FLOOR, *(unchanged + share * (optimum.parameters - unchanged))])
    return _harmless_part(earned, labels, p, weights)


def temperature_scaling(
    labels: np.ndarray, p: np.ndarray, weights: np.ndarray, from_logits: bool
) -> list[float] | None:
    """Minimise the log loss of softmax(ln(p + floor) / T) + (1/T - 1)^2 / 2.

    No temperature lifts an exact zero, as a forest gives, so a floor does. Labels that fall on a
    zero may still flatten every row for the worse: they are left out if that gives the better CRPS.
    """
    own = p[np.arange(len(p)), labels]
    floor, choices = LEAST_FLOOR, [weights]
    if not (from_logits or p.all()):
        floor = _floor_for_zeros(p, own, weights)
        choices.append(weights * (own > 0))
    x = np.log(np.ascontiguousarray(p.T) + floor)
    before = (own + floor) / (1 + len(x) * floor)

    def fitted(counts: np.ndarray) -> np.ndarray:
        optimum = minimise(x[None], labels, counts, np.eye(1))
        sharpness = 1 + _earned_share(optimum, before, counts) * (optimum.parameters.item() - 1)
        # A model that is worse than chance is flattened. A negative T would turn it upside down.
        return _temperature_map(floor, max(sharpness, 1e-6), len(x))

    earned = min(map(fitted, choices), key=lambda numbers: _crps(numbers, labels, p, weights))
    return _harmless_part(earned, labels, p, weights)


def _temperature_map(floor: float, sharpness: float, class_count: int) -> np.ndarray:
    return np.array([floor, sharpness, *[0.0] * (FEATURE_COUNT - 1 + class_count)])


def _floor_for_zeros(p: np.ndarray, own: np.ndarray, weights: np.ndarray) -> float:
    """Return how often a zero is surely the label's, but well under the least other probability."""
    labels_on_zeros = weights @ (own == 0) - STRAY_LABELS * weights[own == 0].max(initial=0)
    rate = labels_on_zeros / (weights @ (p == 0).sum(axis=1))
    return float(np.clip(p[p > 0].min() / 10, LEAST_FLOOR, np.clip(rate, ORDINAL_FLOOR, 1e-3)))


def _earned_share(optimum: Optimum, before: np.ndarray, weights: np.ndarray) -> float:
    """Return how far to go from the model towards a fit: 0 if chance explains what the fit gains.

    `before` has the model's own probability of each label. On a model that is right already, a fit
    gains half a nat for each free parameter on average, and more if a few rows count for many.
    """
    row_gains = np.log(optimum.likelihoods) - np.log(before)
    gain = weights @ row_gains
    if gain <= 0:
        return 0.0
    typical_weight = np.average(weights, weights=weights * row_gains**2)
    chance = typical_weight * (optimum.freedom / 2 + LUCKY_GAIN)
    return float(1 - min(chance / gain, 1) ** 2)


def _harmless_part(
    earned: np.ndarray, labels: np.ndarray, p: np.ndarray, weights: np.ndarray
) -> list[float] | None:
    """Return as much of a map as does not raise the CRPS of its own rows, or None for nothing.

    The log loss alone would flatten every row of a sure model for the sake of a few wrong labels.
    """
    floor = min(earned[0], ORDINAL_FLOOR)
    floor_alone = _temperature_map(floor, 1.0, p.shape[1])
    if (earned != floor_alone).any():
        before = _crps(None, labels, p, weights)
        for part in PARTS:
            numbers = part * earned + (1 - part) * floor_alone
            if _crps(numbers, labels, p, weights) <= before:
                return numbers.tolist()
    return floor_alone.tolist() if _floor_is_earned(floor, labels, p, weights) else None


def _floor_is_earned(floor: float, labels: np.ndarray, p: np.ndarray, weights: np.ndarray) -> bool:
    """Return whether a floor gains more log loss than luck does. On a zero, it gains infinitely."""
    own = p[np.arange(len(p)), labels]
    if not own.all():
        return True
    row_gains = np.log(own + floor) - np.log(own) - np.log1p(p.shape[1] * floor)
    return bool(weights @ row_gains > LUCKY_GAIN)


def _crps(
    numbers: np.ndarray | None, labels: np.ndarray, p: np.ndarray, weights: np.ndarray
) -> float:
    """Return the summed CRPS, after the map if there is one."""
    classes, size, total = np.arange(p.shape[1]), max(BLOCK_ENTRIES // p.shape[1], 1), 0.0
    for start in range(0, len(labels), size):
        block = slice(start, start + size)
        rows = p[block] if numbers is None else mapped(p[block], numbers)
        errors = rows.cumsum(axis=1) - (labels[block, None] <= classes)
        total += (weights[block] @ errors**2).sum()
    return total
