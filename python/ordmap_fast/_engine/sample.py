"""A sample of labelled rows from all over the input, chosen by their positions alone.

It takes short runs of rows that start at the multiples of a stride. The stride doubles whenever
the input has grown too long for it, which drops every other run. So a stream that does not know
its length ends with the same sample as an array of the same rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from .._backends.plan import Plan, Step
from .._backends.statistics import LABEL, PROBABILITIES
from .pieces import split
from .request import Context
from .sweep import Sweep

_MOST_RUNS = 64
_LONGEST_RUN = 64
_RUN_ENTRIES = 1 << 12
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

    def __add__(self, later: Sample) -> Sample:
        length, stride = run_length_and_stride(later.stop, self.proba.shape[1])
        kept = self.positions % stride < length
        return Sample(
            later.stop,
            np.concatenate([self.positions[kept], later.positions]),
            np.concatenate([self.labels[kept], later.labels]),
            np.concatenate([self.proba[kept], later.proba]),
        )


def run_length_and_stride(rows: int, class_count: int) -> tuple[int, int]:
    """Return which of so many rows are sampled: those with ``position % stride < length``."""
    length = stride = max(1, min(_LONGEST_RUN, _RUN_ENTRIES // class_count))
    while rows > stride * _MOST_RUNS:
        stride *= 2
    return length, stride


def sample_of(sweep: Sweep, first_row: int) -> Sample:
    """Return the sampled rows of a sweep that starts at `first_row` of the whole input."""
    scale, stop = sweep.setup.scale, first_row + sweep.size
    # Without the calibration, its classes and what it knows of the columns must be spelled out.
    columns = [scale.classes[slot] for slot in scale.slots]
    sweep = sweep.asking(labelled_rows, classes=scale.classes, columns=columns, calibration=None)
    pieces = [
        piece
        for begin, end in _runs(first_row, stop, scale.size)
        for piece in split(begin - first_row, end - first_row, sweep.cuts, sweep.size + 1)
    ]
    count = sum(end - begin for begin, end in pieces)
    positions = np.empty(count, np.int64)
    labels, proba = sweep.new_outs(count, float)
    filled = 0
    for begin, end in pieces:
        rows = slice(filled, filled + end - begin)
        sweep.fill(begin, end, [labels[rows], proba[rows]])
        positions[rows] = np.arange(first_row + begin, first_row + end)
        filled = rows.stop
    kept = labels >= 0
    return Sample(stop, positions[kept], labels[kept].astype(np.intp), proba[kept])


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
