"""Histograms of a fixed size, from which any number of rows can be drawn."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, Unpack

import numpy as np

from .._backends import statistics
from .._backends.plan import Axis, Plan, Step, Term
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .._engine.sweep import Sweep
from .._rows.scores import entropy_step
from .adding import add_up, summary_sweep
from .summarising import summarised
from .summary import Line, Summary, cell, require_count, scale_text
from .totals import Totals

# Far finer than a picture needs: the range that the rows fill is only known at the end.
DEVIATION_BINS = 1 << 14
ENTROPY_BINS = 1 << 12
GAINS = {
    "weight": Term(),
    "entropy": Term("entropy"),
    "expected": Term("expected_gain"),
    "gain": Term("gain"),
    "weight²": Term(power=2),
    "weight² gain": Term("gain", power=2),
    "weight² gain²": Term("gain", "gain", power=2),
}


class Gains(NamedTuple):
    """Means over groups of rows, by entropy. A gain is the mode's error less the median's."""

    entropy: np.ndarray
    expected: np.ndarray
    observed: np.ndarray
    standard_error: np.ndarray


class Row(NamedTuple):
    """One row's class probabilities, its unimodal projection, and its decisions as indices."""

    proba: np.ndarray
    nearest: np.ndarray
    mode: int
    ord_map: int
    deviation: float


@dataclass(frozen=True, eq=False, repr=False)
class Profile(Summary):
    """What the pictures need of many rows. `a + b` is the profile of both batches.

    >>> first = Profile.of([0], [[0.4, 0.2, 0.4]])
    >>> second = Profile.of([1], [[0.2, 0.6, 0.2]])
    >>> (first + second).unimodality_rate
    0.5
    """

    _totals: Totals
    labelled: bool
    _farthest: Row | None

    @classmethod
    @with_keywords
    def of(
        cls, y_true: Any, proba: Any, sample_weight: Any = None, **keywords: Unpack[Keywords]
    ) -> Profile:
        """The profile of one batch. Takes the arguments of `ordmap_fast.evaluate`."""
        return summarised(_profile, y_true, proba, {"sample_weight": sample_weight}, keywords)

    def __add__(self, other: Profile) -> Profile:
        if not isinstance(other, Profile):
            return NotImplemented
        if self.labelled != other.labelled:
            raise ValueError("profiles add up only if both or neither has labels")
        farthest = max(self, other, key=lambda profile: profile.largest_deviation)._farthest
        return Profile(self._totals + other._totals, self.labelled, farthest)

    @property
    def classes(self) -> tuple[Any, ...]:
        return self._totals.classes

    @property
    def deviation_weights(self) -> np.ndarray:
        """The weight of the unimodal rows, then that of each bin of deviations."""
        cells, weights = self._totals.tables["deviations"].sparse().entries
        return np.bincount(cells, weights, DEVIATION_BINS + 1)

    @property
    def entropy_sums(self) -> np.ndarray:
        """For each bin of entropy, the sums that `gains` unpacks."""
        return np.concatenate([self._totals.dense("entropies")[name] for name in GAINS])

    @property
    def farthest(self) -> Row:
        """The first row with the largest deviation."""
        if self._farthest is None:
            raise ValueError("there are no rows to draw")
        return self._farthest

    @property
    def largest_deviation(self) -> float:
        return self._farthest.deviation if self._farthest else -np.inf

    @property
    def unimodality_rate(self) -> float:
        return float(self._deviation_shares()[0])

    def histogram(self, bars: int) -> tuple[np.ndarray, np.ndarray]:
        """The share of all rows in up to `bars` ranges of deviation above 0, and their edges."""
        require_count(bars, "bars")
        shares = self._deviation_shares()[1:]
        used = max(1, len(np.trim_zeros(shares, "b")))
        width = -(-used // bars)
        heights = np.add.reduceat(shares[:used], np.arange(0, used, width))
        return heights, np.arange(len(heights) + 1) * width / DEVIATION_BINS

    def gains(self, groups: int) -> Gains:
        """The gain in each of at most `groups` ranges of entropy, which hold about equal weight."""
        require_count(groups, "groups")
        self._require_rows()
        sums = self.entropy_sums[:, self.entropy_sums[0] > 0]
        middle = (np.cumsum(sums[0]) - sums[0] / 2) / sums[0].sum()
        _, starts = np.unique((middle * groups).astype(int), return_index=True)
        w, entropy, expected, gain, w2, w2_gain, w2_gain2 = np.add.reduceat(sums, starts, axis=1)
        mean = gain / w if self.labelled else np.full(len(w), np.nan)
        spread = np.maximum(w2_gain2 - 2 * mean * w2_gain + mean**2 * w2, 0)
        return Gains(entropy / w, expected / w, mean, np.sqrt(spread) / w)

    def _deviation_shares(self) -> np.ndarray:
        self._require_rows()
        return self.deviation_weights / self.deviation_weights.sum()

    def _require_rows(self) -> None:
        if not self.deviation_weights.any():
            raise ValueError("there are no rows to draw")

    def _caption(self) -> str:
        return f"profile; classes: {scale_text(self.classes)}"

    def _lines(self) -> list[Line]:
        weight = float(self.deviation_weights.sum())
        return [("weight", cell(weight)), ("largest_deviation", cell(self.largest_deviation))]


def _histograms(context: Context, _: bool, weighted: bool) -> Plan:
    deviation, entropy = Step(statistics.UNIMODALITY_DEVIATION), entropy_step(context)
    plan = context.plan([deviation, entropy, Step(statistics.MEDIAN_GAIN)], weighted)
    by_deviation = Axis(deviation.name, DEVIATION_BINS + 1, scale=DEVIATION_BINS)
    by_entropy = Axis(entropy.name, ENTROPY_BINS + 1, scale=ENTROPY_BINS / math.log2(context.size))
    plan.add_tally("deviations", {"weight": Term()}, by_deviation)
    plan.add_tally("entropies", GAINS, by_entropy)
    return plan


def _deviations(context: Context) -> Plan:
    return context.plan([Step(statistics.UNIMODALITY_DEVIATION), Step(statistics.LABEL)])


def _row(context: Context) -> Plan:
    proba = context.step_by_class(statistics.PROBABILITIES)
    nearest = context.step_by_class(statistics.PROJECT_UNIMODAL)
    return context.plan([proba, nearest, Step(statistics.RULES)])


def _profile(y_true: Any, proba: Any, columns: Any, keywords: Keywords) -> Profile:
    weights = columns["sample_weight"]
    sweep = summary_sweep(_histograms, y_true, proba, weights, keywords)
    return Profile(add_up(sweep, weights), y_true is not None, _farthest(sweep, weights))


def _farthest(sweep: Sweep, sample_weight: Any) -> Row | None:
    """Of the rows that are scored and carry weight. No sum can tell which it is."""
    sweep, weights = sweep.asking(_deviations), sweep.column(sample_weight, "sample_weight")
    found = [(-1.0, 0)]

    def search(start: int, stop: int) -> tuple[float, int]:
        deviations, labels = outs = sweep.new_outs(stop - start)
        sweep.fill(start, stop, outs)
        weighed = (labels >= 0) & (weights is None or weights.numbers(start, stop) > 0)
        deviations[~weighed] = -1
        return float(deviations.max()), -start - int(deviations.argmax())

    sweep.each(search, found.append)
    deviation, row = max(found)
    if deviation < 0:
        return None
    sweep = sweep.asking(_row)
    sweep.fill(-row, 1 - row, outs := sweep.new_outs(1))
    (proba,), (nearest,), ((median, mode, _),) = outs
    return Row(proba, nearest, int(mode), int(median), deviation)
