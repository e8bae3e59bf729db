"""The one interface between the engine and the backends: read, map, compute, then store or add."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from .device import DeviceRows
from .statistics import Statistic

THRESHOLD_KINDS = ("cdf", "survival", "coral", "corn")
"""The kinds with a column for each of the K-1 thresholds."""

NEGATIVE_FLOOR = -1e-6
"""A probability down to this is rounding noise, and counts as 0."""

SPLIT_TIE = 1e-13
"""Unimodal fits whose distances differ by no more than this are equally near."""

MISSING, UNKNOWN, IGNORED = -1, -2, -3
"""The class index of an absent label, of one that is not on the scale, and of one to leave out."""

MARKS = ("weighed", "kept", "dropped", "ignored")
"""What follows a row's results in a tally, each 1 or 0. A weighed row is kept and has weight."""


class Reading(NamedTuple):
    """How a row's numbers become class masses.

    Attributes:
        kind: What the numbers are.
        class_count: K.
        slots: For each input column, the index of its class or threshold.
        tie: The relative rounding of the input: the t of the tie rule.
        tolerance: How far the total of probabilities may be from 1.
        repair: Whether cumulative values that cross get their isotonic fit.
        propagate: Whether a missing row is left out instead of being bad.
    """

    kind: str
    class_count: int
    slots: Sequence[int]
    tie: float
    tolerance: float
    repair: bool
    propagate: bool

    @property
    def by_threshold(self) -> bool:
        """Whether the columns are thresholds, not classes."""
        return self.kind in THRESHOLD_KINDS


class Step(NamedTuple):
    """A statistic, its numbers as flat float64, and how many results it gives for each row."""

    statistic: Statistic
    parameters: np.ndarray
    outputs: int


class Tally(NamedTuple):
    """A table of sums for each group. Results are counted through all steps, and then `MARKS`.

    Attributes:
        axes: Up to two (result, scale, size). A row is at ``ceil(result * scale)``, or the last
            place. With a scale of 1, the result is a place already.
        terms: Rows of (power, result, other): the row's weight to that power, times the result,
            times the other unless that is -1. Results are 0 for a row that is not weighed.
    """

    axes: tuple[tuple[int, float, int], ...]
    terms: np.ndarray


class Plan(NamedTuple):
    """What to do with each row. `map` holds the numbers of a calibration."""

    reading: Reading
    map: np.ndarray | None
    steps: tuple[Step, ...]
    tallies: tuple[Tally, ...] = ()

    @property
    def slack(self) -> float:
        """How much two probabilities may differ and be equal: differences carry rounding."""
        subtracted = self.reading.kind in ("cdf", "survival") and self.map is None
        return self.reading.tie if subtracted else 0.0

    @property
    def outputs(self) -> int:
        """How many results all steps give for each row."""
        return sum(step.outputs for step in self.steps)

    @property
    def wants_log_mass(self) -> bool:
        """Whether a step takes the logarithm of the label's mass."""
        return any(step.statistic.takes_log for step in self.steps)

    @property
    def single_suffices(self) -> bool:
        """Whether narrow input may be computed in float32."""
        kind, classes, slots, _, tolerance, repair, _ = self.reading
        # Differences are rounded, which a repair or the check of their total would feel.
        delicate = self.reading.by_threshold and (repair or len(slots) == classes)
        return not (delicate or tolerance > 0.5 or self.map is not None) and all(
            classes <= statistic.single.get(kind, 0) and statistic.single_with(parameters)
            for statistic, parameters, _ in self.steps
        )


class Codes(NamedTuple):
    """Indices of classes or groups: ``table[codes - first]``, or without a table the difference."""

    codes: Any  # An array of signed integers, or `DeviceRows` for a kernel on that device.
    table: np.ndarray | None = None
    first: int = 0

    def rows(self, rows: slice) -> "Codes":
        """Return the codes of some rows."""
        return Codes(self.codes[rows], self.table, self.first)

    def indices(self, count: int) -> np.ndarray:
        """Return each row's index below `count`, or what stands for none."""
        offset = np.subtract(self.codes, self.first, dtype=np.int64)
        size = count if self.table is None else len(self.table)
        found = offset if self.table is None else self.table.take(offset, mode="clip")
        return np.where(offset.view(np.uint64) < size, found, np.int64(UNKNOWN))


class Runs(NamedTuple):
    """Rows in a stack of matrices, such as small images, after the first `skipped`."""

    stack: np.ndarray
    skipped: int


Source = np.ndarray | list[np.ndarray] | Runs | DeviceRows
"""Aligned native floats of 16 to 64 bits, with any strides: a matrix, its columns, or runs.

`DeviceRows` go to the CUDA backend alone. Its weights and outs may be such too, or on the host.
"""


class Kernel(Protocol):
    """Carries out a plan. Both methods return the first bad row, or -1."""

    def fill(
        self, rows: int, source: Source, labels: Codes | None, outs: list[Any], threads: int, /
    ) -> int:
        """Write each step's results into its array of `outs`."""

    def add(
        self,
        rows: int,
        source: Source,
        labels: Codes | None,
        groups: Codes | None,
        group_count: int,
        weights: Any,
        tables: list[np.ndarray],
        /,
    ) -> int:
        """Add to each tally's float64 table of shape (groups x cells, terms).

        An int64 table of shape (rows,) instead gets each row's cell, or -1 if it is not weighed.
        """


def missing_value(dtype: np.dtype) -> float:
    """Return what a missing row gives in an output of `dtype`."""
    return np.nan if dtype.kind == "f" else -float(dtype.kind == "i")
