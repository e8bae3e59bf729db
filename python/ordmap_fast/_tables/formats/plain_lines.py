"""The fast way through a CSV file: as far as it has no quotes, no gaps and no odd numbers.

A line is then a row, so blocks need no scan for quotes, numbers are parsed as they are split, and
a row can be copied as one piece. Nothing is ever refused here: the reader stops at the first block
that it has doubts about, and the general reader goes on from that line.
"""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from ...extras import needs_extra
from .part import LINES, ReadRequest

with needs_extra("tables"):
    import polars as pl


def read(
    file: BinaryIO, names: list[str], separator: str, skip: int, size: int, request: ReadRequest
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """A batch for about every `size` bytes after `skip` lines, with the offset of its end.

    An empty batch comes last if the whole file was read.
    """
    offset = 0
    for _ in range(skip):
        line = file.readline(size)
        if not line.endswith(b"\n") or b"\r" in line[:-2]:
            return
        offset += len(line)
    while block := _next_block(file, size):
        rows = rows_of(block, names, separator, request) if len(block) < 2 * size else None
        if rows is None:
            return
        offset += len(block)
        yield rows, offset
    yield pa.record_batch({}), offset


def rows_of(
    block: bytes, names: list[str], separator: str, request: ReadRequest
) -> pa.RecordBatch | None:
    """The rows of whole lines, or None if there is any doubt."""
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


def _next_block(file: BinaryIO, size: int) -> bytes:
    """`size` bytes and the rest of their last line, of which at most as many again."""
    if not file.seekable():
        return file.read(size) + file.readline(size)
    start = file.tell()
    file.seek(start + size)
    rest = len(file.readline(size))
    file.seek(start)
    return file.read(size + rest)


def _cells(block: bytes, separator: str, schema: dict) -> pl.DataFrame | None:
    """The block's table, if it is sure that the general reader would find the same one."""
    if b'"' in block:
        return None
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
