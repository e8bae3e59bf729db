"""Arrow's chunked columns: their types, and getting at their rows without a copy."""

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow as pa

from ..._backends.blocks import as_floats

_SHORTEST_CHUNK = 8192
LIST_VIEWS = (pa.ListViewType, pa.LargeListViewType)


def chunked(values: Any) -> pa.ChunkedArray:
    """Return a column as it is, and a table as a column of structs, without a copy."""
    if isinstance(values, pa.ChunkedArray):
        column = values
    elif isinstance(values, pa.Array):
        column = pa.chunked_array([values])
    elif hasattr(values, "__arrow_c_stream__"):
        column = pa.chunked_array(values)
    else:
        column = pa.chunked_array([pa.array(values)])
    if isinstance(column.type, pa.BaseExtensionType):
        return pa.chunked_array([c.storage for c in column.chunks], column.type.storage_type)
    return column


class Chunks:
    """A column's chunks, found by row: a `ChunkedArray` takes ten times as long to slice."""

    def __init__(self, column: pa.ChunkedArray) -> None:
        self._chunks = column.chunks
        self.starts = [0, *accumulate(map(len, self._chunks[:-1]))]

    def numbers(self, start: int, stop: int) -> np.ndarray:
        """Return a view of rows that lie in one chunk without nulls."""
        chunk = bisect_right(self.starts, start) - 1
        first = self.starts[chunk]
        return self._chunks[chunk].to_numpy()[start - first : stop - first]


def chunk_cuts(columns: list[Chunks], size: int) -> list[int] | None:
    """Return the rows at which a chunk starts, or None if the chunks are better joined."""
    cuts = {start for column in columns for start in column.starts} - {0, size}
    return sorted(cuts) if len(cuts) <= size // _SHORTEST_CHUNK else None


def one_array(column: pa.ChunkedArray, start: int, stop: int) -> pa.Array:
    """Return rows start..stop, which are copied only if they span chunks."""
    if stop - start == len(column) and column.num_chunks == 1:
        return column.chunk(0)
    # An empty chunk from the C interface has an offset but no buffer, and cannot be joined.
    chunks = [chunk for chunk in column.slice(start, stop - start).chunks if len(chunk)]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks or [pa.nulls(0, column.type)])


def floats_of(values: pa.Array, dtype: np.dtype) -> np.ndarray:
    """Return numbers of any type, with NaN for a null."""
    if not pa.types.is_floating(values.type):
        values = values.cast(pa.float64(), safe=False)
    return as_floats(values.to_numpy(zero_copy_only=False), dtype)


def buffers_of(columns: list[pa.ChunkedArray]) -> list[np.ndarray]:
    """Return the columns' memory."""
    chunks = [chunk for column in columns for chunk in column.chunks]
    return [np.frombuffer(b, np.uint8) for chunk in chunks for b in chunk.buffers() if b]


def is_list(kind: pa.DataType) -> bool:
    """Return whether this is any of Arrow's types of list."""
    return isinstance(kind, (pa.ListType, pa.LargeListType, pa.FixedSizeListType, *LIST_VIEWS))


@lru_cache
def number_type(arrow_type: pa.DataType) -> np.dtype | None:
    """Return the float type, int64 for every other type of number, or None."""
    if pa.types.is_floating(arrow_type):
        return np.dtype(f"f{arrow_type.byte_width}")
    exact = (pa.types.is_integer, pa.types.is_boolean, pa.types.is_decimal, pa.types.is_null)
    return np.dtype(np.int64) if any(test(arrow_type) for test in exact) else None
