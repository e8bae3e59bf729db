"""One type for each column, in parts whose writers went by the values that they saw."""

from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ...files import naming
from ..formats.part import LINES, Batches, Part, ReadRequest, without_views


def unified(parts: list[Part]) -> tuple[list[Part], pa.Schema]:
    """Return the parts with the same columns and types, and their schema."""
    if len(parts) == 1:
        return parts, parts[0].schema
    names = list(dict.fromkeys(name for part in parts for name in part.schema.names))
    parts = [_with_columns(part, names, parts) for part in parts]
    first = parts[0].schema
    types = {
        name: _common_type(parts, name)
        for name in names
        if any(part.schema.field(name).type != first.field(name).type for part in parts)
    }
    parts = [_with_types(part, types) for part in parts] if types else parts
    schema = pa.unify_schemas([part.schema for part in parts])
    return parts, pa.schema([_with_shared_notes(field, parts) for field in schema], schema.metadata)


def conformed(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return a later batch of a stream in the types of its first, if those hold its values."""
    if rows.schema.types == schema.types:
        return pa.RecordBatch.from_arrays(rows.columns, schema=schema)
    columns = [_as_type(column, field) for column, field in zip(rows.columns, schema, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def _as_type(column: pa.Array, field: pa.Field) -> pa.Array:
    if column.null_count == len(column):
        return pa.nulls(len(column), field.type)
    types = without_views(field.type), without_views(column.type)
    widens = pa.types.is_floating(column.type) and field.type == pa.float64()
    are_whole = pa.types.is_floating(column.type) and pa.types.is_integer(field.type)
    with suppress(pa.ArrowException):
        if are_whole:  # pandas turns integers into floats where one is missing.
            return pc.if_else(pc.is_nan(column), None, column).cast(field.type)
        if widens or _holding(*types) == types[0]:
            return column.cast(field.type)
    raise TypeError(
        f"column {field.name!r} has type {field.type} in the first rows, and {column.type} in later"
        " ones: give it one type throughout"
    )


def _with_columns(part: Part, names: list[str], parts: list[Part]) -> Part:
    """A key that no row of a JSON file has is null. Any other part must have every column."""
    present = set(part.schema.names)
    absent = [name for name in names if name not in present]
    if not absent:
        return part
    if not _is_json(part):
        raise _differ(absent[0], next(p for p in parts if absent[0] in p.schema.names), part)

    def read(request: ReadRequest) -> Batches:
        # Asked for just its own keys, the part may still give its lines as they came.
        copied = [name for name in request.copied if name in present]
        needed = set(request.names).difference(present)
        wanted = set(request.all).difference(present)
        for rows, share in part.read(replace(request, copied=copied)):
            nulls = needed if LINES in rows.schema.names else wanted
            added = [name for name in absent if name in nulls]
            columns = rows.columns + [pa.nulls(len(rows))] * len(added)
            yield pa.record_batch(columns, rows.schema.names + added), share

    fields = [*part.schema, *(pa.field(name, pa.null()) for name in absent)]
    return replace(part, schema=pa.schema(fields, part.schema.metadata), read=read)


def _is_json(part: Part) -> bool:
    return part.omits_keys and part.path is not None


def _with_shared_notes(field: pa.Field, parts: list[Part]) -> pa.Field:
    """What one part notes of a column, such as an Enum's categories, may be false of another."""
    if field.metadata and any(p.schema.field(field.name).metadata != field.metadata for p in parts):
        return field.remove_metadata()
    return field


def _common_type(parts: list[Part], name: str) -> pa.DataType:
    first, *others = [part for part in parts if _has_values(part, name)] or parts[:1]
    common = first.schema.field(name).type
    for part in others:
        if (both := _holding(common, part.schema.field(name).type)) is None:
            if all(map(_is_json, parts)):
                return pa.string()  # As for a key whose type changes within one JSON file.
            raise _differ(name, first, part)
        if both != common:
            first, common = part, both
    return common


def _holding(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """The type for the values of both. Floats stay as they are, since their type sets the ties."""
    if floats := set(filter(pa.types.is_floating, (one, other))):
        rest = {one, other} - floats
        return floats.pop() if len(floats) == 1 and all(map(pa.types.is_integer, rest)) else None
    if {one, other} == {pa.int64(), pa.uint64()}:
        return pa.uint64()  # Ids beyond 2^63 are likelier than negative numbers beside them.
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": dtype}) for dtype in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    return None


def _has_values(part: Part, name: str) -> bool:
    with naming(part.path):
        return any(rows[name].null_count < len(rows) for rows, _ in part.read(ReadRequest([name])))


def _with_types(part: Part, types: dict[str, pa.DataType]) -> Part:
    own = part.schema
    fields = {
        field.name: field.with_type(types[field.name]).with_nullable(True)
        for field in own
        if field.type != types.get(field.name, field.type)
    }

    def read(request: ReadRequest) -> Batches:
        for rows, share in part.read(request):
            for i, name in enumerate(rows.schema.names):
                if field := fields.get(name):
                    is_empty = rows[i].null_count == len(rows)
                    column = (
                        pa.nulls(len(rows), field.type) if is_empty else rows[i].cast(field.type)
                    )
                    rows = rows.set_column(i, field, column)
            yield rows, share

    schema = pa.schema([fields.get(field.name, field) for field in own], own.metadata)
    return replace(part, schema=schema, read=read)


def _differ(name: str, *parts: Part) -> ValueError:
    one, other = (
        f"of type {part.schema.field(name).type}" if name in part.schema.names else "missing"
        for part in parts
    )
    first, second = (part.path or "another table" for part in parts)
    return ValueError(
        f"the parts differ: column {name!r} is {one} in {first}, and {other} in {second}"
    )
