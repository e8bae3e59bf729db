"""One type for each column, in parts whose writers went by the values that they saw."""

from contextlib import suppress
from dataclasses import replace
from itertools import zip_longest

import pyarrow as pa

from ordmap_fast._tables.formats.part import Batches, Part, ReadRequest
from ordmap_fast.cli.errors import Failure, blaming


def unified(parts: list[Part]) -> tuple[list[Part], pa.Schema]:
    """The parts with the same types, and their schema."""
    first = parts[0]
    for part in parts[1:]:
        for i, (one, other) in enumerate(zip_longest(first.schema.names, part.schema.names)):
            if one != other:
                raise _differ(i, first, part)
    differing = [
        i for i, own in enumerate(first.schema.types) if any(p.schema[i].type != own for p in parts)
    ]
    types = {first.schema[i].name: _common_type(parts, i) for i in differing}
    parts = [_with_types(part, types) for part in parts] if types else parts
    schema = pa.unify_schemas([part.schema for part in parts])
    # What one part notes of a column, such as an Enum's categories, may be false of another.
    fields = [
        field.remove_metadata()
        if field.metadata and any(p.schema.field(i).metadata != field.metadata for p in parts)
        else field
        for i, field in enumerate(schema)
    ]
    return parts, pa.schema(fields, schema.metadata)


def _common_type(parts: list[Part], i: int) -> pa.DataType:
    first, *others = [part for part in parts if _has_values(part, i)] or parts[:1]
    common = first.schema[i].type
    for part in others:
        if (both := _holding(common, part.schema[i].type)) is None:
            raise _differ(i, first, part)
        if both != common:
            first, common = part, both
    return common


def _holding(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """The type for the values of both. Floats stay as they are, since their type sets the ties."""
    if floats := set(filter(pa.types.is_floating, (one, other))):
        rest = {one, other} - floats
        return floats.pop() if len(floats) == 1 and all(map(pa.types.is_integer, rest)) else None
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": dtype}) for dtype in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    return None


def _has_values(part: Part, i: int) -> bool:
    name = part.schema[i].name
    with blaming(part.path):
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


def _differ(i: int, *parts: Part) -> Failure:
    one, other = (
        f"{p.schema[i].name!r} ({p.schema[i].type})" if i < len(p.schema) else "missing"
        for p in parts
    )
    return Failure(
        f"the parts differ: column {i + 1} is {one} in {parts[0].path},"
        f" and {other} in {parts[1].path}"
    )
