"""Histograms of a fixed size, from which any number of rows can be drawn."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

import ordmap_fast as om
from ordmap_fast._engine.statistic import Statistic
from ordmap_fast._engine.summary import Summary, SummarySweep
from ordmap_fast._engine.sweep import Sweep
from ordmap_fast._intake import is_lazy
from ordmap_fast._intake.scale import brief
from ordmap_fast._reports.evaluation import read_weights
from ordmap_fast._rows.decisions import MEDIAN, MODE
from ordmap_fast._rows.probabilities import PROBABILITIES
from ordmap_fast._rows.unimodality import PROJECTION

# Far finer than a picture needs: the range that the rows fill is only known at the end.
DEVIATION_BINS = 1 << 14
ENTROPY_BINS = 1 << 12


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


@dataclass(frozen=True, eq=False)
class Profile:
    """What the pictures need of many rows. `a + b` is the profile of both batches.

    >>> first = Profile.of([0], [[0.4, 0.2, 0.4]])
    >>> second = Profile.of([1], [[0.2, 0.6, 0.2]])
    >>> (first + second).unimodality_rate
    0.5
    """

    classes: tuple[Any, ...]
    labelled: bool
    deviation_weights: np.ndarray
    """The weight of the unimodal rows, then that of each bin of deviations."""
    entropy_sums: np.ndarray
    """For each bin of entropy, the sums that `gains` unpacks."""
    _farthest: Row | None

    @classmethod
    def of(cls, y_true: Any, proba: Any, sample_weight: Any = None, **keywords: Any) -> Profile:
        """The profile of one batch. Takes the arguments of `ordmap_fast.evaluate`."""
        batch = _Batch(y_true, proba, sample_weight, keywords)
        sums = batch.deviation_weights(), batch.entropy_sums()
        return cls(batch.classes, batch.labelled, *sums, batch.farthest())

    def __add__(self, other: Profile) -> Profile:
        if not isinstance(other, Profile):
            return NotImplemented
        if self.classes != other.classes:
            raise ValueError(
                "cannot add profiles of different scales:"
                f" {brief(self.classes)} and {brief(other.classes)}"
            )
        if self.labelled != other.labelled:
            raise ValueError("profiles add up only if both or neither has labels")
        return Profile(
            self.classes,
            self.labelled,
            self.deviation_weights + other.deviation_weights,
            self.entropy_sums + other.entropy_sums,
            max(self, other, key=lambda profile: profile.largest_deviation)._farthest,
        )

    def __radd__(self, other: int) -> Profile:
        return self if other == 0 else NotImplemented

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
        _require_count(bars, "bars")
        shares = self._deviation_shares()[1:]
        used = max(1, len(np.trim_zeros(shares, "b")))
        width = -(-used // bars)
        heights = np.add.reduceat(shares[:used], np.arange(0, used, width))
        return heights, np.arange(len(heights) + 1) * width / DEVIATION_BINS

    def gains(self, groups: int) -> Gains:
        """The gain in each of at most `groups` ranges of entropy, which hold about equal weight."""
        _require_count(groups, "groups")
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


class _Batch:
    """The figures of the rows that are scored and carry weight.

    All come from the input as given: the rounding in `to_proba`'s output can make or break a tie.
    """

    def __init__(self, y_true: Any, proba: Any, sample_weight: Any, keywords: Any) -> None:
        if is_lazy(proba):
            raise TypeError("proba is a Dask collection: add up the profiles of its blocks")
        sweep = SummarySweep(y_true, proba, keywords)
        self.classes, self.labelled = tuple(sweep.scale.classes), y_true is not None
        # Ordered labels may be what declares the scale.
        self._keywords = keywords | ({"classes": self.classes} if sweep.scale.named else {})
        self._proba, self._matrix = proba, sweep.matrix
        weights = None if sample_weight is None else sweep.column(sample_weight, "sample_weight")
        fields = Summary._fields.index("label") + self.labelled

        def read(start: int, stop: int) -> np.ndarray:
            rows, kept = sweep.summarise(start, stop)
            index = np.arange(start, stop)[kept]
            w = np.ones(len(index)) if weights is None else read_weights(weights, start, stop, kept)
            return np.stack([index, w, *rows[:fields]]).compress(w > 0, axis=1)

        index, self._weights, *figures = np.hstack([np.empty((2 + fields, 0)), *sweep.map(read)])
        self._index, self._rows = index.astype(np.intp), Summary(*figures)

    def deviation_weights(self) -> np.ndarray:
        bins = np.ceil(self._rows.deviation * DEVIATION_BINS).clip(1).astype(np.intp)
        return np.bincount(
            np.where(self._rows.unimodal, 0, bins), self._weights, DEVIATION_BINS + 1
        )

    def entropy_sums(self) -> np.ndarray:
        rows, w, k = self._rows, self._weights, len(self.classes)
        mode, median = rows.mode.astype(np.intp), rows.ord_map.astype(np.intp)
        risk = self._each_row(partial(om.expected_loss, loss="absolute"), k)
        expected = risk[self._index, mode] - risk[self._index, median]
        gain = abs(mode - rows.label) - abs(median - rows.label) if self.labelled else 0
        entropy = self._each_row(om.entropy)[self._index]
        bins = np.rint(entropy / np.log2(k) * ENTROPY_BINS).astype(np.intp)
        terms = (w, w * entropy, w * expected, w * gain, w**2, w**2 * gain, (w * gain) ** 2)
        return np.array([np.bincount(bins, term, ENTROPY_BINS + 1) for term in terms])

    def farthest(self) -> Row | None:
        if not len(self._index):
            return None
        row = int(self._index[self._rows.deviation.argmax()])
        proba, nearest, mode, median = (
            self._of_row(statistic, row) for statistic in (PROBABILITIES, PROJECTION, MODE, MEDIAN)
        )
        return Row(proba, nearest, int(mode), int(median), float(self._rows.deviation.max()))

    def _of_row(self, statistic: Statistic, row: int) -> Any:
        """What the public function gives for that row, with a decision as an index."""
        sweep = Sweep(statistic, self._proba, None, self._keywords)
        out = np.empty((1, *sweep.last_axis), sweep.dtype)
        sweep.run(row, row + 1, out)
        return out[0]

    def _each_row(self, function: Callable[..., Any], *axis: int) -> np.ndarray:
        """A public function's result as a NumPy array, whatever holds the input."""
        out = np.empty(self._matrix.shape + axis, self._matrix.dtype)
        return function(self._proba, **self._keywords | {"out": out}).reshape(-1, *axis)


def _require_count(value: Any, name: str) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")
