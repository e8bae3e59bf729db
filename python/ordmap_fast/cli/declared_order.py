"""The scale that an ordered categorical column of labels declares."""

import pyarrow as pa

from ordmap_fast._tables.formats.part import ReadRequest
from ordmap_fast.cli import cells, pandas_metadata
from ordmap_fast.cli.errors import NAME_THE_SCALE, Failure, listing
from ordmap_fast.cli.inputs import Batch, Inputs


class DeclaredOrder:
    """The first categories in the input. Each batch has its own, which must agree with them."""

    def __init__(self, inputs: Inputs, label: str) -> None:
        self._label = label
        self.scale: list[str] = []
        is_ordered = getattr(inputs.field(label).type, "ordered", False)
        for part in inputs.parts:
            was_ordered = pandas_metadata.is_ordered(part.schema, label)
            if label in part.lost_orders or (was_ordered and not is_ordered):
                raise Failure(
                    f"{part.path}: column {label!r} was saved as ordered categories, but the file"
                    f" does not hold their order: {NAME_THE_SCALE}"
                )
        for batch in inputs.batches(ReadRequest([label])) if is_ordered else ():
            self.scale, self._source = _categories(batch.rows[label]), batch.part.path
            if self.scale:
                break

    def check(self, batch: Batch) -> None:
        """A batch may lack some of the categories, but not add or move any."""
        if not self.scale:
            return
        own, remaining = _categories(batch.rows[self._label]), iter(self.scale)
        if not all(category in remaining for category in own):
            raise Failure(
                f"the categories of column {self._label!r} differ:"
                f" {listing(self.scale, between=' < ')} in {self._source}, and"
                f" {listing(own, between=' < ')} in {batch.part.path}: {NAME_THE_SCALE}"
            )


def _categories(column: pa.DictionaryArray) -> list[str]:
    return [cells.word(str(category)) for category in column.dictionary.to_pylist()]
