"""Predictions held as Python objects: lists of rows, and numbers mixed with None."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .arrays import ArrayMatrix, as_array
from .column import is_absent, objects_as_floats
from .matrix import FLOAT64, Matrix, ragged, without_axis
from .records import record_matrix
from .xarray import describe, is_xarray


class BlankMatrix(Matrix):
    """Rows that are all missing, or none at all, so that nothing shows their width."""

    width_known = in_place = False

    def __init__(self, size: int, dtype: np.dtype = FLOAT64) -> None:
        self.shape = (size,)
        self._choose_type(dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        return np.full((stop - start, self.width), np.nan, self.dtype)

    def buffers(self) -> list[np.ndarray]:
        return []


def object_matrix(proba: Any, axis: int = -1) -> Matrix:
    """Open a list, or anything else that NumPy can read."""
    if isinstance(proba, np.ndarray) and proba.dtype == object and proba.ndim == 1:
        proba = proba.tolist()
    if isinstance(proba, list | tuple | Mapping):
        one_row = isinstance(proba, Mapping)
        if named := record_matrix([proba] if one_row else proba):  # type: ignore[arg-type]
            named.shape = () if one_row else named.shape
            return without_axis(named, axis)
    if not isinstance(proba, list | tuple):
        array = as_array(proba, "proba")
    elif not proba:
        return BlankMatrix(0)
    else:
        array = _stack(proba)
    if array.ndim == 0:
        raise ValueError(f"proba must be an array with a class axis, not {proba!r}")
    matrix = ArrayMatrix(objects_as_floats(array) if array.dtype == object else array, axis)
    if is_xarray(proba):
        describe(matrix, proba, axis)
    return matrix


def _stack(rows: Sequence[Any]) -> np.ndarray:
    try:
        return as_array(rows, "proba")
    except ValueError:
        return _stack_uneven(rows)


def _stack_uneven(rows: Sequence[Any]) -> np.ndarray:
    """Fill in the rows that are None, and name the first that has another length."""
    first = as_array(next(row for row in rows if not is_absent(row)), "proba")
    if first.ndim == 1:
        blank = np.full(len(first), np.nan, first.dtype if first.dtype.kind == "f" else float)
        rows = [blank if is_absent(row) else row for row in rows]
        for position, row in enumerate(rows):
            if (length := len(row) if hasattr(row, "__len__") else 1) != len(first):
                raise ragged(position, length, len(first))
    return as_array(rows, "proba")
