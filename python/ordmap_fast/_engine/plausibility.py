"""Mix-ups that leave every row valid, and show only in many rows together."""

from contextlib import suppress

import numpy as np

from .._backends.blocks import as_matrix
from .._errors import brief, keyword
from .._intake import Matrix
from .._intake.scale import Scale
from .pieces import split

_MANY_ROWS = 10
_BEYOND_CHANCE = 5  # Standard errors: a model without skill gets there once in three million.


def refuse_closed_cdf(matrix: Matrix, scale: Scale) -> None:
    """Refuse a last column of ones, which would pass for the threshold below one more class."""
    size, last, ones = int(np.prod(matrix.shape)), np.argmax(scale.slots), 0
    if size < _MANY_ROWS:
        return
    for start, stop in split(0, size, matrix.cuts, 1 + (1 << 14) // matrix.width):
        column = as_matrix(matrix.read(start, stop), slice(0, stop - start))[:, last]
        if (abs(column - 1) > 1e-6).any():
            return
        ones += int(np.count_nonzero(column == column))
    if ones >= _MANY_ROWS:
        raise ValueError(
            "the last column of this cdf is 1 in every row. If it is the highest class's, pass "
            + keyword("classes", range(matrix.width))
            + "; if a class above it has no probability, "
            + keyword("classes", range(matrix.width + 1))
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

    A column is measured from its mean, so a constant forecast favours no order.
    """
    other = sorted_columns(scale)
    if other is None or not len(labels):
        return
    rows, raised = np.arange(len(labels)), proba - proba.mean(axis=0)
    as_given, as_sorted = raised[rows, labels], raised[rows, other[labels]]
    gains = as_sorted - as_given
    significant = gains.sum() > _BEYOND_CHANCE * np.linalg.norm(gains) + 1e-6 * len(labels)
    if significant and as_sorted.sum() > 2 * as_given.sum():
        columns = sorted(scale.classes)
        raise ValueError(
            "the labels go far better with columns in sorted order than with"
            f" {brief(scale.classes)}. If they are sorted, as scikit-learn's are, pass "
            + keyword("columns", columns)
            + "; if not, "
            + keyword("columns", list(scale.classes))
        )
