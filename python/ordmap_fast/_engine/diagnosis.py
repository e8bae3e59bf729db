"""Wording the error for a row that a backend refused."""

import math
from numbers import Real
from typing import Any

import numpy as np

from .._backends.blocks import as_matrix
from .._backends.plan import MISSING, NEGATIVE_FLOOR, UNKNOWN, Reading
from .._errors import RowError, brief, keyword
from .._intake import Column, Matrix
from .._intake.column import factorize, is_missing
from .._intake.scale import Scale
from .setup import Setup

_PROPAGATE = "pass " + keyword("nan_policy", "propagate") + " to give such rows a missing result"
_NAME_THEM = "pass " + keyword("classes") + " with the scale, lowest first"
_BETWEEN_CLASSES = (
    "; if the labels are means or measurements, put them into the bins that the columns stand for,"
    " as np.digitize(y_true, edges) does, or pass " + keyword("classes") + " with a scale that is"
    " fine enough to hold each of them"
)
_FROM_ODDS = "take 1 / proba, and divide each row of that by its total"
_LABEL_SAMPLE = 100_000

Fault = tuple[str, int | None]


def explain(
    row: int, matrix: Matrix, labels: Column | None, setup: Setup, weight: float | None = None
) -> RowError:
    """Return the error that says what is wrong with `row` and how to cure it."""
    scale, reading = setup.scale, setup.plan.reading
    if labels is not None:
        index = setup.encoder.encode(labels.read(row, row + 1)).indices(scale.size)[0]
        if index == MISSING and not reading.propagate:
            cure = _PROPAGATE + ", or mark rows without a label by " + keyword("ignore_label")
            return RowError(row, "the label is missing (NaN or null); " + cure, "y_true")
        if index == UNKNOWN:
            return RowError(row, _unknown_label(row, labels, scale), "y_true")
    source = matrix.read(row, row + 1)
    if setup.plan.tallies:  # If its numbers pass by themselves, what came with them is to blame.
        outs = [np.empty((1, step.outputs)) for step in setup.plan.steps]
        if setup.kernel.fill(1, source, None, outs, 1) < 0:
            if weight is None or 0 <= weight < math.inf:
                return RowError(row, "the code of its group is not one of the categories", "by")
            return RowError(row, f"{weight} is not a finite, non-negative weight", "sample_weight")
    values = as_matrix(source, slice(0, 1))[0]
    with np.errstate(all="ignore"):
        fault, column = _fault(values.astype(np.float64), reading)
    shown = brief([float(f"{value:.7g}") for value in values.tolist()])
    return RowError(row, f"{shown} " + fault, "proba", column)


def _unknown_label(row: int, labels: Column, scale: Scale) -> str:
    codes, values = factorize(labels.read(row, row + 1))
    label = values[codes[0]]
    ignore = "; to leave such rows out, pass " + keyword("ignore_label", label)
    if scale.named:
        cause = f"the label {label!r} is not one of the classes {brief(scale.classes)}"
        return cause + (_BETWEEN_CLASSES if _is_measurement(label, scale) else ignore)
    if not isinstance(label, Real):
        return (
            f"the label {label!r} is not a class index, and an order is never guessed: "
            + _NAME_THEM
        )
    cause = f"the label {label!r} is not a class index from 0 to {scale.size - 1}"
    if _is_measurement(label, scale):
        return cause + _BETWEEN_CLASSES
    cause += "; "
    _, sample = factorize(labels.read(0, min(math.prod(labels.shape), _LABEL_SAMPLE)))
    seen: list[Any] = [label, *(value for value in sample if not is_missing(value))]
    if all(isinstance(value, Real) and value % 1 == 0 for value in seen):
        low, high = int(min(seen)), int(max(seen))
        if low == 1 and high == scale.size:
            return (
                cause + f"labels run 1..{high}: pass " + keyword("classes", [*range(1, high + 1)])
            )
    # A label just past the end more likely belongs to a scale that starts at 1.
    return cause + "for other labels " + _NAME_THEM + ("" if label == scale.size else ignore)


def _is_measurement(label: Any, scale: Scale) -> bool:
    """Return whether a label is a fraction on a scale of numbers, and no marker such as -9.9."""
    if not all(isinstance(number, Real) for number in (label, *scale.classes)):
        return False
    return math.isfinite(label) and label % 1 != 0 and label > min(0, *scale.classes)


def _fault(values: np.ndarray, reading: Reading) -> Fault:
    if (absent := np.isnan(values)).any():
        cure = _PROPAGATE
        if not (reading.by_threshold or absent.all()):
            nothing = "-inf" if reading.kind == "logits" else "0"
            cure += f", or put {nothing} there if it stands for a class without probability"
        return "has a missing value (NaN, null or masked); " + cure, _first(absent)
    if reading.kind == "logits":
        if values.max() > 0:
            return "has a logit of +inf (infinite); only -inf is allowed", _first(values == np.inf)
        return "gives no class any probability: every logit is -inf; " + _PROPAGATE, None
    return (_cumulative_fault if reading.by_threshold else _mass_fault)(values, reading)


def _mass_fault(values: np.ndarray, reading: Reading) -> Fault:
    logits, weights = keyword("kind", "logits"), keyword("kind", "weights")
    cure: str
    negative = values < (NEGATIVE_FLOOR if reading.kind == "proba" else 0)
    if (values == np.inf).any():
        return "has an infinite value", _first(values == np.inf)
    if negative.any() and abs(values.sum() - 1) <= 1e-4 and reading.kind == "proba":
        cure = "if they are differences of cumulative values, pass those with " + keyword("kind")
        return "has a negative value; " + cure + " and " + keyword("repair", True), _first(negative)
    if negative.any():
        looks = "log-probabilities" if abs(np.exp(values).sum() - 1) < 0.05 else "logits"
        what = "negative infinite" if values[negative][0] == -np.inf else "negative"
        return f"has a {what} value; these look like {looks}: pass " + logits, _first(negative)
    total = values.clip(0).sum()
    if total == 0:
        return "sums to 0: it gives no class any probability; " + _PROPAGATE, None
    steps = np.diff(values)
    may_be_odds = values.min() > 1 and 0.95 <= (1 / values).sum() <= 1.25  # With a margin.
    or_odds = f"; or if they are decimal odds, {_FROM_ODDS}" if may_be_odds else ""
    if abs(total - 100) <= 5:
        cure = "these look like percentages: pass " + weights + or_odds
    elif (values % 1 == 0).all():
        cure = "these look like counts: pass " + weights + or_odds
    elif may_be_odds:
        cure = f"these look like decimal odds: {_FROM_ODDS}"
    elif values.max() > 1 + reading.tolerance:
        cure = "these look like logits or weights: pass " + logits + " or " + weights
    else:
        cure = "check the columns and the axis, raise " + keyword("sum_tolerance") + ", or pass "
        cure += weights
        if (steps >= 0).all() != (steps <= 0).all():
            kind = "cdf" if steps.sum() > 0 else "survival"
            cure += "; for cumulative values pass " + keyword("kind", kind)
    digits = 15 if abs(float(f"{total:.7g}") - 1) <= reading.tolerance else 7
    allowed = reading.tolerance - reading.tie
    return f"sums to {total:.{digits}g}, not to 1 within {allowed:.3g}; " + cure, None


def _cumulative_fault(values: np.ndarray, reading: Reading) -> Fault:
    given = np.argsort(reading.slots)  # The column of each threshold.
    values, kind = values[given], reading.kind
    closed = len(values) == reading.class_count
    if closed and not abs(values[-1] - 1) <= reading.tolerance:
        return "has a column for every class, so as a cdf it must end in 1", int(given[-1])
    if kind == "coral":
        values = 1 / (1 + np.exp(-values))
    outside = (values < NEGATIVE_FLOOR) | (values > (values[-1] if closed else 1) - NEGATIVE_FLOOR)
    if outside.any():
        cause = "has a cumulative probability outside [0, 1]"
        if closed:
            cause += " or above its last"
        return cause + "; " + _range_cure(values, reading), int(given[_first(outside)])
    steps = np.diff(values) * (1 if kind == "cdf" else -1)
    cure = "pass " + keyword("repair", True) + " to use their isotonic fit"
    if kind == "coral":
        cure += ", or " + keyword("kind", "corn") + " if the logits are conditional"
    elif (steps <= 0).all():
        other = keyword("kind", "survival" if kind == "cdf" else "cdf")
        cure += ", or " + other + " if all rows run this way"
    wrong_way = "fall" if kind == "cdf" else "rise"
    column = int(given[1 + _first(steps < NEGATIVE_FLOOR)]) if steps.size else None
    return f"has cumulative values that cross: they must never {wrong_way}; " + cure, column


def _range_cure(values: np.ndarray, reading: Reading) -> str:
    """Return the cures that suit a row of a cdf or of survival values that leaves [0, 1]."""
    if len(values) == reading.class_count:  # The last column is only the total.
        return "if that comes from rounding, pass np.clip(proba[..., :-1], 0, 1)"
    if abs(values - values.clip(0, 1)).max() <= reading.tolerance:
        return "if that comes from rounding, pass np.clip(proba, 0, 1)"
    coral, steps = keyword("kind", "coral"), np.diff(values)
    rises, falls = (steps >= 0).all(), (steps <= 0).all()
    cure = "if they are probabilities that overshoot, pass np.clip(proba, 0, 1)"
    runs_the_right_way = rises if reading.kind == "cdf" else falls
    if runs_the_right_way and values.min() >= 0 and values.max() <= 100:
        cure = "for percentages pass proba / 100; " + cure
    if rises and reading.kind == "cdf":
        return cure + "; for logits of P(Y <= j) pass -proba with " + coral
    if falls:
        return cure + "; for logits of P(Y > j) pass " + coral
    return cure + "; or else check the order of the columns and " + keyword("kind")


def _first(mask: np.ndarray) -> int:
    return int(mask.argmax())
