"""The scale, and the column of true classes."""

import math
import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ordmap_fast._tables.formats.part import without_views
from ordmap_fast.cli import cells
from ordmap_fast.cli.declared_order import DeclaredOrder
from ordmap_fast.cli.errors import NAME_THE_SCALE, Failure, listing
from ordmap_fast.cli.inputs import Batch, Inputs

PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.0|\.\d*[1-9])?")
"""Text that a number is written back as. 007 and 1.10 are not."""
NO_NUMBER = f": {NAME_THE_SCALE}, or leave such rows out with --ignore-label"
IGNORED_WORD = -(2**53)
"""Stands for the word of --ignore-label in a column whose other labels are read as numbers."""


class Labels:
    """The scale is the first of `given`, `calibrated`, the column's own order and `otherwise`.

    Attributes:
        scale: The classes as text, or none for plain indices.
        is_declared: Whether nothing but an order of labels gave it.
        type: That of a class.
        ignore_label: The library's keyword.
    """

    def __init__(
        self,
        inputs: Inputs,
        name: str | None,
        given: list[str],
        calibrated: list[Any],
        otherwise: list[str],
        held: list[str],
        ignored: str | None,
    ) -> None:
        self._inputs, self.name = inputs, name
        self.scale, self._declared = given or list(map(str, calibrated)), None
        if not self.scale and name is not None:
            self._declared = DeclaredOrder(inputs, name)
            self.scale = self._declared.scale
        self.scale = self.scale or otherwise
        self.is_declared = bool(self.scale) and not (given or calibrated)
        self.type = self._type(self.scale or held, calibrated)
        self._missing = cells.MISSING_LABELS.difference(self.scale)
        self._ignored = None if ignored is None else cells.word(ignored)
        self.ignore_label = self._ignore_label()

    @property
    def are_numbers(self) -> bool:
        """Whether every cell is to be read as a number."""
        return not cells.is_text(self.type) and self.ignore_label != IGNORED_WORD

    def as_classes(self, names: list[str], option: str) -> list[Any]:
        try:
            return pa.array(names, pa.string()).cast(self.type).to_pylist()
        except pa.ArrowException as error:
            raise Failure(
                f"{option} {listing(names)} does not fit labels of type {self.type}"
            ) from error

    def read(self, batch: Batch, numbers: cells.Numbers) -> pa.Array | None:
        if self.name is None:
            return None
        if self._declared:
            self._declared.check(batch)
        column = batch.rows[self.name]
        if self.are_numbers:
            column = numbers.read(self.name, cure=NO_NUMBER)
            with suppress(pa.ArrowInvalid):  # The library names the row of a label like 1.5.
                return column.cast(self.type) if self.name in numbers.parsed else column
            return column
        column = column.cast(without_views(column.type))
        if column.type not in (pa.string(), pa.large_string()):
            return column
        words = cells.words(column, self._missing)
        if self.ignore_label != IGNORED_WORD:
            return words
        words = pc.if_else(pc.equal(words, self._ignored), str(IGNORED_WORD), words)
        marked = replace(batch, rows=pa.record_batch({self.name: words}))
        return replace(numbers, batch=marked, parsed={}).read(self.name, cure=NO_NUMBER)

    def _type(self, scale: list[str], calibrated: list[Any]) -> pa.DataType:
        """That of labels that have one, or of a calibration's classes; else numbers if all are."""
        if not scale:
            return pa.int64()
        if self.name is not None and self._inputs.parts[0].separator is None:
            dtype = self._inputs.field(self.name).type
            return dtype.value_type if pa.types.is_dictionary(dtype) else dtype
        if calibrated:
            return pa.array(calibrated).type
        if not all(PLAIN_NUMBER.fullmatch(name) for name in scale):
            return pa.string()
        return pa.float64() if any("." in name for name in scale) else pa.int64()

    def _ignore_label(self) -> Any:
        if self._ignored is None or self.name is None:
            return None
        if self._ignored in self._missing:
            return math.nan
        in_text = cells.is_text(self._inputs.field(self.name).type)
        is_word = not re.match(cells.NUMBER, self._ignored, re.IGNORECASE)
        if is_word and in_text and not cells.is_text(self.type):
            return IGNORED_WORD
        return self.as_classes([self._ignored], "--ignore-label")[0]
