"""From each kind of model output `x` to a row's masses. Each function says what it found."""

import math

import numpy as np

from ..plan import NEGATIVE_FLOOR
from .isotonic import RISE, UP, VALUES, fit_prefixes
from .row import BAD, GOOD, INCOMPLETE, Row, Settings, jitable

# Below these, a difference of sigmoids has lost digits, and a product is about to.
_SMALL_DIFFERENCE, _SMALL_PRODUCT = 1e-3, 1e-290


@jitable
def _add_up(values: np.ndarray, row: Row) -> tuple[float, float]:
    """Take `values` as the masses, with negatives as 0. Return the total and the lowest value."""
    total = lowest = 0.0
    for j in range(len(values)):
        value = values[j] * 1.0  # float64, whatever the input
        lowest = value if value < lowest else lowest
        value = 0.0 if value < 0 else value
        total += value
        row.mass[j], row.cumulative[j] = value, total
    return total, lowest


@jitable
def _in_scale_order(x: np.ndarray, absent: float, mass: np.ndarray, plan: Settings) -> np.ndarray:
    for j in range(len(mass)):
        mass[j] = absent
    for c in range(len(x)):
        mass[plan.slots[c]] = x[c]
    return mass


@jitable
def _add_up_input(x: np.ndarray, row: Row, plan: Settings) -> tuple[float, float]:
    if plan.in_order:
        return _add_up(x, row)
    return _add_up(_in_scale_order(x, 0.0, row.mass, plan), row)


@jitable
def _rescale(row: Row, total: float) -> float:
    """Bring an extreme row near 1 by a power of two, which keeps sums and squares in range."""
    if not (total < 2.0**-16 or total > 2.0**32):
        return total
    peak = 0.0
    for j in range(len(row.mass)):
        peak = max(peak, row.mass[j])
    power = math.frexp(peak)[1]
    for j in range(len(row.mass)):
        row.mass[j] = math.ldexp(row.mass[j], -power)
    return _add_up(row.mass, row)[0]


@jitable
def _verdict(x: np.ndarray, total: float, valid: bool) -> int:
    """NaN in the input spoils the total, so only a row that fails is searched for it."""
    if valid and 0 < total < np.inf:
        return GOOD
    state = BAD
    for c in range(len(x)):
        state = INCOMPLETE if np.isnan(x[c]) else state
    return state


@jitable
def proba(x: np.ndarray, row: Row, plan: Settings) -> int:
    total, lowest = _add_up_input(x, row, plan)
    valid = lowest >= NEGATIVE_FLOOR and abs(total - 1) <= plan.tolerance
    _rescale(row, total)
    return INCOMPLETE if total == 0 and lowest >= NEGATIVE_FLOOR else _verdict(x, total, valid)


@jitable
def weights(x: np.ndarray, row: Row, plan: Settings) -> int:
    total, lowest = _add_up_input(x, row, plan)
    return INCOMPLETE if total == lowest == 0 else _verdict(x, _rescale(row, total), lowest >= 0)


@jitable
def softmax(row: Row) -> float:
    """Turn the logits in `row.mass` into masses, and return the largest."""
    mass, peak = row.mass, -np.inf
    for j in range(len(mass)):
        peak = max(peak, mass[j])
    row.log_label_mass[0] = mass[row.label] - peak
    for j in range(len(mass)):
        mass[j] = math.exp(mass[j] - peak)
    _add_up(mass, row)
    return peak


@jitable
def logits(x: np.ndarray, row: Row, plan: Settings) -> int:
    _in_scale_order(x, -np.inf, row.mass, plan)
    return INCOMPLETE if softmax(row) == -np.inf else _verdict(x, row.cumulative[-1], True)


@jitable
def _repair(row: Row) -> None:
    """Give a row whose cumulative values cross, yet stay in range, their fit."""
    mass, fits = row.mass, row.fits
    total = lowest = least = most = 0.0
    for j in range(len(mass)):
        fits[VALUES, j] = total = total + mass[j]
        lowest, least, most = min(lowest, mass[j]), min(least, total), max(most, total)
    if lowest < NEGATIVE_FLOOR <= least and most <= total - NEGATIVE_FLOOR:
        fit_prefixes(fits, len(mass) - 1, RISE, UP)
        above, fit, moved_above = total, np.inf, False
        for j in range(len(mass) - 1, -1, -1):
            fit = min(fit, fits[RISE, j]) if j else 0.0
            moved = j > 0 and fit != fits[VALUES, j - 1]
            if moved or moved_above:  # Else it keeps its mass, with all its digits.
                mass[j] = above - fit
                if j == row.label:
                    row.log_label_mass[0] = np.nan
            above, moved_above = fit, moved


@jitable
def _check_differences(x: np.ndarray, row: Row, plan: Settings) -> int:
    if plan.repair:
        _repair(row)
    total, lowest = _add_up(row.mass, row)
    totals_one = len(x) < plan.classes or abs(total - 1) <= plan.tolerance
    _rescale(row, total)
    return _verdict(x, total, lowest >= NEGATIVE_FLOOR and totals_one)


@jitable
def cdf(x: np.ndarray, row: Row, plan: Settings) -> int:
    before = 0.0
    for j in range(plan.classes):
        reached = x[j] if j < len(x) else 1.0
        row.mass[j], before = reached - before, reached
    return _check_differences(x, row, plan)


@jitable
def survival(x: np.ndarray, row: Row, plan: Settings) -> int:
    before = 1.0
    for j in range(plan.classes):
        left = x[j] if j < len(x) else 0.0
        row.mass[j], before = before - left, left
    return _check_differences(x, row, plan)


@jitable
def _sigmoids(x: float) -> tuple[float, float]:
    """Return sigmoid(x) and sigmoid(-x), each with all its digits."""
    odds = math.exp(-abs(np.float64(x)))
    large = 1 / (1 + odds)
    return (large, odds * large) if x > 0 else (odds * large, large)


@jitable
def _log_sigmoid(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(np.float64(x))))


@jitable
def _log_coral(x: np.ndarray, label: int) -> float:
    """sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), where nothing cancels."""
    a = x[label - 1] if label > 0 else np.inf
    b = x[label] if label < len(x) else -np.inf
    return _log_sigmoid(a) + _log_sigmoid(-b) + math.log(-math.expm1(b - a)) if a > b else -np.inf


@jitable
def _log_corn(x: np.ndarray, label: int) -> float:
    total = _log_sigmoid(-x[label]) if label < len(x) else 0.0
    for j in range(label):
        total += _log_sigmoid(x[j])
    return total


@jitable
def coral(x: np.ndarray, row: Row, plan: Settings) -> int:
    above, below = 1.0, 0.0
    for j in range(len(x)):
        next_above, next_below = _sigmoids(x[j])
        # Subtracting in the tail that is small keeps the digits of a small probability.
        row.mass[j] = next_below - below if x[j] > 0 else above - next_above
        above, below = next_above, next_below
    row.mass[-1] = above
    if plan.takes_log:
        inexact = row.mass[row.label] < _SMALL_DIFFERENCE
        row.log_label_mass[0] = _log_coral(x, row.label) if inexact else np.nan
    return _check_differences(x, row, plan)


@jitable
def corn(x: np.ndarray, row: Row, plan: Settings) -> int:
    reached = 1.0
    for j in range(len(x)):
        above, below = _sigmoids(x[j])
        row.mass[j] = reached * below
        reached *= above
    row.mass[-1] = reached
    if plan.takes_log:
        inexact = row.mass[row.label] < _SMALL_PRODUCT
        row.log_label_mass[0] = _log_corn(x, row.label) if inexact else np.nan
    return _verdict(x, _add_up(row.mass, row)[0], True)
