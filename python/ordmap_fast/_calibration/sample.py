"""A random sample of labelled rows that does not depend on how the rows are split into batches.

This is priority sampling. A row's key is a random number, found from the seed and the row's
position in the whole input, divided by its weight. The rows with the smallest keys are kept, so
heavy rows are sure to be among them. Without weights the sample is uniform.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from .._backends.plan import Plan, Step
from .._backends.statistics import LABEL
from .._engine.keywords import Keywords
from .._engine.request import Context
from .._engine.sample import labelled_rows
from .._reports.adding import add_up, row_counts, summary_sweep
from .columns import remembered
from .fitting import calibration_rows
from .settings import Settings

# Dropping rows copies those that stay, so it waits for too many rows, or too many parts.
_SLACK, _MOST_PARTS = 1.5, 256


class Rows(NamedTuple):
    """Rows in the order of the input: class indices, float64 probabilities, weights and keys."""

    labels: np.ndarray
    proba: np.ndarray
    weights: np.ndarray
    keys: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: np.ndarray) -> Rows:
        return self if kept.all() else Rows(*(column[kept] for column in self))


@dataclass(frozen=True, eq=False)
class Sample:
    """A sample of consecutive rows. ``a + b`` is the sample of the rows of `a` and then of `b`.

    Attributes:
        parts: Every labelled row whose key is under `limit`. They may be more than `size`.
        limit: The smallest key among the rows that were dropped.
        size: How many rows the sample has at most.
        seed: What the keys were drawn from.
        classes: The scale, or None for plain indices.
        remembered: The fields of a `Calibration` that describe the input's columns.
        form: The input's kind and float type.
    """

    parts: tuple[Rows, ...]
    limit: float
    size: int
    seed: int
    classes: tuple[Any, ...] | None
    remembered: dict[str, Any]
    form: tuple[str, str]

    is_a_sample = True

    @property
    def rows(self) -> Rows:
        """The rows of the sample, with their weights as given."""
        return self._trimmed.parts[0]

    @property
    def corrected_weights(self) -> np.ndarray:
        """Each row's weight over its chance to be kept: sums by these estimate the input's."""
        return np.maximum(self.rows.weights, 1 / self._trimmed.limit)

    def __add__(self, later: Sample) -> Sample:
        return self._below(min(self.limit, later.limit))._with(later.parts)

    def _with(self, parts: Sequence[Rows]) -> Sample:
        added = (part.where(part.keys < self.limit) for part in parts)
        both = replace(self, parts=(*self.parts, *(part for part in added if len(part.keys))))
        count = sum(len(part.keys) for part in both.parts)
        crowded = count > _SLACK * self.size or len(both.parts) > _MOST_PARTS
        return both._trimmed if crowded else both

    def _below(self, limit: float) -> Sample:
        if limit == self.limit:
            return self
        parts = tuple(part.where(part.keys < limit) for part in self.parts)
        return replace(self, parts=parts, limit=limit)

    @cached_property
    def _trimmed(self) -> Sample:
        """The same sample in one part, without any row too many."""
        keys = np.concatenate([part.keys for part in self.parts])
        limit = self.limit if len(keys) <= self.size else np.partition(keys, self.size)[self.size]
        return replace(self, parts=(Rows.joined(self._below(limit).parts),), limit=float(limit))


def sample_of(
    y_true: Any,
    proba: Any,
    sample_weight: Any,
    keywords: Keywords,
    settings: Settings,
) -> Sample:
    """Check a batch and return its sample."""
    sweep = summary_sweep(_counts, y_true, proba, sample_weight, keywords)
    add_up(sweep, sample_weight)  # This checks every row and its weight.
    first_row = sweep.excerpt.first_row if sweep.excerpt else 0
    sweep = sweep.asking(labelled_rows)
    weight_column, scale = sweep.column(sample_weight, "sample_weight"), sweep.setup.scale

    def read(start: int, stop: int) -> Rows:
        labels, rows = outs = sweep.new_outs(stop - start, float)
        sweep.fill(start, stop, outs)
        weights = np.ones(stop - start)
        if weight_column is not None:
            weights[:] = weight_column.numbers(start, stop)
        counts = (labels >= 0) & (weights > 0)
        indices = np.where(counts, labels, 0).astype(np.intp)
        keys = _keys(settings.seed, first_row + start, weights)
        return Rows(indices, rows, weights, keys).where(counts)

    no_rows = Rows(np.empty(0, np.intp), np.empty((0, scale.size)), np.empty(0), np.empty(0))
    sample = Sample(
        parts=(no_rows,),
        limit=np.inf,
        size=calibration_rows(scale.size, settings.coverage, settings.miss_distance),
        seed=settings.seed,
        classes=tuple(scale.classes) if scale.named else None,
        remembered=remembered(sweep),
        form=(sweep.setup.plan.reading.kind, sweep.matrix.float_type),
    )

    def take(rows: Rows) -> None:
        nonlocal sample
        sample = sample._with([rows])

    sweep.each(read, take)
    return sample


def _keys(seed: int, first_row: int, weights: np.ndarray) -> np.ndarray:
    """Return the keys of consecutive rows. Their random numbers are SplitMix64's."""
    bits = np.arange(first_row, first_row + len(weights), dtype=np.uint64)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits += np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(31)
    uniform = ((bits >> np.uint64(12)) + 0.5) / 2**52
    return uniform / np.maximum(weights, np.finfo(float).tiny)


def _counts(context: Context, _: bool, weighted: bool) -> Plan:
    plan = context.plan([Step(LABEL)], weighted)
    plan.add_tally("rows", row_counts(context))
    return plan
