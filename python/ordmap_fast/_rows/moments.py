"""The class probabilities, and sums over them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np

from .._backends.plan import Step
from .._backends.statistics import EXCEEDANCE, MEAN, PROBABILITIES, VARIANCE
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .._errors import brief, mention
from .._intake.column import is_real
from .._intake.scale import label_list
from .calling import Scores, per_row

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


@with_keywords
def to_proba(x: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return the class probabilities that `x` stands for, in scale order, with shape (..., K).

    Every other function takes `kind` itself and needs no such matrix.

    >>> to_proba([[0.75, 0.25]], kind="survival")
    array([[0.25, 0.5 , 0.25]])
    """
    return per_row(to_proba_step, (), None, x, keywords)


def to_proba_step(context: Context) -> Step:
    return context.step_by_class(PROBABILITIES)


@with_keywords
def mean(proba: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's expected value: of `values`, else of numeric classes, else of the indices.

    >>> mean([[0.25, 0.25, 0.5]], classes=[1, 2, 5])
    array([3.25])
    """
    return per_row(mean_step, (), None, proba, keywords)


def mean_step(context: Context) -> Step:
    if context.values is not None:
        return Step(MEAN, context.values)
    classes = context.scale.classes
    values = np.array(classes, float) if _are_numbers(classes) else context.positions
    if not np.isfinite(values).all():
        raise ValueError(f"the classes {brief(classes)} have no finite mean")
    return Step(MEAN, values)


def _are_numbers(classes: Sequence[Any]) -> bool:
    """Text that spells numbers in order counts too. The versions 1.9, 1.10 and 1.11 do not."""
    if all(map(is_real, classes)):
        return True
    if not all(isinstance(label, str) and _NUMBER.fullmatch(label) for label in classes):
        return False
    steps = np.diff(np.array(classes, float))
    return bool((steps > 0).all() or (steps < 0).all())


@with_keywords
def variance(proba: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's variance, of the same values as `mean`.

    >>> variance([[0.5, 0, 0.5]], values=[0, 1, 4])
    array([4.])
    """
    return per_row(variance_step, (), None, proba, keywords)


def variance_step(context: Context) -> Step:
    values = mean_step(context).parameters
    return Step(VARIANCE, values - values.min())


@with_keywords
def exceedance(proba: Any, at_least: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's probability of the class `at_least` or a higher one.

    It is added from the top, so a small tail keeps its digits. A sequence adds a last axis.

    >>> exceedance([[0.5, 0.5, 1e-30]], [1, 2])
    array([[5.e-01, 1.e-30]])
    """
    return per_row(exceedance_step, (at_least,), None, proba, keywords)


def exceedance_step(context: Context, at_least: Any) -> Step:
    classes = context.scale.classes
    index = {label: position for position, label in enumerate(classes)}
    sized = getattr(at_least, "ndim", hasattr(at_least, "__len__"))
    one = not sized or (isinstance(at_least, str | bytes | tuple) and at_least in index)
    one = one or isinstance(at_least, str)
    wanted = label_list([at_least] if one else at_least, "at_least")
    if not wanted or not all(label in index for label in wanted):
        raise ValueError(
            mention("at_least") + f" must be among the classes {brief(classes)}, not {at_least!r}"
        )
    return Step(EXCEEDANCE, [index[label] for label in wanted], None if one else wanted)
