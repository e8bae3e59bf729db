"""A sample of labelled rows that does not depend on how the input is split. It has two parts.

The runs are a few rows at each multiple of a stride. The stride doubles whenever the input has
grown too long for it, which drops every other run. So a stream that does not know its length ends
with the same runs as an array of the same rows.

The runs miss a class that is rare, or whose rows are mostly left out. So the sample also takes the
first rows of each class, wherever they lie.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._backends.plan import Plan, Step
from .._backends.statistics import LABEL, PROBABILITIES
from .pieces import growing, split
from .request import Context
from .sweep import Sweep

_MOST_RUNS = 64
_LONGEST_RUN = 64
_RUN_ENTRIES = 1 << 12
_FIRST_ROWS = 1 << 11
_LONG_GAP = 1 << 10  # Reading so many rows costs about as much as starting another piece.
_IN_FLOAT64 = replace(PROBABILITIES, single={})  # As a calibration's map sees them.


@dataclass(frozen=True)
class Sample:
    """The sampled rows among consecutive ones. ``a + b`` is the sample of `a` and then `b`.

    Attributes:
        stop: The position in the whole input at which those rows end.
        positions: The position of each sampled row. Rows that are left out are not sampled.
        labels: Its class index.
        proba: Its probabilities, before any calibration.
    """

    stop: int
    positions: np.ndarray
    labels: np.ndarray
    proba: np.ndarray

    @property
    def class_count(self) -> int:
        return int(self.proba.shape[1])

    def __add__(self, later: Sample) -> Sample:
        both = _joined([self, later])
        return both.where(both._is_in_a_run() | both._is_early())

    def where(self, chosen: np.ndarray) -> Sample:
        """Return the rows that a mask or indices choose."""
        return Sample(self.stop, self.positions[chosen], self.labels[chosen], self.proba[chosen])

    def runs(self) -> Sample:
        """Return the runs alone, in which each class has about its share of the input."""
        return self.where(self._is_in_a_run())

    def class_weights(self) -> np.ndarray:
        """Return about how many rows of the input a sampled row of each class stands for."""
        length, stride = run_length_and_stride(self.stop, self.class_count)
        rows = np.where(self._is_early(), 1, stride / length)
        sampled = np.bincount(self.labels, minlength=self.class_count)
        in_input = np.bincount(self.labels, rows, minlength=self.class_count)
        return np.maximum(in_input, 1) / np.maximum(sampled, 1)

    def _is_in_a_run(self) -> np.ndarray:
        length, stride = run_length_and_stride(self.stop, self.class_count)
        return self.positions % stride < length

    def _is_early(self) -> np.ndarray:
        return _earlier_of_same_class(self.labels) < _rows_of_each_class(self.class_count)


def run_length_and_stride(rows: int, class_count: int) -> tuple[int, int]:
    """Return which of so many rows are in the runs: those with ``position % stride < length``."""
    length = stride = max(1, min(_LONGEST_RUN, _RUN_ENTRIES // class_count))
    while rows > stride * _MOST_RUNS:
        stride *= 2
    return length, stride


def runs_of(sweep: Sweep, first_row: int) -> Sample:
    """Return the runs of a sweep that starts at `first_row` of the whole input."""
    pieces = [
        piece
        for begin, end in _runs(first_row, first_row + sweep.size, sweep.setup.scale.size)
        for piece in split(begin - first_row, end - first_row, sweep.cuts, sweep.size + 1)
    ]
    return _read(_as_labelled_rows(sweep), first_row, pieces)


def completed(runs: Sample, sweep: Sweep, first_row: int) -> Sample:
    """Return the sample of a sweep: its runs, and the first rows of each class.

    This reads on for as long as a class has too few rows, and mostly just the labels.
    """
    class_count = runs.class_count
    length, stride = run_length_and_stride(runs.stop, class_count)
    if length == stride:  # The runs hold every row.
        return runs
    sweep = _as_labelled_rows(sweep)
    assert sweep.labels is not None
    parts, lacking = [runs], np.full(class_count, _rows_of_each_class(class_count))
    for start, stop in growing(sweep.size, sweep.cuts, _FIRST_ROWS, sweep.longest_piece(True)):
        if not lacking.any():
            break
        labels = sweep.setup.encoder.encode(sweep.labels.read(start, stop)).indices(class_count)
        wanted = np.flatnonzero((labels >= 0) & (lacking > 0).take(labels, mode="clip"))
        if len(wanted):
            rows = _read(sweep, first_row, _pieces_around(start + wanted))
            rows = rows.where(np.flatnonzero((lacking > 0)[rows.labels]))
            rows = rows.where(_earlier_of_same_class(rows.labels) < lacking[rows.labels])
            lacking -= np.bincount(rows.labels, minlength=class_count)
            parts.append(rows)
    sample = _joined(parts)
    _, each_once = np.unique(sample.positions, return_index=True)
    return sample.where(each_once)


def _rows_of_each_class(class_count: int) -> int:
    """Return how many first rows a class gets. Together they are a quarter of the most in runs."""
    length, _ = run_length_and_stride(0, class_count)
    return length * _MOST_RUNS // (4 * class_count)


def _earlier_of_same_class(labels: np.ndarray) -> np.ndarray:
    """Return how many rows before each have its label.

    >>> _earlier_of_same_class(np.array([2, 0, 2, 2, 0])).tolist()
    [0, 0, 1, 2, 1]
    """
    order = np.argsort(labels.astype(np.uint16), kind="stable")  # NumPy sorts these in one pass.
    counts = np.bincount(labels)
    earlier = np.empty(len(labels), np.intp)
    earlier[order] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    return earlier


def _pieces_around(rows: np.ndarray) -> list[tuple[int, int]]:
    """Return pieces that hold these rising rows, and skip the long gaps between them."""
    groups = np.split(rows, 1 + np.flatnonzero(np.diff(rows) > _LONG_GAP))
    return [(int(group[0]), int(group[-1]) + 1) for group in groups]


def _joined(parts: list[Sample]) -> Sample:
    return Sample(
        parts[-1].stop,
        np.concatenate([part.positions for part in parts]),
        np.concatenate([part.labels for part in parts]),
        np.concatenate([part.proba for part in parts]),
    )


def _as_labelled_rows(sweep: Sweep) -> Sweep:
    # Without the calibration, its classes and what it knows of the columns must be spelled out.
    scale = sweep.setup.scale
    columns = [scale.classes[slot] for slot in scale.slots]
    return sweep.asking(labelled_rows, classes=scale.classes, columns=columns, calibration=None)


def _read(sweep: Sweep, first_row: int, pieces: list[tuple[int, int]]) -> Sample:
    """Return the rows of these pieces that are not left out."""
    count = sum(end - begin for begin, end in pieces)
    positions = np.empty(count, np.int64)
    labels, proba = sweep.new_outs(count, float)
    filled = 0
    for begin, end in pieces:
        rows = slice(filled, filled + end - begin)
        sweep.fill(begin, end, [labels[rows], proba[rows]])
        positions[rows] = np.arange(first_row + begin, first_row + end)
        filled = rows.stop
    stop, kept = first_row + sweep.size, labels >= 0
    if not kept.all():
        positions, labels, proba = positions[kept], labels[kept], proba[kept]
    return Sample(stop, positions, labels.astype(np.intp), proba)


def _runs(start: int, stop: int, class_count: int) -> list[tuple[int, int]]:
    """Return the sampled runs within start..stop, of an input that ends at `stop`."""
    length, stride = run_length_and_stride(stop, class_count)
    if length == stride:
        return [(start, stop)]
    firsts = range(start - start % stride, stop, stride)
    runs = [(max(first, start), min(first + length, stop)) for first in firsts]
    return [(begin, end) for begin, end in runs if begin < end]


def labelled_rows(context: Context) -> Plan:
    """The recipe for each row's class index, and its class probabilities in float64."""
    return context.plan([Step(LABEL), context.step_by_class(_IN_FLOAT64)])
