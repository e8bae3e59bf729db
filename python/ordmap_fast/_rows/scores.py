"""Scores of each row's distribution."""

import math
from functools import lru_cache
from typing import Any, Unpack

import numpy as np

from .._engine.options import Keywords, check_flag
from .._engine.rows import per_row
from .._engine.statistic import Statistic, finite_numbers, of_numbers, one_number

_BRIER = Statistic("brier", "score", labelled=True)
_CRPS = Statistic("crps", "score", lambda k: np.ones(k - 1), labelled=True)
_MEAN_CRPS = Statistic("crps", "score", lambda k: np.full(k - 1, 1 / (k - 1)), labelled=True)


def crps(
    y_true: Any,
    proba: Any,
    normalize: bool = False,
    threshold_weights: Any = None,
    **keywords: Unpack[Keywords],
) -> Any:
    """Return each row's discrete CRPS, also known as the ranked probability score (RPS).

    ``sum_j w[j] * (F[j] - 1{y <= j})**2`` over the K-1 thresholds, where F is the cumulative
    probability and w is `threshold_weights` (default: ones). Lower is better: the S of Delgado
    (2025, Definition 1) is its negative. `normalize` divides by K-1. See `Keywords`.

    >>> crps([2, 0], [[0.25, 0.25, 0.5], [0, 0, 1]])
    array([0.3125, 2.    ])
    """
    if normalize is not False:
        check_flag(normalize, "normalize")
    if threshold_weights is None:
        return per_row(_MEAN_CRPS if normalize else _CRPS, proba, keywords, y_true)
    weighted = of_numbers(_weighted_crps, threshold_weights, normalize)
    return per_row(weighted, proba, keywords, y_true)


def brier(y_true: Any, proba: Any, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's Brier score, ``sum_j (p[j] - 1{y == j})**2``. See `Keywords`.

    >>> brier([2], [[0.25, 0.25, 0.5]])
    array([0.375])
    """
    return per_row(_BRIER, proba, keywords, y_true)


def log_loss(y_true: Any, proba: Any, eps: float = 0, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's ``-ln(max(p[y], eps))``, which is infinite for an impossible label.

    From logits it stays finite however far in the tail the label is. See `Keywords`.

    >>> log_loss([1], [[0, -2000]], kind="logits")
    array([2000.])
    """
    return per_row(_log_loss(one_number(eps, "eps")), proba, keywords, y_true)


def entropy(proba: Any, base: float = 2, **keywords: Unpack[Keywords]) -> Any:
    """Return each row's Shannon entropy, ``-sum_j p[j] * log(p[j], base)``. See `Keywords`.

    >>> entropy([[0.25, 0.25, 0.5]])
    array([1.5])
    """
    return per_row(_entropy(one_number(base, "base")), proba, keywords)


def _weighted_crps(threshold_weights: Any, normalize: bool) -> Statistic:
    given = finite_numbers(threshold_weights, "threshold_weights")

    def weights(class_count: int) -> np.ndarray:
        if given.shape != (class_count - 1,) or (given < 0).any():
            raise ValueError(
                f"threshold_weights must be {class_count - 1} non-negative numbers, one for each"
                f" threshold between {class_count} classes, not {given.tolist()}"
            )
        return given / (class_count - 1) if normalize else given

    return Statistic("crps", "score", weights, labelled=True)


@lru_cache
def _log_loss(eps: float) -> Statistic:
    if not 0 <= eps < 1:
        raise ValueError(f"eps must be at least 0 and below 1, not {eps!r}")
    ceiling = -math.log(eps) if eps else math.inf
    return Statistic("log_loss", "score", lambda _: [ceiling], labelled=True)


@lru_cache
def _entropy(base: float) -> Statistic:
    if not 1 < base < math.inf:
        raise ValueError(f"base must be a finite number above 1, not {base!r}")
    return Statistic("entropy", "score", lambda _: [1 / math.log(base)])
