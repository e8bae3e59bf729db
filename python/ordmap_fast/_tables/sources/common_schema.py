"""One type for each column, in parts whose writers went by the values that they saw.

The rule is the same for every source. Only a part that has a value in a column has a say in its
type. That is the type that holds the values of all those parts. If there is none, the column is
refused when it is needed.
"""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc

from ...files import naming
from ..formats.part import LINES, Batches, Part, ReadRequest, without_views

ONE_TYPE = "give it one type throughout"
AS_LINES = '; in pandas, write JSON with to_json(orient="records", lines=True)'
LONGEST_TYPE = 60


def unified(parts: list[Part]) -> tuple[list[Part], pa.Schema]:
    """Return parts that are all known with the same columns and types, and their schema."""
    if len(parts) == 1:
        return parts, parts[0].schema
    names = list(dict.fromkeys(name for part in parts for name in part.schema.names))
    parts = [_with_columns(part, names, parts) for part in parts]
    types, conflicts = {}, {}
    for name in names:
        first = parts[0].schema.field(name).type
        if any(part.schema.field(name).type != first for part in parts):
            types[name], conflict = _common_type(parts, name)
            if conflict:
                conflicts[name] = conflict
    parts = [_with_types(part, types, conflicts) for part in parts] if types else parts
    schema = pa.unify_schemas([part.schema for part in parts])
    return parts, pa.schema([_with_shared_notes(field, parts) for field in schema], schema.metadata)


def in_turn(parts: Iterable[Part], schema: pa.Schema, request: ReadRequest) -> Batches:
    """Yield the batches of tables that are known only as they come. The first gave the `schema`."""
    names = set(schema.names)
    types = {name: schema.field(name).type for name in request.all if name in names}
    for part in parts:
        own = dict(zip(part.schema.names, part.schema.types, strict=True))
        lacking, added = types.keys() - own.keys(), own.keys() - names
        if lacking or added:
            raise ValueError(_differs_from_earlier(min(lacking or added), schema, part))
        differing = [name for name in types if own[name] != types[name]]
        for name in differing:
            both = holding(types[name], own[name]) if has_values(part, name) else types[name]
            if both is None:
                raise ValueError(_differs_from_earlier(name, pa.schema(types), part))
            types[name] = both
        for rows, _ in (_with_types(part, types, {}) if differing else part).read(request):
            yield rows, 0.0


def conformed(rows: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Return a later batch of an output in the types of its first, which cannot widen any more."""
    if rows.schema.types == schema.types:
        return pa.RecordBatch.from_arrays(rows.columns, schema=schema)
    columns = [as_type(column, field) for column, field in zip(rows.columns, schema, strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def as_type(column: pa.Array, field: pa.Field) -> pa.Array:
    """Return a column in the type of a field, if that holds its values."""
    if column.type == field.type:
        return column
    is_float = pa.types.is_floating(column.type)
    if is_missing(column) and not (is_float and pa.types.is_floating(field.type)):
        return pa.nulls(len(column), field.type)
    with suppress(pa.ArrowException):
        if is_float and pa.types.is_integer(field.type):  # pandas' integers, with one missing.
            return pc.if_else(pc.is_nan(column), None, column).cast(field.type)
        if holding(field.type, column.type) == without_views(field.type):
            return column.cast(field.type)
    raise ValueError(
        f"column {field.name!r} has values of type {_brief(column.type)} that its type in other"
        f" rows, {_brief(field.type)}, does not hold: {ONE_TYPE}"
    )


def holding(one: pa.DataType, other: pa.DataType) -> pa.DataType | None:
    """Return the type for the values of both, or None if there is none."""
    one, other = without_views(one), without_views(other)
    if pa.types.is_dictionary(one) != pa.types.is_dictionary(other):
        one, other = _decoded(one), _decoded(other)
    for floats, rest in (one, other), (other, one):
        if pa.types.is_floating(floats) and pa.types.is_integer(rest):
            return floats
        if pa.types.is_floating(floats) and pa.types.is_decimal(rest):
            return None
    if {one, other} == {pa.int64(), pa.uint64()}:
        return pa.uint64()  # Ids beyond 2^63 are likelier than negative numbers beside them.
    with suppress(pa.ArrowException):
        schemas = [pa.schema({"": dtype}) for dtype in (one, other)]
        return pa.unify_schemas(schemas, promote_options="permissive")[0].type
    return None


def is_missing(column: pa.Array) -> bool:
    """Return whether every cell is null or NaN."""
    return bool(column.is_null(nan_is_null=True).true_count == len(column))


def has_values(part: Part, name: str) -> bool:
    """Return whether a part has this column, with any cell that is not missing."""
    if name not in part.schema.names or pa.types.is_null(part.schema.field(name).type):
        return False
    with naming(part.path):
        return not all(is_missing(rows[name]) for rows, _ in part.read(ReadRequest([name])))


def refuse_repeated_names(part: Part) -> None:
    """Refuse a part with two columns of one name."""
    with naming(part.path):
        for name, count in Counter(part.schema.names).items():
            if count > 1:
                raise ValueError(f"the table has {count} columns called {name!r}")


def _decoded(dtype: pa.DataType) -> pa.DataType:
    """Return the type of the categories, unless plain values would lose their order."""
    return dtype.value_type if pa.types.is_dictionary(dtype) and not dtype.ordered else dtype


def _with_columns(part: Part, names: list[str], parts: list[Part]) -> Part:
    """A key that no row of a JSON file has is null. Any other part must have every column."""
    present = set(part.schema.names)
    absent = [name for name in names if name not in present]
    if not absent:
        return part
    if not _is_json(part):
        other = next(each for each in parts if absent[0] in each.schema.names)
        raise ValueError(_differ(absent[0], {other.name: other.schema, part.name: part.schema}))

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


def _common_type(parts: list[Part], name: str) -> tuple[pa.DataType, str | None]:
    """Return the type of a column and None, or else the first parts' type and the conflict."""
    filled = [part for part in parts if has_values(part, name)]
    types = [part.schema.field(name).type for part in filled or parts]
    if not filled:
        return next((own for own in types if not pa.types.is_null(own)), types[0]), None
    first, common = filled[0], types[0]
    for part, own in zip(filled[1:], types[1:], strict=True):
        both = holding(common, own)
        if both is None:
            are_json = all(map(_is_json, parts))
            if are_json and not any(map(pa.types.is_nested, types)):
                return pa.string(), None  # As for a key whose type changes within one JSON file.
            conflict = _differ(name, {first.name: first.schema, part.name: part.schema})
            return common, conflict + (AS_LINES if are_json else "")
        if both != common:
            first, common = part, both
    return common, None


def _with_types(part: Part, types: dict[str, pa.DataType], conflicts: dict[str, str]) -> Part:
    """Return the part with columns in these types. One of the `conflicts` may only be looked at."""
    own = part.schema
    fields = {
        field.name: field.with_type(types[field.name]).with_nullable(True)
        for field in own
        if field.type != types.get(field.name, field.type)
    }

    def converted(column: pa.Array, field: pa.Field) -> pa.Array:
        if pa.types.is_floating(column.type) and pa.types.is_floating(field.type):
            return column  # Their precision sets the ties, so only an output widens them.
        if field.name in conflicts and not is_missing(column):
            return column
        if _is_json(part) and field.type == pa.string() and not is_missing(column):
            return column.cast(field.type)
        return as_type(column, field)

    def read(request: ReadRequest) -> Batches:
        requested = set(request.all)
        for rows, share in part.read(request):
            for i, name in enumerate(rows.schema.names):
                if request.is_final and name in conflicts and name in requested:
                    with naming(None):
                        raise ValueError(conflicts[name])
                if name in fields and name in requested:
                    column = converted(rows[i], fields[name])
                    rows = rows.set_column(i, fields[name].with_type(column.type), column)
            yield rows, share

    schema = pa.schema([fields.get(field.name, field) for field in own], own.metadata)
    return replace(part, schema=schema, read=read)


def _differs_from_earlier(name: str, earlier: pa.Schema, part: Part) -> str:
    return _differ(name, {f"the tables before {part.name}": earlier, part.name: part.schema})


def _differ(name: str, schemas: dict[str, pa.Schema]) -> str:
    """Return the refusal of a column that differs between two schemas, which come by name."""
    one, other = (
        f"of type {_brief(schema.field(name).type)} in {where}"
        if name in schema.names
        else f"missing in {where}"
        for where, schema in schemas.items()
    )
    is_in_both = all(name in schema.names for schema in schemas.values())
    cure = ONE_TYPE if is_in_both else "give all parts the same columns"
    return f"the parts differ: column {name!r} is {one}, and {other}: {cure}"


def _brief(dtype: pa.DataType) -> str:
    text = str(dtype)
    return text if len(text) <= LONGEST_TYPE else text[:LONGEST_TYPE] + "..."
