"""How much of a table is in memory at once. Every reader and writer takes its sizes from here."""

import os

VARIABLE = "ORDMAP_BATCH_BYTES"
DEFAULT_BYTES = 16 << 20
LARGEST_BYTES = 1 << 30
SMALLEST_BYTES = 16
"""Readers take down to a sixteenth of a batch at a time, and that must be at least one byte."""
MOST_ROWS = 1 << 18


def batch_bytes() -> int:
    """The size of a batch. The environment is read at each call, so it can be set at any time."""
    text = os.environ.get(VARIABLE) or str(DEFAULT_BYTES)
    if not text.isdecimal() or not SMALLEST_BYTES <= int(text) <= LARGEST_BYTES:
        raise ValueError(
            f"{VARIABLE} is {text!r}: unset it, or give a number of bytes from {SMALLEST_BYTES} to"
            f" {LARGEST_BYTES}"
        )
    return int(text)


def rows_per_batch(rows: int, size: int) -> int:
    """How many rows fill a batch, if `rows` of them take `size` bytes."""
    return max(1, min(batch_bytes() * rows // max(size, 1), MOST_ROWS))
