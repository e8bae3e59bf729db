"""What pandas notes in a Parquet or Arrow schema: the index, and the types of the columns."""

import json
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ...files import naming
from ..formats.part import Part, ReadRequest, with_column

KEY = b"pandas"
UNNAMED = "__index_level_0__"


def index_names(schema: pa.Schema) -> list[str]:
    """The columns that pandas reads as the index."""
    return [name for name in map(_field_name, _notes(schema).get("index_columns", [])) if name]


def is_ordered(schema: pa.Schema, name: str) -> bool:
    return any(
        _column_name(column) == name and (column.get("metadata") or {}).get("ordered", False)
        for column in _notes(schema).get("columns", [])
    )


def of_index(columns: list[str], names: list[Any], schema: pa.Schema) -> dict[str, Any]:
    """The notes that make these `columns` of a table an index with these `names` again."""
    described = [
        {
            "name": None if name is None else str(name),
            "field_name": column,
            "pandas_type": str(schema.field(column).type),
            "numpy_type": "object",
            "metadata": None,
        }
        for column, name in zip(columns, names, strict=True)
    ]
    return {"index_columns": columns, "columns": described, "column_indexes": []}


def with_index_columns(parts: list[Part]) -> list[Part]:
    """Give a column to an index of evenly spaced integers, of which pandas stores only the range.

    A range without a name stays a note where that loses nothing: in a single part, or where it
    only counts the rows.
    """
    ranges = [_range(part.schema) for part in parts]
    stops = [0, *(each["stop"] if each else 0 for each in ranges)]
    only_count = all(
        each["step"] == 1 and each["start"] in (0, stop) if each else UNNAMED not in p.schema.names
        for p, each, stop in zip(parts, ranges, stops, strict=False)
    )
    if len(parts) > 1 and not only_count:
        indexed = [_with_index(part, UNNAMED) for part in parts]
        if all(index_names(part.schema) for part in indexed):
            return indexed
    return [_with_index(part, None) for part in parts]


def for_output(schema: pa.Schema, kept: Collection[str]) -> dict[bytes, bytes]:
    """The schema's metadata, made true of the `kept` columns with others added to them."""
    if not (notes := _notes(schema)):
        return schema.metadata or {}
    notes["columns"] = [c for c in notes.get("columns", []) if _column_name(c) in kept]
    levels: list[Any] = []
    for level in notes.get("index_columns", []):
        if _field_name(level) in kept:
            levels.append(_field_name(level))
        elif isinstance(level, dict):
            levels.append({key: value for key, value in level.items() if key != "field_name"})
    notes["index_columns"] = levels
    # pandas would turn the added names too into numbers, dates or tuples, and fail.
    if [level.get("pandas_type") for level in notes.get("column_indexes", [])] != ["unicode"]:
        notes["column_indexes"] = []
    return _with_notes(schema, notes).metadata


def _with_index(part: Part, unnamed: str | None) -> Part:
    """The part with its range as a column, called `unnamed` if the range has no name of its own."""
    if not (level := _range(part.schema)):
        return part
    own = level["name"]
    name = unnamed if own is None or str(own) in part.schema.names else str(own)
    if name is None or name in part.schema.names:
        return part
    index = range(level["start"], level["stop"], level["step"])
    with naming(part.path):
        if len(index) != sum(len(rows) for rows, _ in part.read(ReadRequest([]))):
            return part  # Another program changed the rows and kept the note. pandas ignores it.

    def values(start: int, count: int) -> pa.Array:
        return pa.array(index[start] + index.step * np.arange(count) if count else [], pa.int64())

    notes = _notes(part.schema) | {"index_columns": [level | {"field_name": name}]}
    types = {"pandas_type": "int64", "numpy_type": "int64", "metadata": None}
    notes.setdefault("columns", []).append({"name": own, "field_name": name} | types)
    part = replace(part, schema=_with_notes(part.schema, notes))
    return with_column(part, pa.field(name, pa.int64()), values)


def _range(schema: pa.Schema) -> dict[str, Any] | None:
    match _notes(schema).get("index_columns"):
        case [{"kind": "range"} as level]:
            return level
    return None


def _field_name(level: str | dict[str, Any]) -> str | None:
    """A level of the index is the name of a column, or a range, which may have been given one."""
    return level if isinstance(level, str) else level.get("field_name")


def _column_name(column: dict[str, Any]) -> str | None:
    return column.get("field_name", column.get("name"))


def _notes(schema: pa.Schema) -> dict[str, Any]:
    try:
        notes = json.loads((schema.metadata or {}).get(KEY, b"{}"))
    except ValueError:
        return {}
    return notes if isinstance(notes, dict) else {}


def _with_notes(schema: pa.Schema, notes: dict[str, Any]) -> pa.Schema:
    return schema.with_metadata(schema.metadata | {KEY: json.dumps(notes).encode()})
