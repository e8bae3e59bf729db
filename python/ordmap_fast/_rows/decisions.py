"""Rules that choose a class for each row."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations
from typing import Any, Unpack

import numpy as np

from .._engine.options import Keywords
from .._engine.rows import per_row
from .._engine.statistic import Statistic, check_table_size, finite_numbers, of_numbers
from .._intake.scale import brief, indices_named, label_list, named_order

_LEAST_LEVEL = 1e-300  # A lower threshold could round to 0, which a class without mass reaches.

MEDIAN = Statistic("quantile", "decision", lambda _: [0.5])
MODE = Statistic("mode", "decision")
_BAYES_RULES = {
    "absolute": MEDIAN,
    "zero_one": MODE,
    "squared": Statistic("nearest_to_mean", "decision"),
}
_RISKS = {loss: Statistic(f"{loss}_risk", "score", axis="classes") for loss in _BAYES_RULES}


def ord_map(proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's lower median: the first class whose cumulative probability reaches 1/2.

    This is the Ord-MAP rule, which minimises the expected absolute error (Delgado 2025,
    Theorem 1). A tie at 1/2 counts as a tie even where rounding hides it. See `Keywords`.

    >>> ord_map([[0.4, 0.3, 0.3], [0.25, 0.25, 0.5]])
    array([1, 1])
    """
    return per_row(MEDIAN, proba, keywords)


def mode(proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's first most probable class: the MAP rule. See `Keywords`.

    >>> mode([[0.4, 0.3, 0.3], [0.25, 0.25, 0.5]])
    array([0, 2])
    """
    return per_row(MODE, proba, keywords)


def quantile(proba: Any, q: float | Sequence[float], **keywords: Unpack[Keywords]) -> Any:
    """Return the first class whose cumulative probability reaches `q`, for 0 < q < 1.

    A sequence of levels adds a last axis. Ties are settled as in `ord_map`. See `Keywords`.

    >>> quantile([[0.1, 0.2, 0.3, 0.4]], [0.1, 0.5, 0.9])
    array([[0, 2, 3]])
    """
    statistic = _one_quantile(q) if type(q) is float else of_numbers(_quantiles, q)
    return per_row(statistic, proba, keywords)


def bayes_decision(proba: Any, loss: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return the class of least expected loss, the lowest on a tie.

    `loss` is ``"absolute"`` (the same as `ord_map`), ``"zero_one"`` (the same as `mode`),
    ``"squared"``, or a K x K matrix ``loss[true, predicted]``. See `Keywords`.

    >>> bayes_decision([[0.8, 0.2]], [[0, 1], [10, 0]])
    array([1])
    """
    if isinstance(loss, str):
        return per_row(_named(loss, _BAYES_RULES), proba, keywords)
    return per_row(_by_matrix("least_risk", loss, proba, keywords), proba, keywords)


def expected_loss(proba: Any, loss: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return ``R(p, k) = sum_j p[j] * loss[j, k]`` for every class k, with shape (..., K).

    `loss` is as in `bayes_decision`. See `Keywords`.

    >>> expected_loss([[0.5, 0.25, 0.25]], "absolute")
    array([[0.75, 0.75, 1.25]])
    """
    if isinstance(loss, str):
        return per_row(_named(loss, _RISKS), proba, keywords)
    return per_row(_by_matrix("risk", loss, proba, keywords), proba, keywords)


def _quantiles(q: Any) -> Statistic:
    levels = finite_numbers(q, "q")
    if levels.ndim > 1 or levels.size == 0 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(f"q must be a number or a sequence of numbers with 0 < q < 1, not {q!r}")
    shares = np.maximum(levels, _LEAST_LEVEL)
    axis = levels.tolist() if levels.ndim else None
    return Statistic("quantile", "decision", lambda _: shares, axis)


_one_quantile = lru_cache(_quantiles)


def _named(loss: str, statistics: dict[str, Statistic]) -> Statistic:
    if loss not in statistics:
        raise ValueError(f"loss must be one of {list(statistics)} or a K x K matrix, not {loss!r}")
    return statistics[loss]


def _by_matrix(name: str, loss: Any, proba: Any, keywords: Keywords) -> Statistic:
    if hasattr(loss, "loc") and hasattr(loss, "columns"):  # A pandas frame names its classes.
        table = finite_numbers(loss, "loss")
        loss = table[np.ix_(*_scale_orders(loss, proba, keywords.get("classes")))]
    return of_numbers(_risk_statistic, loss, name)


def _scale_orders(loss: Any, proba: Any, classes: Any) -> list[np.ndarray]:
    """Return the orders that put a loss frame's rows and its columns in scale order."""
    axes = [names.tolist() for names in loss.axes]
    if classes is not None:
        _check_shape(loss.shape, len(label_list(classes, "classes")))
    else:
        heads = list(getattr(proba, "column_names", getattr(proba, "columns", ())))
        for names, others in combinations([*axes, heads], 2):
            if names != others and set(names) == set(others) and not indices_named(names):
                raise ValueError(
                    f"loss names the classes {brief(names)}, which also come as {brief(others)},"
                    " and an order is never guessed: pass classes=, lowest first"
                )
    return [named_order(names, classes) for names in axes]


def _risk_statistic(loss: Any, name: str) -> Statistic:
    table = finite_numbers(loss, "loss")

    def losses(class_count: int) -> np.ndarray:
        check_table_size(class_count, "a loss matrix")
        _check_shape(table.shape, class_count)
        return table

    def regrets(class_count: int) -> np.ndarray:
        # The same decisions, from sums that cannot cancel: a relative tolerance then finds ties.
        # A power of two keeps them from overflowing, and as far as can be from underflowing.
        scaled = np.ldexp(table, 1000 - np.frexp(abs(losses(class_count)).max())[1])
        return scaled - scaled.min(axis=1, keepdims=True)

    if name == "risk":
        return Statistic(name, "score", losses, "classes")
    return Statistic(name, "decision", regrets)


def _check_shape(shape: tuple[int, ...], class_count: int) -> None:
    if shape != (class_count, class_count):
        raise ValueError(
            f"loss has shape {shape}, but {class_count} classes need a"
            f" {class_count} x {class_count} matrix loss[true, predicted]"
        )
