"""Anything that speaks Arrow's C interface: PyArrow, Polars, DuckDB and others."""

import sys
from itertools import accumulate
from typing import Any

import numpy as np

from .._extras import needs_extra
from .arrays import ArrayMatrix, as_floats
from .column import Column, Factor
from .matrix import Matrix

with needs_extra("arrow"):
    import pyarrow as pa

_SHORTEST_CHUNK = 8192


def _chunked(values: Any) -> pa.ChunkedArray:
    """Return a column as it is, and a table as a column of structs, without a copy."""
    if isinstance(values, pa.ChunkedArray):
        return values
    if hasattr(values, "__arrow_c_stream__"):
        return pa.chunked_array(values)
    return pa.chunked_array([values if isinstance(values, pa.Array) else pa.array(values)])


def _is_polars(values: Any) -> bool:
    pl = sys.modules.get("polars")
    return pl is not None and isinstance(values, pl.DataFrame | pl.Series)


def _number_type(arrow_type: pa.DataType, what: str) -> np.dtype:
    if pa.types.is_floating(arrow_type):
        return np.dtype(f"f{arrow_type.byte_width}")
    if pa.types.is_integer(arrow_type) or pa.types.is_boolean(arrow_type):
        return np.dtype(np.int64)
    if pa.types.is_decimal(arrow_type) or pa.types.is_null(arrow_type):
        return np.dtype(np.int64)
    raise TypeError(f"{what} must hold real numbers, not {arrow_type}")


def _floats(values: pa.Array, dtype: np.dtype) -> np.ndarray:
    if not pa.types.is_floating(values.type):
        values = values.cast(pa.float64(), safe=False)
    return as_floats(values.to_numpy(zero_copy_only=False), dtype)


def _piece(column: pa.ChunkedArray, start: int, stop: int) -> pa.Array:
    piece = column.slice(start, stop - start)
    return piece.chunk(0) if piece.num_chunks == 1 else piece.combine_chunks()


def _buffers(columns: list[pa.ChunkedArray]) -> list[np.ndarray]:
    chunks = [chunk for column in columns for chunk in column.chunks]
    return [np.frombuffer(b, np.uint8) for chunk in chunks for b in chunk.buffers() if b]


class _ArrowMatrix(Matrix):
    """Reads long chunks in place, joins short ones, and gives Arrow or Polars back."""

    def __init__(self, columns: list[pa.ChunkedArray], size: int, polars: bool) -> None:
        self.shape, self._columns, self._polars = (size,), columns, polars
        ends = {end for column in columns for end in accumulate(map(len, column.chunks))}
        cuts = sorted(ends - {0, size})
        self.in_place = len(cuts) <= size // _SHORTEST_CHUNK
        self.cuts = cuts if self.in_place else ()
        self.in_place &= not any(column.null_count for column in columns)

    def buffers(self) -> list[np.ndarray]:
        return _buffers(self._columns)

    def wrap(
        self, result: np.ndarray, names: Any, labels: np.ndarray | None, nullable: bool
    ) -> Any:
        def values(column: np.ndarray) -> Any:
            if labels is None:
                return pa.array(column)
            codes = pa.array(column, mask=column < 0 if nullable else None)
            categories = pa.array(labels.tolist())
            if not pa.types.is_string(categories.type):
                return categories.take(codes)
            if self._polars:
                pl = sys.modules["polars"]
                return pl.Series(labels.tolist(), dtype=pl.Enum(labels)).gather(pl.Series(codes))
            return pa.DictionaryArray.from_arrays(codes, categories, ordered=True, safe=False)

        if result.ndim == 1:
            return self._column(values(result))
        if self.names is None:
            flat = values(result.reshape(-1))
            if self._polars:
                return self._column(flat).reshape(result.shape)
            return pa.FixedSizeListArray.from_arrays(flat, result.shape[1])
        columns, heads = [self._column(values(c)) for c in result.T], list(map(str, names))
        if self._polars:
            return sys.modules["polars"].DataFrame(columns, heads, orient="col")
        return pa.table(columns, heads)

    def _column(self, values: Any) -> Any:
        return sys.modules["polars"].Series(values) if self._polars else values


class _TableMatrix(_ArrowMatrix):
    """A column for each class."""

    result_order = "F"

    def __init__(self, table: pa.Table, polars: bool) -> None:
        super().__init__(table.columns, table.num_rows, polars)
        self.names, self.width = table.column_names, table.num_columns
        dtypes = [_number_type(f.type, f"column {f.name!r} of proba") for f in table.schema]
        self._choose_type(dtypes)
        self.in_place &= set(dtypes) == {self.dtype}

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        return [_floats(_piece(column, start, stop), self.dtype) for column in self._columns]


class _ListMatrix(_ArrowMatrix):
    """A list for each row."""

    def __init__(self, lists: pa.ChunkedArray, polars: bool) -> None:
        super().__init__([lists], len(lists), polars)
        dtype = _number_type(lists.type.value_type, "the lists of proba")
        self._choose_type([dtype])
        self._fixed = pa.types.is_fixed_size_list(lists.type)
        self.in_place &= self._fixed and dtype == self.dtype
        self.in_place &= not any(chunk.values.null_count for chunk in lists.chunks)
        if self._fixed:
            self.width = lists.type.list_size
        elif lists.null_count == len(lists):
            self.width_known = False
        else:
            first = lists.is_valid().index(True).as_py() if lists.null_count else 0
            self.width = len(lists[first])

    def read(self, start: int, stop: int) -> np.ndarray:
        lists = _piece(self._columns[0], start, stop)
        if not self._fixed:
            lengths = lists.value_lengths().fill_null(self.width).to_numpy()
            if (ragged := lengths != self.width).any():
                raise self.ragged(start + int(ragged.argmax()), lengths[ragged][0])
        rows = _floats(lists.flatten(), self.dtype).reshape(-1, self.width)
        if not lists.null_count:
            return rows
        padded = np.full((len(lists), self.width), np.nan, self.dtype)
        padded[lists.is_valid().to_numpy(zero_copy_only=False)] = rows
        return padded


def arrow_matrix(proba: Any) -> Matrix:
    """Open a table, a column of structs or of lists, or a column that is a single row."""
    polars = _is_polars(proba)
    if polars and hasattr(proba, "get_columns"):  # Column by column, Polars keeps its chunks.
        proba = pa.table([_chunked(series) for series in proba.get_columns()], proba.columns)
    elif isinstance(proba, pa.RecordBatch):
        proba = pa.table(proba)
    elif not isinstance(proba, pa.Table):
        column = _chunked(proba)
        if isinstance(column.type, pa.BaseExtensionType):
            column = pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
        if pa.types.is_struct(column.type):
            proba = pa.table(column.flatten(), [field.name for field in column.type])
        elif pa.types.is_nested(column.type):
            return _ListMatrix(column, polars)
        else:
            return ArrayMatrix(column.to_numpy())
    if proba.num_columns == 1 and pa.types.is_nested(proba.column(0).type):
        matrix = arrow_matrix(proba.column(0))
        matrix._polars = polars  # type: ignore[attr-defined]
        return matrix
    return _TableMatrix(proba, polars)


class ArrowColumn(Column):
    """A column of labels, weights or groups."""

    def __init__(self, values: Any, name: str) -> None:
        column = _chunked(values)
        if pa.types.is_struct(column.type) and column.type.num_fields == 1:
            column = column.flatten()[0]
        if pa.types.is_nested(column.type):
            raise TypeError(f"{name} must be one column of plain values, not {column.type}")
        self.name, self.shape, self._column = name, (len(column),), column
        coded = pa.types.is_dictionary(column.type)
        self.in_place = (
            column.num_chunks == 1
            and not column.null_count
            and (coded or pa.types.is_signed_integer(column.type))
        )
        if _is_polars(values) and isinstance(getattr(values, "dtype", None), _polars_enum()):
            self.order = values.dtype.categories.to_list()
        elif coded and column.type.ordered and column.num_chunks:
            orders = [chunk.dictionary for chunk in column.chunks]
            if all(order.equals(orders[0]) for order in orders):
                self.order = orders[0].to_pylist()

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = _piece(self._column, start, stop)
        if pa.types.is_floating(piece.type) or (
            pa.types.is_integer(piece.type) and not piece.null_count
        ):
            return piece.to_numpy(zero_copy_only=False)
        if not pa.types.is_dictionary(piece.type):
            piece = piece.dictionary_encode()
        codes = piece.indices
        if codes.null_count:
            codes = codes.cast(pa.int32()).fill_null(-1)
        return Factor(codes.to_numpy(), piece.dictionary.to_pylist())

    def buffers(self) -> list[np.ndarray]:
        return _buffers([self._column])


def _polars_enum() -> type:
    return sys.modules["polars"].Enum
