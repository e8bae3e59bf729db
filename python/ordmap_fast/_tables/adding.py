"""Adding up a summary over a table's batches."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from .._engine.batches import Subtotal, subtotal
from .._engine.keywords import Keywords
from .arguments import Arguments, joined
from .formats.batch_size import batch_bytes
from .reading import Reading
from .table import Table

Summarise = Callable[[Reading, Arguments, Keywords], Any]
"""Gives a summary of some rows that has a `group_count`, and adds to that of the next."""

# A call has a cost for each group, so batches are joined until their rows outweigh it.
ROWS_PER_GROUP, MOST_BATCHES = 128, 12


def subtotal_of(
    table: Table, reading: Reading, summarise: Summarise, first_row: int = 0
) -> Subtotal:
    """Return the subtotal of a table, which may be a part that starts at `first_row` of another."""

    def least_rows() -> int:
        return 0 if latest is None else ROWS_PER_GROUP * latest.summary.group_count

    total: Subtotal | None = None
    latest: Subtotal | None = None
    with table.mapped(reading.arguments, reading.request) as batches:
        for arguments in _joining(batches, least_rows):
            latest = subtotal_of_batch(arguments, reading, summarise, first_row)
            total = latest if total is None else total + latest
            first_row += len(arguments)
            del arguments  # Else these rows would stay in memory while the next are gathered.
    return total or subtotal_of_batch(reading.no_rows(table), reading, summarise, first_row)


def subtotal_of_batch(
    arguments: Arguments, reading: Reading, summarise: Summarise, first_row: int
) -> Subtotal:
    """Return the subtotal of rows that start at `first_row` of the whole input."""
    call = partial(summarise, reading, arguments)
    with reading.locating(arguments):
        return subtotal(call, reading.keywords, reading.binding, first_row)


def _joining(batches: Iterable[Arguments], least_rows: Callable[[], int]) -> Iterator[Arguments]:
    """Join batches of the same types until they have `least_rows`, or take too much memory."""
    waiting: list[Arguments] = []
    rows = size = 0
    for batch in batches:
        if waiting and batch.columns.schema != waiting[0].columns.schema:
            yield joined(waiting)
            waiting, rows, size = [], 0, 0
        waiting.append(batch)
        rows, size = rows + len(batch), size + batch.columns.get_total_buffer_size()
        if rows >= least_rows() or size >= MOST_BATCHES * batch_bytes():
            yield joined(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield joined(waiting)
