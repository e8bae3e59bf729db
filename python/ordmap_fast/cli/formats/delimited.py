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
R_VALUES = ("", "NA", "NaN", "Inf", "-Inf")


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
    doubt: str = ""
    """Why the header cannot be matched to the rows."""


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
    csv.field_size_limit(2**31 - 1)
    # Spaces come only when nothing else splits the lines, since any text has them.
    best = _best_layout(lines, options.separator or SEPARATORS, options) or _best_layout(
        lines, options.separator or " ", options
    )
    if best is None:
        raise ValueError("no table of two or more columns was found: pass --separator")
    if best.doubt:
        raise ValueError(f"line {best.header_end}: {best.doubt}")
    fractions = sum(bool(FRACTION.fullmatch(name.strip())) for name in best.header)
    if fractions > 1 and options.skip_lines is None:
        raise ValueError(
            f"line {best.header_end} holds numbers, and no header above it names all"
            f" {len(best.header)} columns (if it is the header, pass --skip-lines"
            f" {best.header_end - 1})"
        )
    return best


def _best_layout(lines: list[str], separators: str, options: TextOptions) -> Layout | None:
    layouts = [
        _layout(lines, mark, options.skip_lines, literal)
        for mark in separators
        for literal in (False, True)
        if options.quotes == ("literal" if literal else "enclosing")
        or (options.quotes is None and (mark == "\t" or not literal))
    ]
    return max(filter(None, layouts), key=lambda layout: layout.evenness, default=None)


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
    for i, (row, filled, end) in enumerate(rows):
        below = [other for other, other_filled, _ in rows[i + 1 :] if other_filled]
        is_short = filled == len(row) > 1 and _is_one_name_short(row, below)
        fits = len(row) == width and filled > max(1, usually_filled / 2)
        if is_short or fits or (filled and skip_lines is not None):
            header = [""] * is_short + row
            alike = is_short + sum(len(other) == len(header) for other, _, _ in rows)
            text = "".join(lines[skipped + start : skipped + end])
            doubt = _doubt_of_row_names(below) if is_short else ""
            return Layout(
                alike / len(rows), separator, header, text, skipped + start, skipped + end, doubt
            )
        start = end
    return None


def _is_one_name_short(row: list[str], below: list[list[str]]) -> bool:
    """Whether data follows that is one cell wider. Below a title, a header would follow."""

    def is_word(cell: str) -> bool:
        return not (quotes.NUMBER.fullmatch(cell) or cell.strip() in R_VALUES)

    wider = [other for other in below if len(other) == len(row) + 1]
    if 2 * len(wider) <= len(below) or wider[0] is not below[0]:
        return False
    if not wider[0][0] or all(map(is_word, filter(None, wider[0]))):
        return False
    return not any(
        is_word(top) and rest and not any(map(is_word, rest))
        for top, *rest in zip(*wider, strict=True)
    )


def _doubt_of_row_names(rows: list[list[str]]) -> str:
    """R's `write.table` gives no name to the first column, in which it names the rows."""
    names = [row[0] for row in rows]
    are_names = len(set(names)) == len(names) and not any(map(FRACTION.fullmatch, names))
    if are_names and any(row[-1].strip() for row in rows):
        return ""
    return (
        f"the header names {len(rows[0]) - 1} columns and the rows have {len(rows[0])} fields:"
        " add the name that it lacks"
    )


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
    block_size, given = BLOCK_BYTES // 4, 0  # It reads dozens of blocks ahead.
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
    return path.stat().st_size > 2 * BLOCK_BYTES


def _read_any(
    path: Path,
    schema: pa.Schema,
    layout: Layout,
    options: TextOptions,
    literal: bool,
    done: Progress,
    block_size: int,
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
                    block_size=block_size,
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
                yield batch, source.tell() / size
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
