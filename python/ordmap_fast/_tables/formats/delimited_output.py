"""Writing CSV and TSV. PyArrow's writer is three times slower, and puts quotes around all text."""

import csv
import gzip
import io
from collections.abc import Iterable
from contextlib import ExitStack
from typing import BinaryIO

import pyarrow as pa

from ...extras import needs_extra
from .part import LINES
from .printable import printable

with needs_extra("tables"):
    import polars as pl


def write(
    file: BinaryIO,
    schema: pa.Schema,
    batches: Iterable[pa.RecordBatch],
    *,
    separator: str,
    compressed: bool,
) -> None:
    with ExitStack() as stack:
        sink = stack.enter_context(gzip.GzipFile("", "wb", 4, file, 0)) if compressed else file
        sink.write(f"{_line(schema.names, separator)}\n".encode())
        for batch in batches:
            in_lines = LINES in batch.schema.names
            cells = _quoted(batch, separator) if in_lines else printable(batch)
            # Polars reports a closed pipe as any other failure, so it does not write to one.
            text = sink if file.seekable() else io.BytesIO()
            try:
                pl.DataFrame(cells).write_csv(
                    text,  # type: ignore[call-overload]
                    include_header=False,
                    separator=separator,
                    batch_size=8192,
                    quote_style="never" if in_lines else "necessary",
                )
            except pl.exceptions.PolarsError as error:
                raise ValueError(str(error)) from error
            if isinstance(text, io.BytesIO) and text is not sink:
                sink.write(text.getbuffer())


def _line(cells: list[str], separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _quoted(batch: pa.RecordBatch, separator: str) -> pa.RecordBatch:
    """Whole lines are written without quotes, so the labels beside them must bring their own."""
    for i, column in enumerate(batch.columns):
        if pa.types.is_dictionary(column.type):
            labels = pa.array(
                [_line([label], separator) for label in column.dictionary.to_pylist()]
            )
            batch = batch.set_column(i, batch.schema.names[i], labels.take(column.indices))
    return batch
