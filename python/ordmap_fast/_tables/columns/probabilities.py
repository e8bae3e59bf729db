"""The columns of probabilities, as a sweep takes them."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import mention
from ..._intake.matrix import ragged
from ...text import listing
from ..formats.part import ReadRequest
from ..table import Batch, Table
from . import cells
from .choosing import BY_CLASS, PIVOT


class Probabilities:
    """The columns `names`, or one in which each cell is a row, beside any `listed_in` classes.

    Attributes:
        is_one_column: Whether each cell is a row.
        first_row: That column's first cell that is not missing, in a batch of its own.
    """

    def __init__(
        self, table: Table, names: list[str], listed_in: str | None, keywords: dict[str, Any]
    ) -> None:
        self.names, self._listed_in = names, listed_in
        self._kind = keywords.get("kind", "proba")
        self._by_name = self._kind in BY_CLASS and keywords.get("columns") is None
        # The sweep reads the names, so those that were made up are kept from it.
        self._shown = names if table.parts[0].named else [""] * len(names)
        dtype = table.field(names[0]).type
        self.first_row: Batch | None = None
        self.is_one_column = len(names) == 1 and pa.types.is_nested(dtype)
        if self.is_one_column or (len(names) == 1 and cells.is_text(dtype)):
            self.first_row = table.first(ReadRequest(self.needed), self._first_filled)
        if self.first_row is not None:
            self.is_one_column = cells.holds_rows(self.first_row.rows[names[0]])
        self._check_types(table)
        self._length = 0
        if self.first_row is not None and self.is_one_column:
            first = self._cells(self.first_row)
            self._length = len(first[0]) if cells.is_plain_list(first.type) else 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"first_row": None}  # It refers to its source, which stays behind.

    @property
    def needed(self) -> list[str]:
        """The columns that `read` needs."""
        return self.names if self._listed_in is None else [*self.names, self._listed_in]

    def read(self, batch: Batch, numbers: cells.Numbers) -> list[pa.Array]:
        """Return a column for each class or threshold, or the one column of rows."""
        if not self.is_one_column:
            return [numbers.read(name, counts=self._kind == "weights") for name in self.names]
        rows = self._cells(batch)
        if self._listed_in is not None:
            both = [batch.rows[self._listed_in], rows]
            return [pa.StructArray.from_arrays(both, [self._listed_in, *self.names])]
        if cells.is_plain_list(rows.type):
            return [self._of_one_length(rows, batch)]
        return [_as_map(rows) if batch.part.omits_keys and self._by_name else rows]

    def argument(self, columns: list[pa.ChunkedArray]) -> pa.Table | pa.ChunkedArray:
        """Return what `read` gave as the argument `proba`."""
        return columns[0] if self.is_one_column else pa.table(columns, self._shown)

    def _first_filled(self, batch: Batch) -> Batch | None:
        column = batch.rows[self.names[0]]
        filled = cells.is_filled(column) if cells.is_text(column.type) else column.is_valid()
        row = filled.index(True).as_py()
        return None if row < 0 else Batch(batch.part, batch.first_row + row, batch.rows[row:][:1])

    def _check_types(self, table: Table) -> None:
        for name in self.names:
            dtype = table.field(name).type
            if not cells.may_hold_numbers(dtype) or (pa.types.is_nested(dtype) and self.names[1:]):
                cause = (
                    f"column {name!r} has type {dtype}; "
                    + mention("proba")
                    + " takes columns of numbers, or one column of lists, maps or structs"
                )
                if pa.types.is_struct(dtype):
                    cause += f". Its fields are {listing([f'{name}.{f.name}' for f in dtype])}"
                raise TypeError(cause)
        if len(self.names) == 1 and not self.is_one_column and self._kind in BY_CLASS:
            raise ValueError(f"column {self.names[0]!r} holds one number a row. {PIVOT}")
        if self._listed_in is None:
            return
        numbers, classes = (table.field(name).type for name in (self.names[0], self._listed_in))
        are_lists = self.is_one_column and (cells.is_text(numbers) or cells.is_plain_list(numbers))
        if not (are_lists and cells.is_plain_list(classes)):
            raise TypeError(
                mention("proba_labels")
                + " and "
                + mention("proba")
                + " each need one column of lists"
            )

    def _cells(self, batch: Batch) -> pa.Array:
        column = batch.rows[self.names[0]]
        return cells.lists(batch, self.names[0]) if cells.is_text(column.type) else column

    def _of_one_length(self, lists: pa.Array, batch: Batch) -> pa.Array:
        """A sweep holds its lists to the length of its first, and this ties it to the table's."""
        row = lists.is_valid().index(True).as_py()
        if row >= 0 and len(lists[row]) != self._length:
            raise batch.error(row, self.names, ragged(row, len(lists[row]), self._length).cause)
        if lists.null_count and self._length:  # Any slice of the rows then shows the length.
            return lists.fill_null(pa.scalar([None] * self._length, lists.type))
        return lists


def _as_map(column: pa.Array) -> pa.Array:
    """An object of JSON names its classes as a map does: in no order, and perhaps not all."""
    if not pa.types.is_struct(column.type) or any(pa.types.is_nested(f.type) for f in column.type):
        return column
    fields = column.flatten()
    given = np.transpose([field.is_valid().to_numpy(zero_copy_only=False) for field in fields])
    numbers = np.transpose([field.cast(pa.float64()).to_numpy(False) for field in fields])
    keys = pa.array([field.name for field in column.type]).take(given.nonzero()[1])
    offsets = np.concatenate([[0], given.sum(axis=1).cumsum()]).astype(np.int32)
    missing = np.append(~given.any(axis=1), False)
    return pa.MapArray.from_arrays(pa.array(offsets, mask=missing), keys, numbers[given])
