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
def probabilities(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    total = _total(row)
    for j in range(plan.classes):
        out[j] = row.mass[j] / total


shares = probabilities


@jitable
def _threshold(row: Row, level: float, tie: float) -> float:
    return _total(row) * max(level - tie, level / 2)


@jitable
def _quantile(row: Row, level: float, tie: float) -> int:
    threshold, below = _threshold(row, level, tie), 0
    for j in range(len(row.mass) - 1):
        below += row.cumulative[j] < threshold
    return below


@jitable
def quantile(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = _quantile(row, parameters[i], plan.tie)


@jitable
def _first_reaching(values: np.ndarray, sign: float, bound: float) -> int:
    first = len(values)
    for j in range(len(values)):
        first = min(first, j if sign * values[j] >= bound else len(values))
    return first


@jitable
def mode(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    peak = 0.0
    for j in range(plan.classes):
        peak = max(peak, row.mass[j])
    out[0] = _first_reaching(row.mass, 1.0, peak - plan.slack)


@jitable
def rules(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    out[0] = _quantile(row, 0.5, plan.tie)
    mode(row, plan, parameters, out[1:])
    out[2] = out[0] != out[1]


@jitable
def median_gain(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    mode(row, plan, parameters, out)
    median, peak, expected = _quantile(row, 0.5, plan.tie), out[0], 0.0
    for j in range(plan.classes):
        expected += row.mass[j] * (abs(peak - j) - abs(median - j))
    out[0], out[1] = expected / _total(row), abs(peak - row.label) - abs(median - row.label)


@jitable
def _interval(row: Row, level: float, tie: float) -> tuple[int, int]:
    threshold, upper, tail = _threshold(row, level, tie), len(row.mass) - 1, 0.0
    for j in range(len(row.mass) - 1, 0, -1):
        tail += row.mass[j]
        upper -= tail < threshold
    return _quantile(row, level, tie), upper


@jitable
def interval(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    out[0], out[1] = _interval(row, parameters[0], plan.tie)


@jitable
def interval_fit(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    lower, upper = _interval(row, parameters[0], plan.tie)
    outside = max(lower - row.label, row.label - upper, 0)
    out[0], out[1], out[2] = outside == 0, upper - lower + 1, outside


@jitable
def _mean(row: Row, values: np.ndarray) -> float:
    moment = 0.0
    for j in range(len(row.mass)):
        moment += row.mass[j] * values[j]
    return moment / _total(row)


@jitable
def _spread(row: Row, values: np.ndarray, centre: float) -> float:
    spread = 0.0
    for j in range(len(row.mass)):
        spread += row.mass[j] * (values[j] - centre) ** 2
    return spread / _total(row)


@jitable
def mean(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    out[0] = _mean(row, parameters)


@jitable
def variance(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    out[0] = _spread(row, parameters, _mean(row, parameters))


@jitable
def exceedance(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        least, tail = int(parameters[i]), 0.0
        for j in range(plan.classes - 1, least - 1, -1):
            tail += row.mass[j]
        out[i] = min(tail / _total(row), 1.0) if least else 1.0


@jitable
def nearest_to_mean(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    lowered, passed = _mean(row, parameters) * (1 - plan.tie), 0
    for k in range(1, plan.classes):
        passed += lowered > (parameters[k - 1] + parameters[k]) / 2
    out[0] = passed


@jitable
def _add_risks(row: Row, plan: Settings, parameters: np.ndarray, risks: np.ndarray) -> None:
    for k in range(plan.classes):
        risks[k] = 0
    for j in range(plan.classes):
        p, losses = row.mass[j] / _total(row), parameters[j * plan.classes :]
        for k in range(plan.classes):
            risks[k] += p * losses[k]


@jitable
def risk(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    risks = row.fits[VALUES]
    _add_risks(row, plan, parameters, risks)
    for k in range(plan.classes):
        out[k] = risks[k]


@jitable
def least_risk(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    risks, least = row.fits[VALUES, :-1], np.inf
    _add_risks(row, plan, parameters, risks)
    for k in range(plan.classes):
        least = min(least, risks[k])
    out[0] = _first_reaching(risks, -1.0, -least * (1 + plan.tie))


@jitable
def zero_one_risk(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    total = _total(row)
    for k in range(plan.classes):
        out[k] = 1 - row.mass[k] / total


@jitable
def absolute_risk(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    # A step away from the mass on one side adds all of that mass to the loss.
    from_below = row.fits[VALUES]
    from_below[0] = passed = from_above = 0.0
    for k in range(1, plan.classes):
        gap = parameters[k] - parameters[k - 1]
        from_below[k] = from_below[k - 1] + row.cumulative[k - 1] * gap
    for k in range(plan.classes - 1, -1, -1):
        out[k] = (from_below[k] + from_above) / _total(row)
        passed += row.mass[k]
        from_above += passed * (parameters[k] - parameters[k - 1])


@jitable
def squared_risk(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    centre = _mean(row, parameters)
    spread = _spread(row, parameters, centre)
    for k in range(plan.classes):
        out[k] = (parameters[k] - centre) ** 2 + spread


@jitable
def label(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    out[0] = row.label


@jitable
def cumulative(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = row.cumulative[j] / _total(row)


@jitable
def label_cumulative(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    for j in range(len(out)):
        out[j] = row.label <= j


@jitable
def pit(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    own, below = row.mass[row.label], row.cumulative[row.label - 1] if row.label else 0.0
    before = 0.0
    for i in range(len(out)):
        past = _total(row) * ((i + 1) / len(out)) - below
        reached = 1.0 if past >= own or i == len(out) - 1 else max(past / own, 0.0)
        out[i], before = reached - before, reached


@jitable_sum
def crps(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    total, score = _total(row), 0.0
    for j in range(len(row.mass) - 1):
        error = row.cumulative[j] - (total if row.label <= j else 0.0)
        score += parameters[j] * error * error
    out[0] = score / (total * total)


@jitable_sum
def brier(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    total, score = _total(row), 0.0
    for j in range(plan.classes):
        error = row.mass[j] - (total if row.label == j else 0.0)
        score += error * error
    out[0] = score / (total * total)


@jitable
def log_loss(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    log_mass = row.log_label_mass[0]
    if np.isnan(log_mass):
        log_mass = np.log(row.mass[row.label])
    out[0] = min(max(np.log(_total(row)) - log_mass, 0.0), parameters[0])


@jitable
def entropy(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    nats = 0.0
    for j in range(plan.classes):
        p = row.mass[j] / _total(row)
        if p > 0:
            nats -= p * math.log(p)
    out[0] = nats * parameters[0]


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
def is_unimodal(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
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
def unimodality_deviation(
    row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray
) -> None:
    unimodal = _is_unimodal(row.mass, plan.slack)
    out[0] = 0.0 if unimodal else _fit_splits(row.mass, row.fits) / _total(row)


@jitable
def project_unimodal(row: Row, plan: Settings, parameters: np.ndarray, out: np.ndarray) -> None:
    fits, classes, total = row.fits, plan.classes, _total(row)
    if _is_unimodal(row.mass, plan.slack):
        probabilities(row, plan, parameters, out)
        return
    near = _fit_splits(row.mass, fits) + total * SPLIT_TIE
    split = _first_reaching(fits[UP], -1.0, -near * near)
    # Each later value of a fit only ever pulls earlier ones down.
    fit = np.inf
    for j in range(split - 1, -1, -1):
        fit = min(fit, fits[RISE, j + 1])
        out[j] = fit / total
    fit = np.inf
    for j in range(split, classes):
        fit = min(fit, fits[FALL, classes - j])
        out[j] = fit / total
