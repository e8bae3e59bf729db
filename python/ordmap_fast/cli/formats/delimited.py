"""CSV and TSV. Every column is read as text, so `007` and `None` stay as they were typed."""

import codecs
import csv
import io
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from ordmap_fast.cli.formats import quotes
from ordmap_fast.cli.formats.part import Batches, Part, Request

# Commas come last: they also split a file whose numbers have decimal commas into even rows.
SEPARATORS = "\t;|,"
BLOCK_BYTES = 8 << 20
FRACTION = re.compile(r"0?[.,]\d*[1-9]\d*")


@dataclass(frozen=True)
class TextOptions:
    encoding: str = "utf-8"
    separator: str | None = None
    skip_lines: int | None = None
    quotes: str | None = None


class Layout(NamedTuple):
    evenness: float
    """The share of the sampled rows that are as wide as the header."""
    separator: str
    header: list[str]
    header_text: str
    header_start: int
    """How many lines come before the header."""
    header_end: int
    """How many lines come before the data."""


class Progress(NamedTuple):
    """How far the fast reader came."""

    rows: int = 0
    offset: int = 0


def open_part(path: Path, options: TextOptions) -> Part:
    with pa.OSFile(str(path)) as source:
        text = io.TextIOWrapper(_decompressed(source, path), options.encoding)
        lines = list(islice(text, (options.skip_lines or 0) + 200))
    layout = _find_layout(lines, options)
    names = [name.strip() for name in layout.header]
    if names.count("") > 1:
        names = [name or f"column{i}" for i, name in enumerate(names, start=1)]
    schema = pa.schema([(name, pa.string()) for name in names])
    literal = cache(partial(_has_literal_quotes, path, layout, options))
    read = partial(_read, path, schema, layout, options, literal)
    return Part(path, schema, read, layout.separator)


def _has_literal_quotes(path: Path, layout: Layout, options: TextOptions, done: Progress) -> bool:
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


def _decompressed(source: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.CompressedInputStream(source, "gzip") if _is_gzip(path) else source


def _rest(source: pa.NativeFile, path: Path, done: Progress) -> pa.NativeFile:
    """The file from where the fast reader stopped."""
    stream = _decompressed(source, path)
    if stream.seekable():
        stream.seek(done.offset)
    else:
        for start in range(0, done.offset, BLOCK_BYTES):
            stream.read_buffer(min(BLOCK_BYTES, done.offset - start))
    return stream


def _find_layout(lines: list[str], options: TextOptions) -> Layout:
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    lines[0] = lines[0].removeprefix("\ufeff")
    csv.field_size_limit(BLOCK_BYTES)
    layouts = [
        _layout(lines, mark, options.skip_lines, literal)
        for mark in options.separator or SEPARATORS
        for literal in (False, True)
        if options.quotes == ("literal" if literal else "enclosing")
        or (options.quotes is None and (mark == "\t" or not literal))
    ]
    best = max(filter(None, layouts), key=lambda layout: layout.evenness, default=None)
    if best is None:
        raise ValueError("no table of two or more columns was found: pass --separator")
    fractions = sum(bool(FRACTION.fullmatch(name.strip())) for name in best.header)
    if fractions > 1 and options.skip_lines is None:
        raise ValueError(
            f"line {best.header_end} holds numbers, and no header above it names all"
            f" {len(best.header)} columns (if it is the header, pass --skip-lines"
            f" {best.header_end - 1})"
        )
    return best


def _layout(
    lines: list[str], separator: str, skip_lines: int | None, literal: bool
) -> Layout | None:
    """The header is the first row as wide as most, and over half as full: a title is neither."""
    skipped = skip_lines or 0
    reader = csv.reader(lines[skipped:], delimiter=separator, quotechar=None if literal else '"')
    rows = [(row, sum(bool(cell.strip()) for cell in row), reader.line_num) for row in reader]
    tabular = [(len(row), filled) for row, filled, _ in rows if filled > 1]
    if not tabular:
        return None
    width = mode(width for width, _ in tabular)
    usually_filled = mode(filled for _, filled in tabular)
    start = 0
    for row, filled, end in rows:
        fits = len(row) == width and filled > max(1, usually_filled / 2)
        if fits or (filled and skip_lines is not None):
            evenness = sum(len(other) == len(row) for other, _, _ in rows) / len(rows)
            text = "".join(lines[skipped + start : skipped + end])
            return Layout(evenness, separator, row, text, skipped + start, skipped + end)
        start = end
    return None


def _read(
    path: Path,
    schema: pa.Schema,
    layout: Layout,
    options: TextOptions,
    literal: Callable[[Progress], bool],
    request: Request,
) -> Batches:
    done = Progress()
    is_utf8 = codecs.lookup(options.encoding).name in ("utf-8", "utf-8-sig")
    # A small file is read before Polars is imported. With semicolons, 1.234 may be a thousand.
    if is_utf8 and layout.separator != ";" and _is_large(path):
        from ordmap_fast.cli.formats import plain_lines

        with path.open("rb") as source:
            size = path.stat().st_size
            file = io.BufferedReader(_decompressed(source, path)) if _is_gzip(path) else source
            for batch, offset in plain_lines.read(
                file, schema.names, layout.separator, layout.header_end, BLOCK_BYTES, request
            ):
                if not len(batch):
                    return
                done = Progress(done.rows + len(batch), offset)
                yield batch, source.tell() / size
    yield from _read_any(path, schema, layout, options, literal(done), done)


def _is_large(path: Path) -> bool:
    return path.stat().st_size > 2 * BLOCK_BYTES


def _read_any(
    path: Path,
    schema: pa.Schema,
    layout: Layout,
    options: TextOptions,
    literal: bool,
    done: Progress,
) -> Batches:
    uneven: list[pa.csv.InvalidRow] = []

    def skip_if_blank(row: pa.csv.InvalidRow) -> str:
        if not row.text.replace(layout.separator, "").strip():
            return "skip"
        uneven.append(row)
        return "error"

    skip = 0 if done.rows else layout.header_end
    with pa.OSFile(str(path)) as source:
        size, stream = source.size(), _rest(source, path, done)
        try:
            for batch in pa.csv.open_csv(
                stream,
                # Only the serial reader knows the number of a row.
                pa.csv.ReadOptions(
                    use_threads=False,
                    block_size=BLOCK_BYTES // 4,  # It reads dozens of blocks ahead.
                    skip_rows=skip,
                    column_names=schema.names,
                    encoding=options.encoding,
                ),
                pa.csv.ParseOptions(
                    delimiter=layout.separator,
                    quote_char=False if literal else '"',
                    newlines_in_values=True,
                    invalid_row_handler=skip_if_blank,
                ),
                pa.csv.ConvertOptions(
                    column_types=schema, null_values=[""], strings_can_be_null=True
                ),
            ):
                if len(batch):
                    yield _without_empty_rows(batch), source.tell() / size
        except pa.ArrowInvalid as error:
            if not uneven:
                raise
            row = uneven[0]
            raise ValueError(
                f"row {done.rows + row.number - skip} has {row.actual_columns} fields and the"
                f" header has {row.expected_columns}: {row.text[:200]!r}"
            ) from error


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    if not all(column.null_count for column in batch.columns):
        return batch
    return batch.filter(reduce(pc.or_, (column.is_valid() for column in batch.columns)))
