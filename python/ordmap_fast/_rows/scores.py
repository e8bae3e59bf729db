"""Scores of each row's distribution."""

from __future__ import annotations

import math
from typing import Any, Unpack

import numpy as np

from .._backends.plan import Step
from .._backends.statistics import BRIER, CRPS, ENTROPY, LOG_LOSS
from .._engine.keywords import Keywords, check_flag, with_keywords
from .._engine.request import Context, by_class, one_number
from .._errors import mention
from .calling import Scores, per_row, required


@with_keywords
def crps(
    y_true: Any,
    proba: Any,
    normalize: bool = False,
    threshold_weights: Any = None,
    **keywords: Unpack[Keywords],
) -> Scores:
    """Return each row's discrete CRPS, also known as the ranked probability score (RPS).

    ``sum_j w[j] * (F[j] - 1{y <= j})**2`` over the K-1 thresholds, where F is the cumulative
    probability and w is `threshold_weights` (default: ones) times the gap between the classes'
    `values`. Lower is better: the S of Delgado (2025, Definition 1) is its negative. `normalize`
    divides by the length of the scale: K-1 in steps.

    >>> crps([2, 0], [[0.25, 0.25, 0.5], [0, 0, 1]])
    array([0.3125, 2.    ])
    """
    plain = normalize is False and threshold_weights is None
    arguments = () if plain else (normalize, threshold_weights)
    return per_row(crps_step, arguments, required(y_true, "crps"), proba, keywords)


def crps_step(context: Context, normalize: bool = False, threshold_weights: Any = None) -> Step:
    check_flag(normalize, "normalize")
    weights = np.diff(context.positions)
    if threshold_weights is not None:
        classes = context.scale.classes  # A threshold goes by the class below it, or above.
        given = by_class(threshold_weights, "threshold_weights", classes[:-1], classes[1:])
        if given.shape != weights.shape or (given < 0).any():
            raise ValueError(
                mention("threshold_weights")
                + f" must be {len(weights)} non-negative numbers, one for each"
                f" threshold between {context.size} classes, not {given.tolist()}"
            )
        weights *= given
    return Step(CRPS, weights / context.positions[-1] if normalize else weights)


@with_keywords
def brier(y_true: Any, proba: Any, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's Brier score, ``sum_j (p[j] - 1{y == j})**2``.

    >>> brier([2], [[0.25, 0.25, 0.5]])
    array([0.375])
    """
    return per_row(brier_step, (), required(y_true, "brier"), proba, keywords)


def brier_step(_: Context) -> Step:
    return Step(BRIER)


@with_keywords
def log_loss(y_true: Any, proba: Any, eps: float = 0, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's ``-ln(max(p[y], eps))``, which is infinite for an impossible label.

    From logits it stays finite however far in the tail the label is.

    >>> log_loss([1], [[0, -2000]], kind="logits")
    array([2000.])
    """
    return per_row(log_loss_step, (eps,), required(y_true, "log_loss"), proba, keywords)


def log_loss_step(_: Context, eps: float = 0) -> Step:
    if not 0 <= one_number(eps, "eps") < 1:
        raise ValueError(mention("eps") + f" must be at least 0 and below 1, not {eps!r}")
    return Step(LOG_LOSS, -math.log(eps) if eps else math.inf)


@with_keywords
def entropy(proba: Any, base: float = 2, **keywords: Unpack[Keywords]) -> Scores:
    """Return each row's Shannon entropy, ``-sum_j p[j] * log(p[j], base)``.

    >>> entropy([[0.25, 0.25, 0.5]])
    array([1.5])
    """
    return per_row(entropy_step, (base,), None, proba, keywords)


def entropy_step(_: Context, base: float = 2) -> Step:
    if not one_number(base, "base") > 1:
        raise ValueError(mention("base") + f" must be a finite number above 1, not {base!r}")
    return Step(ENTROPY, 1 / math.log(base))
