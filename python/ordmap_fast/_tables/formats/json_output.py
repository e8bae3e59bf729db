"""Writing JSON Lines."""

import gzip
from collections.abc import Iterable
from contextlib import ExitStack
from typing import BinaryIO

import pyarrow as pa

from ...extras import needs_extra
from .part import LINES
from .printable import printable

with needs_extra("tables"):
    import polars as pl


def write(file: BinaryIO, batches: Iterable[pa.RecordBatch], *, compressed: bool) -> None:
    with ExitStack() as stack:
        sink = stack.enter_context(gzip.GzipFile("", "wb", 4, file, 0)) if compressed else file
        for batch in filter(len, batches):
            if LINES in batch.schema.names:
                lines = batch[LINES].to_numpy(zero_copy_only=False)
                added = _as_lines(batch.drop_columns(LINES)).splitlines(keepends=True)
                sink.write(b"".join(map(_merged, lines, added)))
            else:
                sink.write(_as_lines(batch))


def _as_lines(batch: pa.RecordBatch) -> bytes:
    try:
        return pl.DataFrame(printable(batch, "JSON")).write_ndjson().encode()
    except pl.exceptions.PolarsError as error:
        raise ValueError(str(error)) from error


def _merged(first: bytes, second: bytes) -> bytes:
    """Return one object with the keys of two. Only the first may be empty."""
    opened = first.removesuffix(b"}")
    comma = b"" if opened.rstrip() == b"{" else b","
    return opened + comma + second.removeprefix(b"{")
