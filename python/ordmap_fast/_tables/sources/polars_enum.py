"""Polars' Enum, whose categories are noted in the metadata of an Arrow field."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ..formats.part import Batches, Part, ReadRequest, without_views

KEY = b"_PL_ENUM_VALUES2"


def field_for(name: str, column: pa.Array) -> pa.Field:
    """Without the note, Polars compares ordered categories by the alphabet."""
    if not getattr(column.type, "ordered", False):
        return pa.field(name, column.type)
    categories = column.dictionary.to_pylist()
    if not all(isinstance(category, str) for category in categories):
        return pa.field(name, column.type)
    note = b"".join(b"%d;%s" % (len(text), text) for text in map(str.encode, categories))
    return pa.field(name, column.type, metadata={KEY: note})


def with_ordered_categories(part: Part) -> Part:
    """Up to version 1.35, Polars writes an Enum as categories without an order, and the note."""
    schema, orders = part.schema, {}
    for i, field in enumerate(part.schema):
        note, dtype = (field.metadata or {}).get(KEY), without_views(field.type)
        if note and pa.types.is_dictionary(dtype) and not dtype.ordered:
            orders[field.name] = pa.array(_categories(note), dtype.value_type)
            schema = schema.set(i, field.with_type(_ordered(dtype)))

    def read(request: ReadRequest) -> Batches:
        for rows, share in part.read(request):
            for i, name in enumerate(rows.schema.names):
                if name in orders:
                    rows = rows.set_column(i, schema.field(name), _recoded(rows[i], orders[name]))
            yield rows, share

    return replace(part, schema=schema, read=read) if orders else part


def _ordered(dtype: pa.DictionaryType) -> pa.DictionaryType:
    return pa.dictionary(dtype.index_type, dtype.value_type, ordered=True)


def _categories(note: bytes) -> list[str]:
    """Each is its length in bytes, a semicolon and its text."""
    categories = []
    while note:
        length, _, rest = note.partition(b";")
        categories.append(rest[: int(length)].decode())
        note = rest[int(length) :]
    return categories


def _recoded(column: pa.DictionaryArray, categories: pa.Array) -> pa.DictionaryArray:
    codes = pc.index_in(column.dictionary.cast(categories.type), categories).take(column.indices)
    if codes.null_count > column.null_count:
        raise ValueError("a Polars Enum column holds a value that is not one of its categories")
    return pa.DictionaryArray.from_arrays(
        codes.cast(column.type.index_type), categories, ordered=True
    )
