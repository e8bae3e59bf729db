"""The scale, and the column of true classes."""

import csv
import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword, mention
from ..._intake.column import keeps_order
from ..._intake.declared import order_of
from ..._intake.scale import label_list
from ...files import naming
from ...text import listing
from ..formats.part import Part, ReadRequest, without_views
from ..sources import pandas_metadata
from ..sources.pandas_values import own_values
from ..table import Batch, Table
from . import cells

NAME_THE_SCALE = "name the scale, lowest first, with " + keyword("classes")
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.0|\.\d*[1-9])?")
"""Text that a number is written back as. 007 and 1.10 are not."""
NO_NUMBER = ": " + NAME_THE_SCALE + ", or leave such rows out with " + keyword("ignore_label")
IGNORED_WORD = -(2**53)
"""Stands for a word to ignore, in a column whose other labels are read as numbers."""


class Labels:
    """The scale of a table, and how its column `name` is read, if it has labels.

    The keywords `classes` and `columns` may each be one text, such as "1,2,3", as it is typed after
    an option. Its items then take the type of the labels.
    `brought` is a calibration's scale, or a baseline's.

    Attributes:
        classes: The scale that was stated, if one was.
        declared: Else the order of the column's own categories, if they have one.
        columns: The keyword of that name, as a list.
        type: That of a class.
        ignore_label: The keyword of that name, in this type.
    """

    def __init__(
        self,
        table: Table,
        name: str | None,
        keywords: Mapping[str, Any],
        brought: list[Any],
    ) -> None:
        classes, columns, ignore_label = map(keywords.get, ("classes", "columns", "ignore_label"))
        self.name = name
        self._stored = None if name is None else _value_type(table.field(name).type)
        self._has_types = name is not None and table.parts[0].separator is None
        self.declared = None
        if classes is None and name is not None:
            self.declared = _declared_order(table, name, is_needed=not brought)
        if classes is None and brought and keeps_order(self.declared or [], brought):
            classes, self.declared = brought, None
        self.type = self._type_of(self.declared or (columns if classes is None else classes))
        if isinstance(classes, str) and brought and not self._has_types:
            self.type = self._type_of(brought)
        self.classes = self.as_classes(classes, "classes")
        self.columns = self.as_classes(columns, "columns")
        self._missing = cells.MISSING_LABELS.difference(self.scale)
        self._ignored_word = cells.word(ignore_label) if isinstance(ignore_label, str) else None
        self.ignore_label = None if name is None else self._ignore_label(ignore_label)

    @property
    def scale(self) -> list[Any]:
        """The classes, or none for plain indices."""
        return self.classes or self.declared or []

    @property
    def are_numbers(self) -> bool:
        """Whether every cell is to be read as a number."""
        return cells.is_number(self.type) and self.ignore_label != IGNORED_WORD

    def as_classes(self, given: Any, argument: str) -> list[Any] | None:
        """Return an argument that lists classes, and read it first if it is one text."""
        if isinstance(given, str):
            return self.typed(_items(given), argument) or None
        return None if given is None else label_list(given, argument)

    def in_type(self, given: Any, argument: str) -> Any:
        """Return a class or a list of them, with text read as the type of the classes."""
        if isinstance(given, list):
            return [self.in_type(label, argument) for label in given]
        return self.typed([cells.word(given)], argument)[0] if isinstance(given, str) else given

    def typed(self, texts: list[str], argument: str) -> list[Any]:
        """Return the classes that these texts spell."""
        try:
            return pa.array(texts, pa.string()).cast(self.type).to_pylist()
        except pa.ArrowException as error:
            cause = f" {listing(texts)} does not fit labels of type {self.type}"
            raise ValueError(mention(argument) + cause) from error

    def read(self, batch: Batch, numbers: cells.Numbers) -> pa.Array | None:
        """Return a batch's labels, with text read as the type of the classes."""
        if self.name is None:
            return None
        if self.are_numbers:
            column = numbers.read(self.name, cure=NO_NUMBER)
            with suppress(pa.ArrowInvalid):  # The sweep names the row of a label like 1.5.
                return column.cast(self.type) if self.name in numbers.parsed else column
            return column
        column = batch.rows[self.name]
        column = column.cast(without_views(column.type))
        if not cells.is_text(column.type):
            return column
        words = cells.words(column, self._missing)
        if self.ignore_label == IGNORED_WORD:
            words = words.dictionary_decode()
            words = pc.if_else(pc.equal(words, self._ignored_word), str(IGNORED_WORD), words)
            marked = replace(batch, rows=pa.record_batch({self.name: words}))
            return replace(numbers, batch=marked, parsed={}).read(self.name, cure=NO_NUMBER)
        with suppress(pa.ArrowException):  # Truth values or dates. The sweep names any other text.
            return words if cells.is_text(self.type) else words.dictionary_decode().cast(self.type)
        return words

    def _type_of(self, classes: Any) -> pa.DataType:
        if classes is None or (isinstance(classes, str) and not classes):
            return pa.int64()
        if not isinstance(classes, str):
            with suppress(pa.ArrowException, OverflowError):
                return pa.array(label_list(classes, "classes")).type
            return pa.string()
        if self._has_types:
            return self._stored
        items = _items(classes)
        if not all(map(PLAIN_NUMBER.fullmatch, items)):
            return pa.string()
        return pa.float64() if any("." in item for item in items) else pa.int64()

    def _ignore_label(self, given: Any) -> Any:
        word = self._ignored_word
        if word is None:
            return given
        if word in self._missing:
            return math.nan
        is_word = not re.match(cells.NUMBER, word, re.IGNORECASE)
        if is_word and cells.is_text(self._stored) and cells.is_number(self.type):
            return IGNORED_WORD
        return self.typed([word], "ignore_label")[0]


def _items(text: str) -> list[str]:
    """Return the items of A,B,C. One that holds a comma is in double quotes."""
    return list(map(cells.word, next(csv.reader([text], skipinitialspace=True), [])))


def _value_type(dtype: pa.DataType) -> pa.DataType:
    dtype = without_views(dtype)
    return dtype.value_type if pa.types.is_dictionary(dtype) else dtype


def _declared_order(table: Table, name: str, is_needed: bool) -> list[Any] | None:
    """Return the longest order that a part starts with. The binding holds all rows to it."""
    is_ordered = getattr(table.field(name).type, "ordered", False)
    for part in table.parts:
        was_ordered = pandas_metadata.is_ordered(part.schema, name)
        if name in part.lost_orders or (was_ordered and not is_ordered):
            if not is_needed:
                return None
            with naming(part.path):
                raise ValueError(
                    f"column {name!r} was saved as ordered categories, but the file does not hold"
                    " their order: " + NAME_THE_SCALE
                )
    if not is_ordered:
        return None
    orders = filter(None, (_first_order(part, name) for part in table.parts))
    longest = next(orders, None)
    for order in orders:
        if keeps_order(longest or [], order):
            longest = order
    return longest


def _first_order(part: Part, name: str) -> list[Any] | None:
    return Table([part]).first(
        ReadRequest([name]), lambda batch: order_of(own_values(batch.rows[name])) or None
    )
