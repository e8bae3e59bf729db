"""What a reader of any format gives."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

BATCH_BYTES = 16 << 20

Batches = Iterator[tuple[pa.RecordBatch, float]]
"""Batches in file order, each with the share of the file that has been read."""


@dataclass(frozen=True)
class Part:
    """One input file. It is open only while `read` runs, so a folder may hold any number."""

    path: Path
    schema: pa.Schema
    read: Callable[[list[str]], Batches]
    """Gives at least the named columns."""
    separator: str | None = None
    """Set for delimited text, whose columns are all read as they were typed."""


def rows_per_batch(rows: int, size: int) -> int:
    """How many rows fill a batch, if `rows` of them take `size` bytes."""
    return max(1, min(BATCH_BYTES * rows // max(size, 1), 1 << 18))
