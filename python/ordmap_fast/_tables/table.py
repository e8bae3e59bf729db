"""Parts, read as one table."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from .._errors import RowError, mention
from ..files import naming
from ..text import listing
from .formats.part import Part, ReadRequest
from .read_ahead import read_ahead
from .sources.common_schema import unified

T = TypeVar("T")

HEAD_ROWS = 100

Progress = Callable[[int, int], object]
"""Is told how many bytes have been read, and how many there are."""


@dataclass(frozen=True)
class Batch:
    """Consecutive rows of a part.

    Attributes:
        first_row: The position of the first in its file, or in the table if it has no files.
        bytes_read: Of all the parts, up to the end of this batch.
    """

    part: Part
    first_row: int
    rows: pa.RecordBatch
    bytes_read: int = 0

    def error(self, row: int, names: Sequence[str], cause: str) -> RowError:
        """Return the error for one of these rows, in the columns `names`."""
        return RowError(self.first_row + row, cause, file=self.part.path, column_names=names)


class Table:
    """The parts in order. Their columns are checked against each other before any row is read.

    Attributes:
        path: What a message about the whole table names: its one file, or else its `folder`.
    """

    def __init__(
        self, parts: list[Part], progress: Progress | None = None, folder: Path | None = None
    ) -> None:
        self.parts, self.schema = unified(parts)
        self.path = parts[0].path if len(parts) == 1 else folder
        self._progress = progress
        self._nested = {
            ".".join(path): (path, field)
            for column in self.schema
            for path, field in _fields_in((column.name,), column.type)
            if self.schema.get_field_index(".".join(path)) < 0
        }

    @property
    def fields(self) -> list[pa.Field]:
        """The columns, and then the fields of structs."""
        return [*self.schema, *map(self.field, self._nested)]

    def field(self, name: str) -> pa.Field:
        """Return a column, or the field `a.b` of a struct."""
        if name in self._nested:
            return self._nested[name][1].with_name(name).with_nullable(True)
        return self.schema.field(name)

    def matching(self, name: str) -> list[str]:
        """Return the column or field of that name, or those that differ from it in case alone."""
        if self.schema.get_field_index(name) >= 0 or name in self._nested:
            return [name]
        names = [*self.schema.names, *self._nested]
        return [other for other in names if other.casefold() == name.casefold()]

    def find(self, name: str | int, argument: str) -> str:
        """Return the one column that `name` stands for, as the value of this argument."""
        if not isinstance(name, str | int):
            raise TypeError(
                mention(argument) + f" takes names of columns, not {type(name).__name__}"
            )
        alike = self.matching(str(name))
        if len(alike) != 1:
            raise ValueError(
                f"{self.path or 'the table'} has no column {name!r} for "
                + mention(argument)
                + f"; its columns are {listing([*self.schema.names, *self._nested])}"
            )
        return alike[0]

    def no_rows(self, names: Sequence[str]) -> Batch:
        """Return a batch of these columns without any row."""
        schema = pa.schema(map(self.field, names))
        columns = [pa.nulls(0, dtype) for dtype in schema.types]
        return Batch(self.parts[0], 0, pa.RecordBatch.from_arrays(columns, schema=schema))

    def first(self, request: ReadRequest, found: Callable[[Batch], T | None]) -> T | None:
        """Read only until `found` makes something of a batch, and return that."""
        with closing(self.batches(request)) as batches:
            return next((each for each in map(found, batches) if each is not None), None)

    def head(self, names: Sequence[str]) -> pa.RecordBatch:
        """Return the first rows of these columns."""
        names = list(dict.fromkeys(names))
        batch = self.first(ReadRequest(names), lambda batch: batch) if names else None
        return (batch or self.no_rows(names)).rows.select(names).slice(0, HEAD_ROWS)

    def batches(self, request: ReadRequest) -> Generator[Batch, None, None]:
        """Yield the batches that have rows, with at least the columns requested."""
        nested = {name: self._nested[name][0] for name in request.all if name in self._nested}
        request = replace(request, names=[*request.names, *(path[0] for path in nested.values())])
        first_row = bytes_before = 0
        for part in self.parts:
            if part.path is not None:
                first_row = 0
            with naming(part.path):
                for rows, share in part.read(replace(request, is_last=part is self.parts[-1])):
                    for name, (column, *fields) in nested.items():
                        rows = rows.append_column(name, pc.struct_field(rows[column], fields))
                    if len(rows):
                        yield Batch(part, first_row, rows, bytes_before + int(share * part.size))
                    first_row += len(rows)
            bytes_before += part.size

    @contextmanager
    def mapped(self, work: Callable[[Batch], T], request: ReadRequest) -> Iterator[Iterator[T]]:
        """Give the result of `work` on each batch of the final reading.

        Files are read on one thread and `work` runs on another, while the caller uses the results.
        Other sources may belong to the thread that made them.
        """
        total = sum(part.size for part in self.parts)

        def reporting(results: Iterator[tuple[T, int]]) -> Iterator[T]:
            for result, bytes_read in results:
                yield result
                if self._progress is not None:
                    self._progress(bytes_read, total)

        ahead: Any = closing if self.parts[0].path is None else read_ahead
        with (
            ahead(self.batches(replace(request, is_final=True))) as batches,
            ahead((work(batch), batch.bytes_read) for batch in batches) as results,
        ):
            yield reporting(results)


def _fields_in(
    path: tuple[str, ...], dtype: pa.DataType
) -> Iterator[tuple[tuple[str, ...], pa.Field]]:
    for field in dtype if pa.types.is_struct(dtype) else ():
        yield (*path, field.name), field
        yield from _fields_in((*path, field.name), field.type)
