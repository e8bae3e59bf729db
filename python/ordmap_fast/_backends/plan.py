"""The one interface between the engine and the backends: read, map, compute, then store or add."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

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


class Step:
    """A statistic to compute for each row.

    Attributes:
        statistic: What is computed.
        parameters: The statistic's numbers, such as the levels of quantiles, as flat float64.
        entries: If a row has several results, what each one is for: a level, a class, a field of
            the statistic. None if a row has a single result, and so no axis of them.
        name: What terms and axes call the results. By default it is the statistic's name.
        by_class: Whether the entries are the classes.
        shape: That of one row's results.
        outputs: How many results a row has.
    """

    def __init__(
        self,
        statistic: Statistic,
        parameters: ArrayLike = (),
        entries: Sequence[Any] | None = None,
        *,
        name: str | None = None,
        by_class: bool = False,
    ) -> None:
        if entries is None and statistic.fields:
            entries = statistic.fields
        self.statistic = statistic
        self.parameters = np.ascontiguousarray(parameters, float).reshape(-1)
        self.entries = entries
        self.name = name or statistic.name
        self.by_class = by_class
        self.shape: tuple[int, ...] = () if entries is None else (len(entries),)
        self.outputs = math.prod(self.shape)


ResultName = str | tuple[str, int]
"""The name of a step, of a statistic's field or of a mark; or (step, index) for one entry."""


class Term(NamedTuple):
    """What each row adds to a sum: ``weight ** power * result * other``.

    `Term()` adds the weight itself. If `result` is a step with entries, each entry has a sum.
    The results of steps are 0 for a row that is not weighed.
    """

    result: ResultName = "weighed"
    other: ResultName | None = None
    power: int = 1


class Axis(NamedTuple):
    """An axis of `size` bins. A row is in bin ``ceil(result * scale)``, or else in the last one.

    With a scale of 1, the result must be the index of a bin already, as a decision is.
    """

    result: ResultName
    size: int
    scale: float = 1


class Tally(NamedTuple):
    """A table of sums for each group, as `Plan.add_tally` makes it.

    A kernel knows a result by its place: a row's results are counted through all steps, and then
    through `MARKS`.

    Attributes:
        name: That of the table.
        axes: The (place, scale, size) of each `Axis`. Together they give a row's cell.
        terms: An int32 row of (power, place, other place or -1) for each of a cell's sums.
        term_indices: For each term's name, which of a cell's sums are that term's.
    """

    name: str
    axes: tuple[tuple[int, float, int], ...]
    terms: np.ndarray
    term_indices: dict[str, int | slice]

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of one group's cells."""
        return tuple([size for _, _, size in self.axes])


@dataclass(eq=False)
class Plan:
    """What to do with each row. It must not change once a backend has prepared it.

    Attributes:
        reading: How the row becomes class masses.
        map: The numbers of the calibration that is applied to those, if there is one.
        steps: What is computed from them.
        weighted: Whether the rows come with weights.
        tallies: The tables that the results are added to. Without any, they are stored.
    """

    reading: Reading
    map: np.ndarray | None
    steps: tuple[Step, ...]
    weighted: bool = False
    tallies: list[Tally] = field(default_factory=list)

    def add_tally(self, name: str, terms: Mapping[str, Term], *axes: Axis) -> None:
        """Ask for a table with up to two axes, which has a sum of each term in every cell."""
        sums: list[tuple[int, int, int]] = []
        indices: dict[str, int | slice] = {}
        for term_name, term in terms.items():
            power = term.power if self.weighted else 0
            other = -1 if term.other is None else self._place(term.other)
            if term.result in self._steps_with_entries:
                step, first = self._steps_with_entries[term.result], self._place(term.result)
                indices[term_name] = slice(len(sums), len(sums) + step.outputs)
                sums += [(power, first + entry, other) for entry in range(step.outputs)]
            else:
                summed = (power, self._place(term.result), other)
                if summed not in sums:  # Without weights, terms that differ in power share a sum.
                    sums.append(summed)
                indices[term_name] = sums.index(summed)
        placed = tuple((self._place(axis.result), float(axis.scale), axis.size) for axis in axes)
        self.tallies.append(Tally(name, placed, np.array(sums, np.int32), indices))

    def _place(self, result: ResultName) -> int:
        """Return where a result is among all of a row's. Of several, that is the first."""
        if isinstance(result, tuple):
            step_name, entry = result
            return self._places[step_name] + entry
        if result == "weighed" and not self.weighted:
            return self._places["kept"]
        return self._places[result]

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {}
        first = 0
        for step in self.steps:
            places[step.name] = first
            for place, field_name in enumerate(step.statistic.fields, first):
                places[field_name] = place
            first += step.outputs
        for place, mark in enumerate(MARKS, first):
            places[mark] = place
        return places

    @cached_property
    def _steps_with_entries(self) -> dict[ResultName, Step]:
        return {step.name: step for step in self.steps if step.entries is not None}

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
        if delicate or tolerance > 0.5 or self.map is not None:
            return False
        return all(
            classes <= step.statistic.single.get(kind, 0)
            and step.statistic.single_with(step.parameters)
            for step in self.steps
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
