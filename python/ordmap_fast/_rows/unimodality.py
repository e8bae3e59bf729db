"""How far each row is from having a single peak."""

from typing import Any, Unpack

from .._engine.options import Keywords
from .._engine.rows import per_row
from .._engine.statistic import Statistic

_DEVIATION = Statistic("unimodality_deviation", "score")
PROJECTION = Statistic("project_unimodal", "score", axis="classes")
_IS_UNIMODAL = Statistic("is_unimodal", "flag")


def unimodality_deviation(proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's Euclidean distance to the nearest unimodal distribution.

    This is the D_H of Yamasaki (2025). It is exact, over all modes, and exactly 0 for a
    unimodal row. See `Keywords`.

    >>> unimodality_deviation([[0.25, 0.5, 0.25], [0.5, 0, 0.5]]).round(4)
    array([0.    , 0.3536])
    """
    return per_row(_DEVIATION, proba, keywords)


def project_unimodal(proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return the unimodal distribution nearest to each row, with shape (..., K).

    Where several are equally near, the one with the lowest mode. See `Keywords`.

    >>> project_unimodal([[0.5, 0, 0.5]])
    array([[0.5 , 0.25, 0.25]])
    """
    return per_row(PROJECTION, proba, keywords)


def is_unimodal(proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return whether each row never falls and then rises. Plateaus are allowed. See `Keywords`.

    >>> is_unimodal([[0.4, 0.4, 0.2], [0.4, 0.2, 0.4]])
    array([ True, False])
    """
    return per_row(_IS_UNIMODAL, proba, keywords)
