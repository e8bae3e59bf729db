"""Wording the error for a row that a backend refused."""

import math
from numbers import Real
from typing import Any

import numpy as np

from .._backends.plan import MISSING, NEGATIVE_FLOOR, Plan
from .._errors import RowError
from .._intake import Column, Matrix
from .._intake.column import factorize, is_missing
from .._intake.labels import LabelEncoder
from .._intake.scale import Scale, brief

_PROPAGATE = 'pass nan_policy="propagate" to give such rows a missing result'
_LABEL_SAMPLE = 100_000


def explain(row: int, matrix: Matrix, labels: Column | None, scale: Scale, plan: Plan) -> RowError:
    """Return the error that says what is wrong with `row` and how to cure it."""
    if labels is not None:
        index = LabelEncoder(scale).encode(labels.read(row, row + 1)).indices(scale.size)[0]
        if index == MISSING and not plan.propagate:
            return RowError(row, f"the label is missing (NaN or null); {_PROPAGATE}", "y_true")
        if index < MISSING:
            return RowError(row, _unknown_label(row, labels, scale), "y_true")
    values = np.array(matrix.read(row, row + 1)).reshape(-1)
    with np.errstate(all="ignore"):
        fault, column = _fault(values.astype(np.float64), plan)
    shown = brief([float(f"{value:.7g}") for value in values.tolist()])
    return RowError(row, f"{shown} {fault}", "proba", column)


def _unknown_label(row: int, labels: Column, scale: Scale) -> str:
    codes, values = factorize(labels.read(row, row + 1))
    label = values[codes[0]]
    if scale.named:
        return f"the label {label!r} is not one of the classes {brief(scale.classes)}"
    if not isinstance(label, Real):
        return (
            f"the label {label!r} is not a class index, and an order is never guessed:"
            " pass classes=[...], lowest first"
        )
    cause = f"the label {label!r} is not a class index from 0 to {scale.size - 1}"
    _, sample = factorize(labels.read(0, min(math.prod(labels.shape), _LABEL_SAMPLE)))
    seen: list[Any] = [label, *(value for value in sample if not is_missing(value))]
    if all(isinstance(value, Real) and value % 1 == 0 for value in seen):
        low, high = int(min(seen)), int(max(seen))
        if low == 1 and high == scale.size:
            return f"{cause}; labels run 1..{high}: pass classes={brief(range(1, high + 1))}"
    return f"{cause}; for other labels pass classes=[...], lowest first"


def _fault(values: np.ndarray, plan: Plan) -> tuple[str, int | None]:
    if np.isnan(values).any():
        return f"has a missing value (NaN, null or masked); {_PROPAGATE}", _first(np.isnan(values))
    if plan.kind == "logits":
        if values.max() > 0:
            return "has a logit of +inf (infinite); only -inf is allowed", _first(values == np.inf)
        return "gives no class any probability: every logit is -inf", None
    if plan.kind in ("proba", "weights"):
        return _mass_fault(values, plan)
    return _cumulative_fault(values, plan)


def _mass_fault(values: np.ndarray, plan: Plan) -> tuple[str, int | None]:
    negative = values < (NEGATIVE_FLOOR if plan.kind == "proba" else 0)
    if (values == np.inf).any():
        return "has an infinite value", _first(values == np.inf)
    if negative.any() and abs(values.sum() - 1) <= 1e-4 and plan.kind == "proba":
        cure = "if they are differences of cumulative values, pass those with kind= and repair=True"
        return f"has a negative value; {cure}", _first(negative)
    if negative.any():
        looks = "log-probabilities" if abs(np.exp(values).sum() - 1) < 0.05 else "logits"
        what = "negative infinite" if values[negative][0] == -np.inf else "negative"
        return f'has a {what} value; these look like {looks}: pass kind="logits"', _first(negative)
    total = values.clip(0).sum()
    if total == 0:
        return "sums to 0: it gives no class any probability", None
    steps = np.diff(values)
    if abs(total - 100) <= 5:
        cure = 'these look like percentages: pass kind="weights"'
    elif (values % 1 == 0).all():
        cure = 'these look like counts: pass kind="weights"'
    elif values.max() > 1 + plan.tolerance:
        cure = 'these look like logits or weights: pass kind="logits" or kind="weights"'
    else:
        cure = 'check the columns and the axis, raise sum_tolerance, or pass kind="weights"'
        if (steps >= 0).all() != (steps <= 0).all():
            kind = "cdf" if steps.sum() > 0 else "survival"
            cure += f'; for cumulative values pass kind="{kind}"'
    digits = 15 if abs(float(f"{total:.7g}") - 1) <= plan.tolerance else 7
    shown = f"{total:.{digits}g}"
    return f"sums to {shown}, not to 1 within {plan.tolerance - plan.tie:.3g}; {cure}", None


def _cumulative_fault(values: np.ndarray, plan: Plan) -> tuple[str, int | None]:
    closed = len(values) == plan.class_count
    if closed and not abs(values[-1] - 1) <= plan.tolerance:
        return "has a column for every class, so as a cdf it must end in 1", len(values) - 1
    if plan.kind == "coral":
        values = 1 / (1 + np.exp(-values))
    outside = (values < NEGATIVE_FLOOR) | (values > (values[-1] if closed else 1) - NEGATIVE_FLOOR)
    if outside.any():
        cure = 'for logits of P(Y > j) pass kind="coral"'
        return f"has a cumulative probability outside [0, 1]; {cure}", _first(outside)
    steps = np.diff(values) * (1 if plan.kind == "cdf" else -1)
    cure = "pass repair=True to use their isotonic fit"
    if plan.kind == "coral":
        cure += ', or kind="corn" if the logits are conditional'
    elif (steps <= 0).all():
        other = "survival" if plan.kind == "cdf" else "cdf"
        cure += f', or kind="{other}" if all rows run this way'
    wrong_way = "fall" if plan.kind == "cdf" else "rise"
    column = 1 + _first(steps < NEGATIVE_FLOOR) if steps.size else None
    return f"has cumulative values that cross: they must never {wrong_way}; {cure}", column


def _first(mask: np.ndarray) -> int:
    return int(mask.argmax())
