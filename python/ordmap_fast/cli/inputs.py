"""Parts, read as one table."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import click
import pyarrow as pa
import pyarrow.compute as pc

from ordmap_fast._tables.formats.part import Part, ReadRequest
from ordmap_fast.cli.common_schema import unified
from ordmap_fast.cli.errors import Failure, blaming, listing
from ordmap_fast.cli.read_ahead import read_ahead

T = TypeVar("T")

HEAD_ROWS = 100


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

    def __init__(self, parts: list[Part]) -> None:
        self.parts, self.schema = unified(parts)
        self._nested = {
            ".".join(path): (path, field)
            for column in self.schema
            for path, field in _fields_in((column.name,), column.type)
            if self.schema.get_field_index(".".join(path)) < 0
        }

    def field(self, name: str) -> pa.Field:
        """A column, or the field `a.b` of a struct."""
        if name in self._nested:
            return self._nested[name][1].with_name(name).with_nullable(True)
        return self.schema.field(name)

    @property
    def fields(self) -> list[pa.Field]:
        """The columns, and then the fields of structs."""
        return [*self.schema, *map(self.field, self._nested)]

    def head(self, names: list[str]) -> pa.RecordBatch:
        """The first rows of these columns."""
        names = list(dict.fromkeys(names))
        for batch in self.batches(ReadRequest(names)) if names else ():
            return batch.rows.select(names).slice(0, HEAD_ROWS)
        return pa.RecordBatch.from_pylist([], pa.schema(map(self.field, names)))

    def matching(self, name: str) -> list[str]:
        """The column or field of that name, or else those that differ from it in case alone."""
        if self.schema.get_field_index(name) >= 0 or name in self._nested:
            return [name]
        names = [*self.schema.names, *self._nested]
        return [other for other in names if other.casefold() == name.casefold()]

    def find(self, name: str, option: str) -> str:
        """The one column that `name` stands for."""
        alike = self.matching(name)
        if len(alike) != 1:
            raise Failure(
                f"{self.parts[0].path} has no column {name!r} for {option}; its columns are"
                f" {listing([*self.schema.names, *self._nested])}"
            )
        return alike[0]

    def batches(self, request: ReadRequest) -> Iterator[Batch]:
        done, nested = 0, {n: self._nested[n][0] for n in request.all if n in self._nested}
        request = replace(request, names=[*request.names, *(path[0] for path in nested.values())])
        for part in self.parts:
            first_row = 0
            with blaming(part.path):
                for rows, share in part.read(replace(request, is_last=part is self.parts[-1])):
                    for name, (column, *fields) in nested.items():
                        rows = rows.append_column(name, pc.struct_field(rows[column], fields))
                    if len(rows):
                        yield Batch(part, first_row, rows, done + int(share * part.size))
                    first_row += len(rows)
            done += part.size

    @contextmanager
    def mapped(
        self, work: Callable[[Batch], T], request: ReadRequest, quiet: bool = False
    ) -> Iterator[Iterator[T]]:
        """The result of `work` on each batch, with a progress bar unless `quiet`."""
        total = sum(part.size for part in self.parts)
        hidden = quiet or not sys.stderr.isatty() or total < 10_000_000
        with (
            click.progressbar(length=total, file=sys.stderr, hidden=hidden) as bar,
            read_ahead(self.batches(replace(request, is_final=True))) as batches,
            read_ahead((work(batch), batch.bytes_read) for batch in batches) as ahead,
        ):

            def advancing() -> Iterator[T]:
                for result, bytes_read in ahead:
                    yield result
                    bar.update(bytes_read - bar.pos)

            yield advancing()


def _fields_in(
    path: tuple[str, ...], dtype: pa.DataType
) -> Iterator[tuple[tuple[str, ...], pa.Field]]:
    for field in dtype if pa.types.is_struct(dtype) else ():
        yield (*path, field.name), field
        yield from _fields_in((*path, field.name), field.type)
