"""From files, folders and standard input to parts."""

import os
import re
import secrets
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

import click
import pyarrow as pa

from ordmap_fast._tables.formats import notes, npy
from ordmap_fast._tables.formats.by_suffix import FORMATS, format_of
from ordmap_fast._tables.formats.layout import TextOptions
from ordmap_fast._tables.formats.part import Batches, Part, ReadRequest, with_column
from ordmap_fast._tables.formats.temporary import removed_afterwards
from ordmap_fast.cli import pandas_metadata, polars_enum
from ordmap_fast.cli.errors import Failure, blaming
from ordmap_fast.cli.managed_tables import refuse_managed
from ordmap_fast.cli.standard_input import DASH, NAME, StandardInput

LABEL_COLUMN = "label"


def open_parts(
    paths: Sequence[Path], name: str | None, text: TextOptions, label_file: Path | None
) -> list[Part]:
    """`name` is that of the format, where the suffixes are not to tell it."""
    files = [(file, path) for path in paths for file in _files_of(path, name, text)]
    for path, count in Counter(file.resolve() for file, _ in files).items():
        if count > 1:
            raise Failure(f"{path} is given {count} times")
    # For a partition without rows, Spark and Hive write a file of no bytes.
    files = [(f, path) for f, path in files if f == DASH or f.stat().st_size] or files
    indexed = pandas_metadata.with_index_columns([_open(file, name, text) for file, _ in files])
    parts = [
        reduce(_with_partition, file.relative_to(path).parts[:-1], part)
        for part, (file, path) in zip(indexed, files, strict=True)
    ]
    return _with_labels(parts, label_file) if label_file else parts


def natural_order(name: object) -> list[str | int]:
    """A sorting key that puts part-2 before part-10."""
    pieces = re.split(r"(\d+)", str(name))
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]


def _files_of(path: Path, name: str | None, text: TextOptions) -> list[Path]:
    if path == DASH:
        return [path]
    with blaming(path):
        found = list(_files_below(path)) if path.is_dir() else [path]
        files = [file for file in found if file == path or not notes.is_named_as_a_note(file)]
        # Spark's JSON Lines end in .json, and so do the notes beside other data.
        if not any(file.stat().st_size for file in files):
            files += [file for file in found if file != path and file.suffix.lower() == ".json"]
        refuse_managed([path, *files])
    for file in files:
        if not file.is_file():
            raise Failure(f"{file}: this is not a regular file; a pipe is read as -")
    if not files:
        raise Failure(f"{path} holds no files to read")
    if len(files) == len(found):
        return found

    first = next((file for file in files if file.stat().st_size), None)
    columns = set(_open(first, name, text).schema.names) if first else set()
    data = set(files)
    with blaming(path):
        return [file for file in found if file in data or notes.holds_rows(file, columns)]


def _open(file: Path, name: str | None, text: TextOptions) -> Part:
    with blaming(NAME if file == DASH else file):
        if file == DASH:
            part = _open_standard_input(name or "csv", text)
        else:
            part = FORMATS[format_of(file, name, "--format")].open_part(file, text)
            part = replace(part, size=file.stat().st_size)
    for column, count in Counter(part.schema.names).items():
        if count > 1:
            raise Failure(f"{part.path} has {count} columns called {column!r}")
    return polars_enum.with_ordered_categories(part)


def _open_standard_input(name: str, text: TextOptions) -> Part:
    """A format that cannot be read from start to end is saved to a temporary file first."""
    found = FORMATS[name]
    if found.open_stream:
        source = StandardInput(sys.stdin.buffer)
        return found.open_stream(NAME, source.open, text)
    saved = Path(tempfile.gettempdir(), f"ordmap-{secrets.token_hex(8)}.{name}")
    click.get_current_context().with_resource(removed_afterwards(saved))
    saved.touch(0o600, exist_ok=False)
    with saved.open("wb") as file:
        shutil.copyfileobj(sys.stdin.buffer, file)
    return replace(found.open_part(saved, text), path=NAME)


def _files_below(folder: Path) -> Iterator[Path]:
    for name in sorted(os.listdir(folder), key=natural_order):
        path = folder / name
        if name.startswith(".") or (name.startswith("_") and "=" not in name):
            continue
        if path.is_dir():
            yield from _files_below(path)
        else:
            yield path


def _with_partition(part: Part, folder: str) -> Part:
    """Spark and Hive leave a column out of the files, and name the folder `column=value`."""
    name, equals, value = map(unquote, folder.partition("="))
    if not equals or name in part.schema.names:
        return part
    cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
    return with_column(part, pa.field(name, cell.type), lambda _, count: pa.repeat(cell, count))


def _with_labels(parts: list[Part], path: Path) -> list[Part]:
    if len(parts) > 1:
        raise Failure("--label-file goes with one input file")
    (part,) = parts
    with blaming(path):
        sample = npy.read_rows(path, 0, 1)
        if sample.ndim != 1 or sample.dtype.names:
            raise ValueError("an array of one label a row is needed")
        field = pa.field(LABEL_COLUMN, npy.as_column(sample).type)
    if LABEL_COLUMN in part.schema.names:
        raise Failure(f"{part.path} has a column {LABEL_COLUMN!r} already: pass it as --label")

    def labels(start: int, count: int) -> pa.Array:
        found = npy.read_rows(path, start, count)
        if len(found) < count:
            raise Failure(f"{path} has no label for row {start + len(found) + 1} of {part.path}")
        return npy.as_column(found)

    labelled = with_column(part, field, labels)

    def read(request: ReadRequest) -> Batches:
        count = 0
        for rows, share in labelled.read(request):
            count += len(rows)
            yield rows, share
        if len(npy.read_rows(path, count, 1)):
            raise Failure(f"{path} has more labels than the {count} rows of {part.path}")

    return [replace(labelled, read=read)]
