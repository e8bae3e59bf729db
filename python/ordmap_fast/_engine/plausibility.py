"""Mix-ups that leave every row valid, and show only in many rows together."""

import math
from collections.abc import Iterable
from contextlib import suppress

import numpy as np

from .._backends.blocks import as_matrix
from .._errors import brief, keyword
from .._intake import Matrix
from .._intake.scale import Scale
from .pieces import split

_MANY_ROWS = 10
_BEYOND_CHANCE = 5  # Standard errors: a model without skill gets there once in three million.


def refuse_closed_cdf(matrices: Iterable[Matrix]) -> None:
    """Refuse a last column of ones, which would pass for the threshold below one more class."""
    ones = width = 0
    for matrix in matrices:
        size, width = math.prod(matrix.shape), matrix.width
        for start, stop in split(0, size, matrix.cuts, 1 + (1 << 14) // width):
            column = as_matrix(matrix.read(start, stop), slice(0, stop - start))[:, -1]
            if (abs(column - 1) > 1e-6).any():
                return
            ones += int(np.count_nonzero(column == column))
    if ones >= _MANY_ROWS:
        raise ValueError(
            "the last column of this cdf is 1 in every row. If it is the highest class's, pass "
            + keyword("classes", range(width))
            + "; if a class above it has no probability, "
            + keyword("classes", range(width + 1))
        )


def sorted_columns(scale: Scale) -> np.ndarray | None:
    """Return the column that each class would have if they were sorted, where that may be so."""
    if scale.named and scale.by_position:
        with suppress(TypeError):
            order = sorted(range(scale.size), key=scale.classes.__getitem__)
            return None if order == sorted(order) else np.argsort(order)
    return None


def refuse_sorted_columns(scale: Scale, labels: np.ndarray, proba: np.ndarray) -> None:
    """Refuse rows whose labels go far better with sorted columns, as scikit-learn's are.

    A column is measured from its mean, so a constant forecast favours no order. The sorted order
    must beat such a forecast by the Brier score, which a weak model does not, and the given order
    by more than chance.
    """
    other = sorted_columns(scale)
    if other is None or not len(labels):
        return
    rows, raised = np.arange(len(labels)), proba - proba.mean(axis=0)
    as_given, as_sorted = raised[rows, labels], raised[rows, other[labels]]
    if 2 * as_sorted.sum() <= max((raised**2).sum() + 1e-6 * len(rows), 4 * as_given.sum()):
        return
    gains = as_sorted - as_given
    if (proba.argmax(axis=1) == other[labels]).mean() < 0.95:
        gains = _without_repeats(gains, labels, proba)
    if gains.sum() > _BEYOND_CHANCE * np.linalg.norm(gains):
        columns = sorted(scale.classes)
        raise ValueError(
            "the labels go far better with columns in sorted order than with"
            f" {brief(scale.classes)}. If they are sorted, as scikit-learn's are, pass "
            + keyword("columns", columns)
            + "; if not, "
            + keyword("columns", list(scale.classes))
        )


def _without_repeats(gains: np.ndarray, labels: np.ndarray, proba: np.ndarray) -> np.ndarray:
    """Count a forecast once if it always has the same label: those rows may be copies."""
    _, firsts, same = np.unique(proba, axis=0, return_index=True, return_inverse=True)
    same = same.reshape(-1)
    counts = np.bincount(same, labels != labels[firsts][same])[same] > 0
    counts[firsts] = True
    return gains[counts]
