"""Several tables in memory: a list, or a reader or iterator that gives them only once."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa

from ..formats.part import Batches, Part, ReadRequest
from .common_schema import has_values, in_turn, refuse_repeated_names, unified
from .frames import frame_part
from .once import USED_UP

# How far a stream is read ahead, and held, for a column that has shown no value yet.
MOST_TABLES, MOST_CELLS = 1000, 8_000_000


def table_parts(tables: Iterable[Any]) -> Iterator[Part]:
    """Yield a part for each table that has rows, or for the first if none has."""
    first = without_rows = None
    for number, table in enumerate(tables):
        part = table_part(table, number, first)
        if part.row_count:
            first = first or part
            yield part
        else:
            without_rows = without_rows or part
    if first is None and without_rows is not None:
        yield without_rows


def table_part(table: Any, number: int, first: Part | None) -> Part:
    """Return the part for one of several tables, given that of the first unless it is this one."""
    part = frame_part(table, first)
    if part is None:
        raise TypeError(
            f"each item must be a table of pandas, Polars or PyArrow, not {type(table).__name__}"
        )
    if first is None:
        refuse_repeated_names(part)
    return replace(part, number=number)


def first_parts(parts: Iterator[Part]) -> list[Part]:
    """Take the parts that settle the types: as many as it takes for each column to show a value."""
    first = next(parts, None)
    if first is None:
        raise ValueError("there are no tables to read: either there were none, or " + USED_UP)
    known, empty, cells = [], first.schema.names, 0
    for part in chain([first], parts):
        known.append(part)
        cells += part.row_count * len(part.schema)
        empty = [name for name in empty if not has_values(part, name)]
        if not empty or len(known) >= MOST_TABLES or cells >= MOST_CELLS:
            break
    return known


def reader_part(reader: pa.RecordBatchReader) -> Part:
    """Return the part for a reader of Arrow batches, which all have the schema of the first."""
    return tables_part(reader, has_one_schema=True)


def tables_part(tables: Iterable[Any], has_one_schema: bool = False) -> Part:
    """Return the part for a stream of tables with the same columns."""
    later = table_parts(tables)
    known = first_parts(islice(later, 1) if has_one_schema else later)
    stream = _Stream(known, later)
    return replace(known[0], schema=stream.schema, read=stream.read, has_later_tables=True)


class _Stream:
    """Keeps the tables that have been looked at, until the final reading."""

    def __init__(self, known: list[Part], later: Iterator[Part]) -> None:
        known, self.schema = unified(known)
        self._seen, self._later, self._is_used_up = deque(known), later, False

    def read(self, request: ReadRequest) -> Batches:
        if self._is_used_up:
            raise ValueError(USED_UP)
        self._is_used_up = request.is_final
        return in_turn(self._emptying() if request.is_final else self._kept(), self.schema, request)

    def _emptying(self) -> Iterator[Part]:
        while self._seen:
            yield self._seen.popleft()
        yield from self._later

    def _kept(self) -> Iterator[Part]:
        yield from list(self._seen)
        try:
            for part in self._later:
                self._seen.append(part)
                yield part
        except Exception:
            self._is_used_up = True  # A generator that has failed seems to have ended.
            raise
