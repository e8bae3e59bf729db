"""Rules that choose classes for each row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from .._backends.plan import Step
from .._backends.statistics import INTERVAL, MODE, QUANTILE
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, finite_numbers, one_number
from .._errors import keyword, mention
from .calling import Decisions, per_row

_LEAST_LEVEL = 1e-300  # A lower threshold could round to 0, which a class without mass reaches.


@with_keywords
def ord_map(proba: Any, **keywords: Unpack[Keywords]) -> Decisions:
    """Return each row's lower median: the first class whose cumulative probability reaches 1/2.

    This is the Ord-MAP rule, which minimises the expected absolute error (Delgado 2025,
    Theorem 1). A tie at 1/2 counts as a tie even where rounding hides it.

    >>> ord_map([[0.4, 0.3, 0.3], [0.25, 0.25, 0.5]])
    array([1, 1])
    """
    return per_row(ord_map_step, (), None, proba, keywords)


def ord_map_step(_: Context) -> Step:
    return Step(QUANTILE, 0.5)


@with_keywords
def mode(proba: Any, **keywords: Unpack[Keywords]) -> Decisions:
    """Return each row's first most probable class: the MAP rule.

    >>> mode([[0.4, 0.3, 0.3], [0.25, 0.25, 0.5]])
    array([0, 2])
    """
    return per_row(mode_step, (), None, proba, keywords)


def mode_step(_: Context) -> Step:
    return Step(MODE)


@with_keywords
def quantile(proba: Any, q: float | Sequence[float], **keywords: Unpack[Keywords]) -> Decisions:
    """Return the first class whose cumulative probability reaches `q`, for 0 < q < 1.

    A sequence of levels adds a last axis. Ties are settled as in `ord_map`.

    >>> quantile([[0.1, 0.2, 0.3, 0.4]], [0.1, 0.5, 0.9])
    array([[0, 2, 3]])
    """
    return per_row(quantile_step, (q,), None, proba, keywords)


def quantile_step(_: Context, q: Any) -> Step:
    levels = finite_numbers(q, "q")
    if levels.ndim > 1 or levels.size == 0 or not ((levels > 0) & (levels < 1)).all():
        raise ValueError(
            mention("q") + f" must be a number or a sequence of numbers with 0 < q < 1, not {q!r}"
        )
    entries = levels.tolist() if levels.ndim else None
    return Step(QUANTILE, np.maximum(levels, _LEAST_LEVEL), entries)


@with_keywords
def interval(proba: Any, coverage: float | None = None, **keywords: Unpack[Keywords]) -> Decisions:
    """Return each row's lowest and highest plausible class, with shape (..., 2).

    They are the first class with P(Y <= k) >= t and the last with P(Y >= k) >= t. A `calibration`
    with a guarantee brings its t. Otherwise t is ``(1 - coverage) / 2``, which is only as good as
    the probabilities.

    >>> interval([[0.04, 0.16, 0.5, 0.25, 0.05]], 0.9)
    array([[1, 4]])
    """
    return per_row(interval_step, (coverage,), None, proba, keywords)


def interval_step(context: Context, coverage: Any = None) -> Step:
    tail = None if context.calibration is None else context.calibration.tail
    if tail is None and coverage is None:
        raise TypeError(
            "an interval needs " + keyword("coverage") + ", or a calibration with a guarantee"
        )
    if tail is None:
        if not 0 < one_number(coverage, "coverage") < 1:
            raise ValueError(mention("coverage") + f" must be between 0 and 1, not {coverage!r}")
        tail = (1 - float(coverage)) / 2
    elif coverage is not None and coverage != getattr(context.calibration, "coverage", None):
        raise ValueError(
            "the calibration has a guarantee of its own: leave out "
            + keyword("coverage")
            + ", or calibrate for that coverage"
        )
    return Step(INTERVAL, tail, ["lower", "upper"])
