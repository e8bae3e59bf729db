"""Which reader and writer a file's name calls for."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from ordmap_fast.cli.errors import blaming
from ordmap_fast.cli.formats import delimited, ipc, npy, parquet
from ordmap_fast.cli.formats.part import Part


class Format(NamedTuple):
    open_part: Callable[[Path, delimited.TextOptions], Part]
    write: Callable[[BinaryIO, pa.Schema, Iterable[pa.RecordBatch]], None]
    separator: str | None = None


def _text(separator: str, compressed: bool) -> Format:
    def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        from ordmap_fast.cli.formats import delimited_output  # It imports Polars, which is slow.

        delimited_output.write(file, schema, batches, separator=separator, compressed=compressed)

    return Format(delimited.open_part, write, separator)


_PARQUET = Format(lambda path, _: parquet.open_part(path), parquet.write)
_ARROW = Format(lambda path, _: ipc.open_part(path), ipc.write)

FORMATS = {
    ".parquet": _PARQUET,
    ".pq": _PARQUET,
    ".csv": _text(",", compressed=False),
    ".csv.gz": _text(",", compressed=True),
    ".tsv": _text("\t", compressed=False),
    ".tsv.gz": _text("\t", compressed=True),
    ".arrow": _ARROW,
    ".feather": _ARROW,
    ".ipc": _ARROW,
    ".arrows": _ARROW._replace(write=ipc.write_stream),
    ".npy": Format(lambda path, _: npy.open_part(path), npy.write),
}


def output_format(path: Path) -> Format:
    with blaming(path):
        return format_of(path)


def format_of(path: Path) -> Format:
    for suffix, found in FORMATS.items():
        if path.name.lower().endswith(suffix):
            return found
    raise ValueError(f"the name must tell the format, by one of {', '.join(FORMATS)}")
