"""Predictions held as Python objects: lists of rows, and numbers mixed with None."""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any

import numpy as np

from .._errors import RowError, brief
from .arrays import ArrayMatrix, as_array
from .column import is_absent, objects_as_floats
from .matrix import FLOAT64, Matrix, ragged, without_axis
from .records import record_matrix
from .xarray import class_names, describe, is_xarray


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
    if isinstance(proba, Mapping) and hasattr(proba, "data_vars"):
        raise TypeError(
            f"proba is an xarray Dataset with the variables {brief(list(proba.data_vars))}: pass"
            " one of them, or proba.to_dataarray('class').transpose(..., 'class') if each is a"
            " class"
        )
    if isinstance(proba, np.ndarray) and proba.dtype == object and proba.ndim == 1:
        proba = proba.tolist()
    if isinstance(proba, list | tuple | Mapping):
        one_row = isinstance(proba, Mapping)
        if named := record_matrix([proba] if one_row else proba):  # type: ignore[arg-type]
            named.shape = () if one_row else named.shape
            return without_axis(named, axis)
        if not one_row and axis in (-1, 1) and (named := _with_names(proba)):  # type: ignore[arg-type]
            return named
    if not isinstance(proba, list | tuple):
        array = as_array(proba, "proba")
    elif not proba:
        return BlankMatrix(0)
    else:
        array = _stack(proba)
    if array.ndim == 0:
        raise ValueError(f"proba must be an array with a class axis, not {proba!r}")
    matrix = ArrayMatrix(_as_numbers(array), axis)
    if is_xarray(proba):
        describe(matrix, proba, axis)
    elif array.ndim == 1:
        matrix.names = row_names(proba)
    return matrix


def _with_names(rows: Sequence[Any]) -> Matrix | None:
    """Open rows that each carry names. Where those differ, a row lists only its own classes."""
    if (first := row_names(next(filterfalse(is_absent, rows), None))) is None:
        return None
    names = [first if is_absent(row) else row_names(row) for row in rows]
    if all(own == first for own in names):
        matrix = ArrayMatrix(_as_numbers(_stack(rows)))
        matrix.names = first
        return matrix
    if None in names:
        raise RowError(names.index(None), "does not name its classes, but the first row does")
    pairs = [
        None if is_absent(row) else list(zip(own, np.asarray(row).tolist(), strict=True))
        for own, row in zip(names, rows, strict=True)
    ]
    return record_matrix(pairs, flat=True)


def row_names(row: Any) -> Any:
    """Return the names in a named tuple, a Spark row, a pandas series or an xarray, or None."""
    if isinstance(row, tuple):
        fields = getattr(row, "_fields", None) or getattr(row, "__fields__", None)
        return list(fields) if fields and np.ndim(row[0]) == 0 else None
    if getattr(row, "ndim", None) != 1:
        return None
    if is_xarray(row):
        return class_names(row, row.dims[0])
    index = getattr(row, "index", None)
    named = hasattr(index, "tolist") and type(index).__name__ != "RangeIndex"
    return row.index.tolist() if named else None


def _as_numbers(array: np.ndarray) -> np.ndarray:
    return objects_as_floats(array) if array.dtype == object else array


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
