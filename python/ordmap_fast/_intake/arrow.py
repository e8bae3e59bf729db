"""Anything that speaks Arrow's C interface: PyArrow, Polars, DuckDB and others."""

import re
from bisect import bisect_right
from functools import lru_cache, partial
from itertools import accumulate
from typing import Any

import numpy as np

from ..extras import needs_extra
from .arrays import ArrayMatrix, ColumnsMatrix, as_floats
from .column import Column, Factor
from .entries import VECTOR_FIELDS, Lists, NamedMatrix, VectorMatrix, name_and_number
from .matrix import FLOAT64, Matrix, not_numbers, ragged
from .objects import BlankMatrix, object_matrix
from .scale import Scale, brief

with needs_extra("arrow"):
    import pyarrow as pa

_SHORTEST_CHUNK = 8192
_OFFSETS_AT_ONCE = 1 << 16
_LIST_VIEWS = (pa.ListViewType, pa.LargeListViewType)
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
        if (named := _record_matrix(column)) is not None:
            named.pack = partial(_pack, True)
            return named
        if not pa.types.is_struct(column.type):
            return _list_matrix(column)
        columns, names = column.flatten(), [field.name for field in column.type]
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


def chunked(values: Any) -> pa.ChunkedArray:
    """Return a column as it is, and a table as a column of structs, without a copy."""
    if isinstance(values, pa.ChunkedArray):
        column = values
    elif isinstance(values, pa.Array):
        column = pa.chunked_array([values])
    elif hasattr(values, "__arrow_c_stream__"):
        column = pa.chunked_array(values)
    else:
        column = pa.chunked_array([pa.array(values)])
    if isinstance(column.type, pa.BaseExtensionType):
        return pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
    return column


def arrow_column(values: Any, name: str, _index: Any = None) -> Column:
    """Open a column, or a table that has one."""
    return _ArrowColumn(values, name)


class _Chunks:
    """A column's chunks, found by row: a `ChunkedArray` takes ten times as long to slice."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._chunks = column.chunks
        self.starts = [0, *accumulate(map(len, self._chunks[:-1]))]

    def numbers(self, start: int, stop: int) -> np.ndarray:
        """Return a view of rows that lie in one chunk without nulls."""
        chunk = bisect_right(self.starts, start) - 1
        first = self.starts[chunk]
        return self._chunks[chunk].to_numpy()[start - first : stop - first]


def _cuts(columns: list[_Chunks], size: int) -> list[int] | None:
    """Return the rows at which a chunk starts, or None if the chunks are better joined."""
    cuts = {start for column in columns for start in column.starts} - {0, size}
    return sorted(cuts) if len(cuts) <= size // _SHORTEST_CHUNK else None


class _ArrowMatrix(Matrix):
    """Reads long chunks in place and joins short ones."""

    def __init__(self, columns: list[pa.ChunkedArray]) -> None:
        size = len(columns[0]) if columns else 0
        self.shape, self._columns = (size,), columns
        self._chunks = list(map(_Chunks, columns))
        cuts = _cuts(self._chunks, size)
        self.cuts = cuts or ()
        self.in_place = cuts is not None and not any(column.null_count for column in columns)

    def buffers(self) -> list[np.ndarray]:
        return _buffers(self._columns)


def table_matrix(columns: list[pa.ChunkedArray], names: list[Any]) -> Matrix:
    """Open a column for each class, lists of names beside lists of numbers, or Spark's vectors."""
    matrix: Matrix
    if columns and all(map(_is_one_array, columns)):
        matrix = ColumnsMatrix([column.to_numpy() for column in columns])
    elif set(names) == VECTOR_FIELDS:
        return _vector_matrix(dict(zip(names, columns, strict=True)))
    elif len(lists := {n: c for n, c in zip(names, columns, strict=True) if _is_list(c.type)}) > 1:
        name, number = name_and_number({n: _kind(c.type.value_type) for n, c in lists.items()})
        matrix = _named_matrix(*_flattened(lists[name]), *_flattened(lists[number]))
    else:
        matrix = _TableMatrix(columns, names)
    matrix.names, matrix.pack = names if matrix.width_known else [], partial(_pack, True)
    return matrix


def _is_one_array(column: pa.ChunkedArray) -> bool:
    return column.num_chunks == 1 and not column.null_count and column.type.id in _FLOAT_IDS


class _TableMatrix(_ArrowMatrix):
    """Columns that have chunks, nulls or other numbers than floats."""

    result_order = "F"

    def __init__(self, columns: list[pa.ChunkedArray], names: list[Any]) -> None:
        super().__init__(columns)
        self.width, dtypes = len(columns), set()
        for name, column in zip(names, columns, strict=True):
            if (dtype := _number_type(column.type)) is None:
                raise not_numbers(name, column.type)
            dtypes.add(dtype)
        self._choose_type(*dtypes)
        self.in_place &= dtypes == {self.dtype}

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        if self.in_place:
            return [as_floats(chunks.numbers(start, stop), self.dtype) for chunks in self._chunks]
        return [_floats(_piece(column, start, stop), self.dtype) for column in self._columns]


def _list_matrix(lists: pa.ChunkedArray) -> Matrix:
    dtype = _number_type(getattr(lists.type, "value_type", lists.type))
    if dtype is None:
        raise TypeError(f"proba must hold a list of real numbers in each row, not {lists.type}")
    matrix: Matrix
    if pa.types.is_fixed_size_list(lists.type) or lists.null_count < len(lists):
        matrix = _ListMatrix(lists, dtype)
    else:
        matrix = BlankMatrix(len(lists), dtype)
    matrix.pack = partial(_pack, False)
    return matrix


class _ListMatrix(_ArrowMatrix):
    """A list for each row."""

    def __init__(self, lists: pa.ChunkedArray, dtype: np.dtype) -> None:
        super().__init__([lists])
        self._choose_type(dtype)
        self._fixed = pa.types.is_fixed_size_list(lists.type)
        self.in_place &= dtype == self.dtype and not isinstance(lists.type, _LIST_VIEWS)
        self.in_place &= not any(chunk.values.null_count for chunk in lists.chunks)
        if self._fixed:
            self.width = lists.type.list_size
        else:
            first = lists.is_valid().index(True).as_py() if lists.null_count else 0
            self.width = len(lists[first])

    def read(self, start: int, stop: int) -> np.ndarray:
        lists = _piece(self._columns[0], start, stop)
        if not self._fixed:
            self._check_lengths(lists, start)
        rows = _floats(lists.flatten(), self.dtype).reshape(-1, self.width)
        if not lists.null_count:
            return rows
        padded = np.full((len(lists), self.width), np.nan, self.dtype)
        padded[lists.is_valid().to_numpy(zero_copy_only=False)] = rows
        return padded

    def _check_lengths(self, lists: pa.Array, start: int) -> None:
        if lists.null_count or isinstance(lists.type, _LIST_VIEWS):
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


def _record_matrix(column: pa.ChunkedArray) -> Matrix | None:
    """Open a column of maps or of lists of structs, and no other."""
    kind = column.type
    if pa.types.is_map(kind):
        lengths, records = _flattened(
            column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        )
        names, numbers = records.flatten()
    elif _is_list(kind) and pa.types.is_struct(kind.value_type):
        lengths, records = _flattened(column)
        roles = name_and_number({field.name: _kind(field.type) for field in kind.value_type})
        fields = records.flatten()
        names, numbers = (fields[kind.value_type.get_field_index(role)] for role in roles)
    else:
        return None
    return _named_matrix(lengths, names, lengths, numbers)


def _vector_matrix(fields: dict[str, pa.ChunkedArray]) -> Matrix:
    if fields["size"].null_count == len(fields["size"]):
        return _list_matrix(fields["values"])
    sizes, (lengths, indices) = fields["size"].fill_null(-1), _flattened(fields["indices"])
    places = Lists(lengths, indices.cast(pa.int32()).fill_null(-1).to_numpy())
    matrix = VectorMatrix(sizes.to_numpy(), places, _numbers(*_flattened(fields["values"])))
    matrix.pack = partial(_pack, False)
    return matrix


def _named_matrix(
    counts: np.ndarray, names: pa.ChunkedArray, lengths: np.ndarray, numbers: pa.ChunkedArray
) -> Matrix:
    seen: dict[Any, int] = {}
    codes = [np.empty(0, np.uint8)]
    for chunk in filter(len, names.chunks):
        coded = pa.types.is_dictionary(chunk.type)
        own = (chunk.indices if coded else chunk).dictionary_encode("encode")
        used = own.dictionary.to_pylist()
        if coded:  # A category that no row uses is not a name.
            used = [None if code is None else chunk.dictionary[code].as_py() for code in used]
        table = [seen.setdefault(name, len(seen)) for name in used]
        codes.append(np.array(table, np.min_scalar_type(len(seen))).take(own.indices.to_numpy()))
    return NamedMatrix(list(seen), Lists(counts, np.concatenate(codes)), _numbers(lengths, numbers))


def _flattened(lists: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray]:
    """Return the length of each list, or -1, and the items of all."""
    chunks = list(filter(len, lists.chunks))
    lengths = [chunk.value_lengths().fill_null(-1).to_numpy() for chunk in chunks]
    items = pa.chunked_array([chunk.flatten() for chunk in chunks], lists.type.value_type)
    return np.concatenate([np.empty(0, np.int32), *lengths]), items


def _numbers(lengths: np.ndarray, items: pa.ChunkedArray) -> Lists:
    if (dtype := _number_type(items.type)) is None:
        raise TypeError(f"proba must hold real numbers, not {items.type}")
    dtype = np.promote_types(dtype, np.float32) if dtype.kind == "f" else FLOAT64
    return Lists(lengths, _floats(_piece(items, 0, len(items)), dtype))


def _is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType, *_LIST_VIEWS))


def _kind(kind: pa.DataType) -> str:
    """Return the NumPy kind of a field's type."""
    if pa.types.is_dictionary(kind):
        return "U"
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "f"
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return "U"
    return "i" if pa.types.is_integer(kind) else "b" if pa.types.is_boolean(kind) else "O"


class _ArrowColumn(Column):
    """A column of labels, weights or groups."""

    def __init__(self, values: Any, name: str) -> None:
        column = chunked(values)
        if pa.types.is_struct(column.type) and column.type.num_fields == 1:
            column = column.flatten()[0]
        if pa.types.is_nested(column.type):
            raise TypeError(f"{name} must be one column of plain values, not {column.type}")
        self.name, self.shape, self._column = name, (len(column),), column
        self.coded = pa.types.is_dictionary(column.type)
        cuts = _cuts([_Chunks(column)], len(column)) if column.num_chunks > 1 else []
        self.cuts = cuts or ()
        self.in_place = (
            cuts is not None
            and not column.null_count
            and (self.coded or pa.types.is_signed_integer(column.type))
        )
        if self.coded and column.type.ordered and column.num_chunks:
            orders = [chunk.dictionary for chunk in column.chunks]
            if all(order.equals(orders[0]) for order in orders[1:]):
                self.order = orders[0].to_pylist()

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = _piece(self._column, start, stop)
        if not self.coded:
            kind = piece.type
            if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not piece.null_count):
                return piece.to_numpy(zero_copy_only=False)
            piece = piece.dictionary_encode()
        codes = piece.indices
        if codes.null_count:
            codes = codes.cast(pa.int32()).fill_null(-1)
        return Factor(codes.to_numpy(), self.order or piece.dictionary.to_pylist())

    def buffers(self) -> list[np.ndarray]:
        return _buffers([self._column])


def _pack(
    as_table: bool, result: np.ndarray, names: Any, scale: Scale | None, nullable: bool
) -> Any:
    def values(column: np.ndarray) -> pa.Array:
        if scale is None:
            return pa.array(column)
        codes = pa.array(column, mask=column < 0 if nullable else None)
        categories = label_array(scale)
        if not pa.types.is_string(categories.type):
            return categories.take(codes)
        return pa.DictionaryArray.from_arrays(codes, categories, ordered=True, safe=False)

    if result.ndim == 1:
        return values(result)
    if as_table:
        return pa.table(list(map(values, result.T)), list(map(str, names)))
    return pa.FixedSizeListArray.from_arrays(values(result.reshape(-1)), result.shape[1])


@lru_cache(16)
def label_array(scale: Scale) -> pa.Array:
    """Return the classes as a column, which has one type."""
    try:
        return pa.array(scale.classes)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(
            f"the classes {brief(scale.classes)} do not fit one column type: give them as text"
        ) from error


@lru_cache
def _number_type(arrow_type: pa.DataType) -> np.dtype | None:
    """Return the float type, int64 for every other type of number, or None."""
    if pa.types.is_floating(arrow_type):
        return np.dtype(f"f{arrow_type.byte_width}")
    exact = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return np.dtype(np.int64) if any(test(arrow_type) for test in exact) else None


def _floats(values: pa.Array, dtype: np.dtype) -> np.ndarray:
    if not pa.types.is_floating(values.type):
        values = values.cast(pa.float64(), safe=False)
    return as_floats(values.to_numpy(zero_copy_only=False), dtype)


def _piece(column: pa.ChunkedArray, start: int, stop: int) -> pa.Array:
    if stop - start == len(column) and column.num_chunks == 1:
        return column.chunk(0)
    # An empty chunk from the C interface has an offset but no buffer, and cannot be joined.
    chunks = [chunk for chunk in column.slice(start, stop - start).chunks if len(chunk)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [pa.nulls(0, column.type)])


def _buffers(columns: list[pa.ChunkedArray]) -> list[np.ndarray]:
    chunks = [chunk for column in columns for chunk in column.chunks]
    return [np.frombuffer(b, np.uint8) for chunk in chunks for b in chunk.buffers() if b]
