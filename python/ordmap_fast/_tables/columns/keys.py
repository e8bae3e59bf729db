"""Columns that tell groups or rows apart."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import pyarrow as pa

from ..._errors import mention
from ...files import naming
from ..formats.part import without_views
from ..sources.common_schema import as_type, holding
from ..table import Batch, Table
from . import cells


class Key(NamedTuple):
    """A column of plain values.

    Attributes:
        dtype: Its type in the table.
        argument: The one that named it: "by", "clusters" or "on".
        are_units: Whether the values are ids, or the units of a test. NA in a CSV file is then a
            missing one: all the rows that lack a value would otherwise pass for one unit.
    """

    name: str
    dtype: pa.DataType
    argument: str
    are_units: bool

    @property
    def column(self) -> str:
        """Its name among `Arguments`."""
        return f"{self.argument} {self.name}"

    def read(self, batch: Batch) -> pa.Array:
        """Return the values. Text comes as categories, unless each row has an id of its own."""
        column = batch.rows[self.name]
        is_other = batch.part.path is None and column.type != self.dtype
        if is_other and holding(self.dtype, column.type) is None:  # Dask reads a partition alone.
            column = as_type(column, pa.field(self.name, self.dtype))
        column = column.cast(without_views(column.type))
        if batch.part.separator is not None:
            column = cells.words(column, cells.MISSING_LABELS if self.are_units else {""})
        if self.argument == "on":
            return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
        return column.dictionary_encode() if cells.is_text(column.type) else column


def keys_named(table: Table, names: Any, argument: str, are_units: bool) -> list[Key]:
    """Return the keys for one name, for several or for None."""
    found = dict.fromkeys(table.find(name, argument) for name in as_names(names))
    for name in found:
        if pa.types.is_nested(dtype := table.field(name).type):
            with naming(table.path):
                raise TypeError(
                    mention(argument)
                    + f" needs a column of plain values, and {name!r} has type {dtype}"
                )
    return [Key(name, table.field(name).type, argument, are_units) for name in found]


def as_names(names: Any) -> list[Any]:
    """Return an argument that names one column, several or none, as a list."""
    if names is None:
        return []
    is_list = isinstance(names, Iterable) and not isinstance(names, str)
    return list(names) if is_list else [names]


def by_number(keys: list[str | None]) -> list[str] | None:
    """Return the keys of a column without a type by rising number, if all of them spell one."""
    texts = [key for key in keys if key is not None]
    number = re.compile(cells.NUMBER, re.IGNORECASE)
    numbers = [text for text in texts if text not in cells.MISSING_LABELS]
    if not numbers or not all(map(number.match, numbers)):
        return None
    return sorted(sorted(numbers), key=float)
