"""From labelled rows to a calibration: which rows serve the map, and which the guarantee."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._errors import keyword
from .._reports.summary import require_count
from .calibration import METHODS, Calibration
from .guarantee import Guarantee
from .rounding import largest_spare_mass
from .scaling import ordinal_scaling, temperature_scaling

# With this many times its least rows, a guarantee gives away a twentieth of the misses allowed.
AMPLE = 20


def calibration_rows(
    class_count: int, coverage: float | None = None, miss_distance: float | None = None
) -> int:
    """Return the size of a random sample that serves `calibrate` as well as any larger input.

    `calibrate` draws such a sample itself. This is for a program that streams its rows.

    >>> calibration_rows(100, coverage=0.9)
    100000
    """
    require_count(class_count, "class_count")
    rows = min(max(10_000_000 // class_count, 1_000), 1_000_000)
    guarantee = _guarantee(coverage, miss_distance, class_count)
    return rows if guarantee is None else max(rows, 2 * AMPLE * guarantee.least_rows())


def fit(
    labels: np.ndarray,
    proba: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    classes: Sequence[Any] | None = None,
    method: str | None = "ordinal",
    coverage: float | None = None,
    miss_distance: float | None = None,
    from_logits: bool = False,
    random_state: int | np.random.Generator | None = 0,
) -> Calibration:
    """Calibrate on rows that are known to be valid. Other arguments are those of `calibrate`.

    Args:
        labels: Class indices.
        proba: Float64 probabilities, a row for each label.
        weights: How much each row matters, in any unit. A guarantee then holds for the weighted
            mean over new rows, as long as none of them weighs more than the heaviest here.
        from_logits: Whether `proba` is a softmax, so that its zeros are only underflow.
    """
    if method not in METHODS:
        raise ValueError(
            f"there is no method {method!r}: pass "
            + keyword("method", "ordinal")
            + ", "
            + keyword("method", "temperature")
            + " or "
            + keyword("method", None)
        )
    class_count, rng = proba.shape[1], np.random.default_rng(random_state)
    guarantee = _guarantee(coverage, miss_distance, class_count)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, float)
    if not weights.any():
        cause = "every weight is 0" if len(weights) else "there are no labelled rows"
        raise ValueError(f"there is nothing to calibrate on: {cause}")
    weights = weights / weights.max()
    for_map, for_guarantee = _split(weights, guarantee, method is not None, rng)

    parameters = tail = spare_mass = None
    if method is not None:
        y = labels[for_map]
        misses = np.maximum(1 - proba[for_map, y], 0)
        rows, counts = _telling_rows(y, misses, weights[for_map], class_count, rng)
        y, p = y[rows], proba[for_map[rows]]
        p /= p.sum(axis=1, keepdims=True)
        if method == "ordinal":
            parameters = ordinal_scaling(y, p, counts)
        else:
            parameters = temperature_scaling(y, p, counts, from_logits)
    if guarantee is not None:
        y, p, w = labels[for_guarantee], proba[for_guarantee], weights[for_guarantee]
        tail_of = partial(guarantee.tail, y, weights=w, parameters=parameters)
        tail = tail_of(p)
        spare_mass = largest_spare_mass(tail, tail_of, p)
    return Calibration(
        classes=None if classes is None else tuple(classes),
        class_count=class_count,
        method=None if parameters is None else method,
        map=None if parameters is None else tuple(parameters),
        tail=tail,
        coverage=None if coverage is None else float(coverage),
        miss_distance=None if miss_distance is None else float(miss_distance),
        map_rows=len(for_map),
        guarantee_rows=len(for_guarantee),
        spare_mass=spare_mass,
    )


def _guarantee(
    coverage: float | None, miss_distance: float | None, class_count: int
) -> Guarantee | None:
    if coverage is None and miss_distance is None:
        return None
    return Guarantee(coverage, miss_distance, class_count)


def _split(
    weights: np.ndarray, guarantee: Guarantee | None, has_map: bool, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows for the map and for the guarantee, which a row that did both would break."""
    rows = np.flatnonzero(weights)
    if guarantee is None:
        return rows if has_map else rows[:0], rows[:0]
    for_map, kept = rows[:0], rows
    if has_map:
        ample = max(AMPLE * guarantee.least_rows(weights[rows].mean()), 100_000)
        chosen = _like_the_rest(weights[rows], min(len(rows) // 2, ample), rng)
        for_map, kept = np.delete(rows, chosen), rows[chosen]
    mean_weight = weights[kept].mean() if len(kept) else 1.0
    least = guarantee.least_rows(mean_weight)
    if len(kept) < least:
        amount = "{:,} rows" if mean_weight == 1 else "about {:,} rows with weights so uneven"
        raise ValueError(
            guarantee.as_keyword
            + f" needs {amount.format(least * (1 + has_map))}, and there are {len(rows):,}:"
            " bring more rows, or promise less"
        )
    return for_map, kept


def _like_the_rest(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` random rows, spread evenly over the weights so as to miss no heavy kind."""
    shuffled = rng.permutation(len(weights))
    by_weight = shuffled[np.argsort(weights[shuffled], kind="stable")]
    places = (np.arange(count) * len(weights) + rng.integers(len(weights))) // max(count, 1)
    return np.sort(by_weight[places])


def _telling_rows(
    labels: np.ndarray,
    misses: np.ndarray,
    weights: np.ndarray,
    class_count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows that the map is fitted on, and how many rows each counts as.

    Of many rows, a third of the draws go by weight, a third to each class alike, and a third by
    `misses`, the probability that the model gave to the wrong classes. So the fit sees all rows of
    a rare class, and the few rows of a common one that carry the loss.
    """
    # Whatever their unit, the weights add up to the number of equal rows that would tell as much.
    weights = weights / weights.max()
    weights *= weights.sum() / (weights @ weights)
    most = min(max(2_000_000 // class_count, 1_000), 100_000)
    if len(labels) <= most:
        return np.arange(len(labels)), weights
    ways = [weights, weights / np.bincount(labels, weights)[labels], weights * misses]
    shares = [way / way.sum() for way in ways if way.any()]
    chances = np.minimum(most / len(shares) * sum(shares), 1)
    rows = np.flatnonzero(rng.random(len(labels)) < chances)
    return rows, weights[rows] / chances[rows]
