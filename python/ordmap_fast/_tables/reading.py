"""How a table is read: its scale and the roles of its columns, settled once for all batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from typing import Any

import pyarrow as pa

from .._engine.binding import bind
from .._errors import RowError, brief, mention, message_of
from .._intake.declared import order_of
from ..files import naming
from .arguments import Arguments
from .columns import cells
from .columns.choosing import all_named, choose
from .columns.keys import Key, as_names
from .columns.labels import NAME_THE_SCALE, Labels
from .columns.probabilities import Probabilities
from .columns.row_classes import RowClasses
from .formats.part import ReadRequest
from .options import Options
from .sources.pandas_values import own_values
from .table import Batch, Table


class Reading:
    """Turns batches into `Arguments`. It does not hold the table, so it can go to other processes.

    `keys` are no candidates for the probabilities. `brought` is a scale for a table that is given
    none: a calibration's, or that of the baseline in a comparison. `remembered` are the names of
    the columns that a calibration was fitted on.

    Attributes:
        label, weight, proba: The names of the columns.
        keys: The columns that are read besides those.
        keywords: Those of each sweep.
        binding: What the first rows settle for all sweeps.
    """

    def __init__(
        self,
        table: Table,
        options: Options,
        keys: Sequence[Key],
        brought: list[Any],
        remembered: Sequence[str] = (),
    ) -> None:
        self.label = _found(table, options.label, "label")
        self.weight = options.sample_weight
        self.keys, self._decimal = list(keys), options.decimal
        listed_in = _found(table, options.proba_labels, "proba_labels")
        self.labels = labels = Labels(table, self.label, options.keywords, brought)
        keywords: Any = options.keywords
        self.keywords = keywords | {
            "classes": labels.classes,
            "columns": labels.columns,
            "ignore_label": labels.ignore_label,
        }
        taken = {*self._others, *filter(None, [listed_in])}
        self.proba = [table.find(name, "proba") for name in as_names(options.proba)]
        with naming(table.path):
            self.proba = self._checked(self.proba) or self._chosen(table, taken, remembered)
            self._probabilities = Probabilities(table, self.proba, listed_in, self.keywords)
            read_in_order = [] if listed_in else self.proba
            self._row_classes = RowClasses(
                table, read_in_order, taken, labels.scale, labels.columns or []
            )
            if self._row_classes.names and labels.scale:  # They confirm the order of the columns.
                self.keywords["classes"] = labels.scale
            self.binding = bind(self._first_rows(table), labels.declared, self.keywords)

    def for_call(self, keys: Sequence[Key], calibration: Any) -> Reading:
        """Return the reading for a call with these keys and this calibration."""
        other = copy(self)
        other.keys, other.keywords = list(keys), self.keywords | {"calibration": calibration}
        return other

    @property
    def classes(self) -> tuple[Any, ...]:
        """The scale that each sweep finds."""
        return tuple(self.binding.scale(self.keywords).classes)

    def check_scale(self, table: Table) -> None:
        """Refuse what each sweep would refuse of the scale, as a fault of the whole table."""
        order, width = self.binding.order, self.binding.width
        with naming(table.path):
            try:
                self.binding.scale(self.keywords, self.label is not None)
            except ValueError as error:
                if not (order and len(order) < width and table.parts[0].has_later_tables):
                    raise
                raise ValueError(
                    f"the first table's labels have only the categories {brief(order)}. If later"
                    " ones have more, " + NAME_THE_SCALE + ". Otherwise, " + message_of(error)
                ) from None

    @property
    def request(self) -> ReadRequest:
        """What `arguments` needs of each batch."""
        numbers = set() if self._probabilities.is_one_column else set(self.proba)
        if self.weight is not None:
            numbers.add(self.weight)
        if self.label is not None and self.labels.are_numbers:
            numbers.add(self.label)
        if self._decimal == ",":
            numbers.clear()
        groups = {key.name for key in self.keys if key.argument != "on"}
        return ReadRequest(
            [*self._probabilities.needed, *self._row_classes.names, *self._others],
            numbers=frozenset(numbers.difference(key.name for key in self.keys)),
            proba=frozenset(self.proba),
            nulls_are_nan=self.keywords.get("kind", "proba") != "proba",
            keys=frozenset(groups.difference(self.proba, [self.label, self.weight])),
        )

    def numbers(self, batch: Batch) -> cells.Numbers:
        """Return what reads a batch's cells as numbers."""
        return cells.Numbers(batch, self._decimal, self.request.numbers, {})

    def arguments(self, batch: Batch, numbers: cells.Numbers | None = None) -> Arguments:
        """Return a batch as the arguments of a sweep. `numbers` keeps the cells that it parsed."""
        numbers = numbers or self.numbers(batch)
        path, first_row = batch.part.path, batch.first_row
        with naming(path):
            self._row_classes.check(batch)
            proba = self._probabilities.read(batch, numbers)
            columns = {f"proba {place}": column for place, column in enumerate(proba)}
            if self.weight is not None:
                columns["sample_weight"] = numbers.read(self.weight, counts=True)
            if (y_true := self.labels.read(batch, numbers)) is not None:
                columns["y_true"] = y_true
                if self.labels.declared:  # Joined to others, a batch would not show its own order.
                    self.binding.check_order(order_of(own_values(y_true)))
            columns |= {key.column: key.read(batch) for key in self.keys}
        return Arguments(pa.table(columns), lambda row: (path, first_row + row))

    def no_rows(self, table: Table) -> Arguments:
        """Return the arguments for a table that has no rows."""
        return self.arguments(table.no_rows(self.request.all))

    def proba_in(self, arguments: Arguments) -> Any:
        """Return the argument `proba`."""
        return self._probabilities.argument(arguments.columns.columns[: len(self.proba)])

    def keys_in(self, arguments: Arguments, argument: str) -> dict[str, Any] | None:
        """Return the columns that `argument` named, or None if it named none."""
        keys = [key for key in self.keys if key.argument == argument]
        return {key.name: arguments.get(key.column) for key in keys} or None

    @contextmanager
    def locating(self, arguments: Arguments) -> Iterator[None]:
        """Give the errors of a sweep over these rows their file, row and column."""
        with naming(arguments.origin(0)[0]):
            try:
                yield
            except RowError as error:
                raise self.located(error, arguments) from None

    def located(self, error: RowError, arguments: Arguments) -> RowError:
        """Return the error of a sweep in the table's terms, unless it is in those already."""
        if error.column_names:
            return error
        by_argument: dict[str, list[Any]] = {"y_true": [self.label], "sample_weight": [self.weight]}
        for key in self.keys:
            by_argument.setdefault(key.argument, []).append(key.name)
        names = by_argument.get(error.argument, self.proba)
        if error.argument not in by_argument and error.column is not None and len(names) > 1:
            names = [names[error.column]]
        file, row = arguments.origin(error.row)
        return RowError(row, error.cause, error.argument, error.column, None, file, names)

    @property
    def _others(self) -> list[str]:
        names = [self.label, self.weight, *(key.name for key in self.keys)]
        return [name for name in names if name is not None]

    def _checked(self, names: list[str]) -> list[str]:
        if len(set(names)) < len(names) or self.label in names:
            raise ValueError(mention("proba") + " names a column twice, or the column of labels")
        return names

    def _chosen(self, table: Table, taken: set[str], remembered: Sequence[str]) -> list[str]:
        held, kind = self.labels.columns, self.keywords.get("kind", "proba")
        names = all_named(table, taken, remembered) or choose(
            table, taken, held or self.labels.scale, kind
        )
        # `columns` speaks of the columns as they stand in the table.
        return sorted(names, key=table.schema.get_field_index) if held else names

    def _first_rows(self, table: Table) -> Any:
        """Return as much of `proba` as shows its width and its names."""
        probabilities = self._probabilities
        batch = probabilities.first_row or table.no_rows(probabilities.needed)
        columns = probabilities.read(batch, cells.Numbers(batch, self._decimal, (), {}))
        return probabilities.argument([pa.chunked_array([column]) for column in columns])


def _found(table: Table, name: Any, argument: str) -> str | None:
    return None if name is None else table.find(name, argument)
