"""CSV and TSV. Every column is read as text, so `007` and `None` stay as they were typed."""

import codecs
import io
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from . import quotes
from .batch_size import batch_bytes
from .layout import TextLayout, TextOptions, find_layout
from .part import Batches, Opener, Part, ReadRequest


class Progress(NamedTuple):
    """How far the fast reader came."""

    rows: int = 0
    offset: int = 0


def open_part(path: Path, options: TextOptions) -> Part:
    if options.quotes == "escaped":
        return open_stream(path, lambda _: pa.input_stream(path, _codec(path)), options)
    with pa.OSFile(str(path)) as source:
        schema, layout = _head(
            io.TextIOWrapper(_decompressed(source, path), options.encoding), options
        )
    literal = cache(partial(_has_literal_quotes, path, layout, options))
    read = partial(_read, path, schema, layout, options, literal)
    return Part(path, schema, read, layout.separator, named=not options.no_header)


def open_stream(path: Path, open_bytes: Opener, options: TextOptions) -> Part:
    """Read from start to end, a block of rows at a time."""

    def read(request: ReadRequest) -> Batches:
        with io.TextIOWrapper(open_bytes(request.is_final), options.encoding, newline="") as text:
            only_proba = request.proba.issuperset(schema.names)
            batches = _read_blocks(text, schema, layout, options, request, only_proba)
            shared = ((batch, 0.0) for batch in batches)
            yield from _without_empty_end(shared) if only_proba and request.is_last else shared

    with io.TextIOWrapper(open_bytes(False), options.encoding) as head:
        schema, layout = _head(head, options)
    return Part(path, schema, read, layout.separator, named=not options.no_header)


def _block_bytes() -> int:
    """How much text is parsed at once. Its columns take up to twice as much."""
    return batch_bytes() // 2


def _head(text: TextIO, options: TextOptions) -> tuple[pa.Schema, TextLayout]:
    lines = list(islice(text, (options.skip_lines or 0) + 200))
    if options.quotes == "escaped":
        lines = list(io.StringIO(quotes.unescaped("".join(lines), options.separator or ",;|\t")))
    layout = find_layout(lines, options)
    names = [name.strip() for name in layout.header]
    if names.count("") > 1:
        names = [name or f"column{i}" for i, name in enumerate(names, start=1)]
    return pa.schema([(name, pa.string()) for name in names]), layout


def _read_blocks(
    text: TextIO,
    schema: pa.Schema,
    layout: TextLayout,
    options: TextOptions,
    request: ReadRequest,
    keep_empty: bool,
) -> Iterator[pa.RecordBatch]:
    for _ in range(layout.header_end):
        text.readline()
    header, done = (layout.header_start + 1, layout.header_text), 0
    rows = quotes.Lines(layout.header_end + 1, text)
    table, size = (layout.separator, len(schema)), _block_bytes()
    for block, literal in quotes.checked_blocks(header, rows, *table, options.quotes, size):
        data, plain = block.encode(), None
        if layout.separator != ";" and len(data) >= size:
            from . import plain_lines

            plain = plain_lines.rows_of(data, schema.names, layout.separator, request)
        if plain is not None:
            done += len(plain)
            yield plain
            continue
        reading = {"block_size": len(data) + 1}
        for batch in _parsed(pa.BufferReader(data), schema, layout, literal, done, reading):
            done += len(batch)
            yield batch if keep_empty else _without_empty_rows(batch)


def _has_literal_quotes(
    path: Path, layout: TextLayout, options: TextOptions, done: Progress
) -> bool:
    if options.quotes == "literal":
        return True
    with pa.OSFile(str(path)) as source:
        rows = io.TextIOWrapper(_rest(source, path, done), options.encoding, "replace")
        for _ in range(0 if done.rows else layout.header_end):
            rows.readline()
        return quotes.are_literal(
            quotes.Lines(layout.header_start + 1, io.StringIO(layout.header_text)),
            quotes.Lines(layout.header_end + done.rows + 1, rows),
            layout.separator,
            len(layout.header),
            enclosing=options.quotes == "enclosing",
        )


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _codec(path: Path) -> str | None:
    return "gzip" if _is_gzip(path) else None


def _decompressed(source: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.CompressedInputStream(source, "gzip") if _is_gzip(path) else source


def _rest(source: pa.NativeFile, path: Path, done: Progress) -> pa.NativeFile:
    """The file from where the fast reader stopped."""
    stream = _decompressed(source, path)
    if stream.seekable():
        stream.seek(done.offset)
    else:
        for start in range(0, done.offset, _block_bytes()):
            stream.read_buffer(min(_block_bytes(), done.offset - start))
    return stream


def _read(
    path: Path,
    schema: pa.Schema,
    layout: TextLayout,
    options: TextOptions,
    literal: Callable[[Progress], bool],
    request: ReadRequest,
) -> Batches:
    done = Progress()
    is_utf8 = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
    # A small file is read before Polars is imported. With semicolons, 1.234 may be a thousand.
    if is_utf8 and layout.separator != ";" and _is_large(path):
        from . import plain_lines

        with path.open("rb") as source:
            size = path.stat().st_size
            file = io.BufferedReader(_decompressed(source, path)) if _is_gzip(path) else source
            for batch, offset in plain_lines.read(
                file, schema.names, layout.separator, layout.header_end, _block_bytes(), request
            ):
                if not len(batch):
                    return
                done = Progress(done.rows + len(batch), offset)
                yield batch, source.tell() / size
    batches = _with_long_rows(
        partial(_read_any, path, schema, layout, options, literal(done), done)
    )
    if not request.proba.issuperset(schema.names):
        yield from ((_without_empty_rows(batch), share) for batch, share in batches)
    else:
        # Nothing but its position tells which row is which, so only the last ones may go.
        yield from _without_empty_end(batches) if request.is_last else batches


def _with_long_rows(read: Callable[[int], Batches]) -> Batches:
    """Arrow stops at a row that is longer than its blocks. It starts again with larger ones."""
    block_size, given = _block_bytes() // 4, 0  # It reads dozens of blocks ahead.
    while True:
        seen = 0
        try:
            for batch, share in read(block_size):
                seen += len(batch)
                if seen > given:
                    yield batch.slice(len(batch) - (seen - given)), share
                    given = seen
            return
        except pa.ArrowInvalid as error:
            if "straddl" not in str(error):
                raise
            if block_size >= quotes.LONGEST_CELL:
                raise ValueError(
                    f"a row is longer than {block_size >> 20} MB: save the table as Parquet"
                ) from error
            block_size *= 4


def _is_large(path: Path) -> bool:
    return path.stat().st_size > 2 * _block_bytes()


def _read_any(
    path: Path,
    schema: pa.Schema,
    layout: TextLayout,
    options: TextOptions,
    literal: bool,
    done: Progress,
    block_size: int,
) -> Batches:
    skip = 0 if done.rows else layout.header_end
    reading = {"block_size": block_size, "skip_rows": skip, "encoding": options.encoding}
    with pa.OSFile(str(path)) as source:
        size, stream = source.size(), _rest(source, path, done)
        for batch in _parsed(stream, schema, layout, literal, done.rows - skip, reading):
            yield batch, source.tell() / size


def _parsed(
    stream: pa.NativeFile,
    schema: pa.Schema,
    layout: TextLayout,
    literal: bool,
    rows_before: int,
    reading: dict[str, Any],
) -> Iterator[pa.RecordBatch]:
    uneven: list[pa.csv.InvalidRow] = []

    def skip_if_blank(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        uneven.append(row)
        return "error"

    try:
        yield from pa.csv.open_csv(
            stream,
            # Only the serial reader knows the number of a row.
            pa.csv.ReadOptions(use_threads=False, column_names=schema.names, **reading),
            pa.csv.ParseOptions(
                delimiter=layout.separator,
                quote_char=False if literal else '"',
                newlines_in_values=True,
                invalid_row_handler=skip_if_blank,
            ),
            pa.csv.ConvertOptions(column_types=schema, null_values=[""], strings_can_be_null=True),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise
        row = uneven[0]
        raise ValueError(
            f"row {rows_before + row.number} has {row.actual_columns} fields and the"
            f" header has {row.expected_columns}: {row.text[:200]!r}"
        ) from error


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not all(column.null_count for column in batch.columns):
        return batch
    return batch.filter(_is_filled(batch))


def _without_empty_end(batches: Batches) -> Batches:
    held: list[pa.RecordBatch] = []
    for batch, share in batches:
        filled = pc.indices_nonzero(_is_filled(batch))
        end = filled[-1].as_py() + 1 if len(filled) else 0
        if end:
            yield from ((rows, share) for rows in [*held, batch.slice(0, end)] if len(rows))
            held = []
        held.append(batch.slice(end))


def _is_filled(batch: pa.RecordBatch) -> pa.Array:
    return reduce(pc.or_, (column.is_valid() for column in batch.columns))
