"""Columns that tell groups or rows apart."""

from typing import Any

import numpy as np
import pyarrow as pa

from ordmap_fast._tables.formats.part import without_views
from ordmap_fast.cli import cells
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.inputs import Batch, Inputs


class Key:
    """A column of plain values. Text is numbered once for all batches, since numbers add faster.

    Where the values are the units of a test, or ids, NA in a CSV file is a missing one: all the
    rows that lack a value would otherwise pass for one unit.
    """

    def __init__(self, inputs: Inputs, name: str, option: str, are_units: bool) -> None:
        self._missing = cells.MISSING_LABELS if are_units else {""}
        self.name = inputs.find(name, option)
        dtype = without_views(inputs.field(self.name).type)
        if pa.types.is_nested(dtype):
            raise Failure(
                f"{inputs.parts[0].path}: {option} needs a column of plain values, and"
                f" {self.name!r} has type {dtype}"
            )
        self.type = dtype.value_type if pa.types.is_dictionary(dtype) else dtype
        self.is_text = cells.is_text(self.type)
        self._texts: list[str | None] = [None]
        self._numbers: dict[str | None, int] = {None: 0}

    def values(self, batch: Batch) -> pa.Array:
        column = batch.rows[self.name]
        column = column.cast(without_views(column.type)).cast(self.type)
        return column if batch.part.separator is None else cells.words(column, self._missing)

    def codes(self, batch: Batch) -> pa.Array:
        """The values, with a number in place of text. A missing text has 0."""
        if not self.is_text:
            return self.values(batch)
        column = batch.rows[self.name]
        if not pa.types.is_dictionary(column.type) or len(column.dictionary) > len(column):
            column = column.cast(without_views(column.type)).cast(self.type).dictionary_encode()
        texts = [*column.dictionary.to_pylist(), None]
        numbers = list(map(self._numbers.get, texts))
        for place in [place for place, number in enumerate(numbers) if number is None]:
            numbers[place] = self._number(texts[place], typed=batch.part.separator is not None)
        places = column.indices
        places = places.cast(pa.int32()).fill_null(-1) if places.null_count else places
        return pa.array(np.array(numbers, np.int32).take(places.to_numpy()))

    def value_of(self, code: Any) -> Any:
        return self._texts[code] if self.is_text else code

    def values_of(self, codes: pa.ChunkedArray) -> pa.ChunkedArray:
        return pa.array(self._texts, self.type).take(codes) if self.is_text else codes

    def _number(self, text: Any, typed: bool) -> int:
        tidy = cells.word(text) if typed else text
        if typed and tidy in self._missing:
            tidy = None
        self._numbers[text] = number = self._numbers.setdefault(tidy, len(self._texts))
        if number == len(self._texts):
            self._texts.append(tidy)
        return number
