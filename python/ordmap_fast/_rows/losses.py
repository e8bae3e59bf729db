"""Expected losses, and the decisions that make them least."""

from __future__ import annotations

from itertools import combinations
from typing import Any, Unpack

import numpy as np

from .._backends import statistics
from .._backends.plan import Step
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, check_table_size, finite_numbers
from .._errors import brief, keyword, mention
from .._intake.frames import axis_names
from .._intake.scale import indices_named, named_order
from .calling import Decisions, Scores, per_row
from .decisions import mode_step, ord_map_step

_RISKS = {
    "absolute": statistics.ABSOLUTE_RISK,
    "zero_one": statistics.ZERO_ONE_RISK,
    "squared": statistics.SQUARED_RISK,
}


@with_keywords
def bayes_decision(proba: Any, loss: Any, **keywords: Unpack[Keywords]) -> Decisions:
    """Return the class of least expected loss, the lowest on a tie.

    `loss` is ``"absolute"`` (the same as `ord_map`), ``"zero_one"`` (the same as `mode`),
    ``"squared"``, or a K x K matrix ``loss[true, predicted]``.

    >>> bayes_decision([[0.8, 0.2]], [[0, 1], [10, 0]])
    array([1])
    """
    return per_row(bayes_decision_step, (loss,), None, proba, keywords)


def bayes_decision_step(context: Context, loss: Any = "absolute") -> Step:
    if isinstance(loss, str):
        if _named(loss) == "squared":
            return Step(statistics.NEAREST_TO_MEAN, context.positions)
        return (ord_map_step if loss == "absolute" else mode_step)(context)
    # The same decisions, from sums that cannot cancel: a relative tolerance then finds ties.
    # A power of two keeps them from overflowing, and as far as can be from underflowing.
    table = _matrix(context, loss)
    scaled = np.ldexp(table, 1000 - np.frexp(abs(table).max())[1])
    return Step(statistics.LEAST_RISK, scaled - scaled.min(axis=1, keepdims=True))


@with_keywords
def expected_loss(proba: Any, loss: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return ``R(p, k) = sum_j p[j] * loss[j, k]`` for every class k, with shape (..., K).

    `loss` is as in `bayes_decision`.

    >>> expected_loss([[0.5, 0.25, 0.25]], "absolute")
    array([[0.75, 0.75, 1.25]])
    """
    return per_row(expected_loss_step, (loss,), None, proba, keywords)


def expected_loss_step(context: Context, loss: Any = "absolute") -> Step:
    if isinstance(loss, str):
        return context.step_by_class(_RISKS[_named(loss)], context.positions)
    return context.step_by_class(statistics.RISK, _matrix(context, loss))


def _named(loss: str) -> str:
    if loss not in _RISKS:
        raise ValueError(f"loss must be one of {list(_RISKS)} or a K x K matrix, not {loss!r}")
    return loss


def _matrix(context: Context, loss: Any) -> np.ndarray:
    table, size = finite_numbers(loss, "loss"), context.size
    check_table_size(size, "a loss matrix")
    if table.shape != (size, size):
        raise ValueError(
            mention("loss")
            + f" has shape {table.shape}, but {size} classes need a {size} x {size} matrix"
            " loss[true, predicted]"
        )
    axes = axis_names(loss)
    if not any(axes):
        return table
    steps = list(range(size))
    orders = _scale_orders(context, [names or steps for names in axes])
    unnamed = [names in (None, steps) for names in axes]
    if any(unnamed) and not np.array_equal(orders[0], orders[1]):
        raise ValueError(
            "loss names only one of its axes, and not lowest class first: name both, or put its"
            " rows and columns in scale order"
        )
    return table[np.ix_(*orders)]


def _scale_orders(context: Context, axes: list[list[Any]]) -> list[np.ndarray]:
    """Return the orders that put a loss frame's rows and its columns in scale order."""
    classes = context.scale.classes if context.scale.named else None
    for names, others in combinations([*axes, context.names or []], 2) if classes is None else ():
        if names != others and set(names) == set(others) and not indices_named(names):
            raise ValueError(
                f"loss names the classes {brief(names)}, which also come as {brief(others)},"
                " and an order is never guessed: pass " + keyword("classes") + ", lowest first"
            )
    return [named_order(names, classes) for names in axes]
