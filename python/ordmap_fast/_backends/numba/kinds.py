"""From each kind of model output, which lies in `Tile.mass`, to masses and each row's state.

NaN in the input spoils the total, so its row is `BAD` here. The sweep tells it from the others.
"""

import math

import numpy as np

from ..plan import NEGATIVE_FLOOR
from .elementary import exp
from .isotonic import RISE, UP, VALUES, fit_prefixes
from .tile import BAD, GOOD, INCOMPLETE, Settings, Tile, filled, jitable, largest_masses

# Below these, a difference of sigmoids has lost digits, and a product is about to.
_SMALL_DIFFERENCE, _SMALL_PRODUCT = 1e-3, 1e-290


@jitable
def _add_up(tile: Tile, lowest: np.ndarray) -> np.ndarray:
    """Add the masses up, with negatives as 0. Return `lowest`, with each row's lowest value."""
    total = filled(tile.total, 0.0)
    filled(lowest, 0.0)
    for j in range(len(tile.mass)):
        for r in range(tile.rows):
            value = tile.mass[j, r]
            lowest[r] = min(lowest[r], value)
            tile.mass[j, r] = value = 0.0 if value < 0 else value
            tile.cumulative[j, r] = total[r] = total[r] + value
    return lowest


@jitable
def _is_extreme(total: float) -> bool:
    return (total < 2.0**-16) | (total > 2.0**32)


@jitable
def _rescale(tile: Tile) -> None:
    """Bring extreme rows near 1 by a power of two, which keeps sums and squares in range."""
    extremes = 0
    for r in range(tile.rows):
        extremes += _is_extreme(tile.total[r])
    for r in range(tile.rows if extremes else 0):
        if _is_extreme(tile.total[r]):
            peak = total = 0.0
            for j in range(len(tile.mass)):
                peak = max(peak, tile.mass[j, r])
            power = math.frexp(peak)[1]
            for j in range(len(tile.mass)):
                tile.mass[j, r] = math.ldexp(tile.mass[j, r], -power)
                tile.cumulative[j, r] = total = total + tile.mass[j, r]
            tile.total[r] = total


@jitable
def _verdict(total: float, valid: bool, empty: bool) -> int:
    return INCOMPLETE if empty else GOOD if valid & (total > 0) & (total < np.inf) else BAD


@jitable
def proba(tile: Tile, plan: Settings) -> None:
    lowest = _add_up(tile, tile.spare[0])
    for r in range(tile.rows):
        total, valid = tile.total[r], lowest[r] >= NEGATIVE_FLOOR
        near_one = abs(total - 1) <= plan.tolerance
        tile.state[r] = _verdict(total, valid & near_one, valid & (total == 0))
    _rescale(tile)


@jitable
def weights(tile: Tile, plan: Settings) -> None:
    lowest = _add_up(tile, tile.spare[0])
    _rescale(tile)
    for r in range(tile.rows):
        total, valid = tile.total[r], lowest[r] >= 0
        tile.state[r] = _verdict(total, valid, valid & (total == 0))


@jitable
def softmax(tile: Tile, peak: np.ndarray) -> np.ndarray:
    """Turn the logits in `tile.mass` into masses, and return `peak`, with each row's largest."""
    largest_masses(tile, peak)
    for r in range(tile.rows):
        tile.log_label_mass[r] = tile.mass[tile.label[r], r] - peak[r]
    for j in range(len(tile.mass)):
        for r in range(tile.rows):
            tile.mass[j, r] = exp(tile.mass[j, r] - peak[r])
    _add_up(tile, tile.spare[0])
    return peak


@jitable
def logits(tile: Tile, plan: Settings) -> None:
    peak = softmax(tile, tile.spare[1])
    for r in range(tile.rows):
        tile.state[r] = _verdict(tile.total[r], True, peak[r] == -np.inf)


@jitable
def _repair(tile: Tile, r: int) -> None:
    """Give a row whose cumulative values cross, yet stay in range, their fit."""
    mass, fits = tile.mass[:, r], tile.fits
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
                if j == tile.label[r]:
                    tile.log_label_mass[r] = np.nan
            above, moved_above = fit, moved


@jitable
def _check_differences(tile: Tile, plan: Settings) -> None:
    for r in range(tile.rows if plan.repair else 0):
        _repair(tile, r)
    lowest = _add_up(tile, tile.spare[0])
    for r in range(tile.rows):
        totals_one = (plan.columns < plan.classes) | (abs(tile.total[r] - 1) <= plan.tolerance)
        tile.state[r] = _verdict(tile.total[r], (lowest[r] >= NEGATIVE_FLOOR) & totals_one, False)
    _rescale(tile)


@jitable
def _subtract(tile: Tile, plan: Settings, start: float, end: float) -> None:
    """Take as masses the steps of values that go from `start` to `end`."""
    before = filled(tile.spare[0], start)
    if plan.columns < plan.classes:
        filled(tile.mass[-1], end)
    for j in range(plan.classes):
        for r in range(tile.rows):
            value = tile.mass[j, r]
            tile.mass[j, r], before[r] = value - before[r] if end else before[r] - value, value
    _check_differences(tile, plan)


@jitable
def cdf(tile: Tile, plan: Settings) -> None:
    _subtract(tile, plan, 0.0, 1.0)


@jitable
def survival(tile: Tile, plan: Settings) -> None:
    _subtract(tile, plan, 1.0, 0.0)


@jitable
def _sigmoids(x: float) -> tuple[float, float]:
    """Return sigmoid(x) and sigmoid(-x), each with all its digits."""
    odds = exp(-abs(x))
    large = 1 / (1 + odds)
    return (large, odds * large) if x > 0 else (odds * large, large)


@jitable
def _log_sigmoid(x: float) -> float:
    return min(x, 0.0) - math.log1p(math.exp(-abs(x)))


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
def coral(tile: Tile, plan: Settings) -> None:
    x = tile.cumulative  # The logits wait there until the masses are added up.
    above, below = filled(tile.spare[0], 1.0), filled(tile.spare[1], 0.0)
    for j in range(plan.columns):
        for r in range(tile.rows):
            x[j, r] = logit = tile.mass[j, r]
            next_above, next_below = _sigmoids(logit)
            # Subtracting in the tail that is small keeps the digits of a small probability.
            rise, fall = next_below - below[r], above[r] - next_above
            tile.mass[j, r] = rise if logit > 0 else fall
            above[r], below[r] = next_above, next_below
    for r in range(tile.rows):
        tile.mass[-1, r] = above[r]
    for r in range(tile.rows if plan.takes_log else 0):
        inexact = tile.mass[tile.label[r], r] < _SMALL_DIFFERENCE
        tile.log_label_mass[r] = _log_coral(x[:-1, r], tile.label[r]) if inexact else np.nan
    _check_differences(tile, plan)


@jitable
def corn(tile: Tile, plan: Settings) -> None:
    x, reached = tile.cumulative, filled(tile.spare[0], 1.0)
    for j in range(plan.columns):
        for r in range(tile.rows):
            x[j, r] = logit = tile.mass[j, r]
            above, below = _sigmoids(logit)
            tile.mass[j, r], reached[r] = reached[r] * below, reached[r] * above
    for r in range(tile.rows):
        tile.mass[-1, r] = reached[r]
    for r in range(tile.rows if plan.takes_log else 0):
        inexact = tile.mass[tile.label[r], r] < _SMALL_PRODUCT
        tile.log_label_mass[r] = _log_corn(x[:-1, r], tile.label[r]) if inexact else np.nan
    _add_up(tile, tile.spare[0])
    for r in range(tile.rows):
        tile.state[r] = _verdict(tile.total[r], True, False)
