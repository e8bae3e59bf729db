"""Histograms of a fixed size, from which any number of rows can be drawn."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

import ordmap_fast as om

# Far finer than a picture needs: the range that the rows fill is only known at the end.
DEVIATION_BINS = 1 << 14
ENTROPY_BINS = 1 << 12
BLOCK_CELLS = 1 << 20


class Gains(NamedTuple):
    """Means over groups of rows, by entropy. A gain is the mode's error less the median's."""

    entropy: np.ndarray
    expected: np.ndarray
    observed: np.ndarray
    standard_error: np.ndarray


@dataclass(frozen=True, eq=False)
class Profile:
    """What the pictures need of many rows. `a + b` is the profile of both batches.

    >>> first = Profile.of([0], [[0.4, 0.2, 0.4]])
    >>> second = Profile.of([1], [[0.2, 0.6, 0.2]])
    >>> (first + second).unimodality_rate
    0.5
    """

    labelled: bool
    deviation_weights: np.ndarray
    """The weight of the unimodal rows, then that of each bin of deviations."""
    entropy_sums: np.ndarray
    """For each bin of entropy, the sums that `gains` unpacks."""
    farthest_row: np.ndarray
    """The class probabilities of the row with the largest deviation."""
    largest_deviation: float

    @classmethod
    def of(cls, y_true: Any, proba: Any, sample_weight: Any = None, **keywords: Any) -> Profile:
        """The profile of one batch. Takes the arguments of `ordmap_fast.evaluate`."""
        report = om.evaluate(y_true, proba, sample_weight, **keywords)
        k = len(report.classes)
        shared = {key: keywords[key] for key in ("backend", "threads") if key in keywords}
        if report.classes != tuple(range(k)):  # Ordered labels may be what declares the scale.
            keywords["classes"] = report.classes
        rows = _as_matrix(om.to_proba(proba, **keywords), k)
        weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, float)
        truth = np.zeros(len(rows))
        if y_true is not None:
            # The CRPS of a sure forecast of the lowest class is the label's place on the scale.
            lowest = np.broadcast_to(np.eye(1, k)[0], (*np.shape(y_true), k))
            places = om.crps(y_true, lowest, classes=report.classes, nan_policy="propagate")
            truth = np.asarray(places).ravel()
        weights = weights.ravel()
        usable = np.flatnonzero((weights > 0) & ~np.isnan(truth) & ~np.isnan(rows[:, 0]))

        total = cls._of_rows(rows[:0], truth[:0], weights[:0], y_true is not None, shared)
        step = max(1, BLOCK_CELLS // k)
        for start in range(0, len(usable), step):
            block = usable[start : start + step]
            total += cls._of_rows(rows[block], truth[block], weights[block], total.labelled, shared)
        return total

    @classmethod
    def _of_rows(
        cls, rows: np.ndarray, truth: np.ndarray, w: np.ndarray, labelled: bool, shared: dict
    ) -> Profile:
        k = rows.shape[1]
        deviation = om.unimodality_deviation(rows, **shared)
        deviation_bin = np.ceil(deviation * DEVIATION_BINS).astype(np.intp)

        mode, median = om.mode(rows, **shared), om.ord_map(rows, **shared)
        risk, each = om.expected_loss(rows, "absolute", **shared), np.arange(len(rows))
        expected = risk[each, mode] - risk[each, median]
        gain = np.abs(mode - truth) - np.abs(median - truth)
        entropy = om.entropy(rows, **shared)
        entropy_bin = np.rint(entropy / np.log2(k) * ENTROPY_BINS).astype(np.intp)
        terms = (w, w * entropy, w * expected, w * gain, w**2, w**2 * gain, (w * gain) ** 2)
        return cls(
            labelled,
            np.bincount(deviation_bin, w, DEVIATION_BINS + 1),
            np.array([np.bincount(entropy_bin, term, ENTROPY_BINS + 1) for term in terms]),
            rows[deviation.argmax()].copy() if len(rows) else np.full(k, np.nan),
            float(deviation.max(initial=-np.inf)),
        )

    def __add__(self, other: Profile) -> Profile:
        if (self.labelled, len(self.farthest_row)) != (other.labelled, len(other.farthest_row)):
            raise ValueError(
                "profiles add up only if they have the same classes, and both or neither has labels"
            )
        farther = max(self, other, key=lambda profile: profile.largest_deviation)
        return Profile(
            self.labelled,
            self.deviation_weights + other.deviation_weights,
            self.entropy_sums + other.entropy_sums,
            farther.farthest_row,
            farther.largest_deviation,
        )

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


def _require_count(value: Any, name: str) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")


def _as_matrix(proba: Any, k: int) -> np.ndarray:
    # NumPy would turn an Arrow column of lists into one object a row.
    is_arrow_list = hasattr(getattr(proba, "type", None), "list_size")
    return np.asarray(proba.flatten() if is_arrow_list else proba).reshape(-1, k)
