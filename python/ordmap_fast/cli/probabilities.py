"""The columns of probabilities, as the library takes them."""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

import ordmap_fast as om
from ordmap_fast._tables.formats.part import ReadRequest
from ordmap_fast.cli import cells
from ordmap_fast.cli.errors import PIVOT, Failure, in_options, listing
from ordmap_fast.cli.inputs import Batch, Inputs
from ordmap_fast.cli.proba_columns import BY_CLASS
from ordmap_fast.cli.row_classes import RowClasses


class Probabilities:
    """The columns `names`, or one in which each cell is a row, beside any `listed_in` classes."""

    def __init__(
        self,
        inputs: Inputs,
        names: list[str],
        listed_in: str | None,
        taken: set[str],
        scale: list[str],
        held: list[str],
        keywords: dict[str, Any],
    ) -> None:
        self._inputs, self.names = inputs, names
        self._listed_in, self._keywords = listed_in, keywords
        # The library reads the names, so those that were made up are kept from it.
        self._shown = names if inputs.parts[0].named else [""] * len(names)
        self._type = self._row_type()
        self._check()
        self._listed = RowClasses(inputs, [] if listed_in else names, taken, scale, held)
        self._first_classes: Any = None

    @property
    def needed(self) -> list[str]:
        return [*self.names, *self._listed.names, *filter(None, [self._listed_in])]

    @property
    def as_numbers(self) -> list[str]:
        """The columns in which each cell is one number."""
        return self.names if self._type is None else []

    def check_declared_order(self) -> None:
        """Let the library see, on no rows, that nothing but the labels gave the order."""
        if self.needed != self.names:
            return
        none, own = pa.array([], pa.int32()), self._keywords
        labels = pa.DictionaryArray.from_arrays(none, own["classes"], ordered=True)
        proba = pa.record_batch([none] * len(self.names), self._shown)
        if self._type is not None:
            proba = self._as_rows(pa.array([], self._type), self._inputs.parts[0].omits_keys)
        with in_options(self._inputs.parts[0].path):
            om.crps(labels, proba, kind=own["kind"], columns=own["columns"])

    def read(self, batch: Batch, numbers: cells.Numbers) -> pa.RecordBatch | pa.Array:
        self._listed.check(batch)
        if self._type is None:
            counts = self._keywords["kind"] == "weights"
            return pa.record_batch([numbers.read(n, counts) for n in self.names], self._shown)
        rows = self._as_rows(self._cells(batch), batch.part.omits_keys)
        if self._listed_in:
            both = [batch.rows[self._listed_in], rows]
            rows = pa.StructArray.from_arrays(both, [self._listed_in, *self.names])
        if cells.is_plain_list(rows.type):
            return self._of_one_length(rows)
        if self._keywords["classes"] is None:
            self._check_classes(rows)
        return rows

    def _row_type(self) -> pa.DataType | None:
        """That of a single column in which each cell is a row."""
        name, *others = self.names
        dtype = self._inputs.field(name).type
        if cells.is_text(dtype) and not others:
            for batch in self._inputs.batches(ReadRequest(self.names)):
                for cell in batch.rows[name].cast(pa.string()).drop_null():
                    return pa.list_(pa.float64()) if cells.spells_list(cell.as_py()) else None
        return dtype if pa.types.is_nested(dtype) and not others else None

    def _check(self) -> None:
        path, field = self._inputs.parts[0].path, self._inputs.field
        for name in self.names:
            dtype = field(name).type
            if not cells.may_hold_numbers(dtype) or (pa.types.is_nested(dtype) and self.names[1:]):
                fields = [f"{name}.{f.name}" for f in dtype] if pa.types.is_struct(dtype) else []
                raise Failure(
                    f"{path}: column {name!r} has type {dtype}; --proba takes columns of numbers,"
                    " or one column of lists, maps or structs"
                    + f". Its fields are {listing(fields)}"
                    * bool(fields)
                )
        if len(self.as_numbers) == 1 and self._keywords["kind"] in BY_CLASS:
            raise Failure(f"{path}: column {self.names[0]!r} holds one number a row. {PIVOT}")
        if self._listed_in and not all(
            map(cells.is_plain_list, (self._type, field(self._listed_in).type))
        ):
            raise Failure(f"{path}: --proba-labels and --proba each need one column of lists")

    def _cells(self, batch: Batch) -> pa.Array:
        column = batch.rows[self.names[0]]
        return cells.lists(batch, self.names[0]) if cells.is_text(column.type) else column

    def _as_rows(self, column: pa.Array, omits_keys: bool) -> pa.Array:
        """An object of JSON names its classes as a map does: in no order, and perhaps not all."""
        by_name = self._keywords["kind"] in BY_CLASS and self._keywords["columns"] is None
        if not (omits_keys and by_name and pa.types.is_struct(column.type)):
            return column
        if any(pa.types.is_nested(field.type) for field in column.type):
            return column
        fields = column.flatten()
        given = np.transpose([field.is_valid().to_numpy(zero_copy_only=False) for field in fields])
        numbers = np.transpose([field.cast(pa.float64()).to_numpy(False) for field in fields])
        keys = pa.array([field.name for field in column.type]).take(given.nonzero()[1])
        offsets = np.concatenate([[0], given.sum(axis=1).cumsum()]).astype(np.int32)
        missing = np.append(~given.any(axis=1), False)
        return pa.MapArray.from_arrays(pa.array(offsets, mask=missing), keys, numbers[given])

    @cached_property
    def _list_length(self) -> int:
        """That of the first list in the input, or 0 if there is none."""
        for batch in self._inputs.batches(ReadRequest(self.names)):
            for row in self._cells(batch).drop_null():
                return len(row)
        return 0

    def _of_one_length(self, lists: pa.Array) -> pa.Array:
        """The library holds a batch's lists to the length of its first; this ties the batches."""
        row, length = lists.is_valid().index(True).as_py(), self._list_length
        if row >= 0 and len(lists[row]) != length:
            raise om.RowError(row, f"has {len(lists[row])} values, but the first row has {length}")
        if lists.null_count and length:  # Any slice of the rows then shows the length.
            return lists.fill_null(pa.scalar([None] * length, lists.type))
        return lists

    def _check_classes(self, rows: pa.Array) -> None:
        """The same for rows whose names or sizes give the scale."""
        row, found = rows.is_valid().index(True).as_py(), None
        with suppress(ValueError, TypeError):  # A bad row is reported with the batch.
            proba = om.to_proba(rows.slice(max(row, 0), 1), **self._keywords)
            found = proba.column_names if isinstance(proba, pa.Table) else len(proba[0])
        self._first_classes = self._first_classes or found
        if found and found != self._first_classes:
            raise om.RowError(row, "has other classes than the first row: pass --classes")
