"""Parquet's old times of twelve bytes, which neither of Arrow's units always reads right.

In nanoseconds, a year outside 1678 to 2261 wraps around. In microseconds, finer digits are lost,
and a time before 1970 is 584 years late if it was stored with a negative time of day, as older
versions of PyArrow do. So each is read both ways, unless Spark wrote it.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from .part import leaves_of

LATE = (2**63 // 1000, 2**64 // 1000 + 86_400 * 10**6)
"""The microseconds between which a time that is read too late lands."""


class TimeReading(NamedTuple):
    unit: str = "us"
    needs_mending: bool = False


def reading(coarse: pq.ParquetFile, fine: pq.ParquetFile, names: list[str]) -> TimeReading:
    """How to read these columns of a file, which is open in microseconds and in nanoseconds."""
    if not names or b"org.apache.spark.version" in (coarse.metadata.metadata or {}):
        return TimeReading()
    any_late = any_far = any_finer = False
    both = (file.iter_batches(columns=names, use_threads=False) for file in (coarse, fine))
    for batches in zip(*both, strict=True):
        for times in _times(*batches):
            micros, nanos = (_ticks(each.drop_null()) for each in times)
            late = _are_late(micros, nanos)
            any_late |= bool(late.any())
            any_far |= bool(((micros != nanos // 1000) & ~late).any())
            any_finer |= bool((nanos % 1000).any())
    return TimeReading("ns") if any_finer and not any_far else TimeReading("us", any_late)


def mended(coarse: pa.RecordBatch, fine: pa.RecordBatch) -> pa.RecordBatch:
    """The first, changed in place, so that times at any depth need no new lists around them."""
    for times in _times(coarse, fine):
        micros, nanos = map(_ticks, times)
        np.copyto(micros, nanos // 1000, where=_are_late(micros, nanos))
    return coarse


def _are_late(micros: np.ndarray, nanos: np.ndarray) -> np.ndarray:
    """A time that is truly so late wraps around to exactly the nanoseconds that were read."""
    return (LATE[0] < micros) & (micros < LATE[1]) & (micros * 1000 != nanos)


def _times(coarse: pa.RecordBatch, fine: pa.RecordBatch) -> Iterator[tuple[pa.Array, pa.Array]]:
    pairs = zip(leaves_of(coarse.columns), leaves_of(fine.columns), strict=True)
    return ((one, other) for one, other in pairs if one.type != other.type and len(one))


def _ticks(times: pa.Array) -> np.ndarray:
    return np.frombuffer(times.buffers()[1], np.int64, len(times), 8 * times.offset)
