"""Columns in the types that Polars prints. On others it panics, so they are made text here."""

import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword
from ...extras import needs_extra
from .part import leaves_of

with needs_extra("tables"):
    import polars as pl

OFFSET = re.compile(r"([+-])(\d\d):?(\d\d)")
PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
LAST_DAY = 95_000_000
"""Days either side of 1970. Polars' calendar ends soon after, in the year 262,142."""
NESTED = pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.StructType | pa.MapType
PRINTED = (
    pa.types.is_floating,
    pa.types.is_integer,
    pa.types.is_string,
    pa.types.is_large_string,
    pa.types.is_string_view,
    pa.types.is_boolean,
    pa.types.is_time,
    pa.types.is_null,
)


def printable(batch: pa.RecordBatch, form: str = "CSV") -> pa.RecordBatch:
    """JSON holds lists, maps and structs too."""
    columns = []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        try:
            # Without its library, a type such as pandas' period shows only as its stored numbers.
            if extension := (field.metadata or {}).get(b"ARROW:extension:name"):
                raise ValueError(f"of type {extension.decode()}")
            nested = form == "JSON" and isinstance(column.type, NESTED)
            for leaf in leaves_of([column]) if nested else ():
                if _printable(leaf) is not leaf:
                    raise ValueError(f"of type {column.type}")
            columns.append(column if nested else _printable(column))
        except ValueError as error:
            raise ValueError(
                f"{form} cannot hold column {field.name!r}, {error}: write Parquet, or choose other"
                " columns with " + keyword("keep")
            ) from error
    return pa.record_batch(columns, batch.schema.names)


def _printable(column: pa.Array) -> pa.Array:
    dtype = column.type
    if _is_printed(dtype):
        return column
    if pa.types.is_dictionary(dtype):
        if _is_printed(dtype.value_type):
            return column
        return _printable(column.dictionary_decode())
    if pa.types.is_run_end_encoded(dtype):
        return _printable(pc.run_end_decode(column))
    if getattr(dtype, "extension_name", None) == "arrow.json":
        return column.storage
    if pa.types.is_decimal(dtype):
        return column if dtype.bit_width <= 128 and dtype.scale >= 0 else _digits(column)
    if pa.types.is_date(dtype) or pa.types.is_timestamp(dtype):
        _check_calendar(column)
        zone = getattr(dtype, "tz", None) or ""
        if offset := OFFSET.fullmatch(zone):
            return _at_offset(column, *offset.groups())
        if not zone or _is_known(zone):
            return column
    raise ValueError(f"of type {dtype}")


def _is_printed(dtype: pa.DataType) -> bool:
    return any(is_type(dtype) for is_type in PRINTED)


def _is_known(zone: str) -> bool:
    try:
        pl.Series(pa.array([], pa.timestamp("us", zone)))
    except pl.exceptions.PolarsError:
        return False
    return True


def _digits(decimals: pa.Array) -> pa.Array:
    """Arrow's own text has an exponent where the number is small."""
    texts = decimals.cast(pa.string()).to_pylist()
    return pa.array([text and f"{Decimal(text):f}" for text in texts], pa.string())


def _check_calendar(times: pa.Array) -> None:
    if times.type == pa.date32():
        ticks, per_day = times.view(pa.int32()), 1
    else:
        ticks = times.view(pa.int64())
        per_day = 86_400 * PER_SECOND[getattr(times.type, "unit", "ms")]
    if any(abs(end or 0) > LAST_DAY * per_day for end in pc.min_max(ticks).as_py().values()):
        raise ValueError("which has a date over 260,000 years away")


def _at_offset(times: pa.Array, sign: str, hours: str, minutes: str) -> pa.Array:
    """As Polars prints a named zone. Of the fixed offsets, it knows only whole hours."""
    unit = "ms" if times.type.unit == "s" else times.type.unit
    shift = int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60) * PER_SECOND[unit]
    local = pc.add_checked(times.cast(pa.timestamp(unit)), pa.scalar(shift, pa.duration(unit)))
    text = pc.replace_substring(local.cast(pa.string()), " ", "T")
    return pc.binary_join_element_wise(text, f"{sign}{hours}{minutes}", "")
