"""pandas frames and series. They are read without Arrow, which pandas does not require."""

from functools import lru_cache, partial
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from .arrays import ArrayColumn, ArrayMatrix, ColumnsMatrix, as_floats
from .column import Column, Factor
from .matrix import Matrix, not_numbers
from .objects import BlankMatrix, is_absent, object_matrix, objects_as_floats
from .scale import Scale


def pandas_matrix(proba: Any) -> Matrix:
    """Open a frame, a series of lists, or a series that is a single row."""
    if not isinstance(proba, (pd.DataFrame, pd.Series)):
        proba = pd.Series(proba, copy=False)
    if proba.ndim == 2 and len(proba.columns) == 1 and _holds_rows(proba.iloc[:, 0]):
        proba = proba.iloc[:, 0]
    if proba.ndim == 2:
        names = _listed(proba.columns)
        matrix = _frame_matrix(proba, names)
        matrix.names = names
    elif not _holds_rows(proba):
        row = object_matrix(proba.to_numpy())
        if not isinstance(proba.index, pd.RangeIndex):
            row.names = proba.index.tolist()
        return row
    elif isinstance(proba.dtype, pd.ArrowDtype):
        from .arrow import arrow_matrix

        matrix = arrow_matrix(proba.array.__arrow_array__())
    else:
        rows = proba.tolist()
        matrix = BlankMatrix(len(rows)) if all(map(is_absent, rows)) else object_matrix(rows)
    matrix.index, matrix.result_order = proba.index, "F"
    matrix.pack = partial(_pack, matrix.index)
    return matrix


def _holds_rows(series: pd.Series) -> bool:
    if series.dtype.kind not in "OV":
        return False
    first: Any = next(filterfalse(is_absent, series), [])
    return np.ndim(first) == 1 or (
        isinstance(first, dict) and isinstance(series.dtype, pd.ArrowDtype)
    )


def _listed(index: pd.Index) -> list[Any]:
    """Return `index.tolist()`, a few microseconds sooner for text."""
    if isinstance(index.dtype, pd.StringDtype) and index.dtype.storage == "pyarrow":
        return index.array.__arrow_array__().to_pylist()
    return index.tolist()


def _frame_matrix(frame: pd.DataFrame, names: list[Any]) -> Matrix:
    # Both private names only save time, microseconds a column: the public way follows each.
    if getattr(frame, "_can_fast_transpose", False):
        block = frame.to_numpy()
        if block.dtype.kind in "biuf":
            return ArrayMatrix(block)
    if hasattr(frame, "_iter_column_arrays"):
        columns = list(frame._iter_column_arrays())
    else:
        columns = [_values(series) for _, series in frame.items()]
    if columns and all(isinstance(column.dtype, pd.ArrowDtype) for column in columns):
        from .arrow import table_matrix

        return table_matrix([column.__arrow_array__() for column in columns], names)
    columns = list(map(_numbers, columns, names))
    if set(map(type, columns)) == {np.ndarray}:
        return ColumnsMatrix(columns)
    return _NullableMatrix(columns, len(frame))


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
        return [memory for column in self._columns for memory in _buffers(column)]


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
    mask = getattr(values, "_mask", None)
    return values if mask is None or np.count_nonzero(mask) else values._data


def _buffers(values: Any) -> list[np.ndarray]:
    memory = getattr(values, "_data", values)
    return [memory] if isinstance(memory, np.ndarray) else []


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
        _refuse_shuffled(values.index, index, name)
    values = _unmasked(_values(values))
    if isinstance(values, pd.Categorical):
        categories = _listed(values.categories)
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


def _refuse_shuffled(own: pd.Index, other: pd.Index, name: str) -> None:
    if len(own) == len(other) and not own.equals(other) and own.isin(other).all():
        raise ValueError(
            f"{name} and proba have the same index in different orders: pass"
            f" {name}.loc[proba.index] to pair rows by index, or {name}.to_numpy() by position"
        )
