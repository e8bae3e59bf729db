"""Tables in memory. Only the columns that are asked for are converted, a batch at a time."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from ..._intake.frames import library_of
from ..formats.batch_size import batch_bytes, rows_per_batch
from ..formats.part import Batches, Part, ReadRequest
from . import pandas_metadata

FIRST_ROWS = 1024
"""The size of a batch that is read only to see the first rows."""
SUMMARY_BATCHES = 16
"""Numbers are read in place, so for a summary a batch may be this many times as large."""
TEXT_BYTES = 32

Slicer = Callable[[list[str], int, int], pa.Table]
"""Gives the named columns of the rows start..stop."""


def frame_part(frame: Any, first: Part | None = None) -> Part | None:
    """Return the part for a table of pandas, Polars or PyArrow, and None for anything else.

    `first` is that of the first among several tables.
    """
    if isinstance(frame, pa.RecordBatch):
        frame = pa.Table.from_batches([frame])
    if isinstance(frame, pa.Table):
        return _part(frame.schema, len(frame), lambda names, a, b: frame.select(names)[a:b])
    if not hasattr(type(frame), "columns") or not hasattr(type(frame), "shape"):
        return None
    if library_of(frame) == "polars":
        schema = frame.clear().to_arrow().schema
        return _part(schema, len(frame), lambda names, a, b: frame[a:b, names].to_arrow())
    return _pandas_part(frame, first) if library_of(frame) == "pandas" else None


def _part(schema: pa.Schema, count: int, slicer: Slicer) -> Part:
    def read(request: ReadRequest) -> Batches:
        names = [name for name in request.all if name in schema.names] or schema.names[:1]
        step = _batch_rows(request, sum(_bytes_of(schema.field(name).type) for name in names))
        for start in range(0, count, step):
            stop = min(start + step, count)
            for rows in slicer(names, start, stop).to_batches():
                yield rows, stop / count

    return Part(None, schema, read, row_count=count)


def _batch_rows(request: ReadRequest, row_bytes: int) -> int:
    usual = rows_per_batch(1, row_bytes)
    if not request.is_final:
        return min(usual, FIRST_ROWS)
    return usual if request.copied else max(1, SUMMARY_BATCHES * batch_bytes() // row_bytes)


def _bytes_of(dtype: pa.DataType) -> int:
    """Return a guess at the size of a value."""
    if pa.types.is_nested(dtype):
        return 8 * TEXT_BYTES
    return 8 if pa.types.is_primitive(dtype) or pa.types.is_dictionary(dtype) else TEXT_BYTES


def _pandas_part(frame: Any, first: Part | None) -> Part:
    """An index is a column, as in a file that pandas wrote, unless it only counts the rows."""
    import pandas as pd

    columns = [(_name(name), column) for name, column in frame.items()]
    index, index_names = frame.index, []
    only_counts = isinstance(index, pd.RangeIndex) and index.start == 0 and index.step == 1
    if first is not None:  # Later chunks go on counting where the first stopped.
        only_counts = pandas_metadata.UNNAMED not in first.schema.names
    if list(index.names) != [None] or not only_counts:
        for level, name in enumerate(index.names):
            is_free = name is not None and _name(name) not in dict(columns)
            index_names.append(_name(name) if is_free else f"__index_level_{level}__")
            columns.append((index_names[-1], pd.Series(index.get_level_values(level), copy=False)))
    schema = pa.schema([(name, _type_of(column)) for name, column in columns])
    if index_names:
        notes = pandas_metadata.of_index(index_names, index.names, schema)
        schema = schema.with_metadata({pandas_metadata.KEY: json.dumps(notes)})
    by_name = dict(columns)

    def slicer(names: list[str], start: int, stop: int) -> pa.Table:
        return pa.table({name: _as_arrow(by_name[name].iloc[start:stop], name) for name in names})

    return replace(_part(schema, len(frame), slicer), omits_keys=True, index=index)


def _name(name: Any) -> str:
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def _type_of(column: Any) -> pa.DataType:
    """Return a column's type. One that Arrow lacks matters only if the column is read."""
    try:
        if column.dtype != object:
            return _as_arrow(column.iloc[:0], "").type
        first = column.iloc[:FIRST_ROWS]
        dtype = _as_arrow(first, "").type
        if pa.types.is_null(dtype) or pa.types.is_nested(dtype):  # Later rows may show more.
            return pa.infer_type(column.to_numpy(), from_pandas=True)
        return dtype
    except (TypeError, ValueError, pa.ArrowException):
        return pa.null()


def _as_arrow(column: Any, name: str) -> pa.Array | pa.ChunkedArray:
    try:
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            return pa.array(column.to_numpy())  # In place, with no search for NaN.
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, TypeError, OverflowError) as error:
        raise TypeError(
            f"column {name!r} does not fit one type of Arrow ({error}): convert it, or pass the"
            " columns to functions such as evaluate"
        ) from error
