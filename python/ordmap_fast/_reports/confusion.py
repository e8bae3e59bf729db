"""The metrics of one decision rule, all read off its confusion matrix."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

METRICS = ("mae", "mse", "error_rate", "amae", "within_one", "qwk")


def ratio(part: float, whole: float) -> float:
    """Divide, with NaN for a share of nothing."""
    return float(part / whole) if whole else math.nan


@dataclass(frozen=True, eq=False, repr=False)
class RuleReport:
    """How a rule's decisions compare with the labels. Distances are steps on the full scale.

    Attributes:
        confusion: ``confusion[true, predicted]``: counts, or sums of sample weights.
    """

    confusion: np.ndarray

    def __post_init__(self) -> None:
        given = np.asarray(self.confusion)
        frozen = np.frombuffer(given.tobytes(), given.dtype).reshape(given.shape)
        object.__setattr__(self, "confusion", frozen)

    @property
    def absolute_error(self) -> float:
        """The sum of the absolute errors."""
        return float((self.confusion * self._distance).sum())

    @property
    def mae(self) -> float:
        """The mean absolute error."""
        return self._mean(self._distance)

    @property
    def mse(self) -> float:
        """The mean squared error."""
        return self._mean(self._distance**2)

    @property
    def error_rate(self) -> float:
        """The share of wrong decisions."""
        return self._mean(self._distance > 0)

    @property
    def within_one(self) -> float:
        """The share of decisions at most one class off."""
        return self._mean(self._distance <= 1)

    @property
    def amae(self) -> float:
        """The mean absolute error of each true class that occurs, averaged."""
        support = self.confusion.sum(axis=1)
        errors = (self.confusion * self._distance).sum(axis=1)
        seen = support > 0
        return ratio((errors[seen] / support[seen]).sum(), seen.sum())

    @property
    def qwk(self) -> float:
        """Cohen's kappa with quadratic weights."""
        shares = self.confusion / (self.confusion.sum() or 1)
        chance = shares.sum(axis=1) @ self._distance**2 @ shares.sum(axis=0)
        return 1 - ratio(self.mse, chance)

    @property
    def _distance(self) -> np.ndarray:
        steps = np.arange(len(self.confusion))
        return np.abs(steps[:, None] - steps)

    def _mean(self, loss: np.ndarray) -> float:
        return ratio((self.confusion * loss).sum(), self.confusion.sum())

    def to_dict(self) -> dict[str, Any]:
        """Return the metrics and the matrix as plain Python values."""
        metrics = {name: getattr(self, name) for name in METRICS}
        return metrics | {"confusion": self.confusion.tolist()}

    def __add__(self, other: "RuleReport") -> "RuleReport":
        return RuleReport(self.confusion + other.confusion)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RuleReport) and np.array_equal(self.confusion, other.confusion)

    def __hash__(self) -> int:
        return hash(self.confusion.sum())

    def __reduce__(self) -> tuple[Any, ...]:
        return RuleReport, (self.confusion,)

    def __repr__(self) -> str:
        return f"RuleReport({', '.join(f'{name}={getattr(self, name):.4g}' for name in METRICS)})"
