"""Arrow rows that list their entries: maps, records, two lists or sparse vectors."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..entries import Lists, NamedMatrix, VectorMatrix, name_and_number
from ..matrix import FLOAT64, Matrix
from .chunks import floats_of, is_list, number_type, one_array


def record_matrix(column: pa.ChunkedArray) -> Matrix | None:
    """Open a column of maps or of lists of structs, and no other."""
    kind = column.type
    if pa.types.is_map(kind):
        lengths, records = _flattened(
            column.cast(pa.list_(pa.struct([kind.key_field, kind.item_field])))
        )
        names, numbers = records.flatten()
    elif is_list(kind) and pa.types.is_struct(kind.value_type):
        lengths, records = _flattened(column)
        roles = name_and_number({field.name: _kind(field.type) for field in kind.value_type})
        fields = records.flatten()
        names, numbers = (fields[kind.value_type.get_field_index(role)] for role in roles)
    else:
        return None
    return _named_matrix(lengths, names, lengths, numbers)


def parallel_matrix(lists: dict[Any, pa.ChunkedArray]) -> Matrix:
    """Open columns of lists, of which one has the names and one the numbers."""
    name, number = name_and_number({n: _kind(c.type.value_type) for n, c in lists.items()})
    return _named_matrix(*_flattened(lists[name]), *_flattened(lists[number]))


def sparse_matrix(fields: dict[str, pa.ChunkedArray]) -> Matrix:
    """Open the fields of Spark ML's vectors, of which some are sparse."""
    sizes, (lengths, indices) = fields["size"].fill_null(-1), _flattened(fields["indices"])
    places = Lists(lengths, indices.cast(pa.int32()).fill_null(-1).to_numpy())
    return VectorMatrix(sizes.to_numpy(), places, _numbers(*_flattened(fields["values"])))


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
    if (dtype := number_type(items.type)) is None:
        raise TypeError(f"proba must hold real numbers, not {items.type}")
    dtype = np.promote_types(dtype, np.float32) if dtype.kind == "f" else FLOAT64
    return Lists(lengths, floats_of(one_array(items, 0, len(items)), dtype))


def _kind(kind: pa.DataType) -> str:
    """Return the NumPy kind of a field's type."""
    if pa.types.is_dictionary(kind):
        return "U"
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "f"
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return "U"
    return "i" if pa.types.is_integer(kind) else "b" if pa.types.is_boolean(kind) else "O"
