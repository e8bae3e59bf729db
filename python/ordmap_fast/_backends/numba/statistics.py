"""Each statistic, as a function that writes a line of `out` for each result of a tile's rows."""

import math

import numpy as np

from ..plan import SPLIT_TIE
from .elementary import log
from .isotonic import DOWN, FALL, RISE, UP, VALUES, fit_prefixes, prefix_errors
from .tile import Settings, Tile, filled, from_end, jitable, largest_masses

_MOST_QUADRATIC = 48  # With more classes, a row at a time in linear time is faster.


@jitable
def _normalise(tile: Tile, lines: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        for r in range(tile.rows):
            out[j, r] = lines[j, r] / tile.total[r]


@jitable
def probabilities(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _normalise(tile, tile.mass, out)


shares = probabilities


@jitable
def _lowered(level: float, tie: float) -> float:
    return max(level - tie, level / 2)


@jitable
def _quantile(tile: Tile, level: float, tie: float, below: np.ndarray) -> np.ndarray:
    level = _lowered(level, tie)
    filled(below, 0.0)
    for j in range(len(tile.mass) - 1):
        for r in range(tile.rows):
            below[r] += tile.cumulative[j, r] < tile.total[r] * level
    return below


@jitable
def quantile(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        _quantile(tile, parameters[i], plan.tie, out[i])


@jitable
def _mode(tile: Tile, slack: float, first: np.ndarray) -> np.ndarray:
    peak = largest_masses(tile, tile.spare[0])
    filled(first, np.inf)
    for j in range(len(tile.mass)):
        for r in range(tile.rows):
            first[r] = min(first[r], j if tile.mass[j, r] >= peak[r] - slack else np.inf)
    return first


@jitable
def mode(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _mode(tile, plan.slack, out[0])


@jitable
def rules(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    median, peak = _quantile(tile, 0.5, plan.tie, out[0]), _mode(tile, plan.slack, out[1])
    for r in range(tile.rows):
        out[2, r] = median[r] != peak[r]


@jitable
def median_gain(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    median = _quantile(tile, 0.5, plan.tie, tile.spare[1])
    peak, expected = _mode(tile, plan.slack, tile.spare[2]), filled(out[0], 0.0)
    for j in range(plan.classes):
        for r in range(tile.rows):
            expected[r] += tile.mass[j, r] * (abs(peak[r] - j) - abs(median[r] - j))
    for r in range(tile.rows):
        expected[r] /= tile.total[r]
        out[1, r] = abs(peak[r] - tile.label[r]) - abs(median[r] - tile.label[r])


@jitable
def interval(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _quantile(tile, parameters[0], plan.tie, out[0])
    level, tail = _lowered(parameters[0], plan.tie), filled(tile.spare[0], 0.0)
    upper = filled(out[1], plan.classes - 1.0)
    for i in range(plan.classes - 1):
        j = from_end(i, plan.classes)
        for r in range(tile.rows):
            tail[r] += tile.mass[j, r]
            upper[r] -= tail[r] < tile.total[r] * level


@jitable
def interval_fit(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    interval(tile, plan, parameters, out)
    for r in range(tile.rows):
        lower, upper = out[0, r], out[1, r]
        outside = max(lower - tile.label[r], tile.label[r] - upper, 0.0)
        out[0, r], out[1, r], out[2, r] = outside == 0, upper - lower + 1, outside


@jitable
def _mean(tile: Tile, values: np.ndarray, moment: np.ndarray) -> np.ndarray:
    filled(moment, 0.0)
    for j in range(len(tile.mass)):
        value = values[j]
        for r in range(tile.rows):
            moment[r] += tile.mass[j, r] * value
    for r in range(tile.rows):
        moment[r] /= tile.total[r]
    return moment


@jitable
def _spread(tile: Tile, values: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    filled(spread, 0.0)
    for j in range(len(tile.mass)):
        value = values[j]
        for r in range(tile.rows):
            spread[r] += tile.mass[j, r] * (value - centre[r]) ** 2
    for r in range(tile.rows):
        spread[r] /= tile.total[r]
    return spread


@jitable
def mean(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _mean(tile, parameters, out[0])


@jitable
def variance(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _spread(tile, parameters, _mean(tile, parameters, tile.spare[0]), out[0])


@jitable
def exceedance(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        least, tail = int(parameters[i]), filled(out[i], 0.0)
        for passed in range(plan.classes - least):
            j = from_end(passed, plan.classes)
            for r in range(tile.rows):
                tail[r] += tile.mass[j, r]
        for r in range(tile.rows):
            tail[r] = min(tail[r] / tile.total[r], 1.0) if least else 1.0


@jitable
def nearest_to_mean(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    centre, passed = _mean(tile, parameters, tile.spare[0]), filled(out[0], 0.0)
    for k in range(1, plan.classes):
        midway = (parameters[k - 1] + parameters[k]) / 2
        for r in range(tile.rows):
            passed[r] += centre[r] * (1 - plan.tie) > midway


@jitable
def risk(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    classes, p = plan.classes, tile.spare[: plan.classes]
    _normalise(tile, tile.mass, p)
    for k in range(classes):
        risks, loss = filled(out[k], 0.0), parameters[k::classes]
        # Four classes at a time, or storing the sums would take longer than adding to them.
        for j in range(0, classes - 3, 4):
            a, b, c, d = loss[j], loss[j + 1], loss[j + 2], loss[j + 3]
            for r in range(tile.rows):
                half = risks[r] + p[j, r] * a + p[j + 1, r] * b
                risks[r] = half + p[j + 2, r] * c + p[j + 3, r] * d
        for j in range(classes - classes % 4, classes):
            a = loss[j]
            for r in range(tile.rows):
                risks[r] += p[j, r] * a


@jitable
def least_risk(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    risks = tile.spare[plan.classes :]
    risk(tile, plan, parameters, risks)
    least, first = filled(tile.spare[0], np.inf), filled(out[0], np.inf)
    for k in range(plan.classes):
        for r in range(tile.rows):
            least[r] = min(least[r], risks[k, r])
    for k in range(plan.classes):
        for r in range(tile.rows):
            first[r] = min(first[r], k if risks[k, r] <= least[r] * (1 + plan.tie) else np.inf)


@jitable
def zero_one_risk(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for k in range(plan.classes):
        for r in range(tile.rows):
            out[k, r] = 1 - tile.mass[k, r] / tile.total[r]


@jitable
def absolute_risk(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    # A step away from the mass on one side adds all of that mass to the loss.
    from_below = filled(tile.spare[0], 0.0)
    filled(out[0], 0.0)
    for k in range(1, plan.classes):
        gap = parameters[k] - parameters[k - 1]
        for r in range(tile.rows):
            out[k, r] = from_below[r] = from_below[r] + tile.cumulative[k - 1, r] * gap
    passed, from_above = filled(tile.spare[0], 0.0), filled(tile.spare[1], 0.0)
    for i in range(plan.classes):
        k = from_end(i, plan.classes)
        gap = parameters[k] - parameters[k - 1]
        for r in range(tile.rows):
            out[k, r] = (out[k, r] + from_above[r]) / tile.total[r]
            passed[r] += tile.mass[k, r]
            from_above[r] += passed[r] * gap


@jitable
def squared_risk(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    centre = _mean(tile, parameters, tile.spare[0])
    spread = _spread(tile, parameters, centre, tile.spare[1])
    for k in range(plan.classes):
        for r in range(tile.rows):
            out[k, r] = (parameters[k] - centre[r]) ** 2 + spread[r]


@jitable
def label(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for r in range(tile.rows):
        out[0, r] = tile.label[r]


@jitable
def cumulative(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _normalise(tile, tile.cumulative, out)


@jitable
def stretched_cumulative(
    tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray
) -> None:
    for j in range(len(out)):
        for r in range(tile.rows):
            forecast, stretched = tile.cumulative[j, r] / tile.total[r], 0.0
            for i in range(1, len(parameters), 3):
                start, slope, rise = parameters[i], parameters[i + 1], parameters[i + 2]
                stretched += min(max((forecast - start) * slope, 0.0), rise)
            out[j, r] = stretched


@jitable
def label_cumulative(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        for r in range(tile.rows):
            out[j, r] = tile.label[r] <= j


@jitable
def pit(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    own, below, before = tile.spare[0], tile.spare[1], filled(tile.spare[2], 0.0)
    for r in range(tile.rows):
        y = tile.label[r]
        own[r], below[r] = tile.mass[y, r], tile.cumulative[y - 1, r] if y else 0.0
    for i in range(len(out)):
        edge, last = (i + 1) / len(out), i == len(out) - 1
        for r in range(tile.rows):
            past = tile.total[r] * edge - below[r]
            reached = 1.0 if (past >= own[r]) | last else max(past / own[r], 0.0)
            out[i, r], before[r] = reached - before[r], reached


@jitable
def crps(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    score = filled(out[0], 0.0)
    for j in range(plan.classes - 1):
        weight = parameters[j]
        for r in range(tile.rows):
            error = tile.cumulative[j, r] - tile.total[r] * (tile.label[r] <= j)
            score[r] += weight * error * error
    for r in range(tile.rows):
        score[r] /= tile.total[r] ** 2


@jitable
def brier(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    score = filled(out[0], 0.0)
    for j in range(plan.classes):
        for r in range(tile.rows):
            score[r] += (tile.mass[j, r] - tile.total[r] * (tile.label[r] == j)) ** 2
    for r in range(tile.rows):
        score[r] /= tile.total[r] ** 2


@jitable
def log_loss(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    loss, most = out[0], parameters[0]
    for r in range(tile.rows):
        loss[r] = tile.mass[tile.label[r], r]
    for r in range(tile.rows):
        known = tile.log_label_mass[r]
        log_mass = log(loss[r]) if np.isnan(known) else known
        loss[r] = min(max(log(tile.total[r]) - log_mass, 0.0), most)


@jitable
def entropy(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    nats = filled(out[0], 0.0)
    for j in range(plan.classes):
        for r in range(tile.rows):
            p = tile.mass[j, r] / tile.total[r]
            nats[r] -= p * log(p if p > 0 else 1.0)
    for r in range(tile.rows):
        nats[r] *= parameters[0]


@jitable
def _unimodal(tile: Tile, slack: float, unbent: np.ndarray) -> np.ndarray:
    peak, valley = filled(tile.spare[0], 0.0), filled(tile.spare[1], np.inf)
    filled(unbent, 1.0)
    for j in range(len(tile.mass)):
        for r in range(tile.rows):
            mass = tile.mass[j, r]
            unbent[r] *= mass <= valley[r]
            valley[r] = min(valley[r], mass + slack if mass + slack < peak[r] else np.inf)
            peak[r] = max(peak[r], mass)
    return unbent


@jitable
def is_unimodal(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    _unimodal(tile, plan.slack, out[0])


@jitable
def _fit_splits(mass: np.ndarray, fits: np.ndarray) -> float:
    """Fit a row rising on its first s classes and falling after, and return the least distance.

    ``fits[UP, s]`` becomes the squared distance of split s.
    """
    classes = len(mass)
    for j in range(classes):
        fits[VALUES, j] = mass[j]
    fit_prefixes(fits, classes, RISE, UP)
    for j in range(classes):
        fits[VALUES, j] = mass[classes - 1 - j]
    fit_prefixes(fits, classes, FALL, DOWN)
    least = np.inf
    for s in range(classes + 1):
        fits[UP, s] += fits[DOWN, classes - s]
        least = min(least, fits[UP, s])
    return math.sqrt(least)


@jitable
def unimodality_deviation(
    tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray
) -> None:
    classes, unimodal = plan.classes, _unimodal(tile, plan.slack, out[0])
    if classes > _MOST_QUADRATIC:
        for r in range(tile.rows):
            out[0, r] = (
                0.0 if unimodal[r] else _fit_splits(tile.mass[:, r], tile.fits) / tile.total[r]
            )
        return
    work, bent, count = tile.spare[classes:], tile.spare[:classes], 0
    for r in range(tile.rows):
        if not unimodal[r]:
            for j in range(classes):
                bent[j, count] = tile.mass[j, r]
            count += 1
    up, down = work[3:], work[4 + classes :]
    for errors, backward in (up, False), (down, True):
        prefix_errors(bent, backward, count, errors, work)
    least = filled(work[0], np.inf)
    for s in range(classes + 1):
        falling = down[from_end(s, classes + 1)]
        for r in range(count):
            least[r] = min(least[r], up[s, r] + falling[r])
    at = 0
    for r in range(tile.rows):
        is_bent = not unimodal[r]
        out[0, r] = math.sqrt(least[at]) / tile.total[r] if is_bent else 0.0
        at += is_bent


@jitable
def project_unimodal(tile: Tile, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    fits, classes = tile.fits, plan.classes
    unimodal = _unimodal(tile, plan.slack, tile.spare[2])
    _normalise(tile, tile.mass, out)
    for r in range(tile.rows):
        if unimodal[r]:
            continue
        near, split = _fit_splits(tile.mass[:, r], fits) + tile.total[r] * SPLIT_TIE, 0
        while split < classes and fits[UP, split] > near * near:
            split += 1
        # Each later value of a fit only ever pulls earlier ones down.
        fit = np.inf
        for j in range(split - 1, -1, -1):
            fit = min(fit, fits[RISE, j + 1])
            out[j, r] = fit / tile.total[r]
        fit = np.inf
        for j in range(split, classes):
            fit = min(fit, fits[FALL, classes - j])
            out[j, r] = fit / tile.total[r]
