"""Numbers that are valid as their `kind`, but are something else if every row has one pattern.

One row without the pattern rules the mix-up out. That is nearly always the first, so these checks
need no sample: they read on only for as long as the input looks wrong. Rows that the call leaves
out, such as padding, count neither way.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._backends.blocks import as_matrix
from .._backends.plan import NEGATIVE_FLOOR
from .._errors import keyword
from .._intake.matrix import rounding_error
from .pieces import growing
from .sweep import Sweep

_FIRST_ROWS = 64
_ENTRIES_AT_ONCE = 1 << 16
_ROUNDING = 1e-6

# The values of each cumulative kind below the lowest class, and above the highest.
_BOUNDS = {
    "cdf": (0.0, 1.0),
    "survival": (1.0, 0.0),
    "coral": (math.inf, -math.inf),
    "corn": (math.inf, -math.inf),
}


@dataclass(frozen=True)
class ProbabilitiesAsLogits:
    """Logits that are probabilities already, and would get a second softmax."""

    def is_ruled_out_by(self, row: list[float]) -> bool:
        """Return whether one row rules the mix-up out. This is far quicker than `count`."""
        return min(row) < NEGATIVE_FLOOR or abs(sum(row) - 1) > _tolerance(len(row))

    def count(self, rows: np.ndarray) -> int | None:
        """Return how many rows show the mix-up, or None if one rules it out."""
        with np.errstate(all="ignore"):
            off = abs(rows.sum(axis=1, dtype=float) - 1) > _tolerance(rows.shape[1])
        if off.any() or (rows < NEGATIVE_FLOOR).any():
            return None
        # A uniform row means the same either way.
        return int(np.count_nonzero(rows.max(axis=1) > rows.min(axis=1)))

    def message(self) -> str:
        return (
            "every row of these logits sums to 1 and has no negative value, so they look like"
            " probabilities: pass "
            + keyword("kind", "proba")
            + ". If they are logits, subtract 1 from all of them, which changes no result"
        )


@dataclass(frozen=True)
class ColumnAtBound:
    """A cumulative column that is no threshold, and would add a class to the scale."""

    kind: str
    width: int
    is_last: bool

    @property
    def bound(self) -> float:
        return _BOUNDS[self.kind][self.is_last]

    def is_ruled_out_by(self, row: list[float]) -> bool:
        """Return whether one row rules the mix-up out. This is far quicker than `count`."""
        return abs(row[-1 if self.is_last else 0] - self.bound) > _ROUNDING

    def count(self, rows: np.ndarray) -> int | None:
        """Return how many rows show the mix-up, or None if one rules it out."""
        column = rows[:, -1 if self.is_last else 0]
        if ((column < self.bound - _ROUNDING) | (column > self.bound + _ROUNDING)).any():
            return None
        return len(column)

    def message(self) -> str:
        place, end = ("last", "highest") if self.is_last else ("first", "lowest")
        cure = "leave it out"
        if self.kind == "cdf" and self.is_last:
            cure = "pass " + keyword("classes", range(self.width))
        return (
            f"the {place} column of these {self.kind} values is {self.bound:g} in every row. If it"
            f" only marks the end of a scale of {self.width} classes, "
            + cure
            + f"; if the {end} of {self.width + 1} classes has no probability, pass "
            + keyword("classes", range(self.width + 1))
        )


WrongKind = ProbabilitiesAsLogits | ColumnAtBound
_OF_LOGITS = (ProbabilitiesAsLogits(),)


def wrong_kinds(sweep: Sweep) -> Sequence[WrongKind]:
    """Return the mix-ups that the keywords of a call leave possible."""
    keywords = sweep.keywords
    kind = keywords.get("kind")
    if kind == "logits":
        return _OF_LOGITS
    if kind not in _BOUNDS or sweep.setup.scale.named:
        return ()
    if keywords.get("columns") is not None or keywords.get("calibration") is not None:
        return ()  # These state the number of classes too.
    return _columns_at_bounds(kind, sweep.matrix.width)


@lru_cache
def _columns_at_bounds(kind: str, width: int) -> Sequence[WrongKind]:
    if width == 1:  # It is the one threshold of two classes, or there would be no scale.
        return ()
    return ColumnAtBound(kind, width, is_last=True), ColumnAtBound(kind, width, is_last=False)


def rows_showing(mix_ups: Sequence[WrongKind], sweep: Sweep) -> dict[WrongKind, int]:
    """Return the mix-ups that no row rules out, and how many rows show each."""
    if mix_ups and sweep.size:
        for first in _kept_rows(sweep, 0, 1).tolist():
            mix_ups = [mix_up for mix_up in mix_ups if not mix_up.is_ruled_out_by(first)]
    if not mix_ups:
        return {}
    counts = {mix_up: _count(mix_up, sweep) for mix_up in mix_ups}
    return {mix_up: count for mix_up, count in counts.items() if count is not None}


def _count(mix_up: WrongKind, sweep: Sweep) -> int | None:
    total, longest = 0, 1 + _ENTRIES_AT_ONCE // sweep.matrix.width
    for start, stop in growing(sweep.size, sweep.cuts, _FIRST_ROWS, longest):
        count = mix_up.count(_kept_rows(sweep, start, stop))
        if count is None:
            return None
        total += count
    return total


def _kept_rows(sweep: Sweep, start: int, stop: int) -> np.ndarray:
    """Return the numbers of rows start..stop, without the rows that the call leaves out."""
    rows = as_matrix(sweep.matrix.read(start, stop), slice(0, stop - start))
    setup = sweep.setup
    if setup.context.leaves_out and sweep.labels is not None:
        labels = setup.encoder.encode(sweep.labels.read(start, stop))
        rows = rows[labels.indices(setup.scale.size) >= 0]
    if setup.plan.reading.propagate:
        rows = rows[~np.isnan(rows).any(axis=1)]
        if setup.plan.reading.kind == "logits":
            rows = rows[rows.max(axis=1) > -np.inf]
    return rows


def _tolerance(width: int) -> float:
    return rounding_error(width) + _ROUNDING
