"""Wording the error for labels, weights or groups that do not pair with the rows."""

import math

import numpy as np

from .column import Column
from .matrix import Matrix
from .scale import BINARY_CURE

_SAMPLE_ROWS = 1000


def mismatch(column: Column, matrix: Matrix) -> ValueError:
    """Return the error for a column of another shape than the rows, with its likely cause."""
    cure = _cure(column, matrix) if column.name == "y_true" else ""
    if len(column.shape) == len(matrix.shape) == 1:
        return ValueError(
            f"{column.name} has length {column.shape[0]}, but proba has {matrix.shape[0]} rows:"
            f" row {min(column.shape + matrix.shape)} is in only one of them" + cure
        )
    return ValueError(
        f"{column.name} has shape {column.shape}, but needs one value for each row of proba:"
        f" shape {matrix.shape}" + cure
    )


def _cure(labels: Column, matrix: Matrix) -> str:
    if len(labels.shape) == len(matrix.shape) + 2:
        return "; the labels come first, then proba"
    if not (labels.shape and all(labels.shape) and matrix.width_known):
        return ""
    if len(labels.shape) == 1 and matrix.shape in ((), (1,)):
        return _one_row_cure(labels.shape[0], matrix.width)
    return _encoding_cure(labels) if labels.shape[:-1] == matrix.shape else ""


def _one_row_cure(count: int, width: int) -> str:
    cure = f"; to forecast this row for every label pass np.broadcast_to(proba, {(count, width)})"
    if count == width:
        return BINARY_CURE + cure
    if width % count:
        return cure
    return f"; if proba is {count} rows end to end pass np.reshape(proba, ({count}, -1)){cure}"


def _encoding_cure(labels: Column) -> str:
    width = labels.shape[-1]
    try:
        rows = labels.numbers(0, min(math.prod(labels.shape), _SAMPLE_ROWS * width))
    except TypeError:
        return ""
    rows, cure = rows.reshape(-1, width), ""
    if not np.isin(rows, (0, 1)).all():
        return (
            "; a label is one class, not a distribution. For the votes of several raters, score"
            f" each class with its votes as the weight: np.tile(np.arange({width}), len(votes)) as"
            f" y_true, np.repeat(proba, {width}, axis=0) as proba, and np.ravel(votes) as"
            " sample_weight"
        )
    if (rows.sum(axis=1) == 1).all():
        cure += "; for one-hot labels pass y_true.argmax(axis=-1)"
    if (np.diff(rows) <= 0).all():
        cure += "; for the level targets of CORAL or CORN pass y_true.sum(axis=-1)"
    return cure
