"""pandas frames and series. They are read without Arrow, which pandas does not require."""

from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from .._backends.blocks import as_floats
from .arrays import ArrayColumn, ArrayMatrix, ColumnsMatrix
from .column import Column, Factor, is_absent, objects_as_floats
from .entries import VECTOR_FIELDS
from .matrix import Matrix, not_numbers
from .objects import BlankMatrix, object_matrix, row_names
from .records import holds_lists, parallel_matrix, record_matrix
from .row_order import refuse_shuffled
from .scale import Scale

_NULLABLE = (pd.arrays.BooleanArray, pd.arrays.FloatingArray, pd.arrays.IntegerArray)


def pandas_matrix(proba: Any) -> Matrix:
    """Open a frame, a series of lists, or a series that is a single row."""
    if not isinstance(proba, (pd.DataFrame, pd.Series)):
        proba = pd.Series(proba, copy=False)
    if proba.ndim == 2 and len(proba.columns) == 1 and _holds_rows(proba.iloc[:, 0]):
        proba = proba.iloc[:, 0]
    if proba.ndim == 2:
        names = proba.columns.tolist()
        matrix = _frame_matrix(proba, names)
        if matrix.width_known and set(names) != VECTOR_FIELDS:
            matrix.names = names
    elif not _holds_rows(proba):
        row = object_matrix(proba.to_numpy())
        row.names = row_names(proba)
        return row
    elif isinstance(proba.dtype, pd.ArrowDtype):
        from .arrow import arrow_matrix

        matrix = arrow_matrix(proba.array.__arrow_array__())
        if len(matrix.shape) > 1:
            return matrix
    else:
        rows = proba.tolist()
        blank = BlankMatrix(len(rows)) if all(map(is_absent, rows)) else None
        matrix = blank or record_matrix(rows, flat=True) or object_matrix(rows)
    matrix.index, matrix.result_order = proba.index, "F"
    matrix.pack = partial(_pack, matrix.index)
    return matrix


def _holds_rows(series: pd.Series) -> bool:
    if series.dtype.kind not in "OV":
        return False
    first: Any = next(filterfalse(is_absent, series), [])
    return isinstance(first, list | Mapping) or np.ndim(first) == 1


def _frame_matrix(frame: pd.DataFrame, names: list[Any]) -> Matrix:
    head = frame.iloc[:1]
    block = head.to_numpy()
    # Two arrays of a frame share memory if it is one block, which is then had without a copy.
    if (
        len(names) > 1
        and block.dtype.kind in "biuf"
        and np.may_share_memory(block, head.to_numpy())
    ):
        return ArrayMatrix(frame.to_numpy())
    columns = [_values(series) for _, series in frame.items()]
    if columns and all(isinstance(column.dtype, pd.ArrowDtype) for column in columns):
        from .arrow import table_matrix

        return table_matrix([column.__arrow_array__() for column in columns], names)
    objects = [column for column in columns if column.dtype == object]
    if sum(map(holds_lists, objects)) > 1:
        return parallel_matrix(dict(zip(names, map(list, columns), strict=True)))
    if len(objects) == len(columns) == 2 and frame.isna().all(axis=None):
        return _BlankPair(len(frame), names)
    columns = list(map(_numbers, columns, names))
    if set(map(type, columns)) == {np.ndarray}:
        return ColumnsMatrix(columns)
    return _NullableMatrix(columns, len(frame))


class _BlankPair(BlankMatrix):
    """Two columns of objects that hold none, as Dask describes them: two classes, or two lists."""

    def __init__(self, size: int, names: list[Any]) -> None:
        super().__init__(size)
        self._names = names

    def settle(self, classes: Any, columns: Any, declared: Any, kind: str) -> None:
        if classes is None and declared is None:
            self.width, self.names = 2, self._names
        else:
            super().settle(classes, columns, declared, kind)


class _NullableMatrix(Matrix):
    """Columns of which some have nulls."""

    in_place = False

    def __init__(self, columns: list[Any], size: int) -> None:
        self.shape, self.width, self._columns = (size,), len(columns), columns
        self._choose_type(*{getattr(c.dtype, "numpy_dtype", c.dtype) for c in columns})

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        return [
            as_floats(column[start:stop], self.dtype)
            if isinstance(column, np.ndarray)
            else column[start:stop].to_numpy(self.dtype, na_value=np.nan)
            for column in self._columns
        ]

    def buffers(self) -> list[np.ndarray]:
        return [buffer for column in self._columns for buffer in _buffers(column)]


def _buffers(values: Any) -> list[np.ndarray]:
    """Return the memory of an array's numbers, to compare addresses with and never to read."""
    if isinstance(values, _NULLABLE):  # Only a slice without nulls comes as a view.
        start = values[:0].to_numpy(values.dtype.numpy_dtype)
        return [np.lib.stride_tricks.as_strided(start, values.shape, start.strides)]
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        from .arrow import arrow_column

        return arrow_column(values.__arrow_array__(), "proba").buffers()
    return [values] if isinstance(values, np.ndarray) else []


def _numbers(column: Any, name: Any) -> Any:
    """Return a frame's column as a NumPy array where that loses nothing, refusing other types."""
    column = _unmasked(column)
    if type(column) is np.ndarray and column.dtype.kind in "biuf":
        return column
    if isinstance(column, pd.arrays.SparseArray):
        column = column.to_dense()
    if column.dtype == object:
        return objects_as_floats(column, f"column {name!r} of proba")
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
        raise not_numbers(name, column.dtype)
    return column


def _unmasked(values: Any) -> Any:
    """Return the numbers behind a nullable array if it has no nulls, else the array."""
    if isinstance(values, _NULLABLE) and not values.isna().any():
        return values.to_numpy(values.dtype.numpy_dtype)
    return values


def _pack(
    index: pd.Index, result: np.ndarray, names: Any, scale: Scale | None, nullable: bool
) -> Any:
    def values(column: np.ndarray) -> Any:
        if scale is None:
            return column
        labels = scale.as_array(False)
        if labels.dtype.kind not in "biuf":
            return pd.Categorical.from_codes(column, dtype=_ordered_type(scale), validate=False)
        return pd.array(labels).take(column, allow_fill=True) if nullable else labels.take(column)

    if result.ndim == 1:
        return pd.Series(values(result), index, copy=False)
    heads = pd.Index(names, tupleize_cols=False)
    if scale is None:
        return pd.DataFrame(result, index, heads, copy=False)
    frame = pd.DataFrame(dict(enumerate(map(values, result.T))), index, copy=False)
    return frame.set_axis(heads, axis=1)


@lru_cache(16)
def _ordered_type(scale: Scale) -> pd.CategoricalDtype:
    return pd.CategoricalDtype(pd.Index(scale.classes, tupleize_cols=False), ordered=True)


class _FactorizedColumn(Column):
    """Objects, text and nullable types, which pandas' own hash table turns into codes."""

    in_place = False

    def __init__(self, values: Any, name: str) -> None:
        self.name, self.shape, self._values = name, values.shape, values

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = self._values[start:stop]
        if piece.dtype.kind == "f":
            return piece.to_numpy(piece.dtype.type, na_value=np.nan)
        codes, values = pd.factorize(piece)
        return Factor(codes, values.tolist())

    def buffers(self) -> list[np.ndarray]:
        return _buffers(self._values)


def pandas_column(values: Any, name: str, index: Any) -> Column:
    """Open a series, whose rows pair with those of a frame on `index` by position."""
    if isinstance(values, pd.DataFrame):
        if values.shape[1] != 1:
            raise ValueError(f"{name} must be one column, not a frame of shape {values.shape}")
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and index is not None:
        refuse_shuffled(values.index, name, index, "proba")
    values = _unmasked(_values(values))
    if isinstance(values, pd.Categorical):
        categories = values.categories.tolist()
        column = ArrayColumn(values.codes, name, categories)
        column.order = categories if values.ordered else None
        return column
    if isinstance(values, np.ndarray):
        return ArrayColumn(values, name)
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        from .arrow import arrow_column

        return arrow_column(values.__arrow_array__(), name)
    return _FactorizedColumn(values, name)


def _values(series: Any) -> Any:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM":
        return series.to_numpy()
    return getattr(series, "array", series)
