"""The fast way through a block of CSV that has no quotes, no gaps and no odd numbers.

A line is then a row, numbers are parsed as they are split, and a row can be copied as one piece.
Nothing is ever refused here: a block that gives any doubt is left to Arrow's reader.
"""

import numpy as np
import pyarrow as pa

from ...extras import needs_extra
from .part import LINES, ReadRequest

with needs_extra("tables"):
    import polars as pl


def rows_of(
    block: bytes, names: list[str], separator: str, request: ReadRequest
) -> pa.RecordBatch | None:
    """Return the rows of lines without quotes, or None if there is any doubt."""
    whole_lines = request.separator == separator and request.copied == names
    as_typed = [] if whole_lines or request.separator is None else request.copied
    numbers = request.numbers.difference(as_typed)
    cells = _cells(block, separator, {n: pl.Float64 if n in numbers else pl.String for n in names})
    if cells is None:
        return None
    wanted = request.names if whole_lines else request.all
    columns = {name: _as_arrow(cells[name]) for name in names if name in wanted}
    if whole_lines:
        lines = _parse(block, '"', {"line": pl.String}).to_series()  # No quote splits them.
        columns[LINES] = lines.to_arrow(compat_level=pl.CompatLevel.newest())
    return pa.record_batch(columns)


def _cells(block: bytes, separator: str, schema: dict) -> pl.DataFrame | None:
    """The block's table, if it is sure that Arrow's reader would find the same one."""
    text = np.frombuffer(block, np.uint8)
    if b"\r" in block and ((text[:-1] == ord("\r")) & (text[1:] != ord("\n"))).any():
        return None
    try:
        cells = _parse(block, separator, schema)
    except (pl.exceptions.PolarsError, OSError):
        return None
    # Polars refuses a row that is too long, and fills a short or empty one with nulls.
    if cells.to_series(-1).has_nulls():
        if np.count_nonzero(text == ord(separator)) != len(cells) * (len(schema) - 1):
            return None
        if all(column.has_nulls() for column in cells):
            return None
    return cells


def _parse(block: bytes, separator: str, schema: dict) -> pl.DataFrame:
    return pl.read_csv(block, has_header=False, schema=schema, separator=separator, quote_char=None)


def _as_arrow(column: pl.Series) -> pa.Array:
    array = column.to_arrow()
    return array.cast(pa.string()) if column.dtype == pl.String else array
