"""The class probabilities behind any kind of model output."""

from typing import Any, Unpack

from .._engine.options import Keywords
from .._engine.rows import per_row
from .._engine.statistic import Statistic

PROBABILITIES = Statistic("probabilities", "score", axis="classes")


def to_proba(x: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return the class probabilities that `x` stands for, in scale order, with shape (..., K).

    Every other function takes `kind` itself and needs no such matrix. See `Keywords`.

    >>> to_proba([[0.75, 0.25]], kind="survival")
    array([[0.25, 0.5 , 0.25]])
    """
    return per_row(PROBABILITIES, x, keywords)
