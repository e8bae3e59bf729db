"""Files and folders of parts, read as one table."""

import os
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import reduce
from itertools import zip_longest
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

import click
import pyarrow as pa

from ordmap_fast.cli import pandas_metadata, polars_enum
from ordmap_fast.cli.errors import Failure, blaming, listing
from ordmap_fast.cli.formats import npy
from ordmap_fast.cli.formats.by_suffix import format_of
from ordmap_fast.cli.formats.delimited import TextOptions
from ordmap_fast.cli.formats.part import Batches, Part, Request, with_column
from ordmap_fast.cli.managed_tables import refuse_managed
from ordmap_fast.cli.read_ahead import read_ahead

T = TypeVar("T")

NOTES = {".crc", ".json", ".log", ".md", ".txt", ".yaml", ".yml"}
LABEL_COLUMN = "label"


@dataclass(frozen=True)
class Batch:
    part: Part
    first_row: int
    rows: pa.RecordBatch
    bytes_read: int
    """Of all the parts, up to the end of this batch."""

    def failure(self, row: int, column: str | None, cause: str) -> Failure:
        where = f"{self.part.path}, row {self.first_row + row + 1}"
        return Failure(f"{where}: {cause}" if column is None else f"{where}, {column}: {cause}")


def failure_in(batches: Sequence[Batch], row: int, column: str | None, cause: str) -> Failure:
    """That of a row which counts through several batches."""
    for batch in batches[:-1]:
        if row < len(batch.rows):
            return batch.failure(row, column, cause)
        row -= len(batch.rows)
    return batches[-1].failure(row, column, cause)


class Inputs:
    """The parts in order. Their columns are checked against each other before any row is read."""

    def __init__(self, paths: Sequence[Path], text: TextOptions, label_file: Path | None) -> None:
        found = [(part, path) for path in paths for part in _open_parts(path, text)]
        indexed = pandas_metadata.with_index_columns([part for part, _ in found])
        self.parts = [
            reduce(_with_partition, part.path.relative_to(path).parts[:-1], part)
            for part, (_, path) in zip(indexed, found, strict=True)
        ]
        for path, count in Counter(part.path.resolve() for part in self.parts).items():
            if count > 1:
                raise Failure(f"{path} is given {count} times")
        if label_file:
            self.parts = _with_labels(self.parts, label_file)
        self.schema = _common_schema(self.parts)

    def matching(self, name: str) -> list[str]:
        """The column of that name, or else those that differ from it in case alone."""
        if self.schema.get_field_index(name) >= 0:
            return [name]
        return [other for other in self.schema.names if other.casefold() == name.casefold()]

    def find(self, name: str, option: str) -> str:
        """The one column that `name` stands for."""
        alike = self.matching(name)
        if len(alike) != 1:
            raise Failure(
                f"{self.parts[0].path} has no column {name!r} for {option}; its columns are"
                f" {listing(self.schema.names)}"
            )
        return alike[0]

    def batches(self, request: Request) -> Iterator[Batch]:
        done = 0
        for part in self.parts:
            first_row, size = 0, part.path.stat().st_size
            with blaming(part.path):
                for rows, share in part.read(replace(request, is_last=part is self.parts[-1])):
                    if len(rows):
                        yield Batch(part, first_row, rows, done + int(share * size))
                    first_row += len(rows)
            done += size

    @contextmanager
    def mapped(
        self, work: Callable[[Batch], T], request: Request, quiet: bool = False
    ) -> Iterator[Iterator[T]]:
        """The result of `work` on each batch, with a progress bar unless `quiet`."""
        total = sum(part.path.stat().st_size for part in self.parts)
        hidden = quiet or not sys.stderr.isatty() or total < 10_000_000
        with (
            click.progressbar(length=total, file=sys.stderr, hidden=hidden) as bar,
            read_ahead(self.batches(request)) as batches,
            read_ahead((work(batch), batch.bytes_read) for batch in batches) as ahead,
        ):

            def advancing() -> Iterator[T]:
                for result, bytes_read in ahead:
                    yield result
                    bar.update(bytes_read - bar.pos)

            yield advancing()


def natural_order(name: object) -> list[str | int]:
    """A sorting key that puts part-2 before part-10."""
    pieces = re.split(r"(\d+)", str(name))
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]


def _open_parts(path: Path, text: TextOptions) -> Iterator[Part]:
    with blaming(path):
        files = list(_files_below(path)) if path.is_dir() else [path]
        refuse_managed([path, *files])
    if not files:
        raise Failure(f"{path} holds no files to read")
    for file in files:
        with blaming(file):
            if not file.is_file():
                raise ValueError("this is not a regular file")
            part = polars_enum.with_ordered_categories(format_of(file).open_part(file, text))
        for name, count in Counter(part.schema.names).items():
            if count > 1:
                raise Failure(f"{file} has {count} columns called {name!r}")
        yield part


def _files_below(folder: Path) -> Iterator[Path]:
    for name in sorted(os.listdir(folder), key=natural_order):
        path = folder / name
        if name.startswith(".") or (name.startswith("_") and "=" not in name):
            continue
        if path.is_dir():
            yield from _files_below(path)
        elif path.suffix.lower() not in NOTES:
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

    def read(request: Request) -> Batches:
        count = 0
        for rows, share in labelled.read(request):
            count += len(rows)
            yield rows, share
        if len(npy.read_rows(path, count, 1)):
            raise Failure(f"{path} has more labels than the {count} rows of {part.path}")

    return [replace(labelled, read=read)]


def _common_schema(parts: list[Part]) -> pa.Schema:
    def described(field: pa.Field | None) -> str:
        return "missing" if field is None else f"{field.name!r} ({field.type})"

    first = parts[0]
    for part in parts[1:]:
        for number, (one, other) in enumerate(zip_longest(first.schema, part.schema), start=1):
            if one is None or other is None or (one.name, one.type) != (other.name, other.type):
                raise Failure(
                    f"the parts differ: column {number} is {described(one)} in {first.path},"
                    f" and {described(other)} in {part.path}"
                )
    schema = pa.unify_schemas([part.schema for part in parts])
    # What one part notes of a column, such as an Enum's categories, may be false of another.
    fields = [
        field.remove_metadata()
        if field.metadata and any(p.schema.field(i).metadata != field.metadata for p in parts)
        else field
        for i, field in enumerate(schema)
    ]
    return pa.schema(fields, schema.metadata)
