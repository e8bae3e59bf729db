"""The list of columns that Spark keeps in a Parquet footer, and trusts over the file's own.

Only this list tells Spark that a struct is a vector, or that a time without a zone is an instant.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import pyarrow as pa

KEY = b"org.apache.spark.sql.parquet.row.metadata"
TYPES = {
    "boolean": [pa.bool_()],
    "byte": [pa.int8()],
    "short": [pa.int16(), pa.uint8()],
    "integer": [pa.int32(), pa.uint16()],
    "long": [pa.int64(), pa.uint32()],
    "decimal(20,0)": [pa.uint64()],
    "float": [pa.float32()],
    "double": [pa.float64()],
    "string": [pa.string(), pa.large_string(), pa.string_view()],
    "binary": [pa.binary(), pa.large_binary()],
    "date": [pa.date32(), pa.date64()],
}


def with_instants(schema: pa.Schema, names: Collection[str]) -> pa.Schema:
    """Note that the times in these columns are instants, which is how Spark reads INT96."""
    if not names or _listed(schema):
        return schema
    return _with_list(schema, [schema.field(name) for name in names], {}, "timestamp")


def for_output(schema: pa.Schema, kept: Collection[str]) -> pa.Schema:
    """Make an input's list true of an output, of whose columns the `kept` are the input's."""
    listed = {name: entry for name, entry in _listed(schema).items() if name in kept}
    return _with_list(schema, list(schema) if listed else [], listed, "timestamp_ntz")


def _listed(schema: pa.Schema) -> dict[str, Any]:
    try:
        return {entry["name"]: entry for entry in json.loads(schema.metadata[KEY])["fields"]}
    except (KeyError, TypeError, ValueError):
        return {}


def _with_list(
    schema: pa.Schema, fields: list[pa.Field], listed: dict[str, Any], zoneless: str
) -> pa.Schema:
    """There is no list unless it can be whole: Spark hides a column that it lacks."""
    metadata = {key: text for key, text in (schema.metadata or {}).items() if key != KEY}
    with suppress(TypeError):
        if entries := [listed.get(field.name) or _entry(field, zoneless) for field in fields]:
            metadata[KEY] = json.dumps({"type": "struct", "fields": entries}).encode()
    return schema.with_metadata(metadata)


def _entry(field: pa.Field, zoneless: str) -> dict[str, Any]:
    dtype = _type(field.type, zoneless)
    return {"name": field.name, "type": dtype, "nullable": True, "metadata": {}}


def _type(dtype: pa.DataType, zoneless: str) -> str | dict[str, Any]:
    match dtype:
        case pa.DictionaryType():
            return _type(dtype.value_type, zoneless)
        case pa.TimestampType() if dtype.unit != "ns":
            return "timestamp" if dtype.tz else zoneless
        case pa.Decimal128Type():
            return f"decimal({dtype.precision},{dtype.scale})"
        case pa.StructType():
            return {"type": "struct", "fields": [_entry(field, zoneless) for field in dtype]}
        case pa.MapType():
            key, value = _type(dtype.key_type, zoneless), _type(dtype.item_type, zoneless)
            return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
        case pa.ListType() | pa.LargeListType() | pa.FixedSizeListType():
            element = _type(dtype.value_type, zoneless)
            return {"type": "array", "elementType": element, "containsNull": True}
    for name, dtypes in TYPES.items():
        if dtype in dtypes:
            return name
    raise TypeError(f"Spark has no type for {dtype}")
