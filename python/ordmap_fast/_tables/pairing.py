"""Several models' rows, side by side: paired by position, or by an id."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._errors import RowError, keyword, mention
from .._intake import is_lazy
from .._intake.queries import is_query
from .._intake.row_order import refuse_shuffled
from .arguments import Arguments, joined
from .columns import cells
from .formats.batch_size import rows_per_batch
from .options import Options
from .reading import Reading
from .sources.pandas_values import own_values
from .table import Table

BY_ID = "pair them by an id with " + keyword("on")
BY_POSITION = "if the rows are in another order, " + BY_ID


class Side(NamedTuple):
    """One model's table."""

    name: Any
    source: Any
    table: Table
    options: Options
    reading: Reading

    def ids(self, rows: Arguments) -> pa.ChunkedArray | None:
        """Return the ids of its rows, if they are paired by id."""
        keys = [key for key in self.reading.keys if key.argument == "on"]
        return rows.columns[keys[0].column] if keys else None

    def error(self, rows: Arguments, row: int, argument: str, cause: str) -> RowError:
        """Return the error for one of its rows."""
        return self.reading.located(RowError(row, cause, argument), rows)


@contextmanager
def paired(sides: list[Side]) -> Iterator[Iterator[list[Arguments]]]:
    """Give each model's batch of the same rows, the baseline's first.

    Pairing by id holds all rows, and pairing by position none.
    """
    by_id = any(key.argument == "on" for key in sides[0].reading.keys)
    if not by_id:
        _check_positions(sides)
    with ExitStack() as stack:
        streams = [
            stack.enter_context(side.table.mapped(side.reading.arguments, side.reading.request))
            for side in sides
        ]
        yield _side_by_side(sides, _in_one_order(sides, streams) if by_id else streams)


def _check_positions(sides: list[Side]) -> None:
    """Refuse what the array functions do not pair by position, but with the cure for tables."""
    for side in sides:
        if not _has_fixed_order(side.source):
            raise ValueError(
                f"the rows of {side.name} may come in another order each time that its query runs,"
                " so they cannot be paired by position: " + BY_ID
            )
    indexes = {side.name: index for side in sides if (index := _index_of(side.table)) is not None}
    for (name, index), (other_name, other) in combinations(indexes.items(), 2):
        known = min(len(index), len(other))
        try:
            refuse_shuffled(other[:known], other_name, index[:known], name)
        except ValueError:
            raise ValueError(
                f"the rows of {name} and {other_name} have the same index in different orders: "
                + BY_ID
                + ", or drop the index to pair them by position"
            ) from None


def _has_fixed_order(source: Any) -> bool:
    if not is_lazy(source):
        return not is_query(source)
    from .._lazy.pairing import has_fixed_order

    return has_fixed_order(source)


def _index_of(table: Table) -> Any:
    """Return the pandas index of as many of the first rows as are known, or None."""
    first, *later = (part.index for part in table.parts)
    if not later or any(index is None for index in (first, *later)):
        return first
    whole = first.append(later)
    return whole if whole.is_unique else first  # Each table may count its own rows.


def _side_by_side(
    sides: list[Side], streams: list[Iterator[Arguments]]
) -> Iterator[list[Arguments]]:
    heads = [next(stream, None) for stream in streams]
    used, done = [0] * len(heads), 0
    while going := [head for head in heads if head is not None]:
        if len(going) < len(heads):
            ended, longer = sides[heads.index(None)], sides[heads.index(going[0])]
            raise ValueError(
                f"{ended.name} has {done:,} rows, and {longer.name} has more: the models must"
                " predict the same rows"
            )
        count = min(len(head) - start for head, start in zip(going, used, strict=True))
        batches = [
            head.slice(start, start + count) for head, start in zip(going, used, strict=True)
        ]
        for side, batch in zip(sides[1:], batches[1:], strict=True):
            _check_labels(sides[0], batches[0], side, batch)
        yield batches
        done += count
        for place, head in enumerate(going):
            used[place] += count
            if used[place] == len(head):
                heads[place], used[place] = next(streams[place], None), 0


def _check_labels(baseline: Side, rows: Arguments, other: Side, other_rows: Arguments) -> None:
    if other.reading.label is None:
        return
    labels, others = _comparable(rows.columns["y_true"], other_rows.columns["y_true"])
    missing = [each.is_null(nan_is_null=True) for each in (labels, others)]
    same = pc.or_(pc.equal(labels, others).fill_null(False), pc.and_(*missing))
    if (row := same.index(False).as_py()) < 0:
        return
    cause = f"the label is {labels[row].as_py()!r}, but {others[row].as_py()!r} in {other.name}"
    ids = baseline.ids(rows)
    cause += ": " + BY_POSITION if ids is None else f", for the id {ids[row].as_py()!r}"
    raise baseline.error(rows, row, "y_true", cause)


def _comparable(one: Any, other: Any) -> tuple[pa.ChunkedArray, pa.ChunkedArray]:
    """Return plain values of one type: a number may be text in a CSV file."""
    one, other = _plain(one), _plain(other)
    if one.type == other.type:
        return one, other
    for column in (one, other):
        if not cells.is_text(column.type):
            with suppress(pa.ArrowException):
                return one.cast(column.type), other.cast(column.type)
    return one.cast(pa.large_string()), other.cast(pa.large_string())


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return values that Arrow can compare: no categories, and text for pandas' own types."""
    if (own := own_values(column)) is not column:
        return pa.chunked_array([pa.array(own.astype("string").to_numpy(na_value=None), "string")])
    return column.cast(column.type.value_type) if pa.types.is_dictionary(column.type) else column


def _in_one_order(
    sides: list[Side], streams: list[Iterator[Arguments]]
) -> list[Iterator[Arguments]]:
    """Return the rows of each model in the baseline's order."""
    batches = [list(stream) for stream in streams]
    if not all(batches):
        return list(map(iter, batches))
    whole = list(map(joined, batches))
    ordered: list[Iterator[Arguments]] = [iter(batches[0])]
    for side, rows in zip(sides[1:], whole[1:], strict=True):
        ordered.append(_taken(rows, _places([sides[0], side], [whole[0], rows])))
    return ordered


def _places(sides: list[Side], rows: list[Arguments]) -> np.ndarray:
    """Return where each id of the first side stands among those of the second."""
    ids = _comparable(*map(Side.ids, sides, rows))

    def refuse(side: int, bad: pa.Array, cause: str) -> None:
        if (row := pc.index(bad, True).as_py()) >= 0:
            value, others = ids[side][row].as_py(), pc.sum(bad).as_py() - 1
            cause = ("the id " if value is None else f"the id {value!r} ") + cause
            if others:
                cause += f" (and {others:,} more)"
            raise sides[side].error(rows[side], row, "on", cause)

    for side, column in enumerate(ids):
        refuse(side, column.is_null(nan_is_null=True), "is missing")
    found = pc.index_in(*ids)
    refuse(0, found.is_null(), f"is not in {sides[1].name}")
    counts = np.bincount(found.to_numpy(), minlength=len(ids[1]))
    if (counts != 1).any():
        twice = "was there before, but " + mention("on") + " needs one for each row"
        for side, column in enumerate(ids):
            again = pc.index_in(column, column).to_numpy() != np.arange(len(column))
            refuse(side, pa.array(again), twice)
        refuse(1, pa.array(counts == 0), f"is not in {sides[0].name}")
    return found.to_numpy()


def _taken(rows: Arguments, places: np.ndarray) -> Iterator[Arguments]:
    ordered = rows.take(places)
    step = rows_per_batch(len(ordered), ordered.columns.get_total_buffer_size())
    return (ordered.slice(start, start + step) for start in range(0, len(ordered), step))
