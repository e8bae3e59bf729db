"""The one interface between the engine and the backends."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

THRESHOLD_KINDS = ("cdf", "survival", "coral", "corn")
"""The kinds with a column for each of the K-1 thresholds."""

NEGATIVE_FLOOR = -1e-6
"""A probability down to this is rounding noise, and counts as 0."""

SPLIT_TIE = 1e-13
"""Unimodal fits whose distances differ by no more than this are equally near."""

MISSING, UNKNOWN = -1, -2
"""The class index of an absent label, and of one that is not on the scale."""


class Plan(NamedTuple):
    """What to compute for each row.

    Attributes:
        statistic: The name of the row function.
        parameters: Its numbers, flat, as float64.
        outputs: How many values it gives for each row.
        kind: What the input's numbers are.
        class_count: K.
        slots: For each input column, the index of its class or threshold.
        tie: The relative rounding of the input: the t of the tie rule.
        tolerance: How far the total of probabilities may be from 1.
        repair: Whether cumulative values that cross get their isotonic fit.
        propagate: Whether a missing row gives NaN, -1 or False instead of being bad.
    """

    statistic: str
    parameters: np.ndarray
    outputs: int
    kind: str
    class_count: int
    slots: Sequence[int]
    tie: float
    tolerance: float
    repair: bool
    propagate: bool

    @property
    def slack(self) -> float:
        """How much two probabilities may differ and be equal: differences carry rounding."""
        return self.tie if self.kind in ("cdf", "survival") else 0.0

    def slot_array(self) -> np.ndarray:
        """Return `slots` as int32."""
        if isinstance(self.slots, range):
            return np.arange(len(self.slots), dtype=np.int32)
        return np.array(self.slots, np.int32)


class Labels(NamedTuple):
    """True classes: ``table[codes - first]``, or the codes themselves without a table."""

    codes: np.ndarray
    table: np.ndarray | None = None
    first: int = 0

    def indices(self, class_count: int) -> np.ndarray:
        """Return each row's class index, MISSING or UNKNOWN."""
        offset = np.subtract(self.codes, self.first, dtype=np.int64)
        size = class_count if self.table is None else len(self.table)
        found = offset if self.table is None else self.table.take(offset, mode="clip")
        return np.where(offset.view(np.uint64) < size, found, UNKNOWN)


Source = np.ndarray | list[np.ndarray]
"""Aligned native float32 or float64: a matrix with any strides, or a list of its columns."""

Kernel = Callable[[Source, np.ndarray, int, np.ndarray | None, np.ndarray | None, int], int]
"""``kernel(source, out, threads, *labels)`` fills `out` and returns the first bad row, or -1."""


def missing_value(dtype: np.dtype) -> float:
    """Return what a missing row gives in an output of `dtype`."""
    return np.nan if dtype.kind == "f" else -float(dtype.kind == "i")
