"""The tail t at which intervals keep a promise, by conformal risk control.

An interval holds the classes with min(F_k, S_k) >= t. As t rises, a row's loss, which is a miss or
its distance, rises in steps of 1. Take the largest t at which the mean loss is within the target
even if one more row has the worst loss. A new row is as likely as any other to be that one.
"""

import math
import sys
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .._backends.numpy.calibration import FEATURE_COUNT, mapped
from .._errors import Message, keyword, mention

# The kernels raise a smaller tail to this one, which would drop classes that it must hold.
LEAST_TAIL = 1e-300
# Rows that tie with the one that set t must stay covered in another float type. The coarsest,
# bfloat16, changes the ratio of two probabilities by up to this much.
ROUNDING = 2.0**-7
BLOCK_ENTRIES = 1 << 15


@dataclass(frozen=True)
class Guarantee:
    """A promise of `coverage` or of `miss_distance`, on a scale of `class_count` classes."""

    coverage: float | None
    miss_distance: float | None
    class_count: int

    def __post_init__(self) -> None:
        if self.coverage is not None and self.miss_distance is not None:
            raise ValueError(
                "pass " + keyword("coverage") + " or " + keyword("miss_distance") + ", not both"
            )
        name, value = self._promise
        top = math.inf if self.coverage is None else 1
        if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < top:
            bounds = "finite" if self.coverage is None else "below 1"
            raise ValueError(
                mention(name)
                + f" must be above 0 and {bounds}, not {value!r}: pass, say, "
                + keyword(name, 0.1 if self.coverage is None else 0.9)
            )
        if self._worst > self._target * sys.maxsize:
            raise ValueError(self.as_keyword + " needs more rows than an array holds: promise less")

    @property
    def _promise(self) -> tuple[str, float | None]:
        if self.coverage is None:
            return "miss_distance", self.miss_distance
        return "coverage", self.coverage

    @property
    def _target(self) -> float:
        """The mean loss allowed. The factor undoes rounding: 10 (1 - 0.9) is short of 1."""
        return float(self.miss_distance or 1 - (self.coverage or 0)) * (1 + 1e-9)

    @property
    def _worst(self) -> int:
        return self.class_count - 1 if self.coverage is None else 1

    @property
    def as_keyword(self) -> Message:
        return keyword(*self._promise)

    def least_rows(self, mean_weight: float = 1.0) -> int:
        """Return how many rows can keep the promise, if the largest weight is 1."""
        return max(math.ceil((self._worst / self._target - 1) / mean_weight), 1)

    def tail(
        self,
        labels: np.ndarray,
        proba: np.ndarray,
        weights: np.ndarray,
        parameters: list[float] | None,
    ) -> float:
        """Return t, after the map if there is one. The one more row weighs 1, and no row more."""
        numbers = None if parameters is None else np.array(parameters)
        size = max(BLOCK_ENTRIES // self.class_count, 1)
        margin = math.exp(-ROUNDING * _magnification(numbers))
        found = []
        for start in range(0, len(labels), size):
            block = slice(start, start + size)
            p = proba[block] / proba[block].sum(axis=1, keepdims=True)
            p = p if numbers is None else mapped(p, numbers)
            rows, steps = self._steps(labels[block], p * margin)
            found.append((steps, weights[block][rows]))
        steps, costs = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(steps)
        allowed = max(self._target * (weights.sum() + 1) - self._worst, 0)
        passed = np.searchsorted(costs[order].cumsum(), allowed, side="right")
        t = steps[order[passed]] if passed < len(steps) else 0.5
        return float(t) if t >= LEAST_TAIL else 0.0

    def _steps(self, labels: np.ndarray, p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each t under 1/2 beyond which a row's loss rises by 1, after the row of each."""
        below, above = p.cumsum(axis=1), p[:, ::-1].cumsum(axis=1)[:, ::-1]
        gap = np.arange(self.class_count) - labels[:, None]
        # The distance counts the classes that are left out between the label and the interval.
        steps = np.minimum(np.where(gap >= 0, below, 1), np.where(gap <= 0, above, 1))
        if self.coverage is not None:
            steps = steps[gap == 0][:, None]
        return np.nonzero(steps < 0.5)[0], steps[steps < 0.5]


def _magnification(numbers: np.ndarray | None) -> float:
    """Return about how many times a map magnifies a relative change of the probabilities."""
    return 1.0 if numbers is None else max(1.0, abs(numbers[1 : 1 + FEATURE_COUNT]).sum())
