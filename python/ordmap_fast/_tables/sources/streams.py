"""Readers and iterators of tables, which give their rows only once."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa

from ..formats.part import Batches, Part, ReadRequest
from .byte_streams import USED_UP
from .frames import frame_part


def reader_part(reader: pa.RecordBatchReader) -> Part:
    """Return the part for a reader of Arrow batches."""
    return tables_part(iter(reader))


def tables_part(tables: Iterator[Any]) -> Part:
    """Return the part for tables with the same columns. The first ones are kept until the end."""
    table = next(tables, None)
    if table is None:
        raise ValueError("there are no tables to read: " + USED_UP)
    first = table_part(table, None)
    parts = map(partial(table_part, first=first), tables)
    seen, is_used_up = deque([first]), False

    def read(request: ReadRequest) -> Batches:
        nonlocal is_used_up
        if is_used_up:
            raise ValueError(USED_UP)
        is_used_up = request.is_final
        if request.is_final:
            return in_turn(chain(_emptying(seen), parts), request, names)
        return in_turn(chain(list(seen), _keeping(parts, seen)), request, names)

    names = first.schema.names
    return replace(first, read=read)


def in_turn(parts: Iterable[Part], request: ReadRequest, names: list[str]) -> Batches:
    """Yield the batches of parts that are known only as they come, and must have these columns."""
    for part in parts:
        if missing := set(request.all).intersection(names).difference(part.schema.names):
            raise ValueError(f"a later table lacks the column {min(missing)!r}")
        if added := set(part.schema.names).difference(names):
            raise ValueError(f"a later table has the column {min(added)!r}, which the first lacks")
        for rows, _ in part.read(request):
            yield rows, 0.0


def table_part(table: Any, first: Part | None) -> Part:
    """Return the part for one of several tables, given that of the first unless it is this one."""
    part = frame_part(table, first)
    if part is None:
        raise TypeError(
            f"each item must be a table of pandas, Polars or PyArrow, not {type(table).__name__}"
        )
    return part


def _emptying(seen: deque[Part]) -> Iterator[Part]:
    while seen:
        yield seen.popleft()


def _keeping(parts: Iterator[Part], seen: deque[Part]) -> Iterator[Part]:
    for part in parts:
        seen.append(part)
        yield part
