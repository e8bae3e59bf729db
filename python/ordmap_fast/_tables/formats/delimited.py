"""CSV and TSV. Every column is read as text, so `007` and `None` stay as they were typed.

Files and streams are read alike: from start to end, a block of whole rows at a time.
"""

import io
from functools import reduce
from itertools import chain, islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import quotes
from .batch_size import batch_bytes
from .byte_source import ByteSource
from .layout import TextLayout, TextOptions, find_layout
from .lines import blocks_of_lines, count_lines, read_line
from .part import Batches, Part, ReadRequest

SAMPLED_LINES = 200


def open_source(source: ByteSource, options: TextOptions) -> Part:
    reader = _Reader(source, options)
    separator = reader.layout.separator
    return Part(source.path, reader.schema, reader.read, separator, named=not options.no_header)


class _Reader:
    def __init__(self, source: ByteSource, options: TextOptions) -> None:
        self._source = source
        self.layout = layout = _layout_of(source, options)
        self.schema = _schema_of(layout.header)
        self._dialect = quotes.dialect_of(
            layout.header_text, layout.separator, len(layout.header), options.quotes
        )
        self._stray_quote_found: bool | None = None

    def read(self, request: ReadRequest) -> Batches:
        # Where all columns are probabilities, nothing but its position tells which row is which.
        # So only those empty rows may go that end the input.
        keep_empty = request.proba.issuperset(self.schema.names)
        batches = self._batches(request, keep_empty)
        return _without_empty_end(batches) if keep_empty and request.is_last else batches

    def _batches(self, request: ReadRequest, keep_empty: bool) -> Batches:
        size = _block_bytes()
        check = quotes.QuoteCheck(self._dialect, self._has_stray_quote)
        with self._source.open(request.is_final) as (file, share_read):
            # A name must not run on into the rows.
            no_more: io.BufferedReader = io.BufferedReader(io.BytesIO())
            check.whole_rows(self._read_header(file), self.layout.header_start + 1, no_more)
            line, rows_before = self.layout.header_end + 1, 0
            is_large = False
            for block in blocks_of_lines(file, size):
                is_large = is_large or len(block) >= size
                rows = self._plain_rows(block, request) if is_large else None
                if rows is not None:
                    line += len(rows)
                    rows_before += len(rows)
                else:
                    block = check.whole_rows(block, line, file)
                    rows = self._any_rows(block, check.are_literal, rows_before)
                    line += count_lines(block)
                    rows_before += len(rows)
                    rows = rows if keep_empty else _without_empty_rows(rows)
                yield rows, share_read()

    def _read_header(self, file: io.BufferedReader) -> bytes:
        """Pass over any title, and return the header's lines."""
        lines = [read_line(file) for _ in range(self.layout.header_end)]
        return b"".join(lines[self.layout.header_start :])

    def _has_stray_quote(self) -> bool:
        """Search the whole file, once. In a stream, such a quote is found only when it comes."""
        if self._source.is_stream:
            return False
        if self._stray_quote_found is None:
            with self._source.open(False) as (file, _):
                blocks = chain([self._read_header(file)], blocks_of_lines(file, _block_bytes()))
                self._stray_quote_found = quotes.has_stray_quote(blocks, file, self._dialect)
        return self._stray_quote_found

    def _plain_rows(self, block: bytes, request: ReadRequest) -> pa.RecordBatch | None:
        # With semicolons, 1.234 may be a thousand, so numbers are left as text.
        if self.layout.separator == ";" or b'"' in block:
            return None
        from . import plain_lines  # It imports Polars, in which time a small file is read.

        return plain_lines.rows_of(block, self.schema.names, self.layout.separator, request)

    def _any_rows(self, block: bytes, literal_quotes: bool, rows_before: int) -> pa.RecordBatch:
        separator = self.layout.separator
        uneven: list[pa.csv.InvalidRow] = []

        def skip_if_blank(row: pa.csv.InvalidRow) -> str:
            if not row.text.replace(separator, "").strip():
                return "skip"
            uneven.append(row)
            return "error"

        # Only the serial reader knows the number of a row.
        reading = pa.csv.ReadOptions(
            use_threads=False, column_names=self.schema.names, block_size=len(block) + 1
        )
        parsing = pa.csv.ParseOptions(
            delimiter=separator,
            quote_char=False if literal_quotes else '"',
            newlines_in_values=True,
            invalid_row_handler=skip_if_blank,
        )
        converting = pa.csv.ConvertOptions(
            column_types=self.schema, null_values=[""], strings_can_be_null=True
        )
        try:
            table = pa.csv.read_csv(pa.BufferReader(block), reading, parsing, converting)
        except pa.ArrowInvalid as error:
            if not uneven:
                raise
            row = uneven[0]
            raise ValueError(
                f"row {rows_before + row.number} has {row.actual_columns} fields and the"
                f" header has {row.expected_columns}: {row.text[:200]!r}"
            ) from error
        batches = table.combine_chunks().to_batches()
        return batches[0] if batches else pa.RecordBatch.from_pylist([], self.schema)


def _block_bytes() -> int:
    """How much text is parsed at once. Its columns take up to twice as much."""
    return batch_bytes() // 2


def _layout_of(source: ByteSource, options: TextOptions) -> TextLayout:
    with source.open(False) as (file, _), io.TextIOWrapper(file, "utf-8") as text:
        lines = list(islice(text, (options.skip_lines or 0) + SAMPLED_LINES))
    if options.quotes == "escaped":
        lines = list(io.StringIO(quotes.unescaped("".join(lines), options.separator or ",;|\t")))
    return find_layout(lines, options)


def _schema_of(header: list[str]) -> pa.Schema:
    names = [name.strip() for name in header]
    if names.count("") > 1:
        names = [name or f"column{i}" for i, name in enumerate(names, start=1)]
    return pa.schema([(name, pa.string()) for name in names])


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not all(column.null_count for column in batch.columns):
        return batch
    return batch.filter(_is_filled(batch))


def _without_empty_end(batches: Batches) -> Batches:
    """Empty rows wait until a filled one follows them."""
    waiting: list[pa.RecordBatch] = []
    for batch, share in batches:
        end = _end_of_filled_rows(batch)
        if end:
            yield from ((rows, share) for rows in [*waiting, batch.slice(0, end)])
            waiting = []
        if end < len(batch):
            waiting.append(batch.slice(end))


def _end_of_filled_rows(batch: pa.RecordBatch) -> int:
    if not all(column.null_count for column in batch.columns):
        return len(batch)
    filled = pc.indices_nonzero(_is_filled(batch))
    return filled[-1].as_py() + 1 if len(filled) else 0


def _is_filled(batch: pa.RecordBatch) -> pa.Array:
    return reduce(pc.or_, (column.is_valid() for column in batch.columns))
