"""How far each row is from having a single peak."""

from __future__ import annotations

from typing import Any, Unpack

from .._backends.plan import Step
from .._backends.statistics import IS_UNIMODAL, PROJECT_UNIMODAL, UNIMODALITY_DEVIATION
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .calling import Flags, Scores, per_row


@with_keywords
def unimodality_deviation(proba: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's Euclidean distance to the nearest unimodal distribution.

    This is the D_H of Yamasaki (2025). It is exact, over all modes, and exactly 0 for a
    unimodal row.

    >>> unimodality_deviation([[0.25, 0.5, 0.25], [0.5, 0, 0.5]]).round(4)
    array([0.    , 0.3536])
    """
    return per_row(unimodality_deviation_step, (), None, proba, keywords)


def unimodality_deviation_step(_: Context) -> Step:
    return Step(UNIMODALITY_DEVIATION)


@with_keywords
def project_unimodal(proba: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return the unimodal distribution nearest to each row, with shape (..., K).

    Where several are equally near, the one with the lowest mode.

    >>> project_unimodal([[0.5, 0, 0.5]])
    array([[0.5 , 0.25, 0.25]])
    """
    return per_row(project_unimodal_step, (), None, proba, keywords)


def project_unimodal_step(context: Context) -> Step:
    return context.step_by_class(PROJECT_UNIMODAL)


@with_keywords
def is_unimodal(proba: Any, **keywords: Unpack[Keywords]) -> Flags:
    """Return whether each row never falls and then rises. Plateaus are allowed.

    >>> is_unimodal([[0.4, 0.4, 0.2], [0.4, 0.2, 0.4]])
    array([ True, False])
    """
    return per_row(is_unimodal_step, (), None, proba, keywords)


def is_unimodal_step(_: Context) -> Step:
    return Step(IS_UNIMODAL)
