"""Which reader and writer a file's name calls for."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from ..._errors import keyword, mention
from . import byte_source, delimited, ipc, json_lines, npy, parquet
from .byte_source import ByteSource
from .layout import TextOptions
from .part import Opener, Part

EXCEL = 'pandas.read_excel("book.xlsx").to_csv("book.csv", index=False)'


class Format(NamedTuple):
    open_part: Callable[[Path, TextOptions], Part]
    write: Callable[[BinaryIO, pa.Schema, Iterable[pa.RecordBatch]], None]
    separator: str | None = None
    open_stream: Callable[[Path, Opener, TextOptions], Part] | None = None
    """Where the format can be read from start to end."""


def _text_format(
    open_source: Callable[[ByteSource, TextOptions], Part],
    write: Callable[[BinaryIO, pa.Schema, Iterable[pa.RecordBatch]], None],
    separator: str | None,
    compressed: bool,
) -> Format:
    def open_part(path: Path, options: TextOptions) -> Part:
        return open_source(byte_source.of_file(path, options.encoding), options)

    def open_stream(path: Path, open_bytes: Opener, options: TextOptions) -> Part:
        return open_source(byte_source.of_stream(path, open_bytes, options.encoding), options)

    return Format(open_part, write, separator, None if compressed else open_stream)


def _delimited(separator: str, compressed: bool) -> Format:
    def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        from . import delimited_output  # It imports Polars, which is slow.

        delimited_output.write(file, schema, batches, separator=separator, compressed=compressed)

    return _text_format(delimited.open_source, write, separator, compressed)


def _json(compressed: bool) -> Format:
    def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        from . import json_output  # It imports Polars, which is slow.

        json_output.write(file, batches, compressed=compressed)

    return _text_format(lambda source, _: json_lines.open_source(source), write, None, compressed)


_PARQUET = Format(lambda path, _: parquet.open_part(path), parquet.write)
_ARROW = Format(lambda path, _: ipc.open_part(path), ipc.write)

FORMATS = {
    "parquet": _PARQUET,
    "csv": _delimited(",", compressed=False),
    "csv.gz": _delimited(",", compressed=True),
    "tsv": _delimited("\t", compressed=False),
    "tsv.gz": _delimited("\t", compressed=True),
    "jsonl": _json(compressed=False),
    "jsonl.gz": _json(compressed=True),
    "arrow": _ARROW,
    "arrows": _ARROW._replace(
        write=ipc.write_stream, open_stream=lambda path, own, _: ipc.open_stream(path, own)
    ),
    "npy": Format(lambda path, _: npy.open_part(path), npy.write),
}
SUFFIXES = {name: name for name in FORMATS} | {"pq": "parquet", "feather": "arrow", "ipc": "arrow"}
SUFFIXES |= {"ndjson": "jsonl", "json": "jsonl", "json.gz": "jsonl.gz"}


def format_of(path: Path, name: str | None, argument: str) -> str:
    """Return the format `name`, which the keyword `argument` gives, or else that of the suffix."""
    if name is not None and name not in FORMATS:
        raise ValueError(mention(argument) + f" must be one of {list(FORMATS)}, not {name!r}")
    named = (own for suffix, own in SUFFIXES.items() if path.name.lower().endswith(f".{suffix}"))
    if name := name or next(named, None):
        return name
    if argument == "format" and path.suffix.lower() in (".xls", ".xlsx"):
        raise ValueError(f"save the sheet as CSV first, in the spreadsheet or by {EXCEL}")
    raise ValueError(
        f"the name must tell the format, by one of .{', .'.join(FORMATS)}; or pass "
        + keyword(argument)
    )
