"""Each statistic, as a function that writes one row's result into `out`."""

import math

import numpy as np

from ..plan import SPLIT_TIE
from .isotonic import DOWN, FALL, RISE, UP, VALUES, fit_prefixes
from .row import Row, Settings, jitable, jitable_sum


@jitable
def _total(row: Row) -> float:
    return row.cumulative[-1]


@jitable
def probabilities(row: Row, plan: Settings, out: np.ndarray) -> None:
    total = _total(row)
    for j in range(plan.classes):
        out[j] = row.mass[j] / total


@jitable
def _quantile(row: Row, level: float, tie: float) -> int:
    threshold, below = _total(row) * max(level - tie, level / 2), 0
    for j in range(len(row.mass) - 1):
        below += row.cumulative[j] < threshold
    return below


@jitable
def quantile(row: Row, plan: Settings, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = _quantile(row, plan.parameters[i], plan.tie)


@jitable
def _first_reaching(values: np.ndarray, sign: float, bound: float) -> int:
    first = len(values)
    for j in range(len(values)):
        first = min(first, j if sign * values[j] >= bound else len(values))
    return first


@jitable
def mode(row: Row, plan: Settings, out: np.ndarray) -> None:
    peak = 0.0
    for j in range(plan.classes):
        peak = max(peak, row.mass[j])
    out[0] = _first_reaching(row.mass, 1.0, peak - plan.slack)


@jitable
def _mean_class(row: Row) -> float:
    moment = 0.0
    for j in range(len(row.mass)):
        moment += row.mass[j] * j
    return moment / _total(row)


@jitable
def nearest_to_mean(row: Row, plan: Settings, out: np.ndarray) -> None:
    out[0] = np.ceil(_mean_class(row) * (1 - plan.tie) - 0.5)


@jitable
def _add_risks(row: Row, plan: Settings, risks: np.ndarray) -> None:
    for k in range(plan.classes):
        risks[k] = 0
    for j in range(plan.classes):
        p, losses = row.mass[j] / _total(row), plan.parameters[j * plan.classes :]
        for k in range(plan.classes):
            risks[k] += p * losses[k]


@jitable
def risk(row: Row, plan: Settings, out: np.ndarray) -> None:
    risks = row.fits[VALUES]
    _add_risks(row, plan, risks)
    for k in range(plan.classes):
        out[k] = risks[k]


@jitable
def least_risk(row: Row, plan: Settings, out: np.ndarray) -> None:
    risks, least = row.fits[VALUES, :-1], np.inf
    _add_risks(row, plan, risks)
    for k in range(plan.classes):
        least = min(least, risks[k])
    out[0] = _first_reaching(risks, -1.0, -least * (1 + plan.tie))


@jitable
def zero_one_risk(row: Row, plan: Settings, out: np.ndarray) -> None:
    total = _total(row)
    for k in range(plan.classes):
        out[k] = 1 - row.mass[k] / total


@jitable
def absolute_risk(row: Row, plan: Settings, out: np.ndarray) -> None:
    # A step away from the mass on one side adds all of that mass to the loss.
    from_below = row.fits[VALUES]
    from_below[0] = passed = from_above = 0.0
    for k in range(plan.classes):
        from_below[k + 1] = from_below[k] + row.cumulative[k]
    for k in range(plan.classes - 1, -1, -1):
        out[k] = (from_below[k] + from_above) / _total(row)
        passed += row.mass[k]
        from_above += passed


@jitable
def squared_risk(row: Row, plan: Settings, out: np.ndarray) -> None:
    mean, spread = _mean_class(row), 0.0
    for j in range(plan.classes):
        spread += row.mass[j] * (j - mean) ** 2
    variance = spread / _total(row)
    for k in range(plan.classes):
        out[k] = (k - mean) ** 2 + variance


@jitable_sum
def _crps(row: Row, weights: np.ndarray) -> float:
    total, score = _total(row), 0.0
    for j in range(len(row.mass) - 1):
        error = row.cumulative[j] - (total if row.label <= j else 0.0)
        score += weights[j] * error * error
    return score / (total * total)


@jitable
def crps(row: Row, plan: Settings, out: np.ndarray) -> None:
    out[0] = _crps(row, plan.parameters)


@jitable_sum
def brier(row: Row, plan: Settings, out: np.ndarray) -> None:
    total, score = _total(row), 0.0
    for j in range(plan.classes):
        error = row.mass[j] - (total if row.label == j else 0.0)
        score += error * error
    out[0] = score / (total * total)


@jitable
def log_loss(row: Row, plan: Settings, out: np.ndarray) -> None:
    log_mass = row.log_label_mass[0]
    if np.isnan(log_mass):
        log_mass = np.log(row.mass[row.label])
    out[0] = min(max(np.log(_total(row)) - log_mass, 0.0), plan.parameters[0])


@jitable
def entropy(row: Row, plan: Settings, out: np.ndarray) -> None:
    nats = 0.0
    for j in range(plan.classes):
        p = row.mass[j] / _total(row)
        if p > 0:
            nats -= p * math.log(p)
    out[0] = nats * plan.parameters[0]


@jitable
def _is_unimodal(mass: np.ndarray, slack: float) -> bool:
    peak, valley, bent = 0.0, np.inf, False
    for j in range(len(mass)):
        bent |= mass[j] > valley
        raised = mass[j] + slack
        valley = min(valley, raised if raised < peak else np.inf)
        peak = max(peak, mass[j])
    return not bent


@jitable
def is_unimodal(row: Row, plan: Settings, out: np.ndarray) -> None:
    out[0] = _is_unimodal(row.mass, plan.slack)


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
def unimodality_deviation(row: Row, plan: Settings, out: np.ndarray) -> None:
    unimodal = _is_unimodal(row.mass, plan.slack)
    out[0] = 0.0 if unimodal else _fit_splits(row.mass, row.fits) / _total(row)


@jitable
def project_unimodal(row: Row, plan: Settings, out: np.ndarray) -> None:
    mass, fits, classes = row.mass, row.fits, plan.classes
    if not _is_unimodal(mass, plan.slack):
        near = _fit_splits(mass, fits) + _total(row) * SPLIT_TIE
        split = _first_reaching(fits[UP], -1.0, -near * near)
        # Each later value of a fit only ever pulls earlier ones down.
        fit = np.inf
        for j in range(split - 1, -1, -1):
            mass[j] = fit = min(fit, fits[RISE, j + 1])
        fit = np.inf
        for j in range(split, classes):
            mass[j] = fit = min(fit, fits[FALL, classes - j])
    probabilities(row, plan, out)


@jitable
def shape_summary(row: Row, plan: Settings, out: np.ndarray) -> None:
    out[0] = _quantile(row, 0.5, plan.tie)
    mode(row, plan, out[1:])
    is_unimodal(row, plan, out[2:])
    unimodality_deviation(row, plan, out[3:])


@jitable
def summary(row: Row, plan: Settings, out: np.ndarray) -> None:
    shape_summary(row, plan, out)
    out[4] = row.label
    out[5] = _crps(row, plan.parameters[1:])
    brier(row, plan, out[6:])
    log_loss(row, plan, out[7:])
