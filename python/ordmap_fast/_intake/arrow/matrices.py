"""Predictions in an Arrow table, or in a column of structs or lists."""

import re
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ..._backends.blocks import as_floats
from ..arrays import ArrayMatrix, ColumnsMatrix
from ..entries import is_vector
from ..matrix import Matrix, not_numbers, ragged, rounding_error
from ..objects import BlankMatrix, object_matrix
from .chunks import (
    LIST_VIEWS,
    Chunks,
    buffers_of,
    chunk_cuts,
    chunked,
    floats_of,
    is_list,
    number_type,
    one_array,
)
from .records import parallel_matrix, record_matrix, sparse_matrix
from .results import pack

_OFFSETS_AT_ONCE = 1 << 16
_FLOAT_IDS = (pa.float32().id, pa.float64().id)
UNNAMED_INDEX = re.compile(r"^__index_level_\d+__$")
"""The column in which pandas stores an index without a name."""


def arrow_matrix(proba: Any) -> Matrix:
    """Open a table, a column of structs or of lists, or a column that is a single row."""
    if hasattr(type(proba), "columns") or isinstance(proba, pa.RecordBatchReader):
        table = proba if isinstance(proba, (pa.Table, pa.RecordBatch)) else pa.table(proba)
        table = _without_index(table)
        columns, names = table.columns, table.schema.names
    elif isinstance(getattr(proba, "type", None), pa.FixedShapeTensorType) and proba.type.shape[1:]:
        return _tensor_matrix(proba)
    else:
        column = chunked(proba)
        if not pa.types.is_nested(column.type):
            return object_matrix(column.to_numpy())
        if (named := record_matrix(column)) is not None:
            named.pack = partial(pack, True)
            return named
        if not pa.types.is_struct(column.type):
            return _list_matrix(column)
        table = _without_index(pa.table(column.flatten(), [field.name for field in column.type]))
        columns, names = table.columns, table.schema.names
        if not any(pa.types.is_nested(kind) for kind in table.schema.types) and any(
            own.null_count > column.null_count for own in columns
        ):
            return _StructMatrix(columns, names)
    if len(columns) == 1 and pa.types.is_nested(chunked(columns[0]).type):
        return arrow_matrix(columns[0])
    return table_matrix(list(map(chunked, columns)), names)


def _without_index(table: Any) -> Any:
    """Return a table without the columns that were the index of a pandas frame."""
    index = (table.schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in table.schema.names if name in index or UNNAMED_INDEX.match(name)]
    return table.drop_columns(names) if names else table


def _tensor_matrix(tensors: Any) -> Matrix:
    """Open a column of tensors with several axes, of which the last has the classes."""
    rows = np.asarray(_list_matrix(chunked(tensors)).read(0, len(tensors)))
    array = rows.reshape(len(tensors), *tensors.type.shape)
    axes = tensors.type.permutation or range(array.ndim - 1)
    return ArrayMatrix(array.transpose(0, *(axis + 1 for axis in axes)))


def table_matrix(columns: list[pa.ChunkedArray], names: list[Any]) -> Matrix:
    """Open a column for each class, lists of names beside lists of numbers, or Spark's vectors."""
    matrix: Matrix
    if columns and all(map(_is_one_array, columns)):
        matrix = ColumnsMatrix([column.to_numpy() for column in columns])
    elif is_vector(names) and is_list(columns[names.index("values")].type):
        return _vector_matrix(dict(zip(names, columns, strict=True)))
    elif len(lists := {n: c for n, c in zip(names, columns, strict=True) if is_list(c.type)}) > 1:
        matrix = parallel_matrix(lists)
    else:
        matrix = _TableMatrix(columns, names)
    matrix.names, matrix.pack = names if matrix.width_known else [], partial(pack, True)
    return matrix


def _is_one_array(column: pa.ChunkedArray) -> bool:
    return column.num_chunks == 1 and not column.null_count and column.type.id in _FLOAT_IDS


def _vector_matrix(fields: dict[str, pa.ChunkedArray]) -> Matrix:
    if "size" not in fields or fields["size"].null_count == len(fields["size"]):
        return _list_matrix(fields["values"])
    matrix = sparse_matrix(fields)
    matrix.pack = partial(pack, False)
    return matrix


class _ArrowMatrix(Matrix):
    """Reads long chunks in place and joins short ones."""

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        size = len(columns[0]) if columns else 0
        self.shape, self._columns = (size,), columns
        self._chunks = list(map(Chunks, columns))
        cuts = chunk_cuts(self._chunks, size)
        self.cuts = cuts or ()
        self.in_place = cuts is not None and not any(column.null_count for column in columns)

    def buffers(self) -> list[np.ndarray]:
        return buffers_of(self._columns)


class _TableMatrix(_ArrowMatrix):
    """Columns that have chunks, nulls or other numbers than floats."""

    result_order = "F"

    def __init__(self, columns: list[pa.ChunkedArray], names: list[Any]) -> None:
        super().__init__(columns)
        self.width, dtypes = len(columns), set()
        for name, column in zip(names, columns, strict=True):
            if (dtype := number_type(column.type)) is None:
                raise not_numbers(name, column.type)
            dtypes.add(dtype)
        self._choose_type(*dtypes)
        self.in_place &= dtypes == {self.dtype}

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        if self.in_place:
            return [as_floats(chunks.numbers(start, stop), self.dtype) for chunks in self._chunks]
        return [floats_of(one_array(column, start, stop), self.dtype) for column in self._columns]


class _StructMatrix(_TableMatrix):
    """Fields with nulls, which is how a reader of JSON gives a class that a row left out.

    A value that is unknown looks the same, so a null is 0 only where the row's total shows that.
    """

    width_known = _sums_to_one = False  # `settle` then tells the kind.

    def __init__(self, columns: list[pa.ChunkedArray], names: list[Any]) -> None:
        super().__init__(columns, names)
        self.names, self.pack = names, partial(pack, True)

    def settle(self, classes: Any, columns: Any, declared: Any, kind: str) -> None:
        self._sums_to_one = kind == "proba"

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        given = super().read(start, stop)
        if not self._sums_to_one:
            return given
        nulls = [np.asarray(one_array(column, start, stop).is_null()) for column in self._columns]
        filled = np.where(nulls, 0, given)
        with np.errstate(all="ignore"):
            whole = abs(filled.sum(axis=0) - 1) <= rounding_error(self.width) + 1e-6
        return list(np.where(whole, filled, given))


def _list_matrix(lists: pa.ChunkedArray) -> Matrix:
    dtype = number_type(getattr(lists.type, "value_type", lists.type))
    if dtype is None:
        raise TypeError(f"proba must hold a list of real numbers in each row, not {lists.type}")
    matrix: Matrix
    if pa.types.is_fixed_size_list(lists.type) or lists.null_count < len(lists):
        matrix = _ListMatrix(lists, dtype)
    else:
        matrix = BlankMatrix(len(lists), dtype)
    matrix.pack = partial(pack, False)
    return matrix


class _ListMatrix(_ArrowMatrix):
    """A list for each row."""

    def __init__(self, lists: pa.ChunkedArray, dtype: np.dtype) -> None:
        super().__init__([lists])
        self._choose_type(dtype)
        self._fixed = pa.types.is_fixed_size_list(lists.type)
        self.in_place &= dtype == self.dtype and not isinstance(lists.type, LIST_VIEWS)
        self.in_place &= not any(chunk.values.null_count for chunk in lists.chunks)
        if self._fixed:
            self.width = lists.type.list_size
        else:
            first = lists.is_valid().index(True).as_py() if lists.null_count else 0
            self.width = len(lists[first])

    def read(self, start: int, stop: int) -> np.ndarray:
        lists = one_array(self._columns[0], start, stop)
        if not self._fixed:
            self._check_lengths(lists, start)
        rows = floats_of(lists.flatten(), self.dtype).reshape(-1, self.width)
        if not lists.null_count:
            return rows
        padded = np.full((len(lists), self.width), np.nan, self.dtype)
        padded[lists.is_valid().to_numpy(zero_copy_only=False)] = rows
        return padded

    def _check_lengths(self, lists: pa.Array, start: int) -> None:
        if lists.null_count or isinstance(lists.type, LIST_VIEWS):
            lengths = lists.value_lengths().fill_null(self.width).to_numpy()
        elif _evenly_spaced(offsets := lists.offsets.to_numpy(), self.width):
            return
        else:
            lengths = np.diff(offsets)
        if (wrong := lengths != self.width).any():
            raise ragged(start + int(wrong.argmax()), lengths[wrong][0], self.width)


def _evenly_spaced(offsets: np.ndarray, width: int) -> bool:
    """Return whether no list is longer than `width`, and none can then be shorter."""
    for start in range(0, len(offsets) - 1, _OFFSETS_AT_ONCE):
        block = offsets[start : start + _OFFSETS_AT_ONCE + 1]
        if (block[1:] - block[:-1]).max() > width:
            return False
    return int(offsets[-1] - offsets[0]) == width * (len(offsets) - 1)
