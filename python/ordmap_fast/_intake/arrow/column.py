"""Labels, weights and groups in an Arrow column."""

from typing import Any

import numpy as np
import pyarrow as pa

from ..column import Column, Factor
from .chunks import Chunks, buffers_of, chunk_cuts, chunked, one_array


def arrow_column(values: Any, name: str, _index: Any = None) -> Column:
    """Open a column, or a table that has one."""
    return _ArrowColumn(values, name)


class _ArrowColumn(Column):
    """A column of labels, weights or groups."""

    def __init__(self, values: Any, name: str) -> None:
        column = chunked(values)
        if pa.types.is_struct(column.type) and column.type.num_fields == 1:
            column = column.flatten()[0]
        if pa.types.is_nested(column.type):
            raise TypeError(f"{name} must be one column of plain values, not {column.type}")
        if column.type == pa.time64("ns"):
            column = _as_python_times(column, name)
        self.name, self.shape, self._column = name, (len(column),), column
        self.coded = pa.types.is_dictionary(column.type)
        cuts = chunk_cuts([Chunks(column)], len(column)) if column.num_chunks > 1 else []
        self.cuts = cuts or ()
        self.in_place = (
            cuts is not None
            and not column.null_count
            and (self.coded or pa.types.is_signed_integer(column.type))
        )
        if self.coded and column.type.ordered and column.num_chunks:
            orders = [chunk.dictionary for chunk in column.chunks]
            if all(order.equals(orders[0]) for order in orders[1:]):
                self.order = orders[0].to_pylist()

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = one_array(self._column, start, stop)
        if not self.coded:
            kind = piece.type
            if pa.types.is_floating(kind) or (pa.types.is_integer(kind) and not piece.null_count):
                return piece.to_numpy(zero_copy_only=False)
            piece = piece.dictionary_encode()
        codes = piece.indices
        if codes.null_count:
            codes = codes.cast(pa.int32()).fill_null(-1)
        return Factor(codes.to_numpy(), self.order or piece.dictionary.to_pylist())

    def buffers(self) -> list[np.ndarray]:
        return buffers_of([self._column])


def _as_python_times(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """Return times of day in microseconds, which is all that Python's own can tell apart."""
    try:
        return column.cast(pa.time64("us"))
    except pa.ArrowInvalid:
        raise TypeError(
            f"{name} has times of day that are finer than a microsecond: cast them to integers"
        ) from None
