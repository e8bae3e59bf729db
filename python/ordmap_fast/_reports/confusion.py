"""The metrics of one decision rule, all read off its confusion matrix."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .summary import Summary, figure
from .tables import Table
from .totals import ratio


@dataclass(frozen=True, eq=False, repr=False)
class RuleReport(Summary):
    """How a rule's decisions compare with the labels.

    Distances are steps on the full scale, or in the units of `values`.
    """

    _table: Table
    _values: tuple[float, ...] | None = None
    _weighted: bool = False

    @figure[float]
    def mae(self) -> np.ndarray:
        """The mean absolute error."""
        return self._mean(self._distance)

    @figure[float]
    def mse(self) -> np.ndarray:
        """The mean squared error."""
        return self._mean(self._distance**2)

    @figure[float]
    def error_rate(self) -> np.ndarray:
        """The share of wrong decisions."""
        return self._mean(self._distance > 0)

    @figure[float]
    def amae(self) -> np.ndarray:
        """The mean absolute error of each true class that occurs, averaged."""
        support, errors = self._by_class(0), self._by_class(0, self._distance)
        return ratio(np.nansum(ratio(errors, support), axis=1), np.count_nonzero(support, axis=1))

    @figure[float]
    def within_one(self) -> np.ndarray:
        """The share of decisions at most one class off."""
        true, decided = self._cells[1]
        return self._mean(abs(true - decided) <= 1)

    @figure[float]
    def qwk(self) -> np.ndarray:
        """Cohen's kappa with quadratic weights."""
        shares = [ratio(self._by_class(side), self._weight[:, None]) for side in (0, 1)]
        means = [share @ self._positions for share in shares]
        spreads = [
            np.einsum("gk,gk->g", share, (self._positions - mean[:, None]) ** 2)
            for share, mean in zip(shares, means, strict=True)
        ]
        return 1 - ratio(RuleReport.mse.formula(self), sum(spreads) + (means[0] - means[1]) ** 2)

    @property
    def absolute_error(self) -> float:
        """The sum of the absolute errors."""
        return float(self._sum(self._distance)[0])

    @property
    def confusion(self) -> np.ndarray:
        """``confusion[true, predicted]``: counts, or sums of sample weights."""
        (matrix,) = self._matrices([0])
        return np.frombuffer(matrix.tobytes(), matrix.dtype).reshape(matrix.shape)

    def _matrices(self, groups: Any) -> np.ndarray:
        """Return those of `groups`, which include all that have rows."""
        (group, (true, decided), weights), (count, *shape) = self._cells, self._sparse.shape
        places = np.empty(count, np.intp)
        places[groups] = np.arange(len(groups))
        matrices = np.zeros((len(groups), *shape), float if self._weighted else np.int64)
        matrices[places[group], true, decided] = weights
        return matrices

    @cached_property
    def _sparse(self) -> Any:
        return self._table.sparse()

    @cached_property
    def _cells(self) -> tuple[np.ndarray, tuple[np.ndarray, np.ndarray], np.ndarray]:
        """The group, the true and the decided class, and the weight of each cell that has any."""
        (cells, weights), (_, height, width) = self._sparse.entries, self._sparse.shape
        lines = cells // width
        group = lines // height
        return group, (lines - group * height, cells - lines * width), weights

    @cached_property
    def _positions(self) -> np.ndarray:
        return (
            np.arange(float(self._sparse.shape[2]))
            if self._values is None
            else np.array(self._values)
        )

    @cached_property
    def _distance(self) -> np.ndarray:
        true, decided = self._cells[1]
        return abs(self._positions[true] - self._positions[decided])

    @cached_property
    def _weight(self) -> np.ndarray:
        return self._sum(1)

    def _sum(self, loss: Any) -> np.ndarray:
        group, _, weights = self._cells
        return np.bincount(group, weights * loss, self._sparse.shape[0])

    def _mean(self, loss: np.ndarray) -> np.ndarray:
        return ratio(self._sum(loss), self._weight)

    def _by_class(self, side: int, loss: Any = 1) -> np.ndarray:
        """Return each group's sums for each true class (side 0) or decided class (side 1)."""
        (group, classes, weights), (count, _, size) = self._cells, self._sparse.shape
        return np.bincount(group * size + classes[side], weights * loss, count * size).reshape(
            count, size
        )

    def to_dict(self) -> dict[str, Any]:
        """Return the metrics and the matrix as plain Python values."""
        metrics = {name: getattr(self, name) for name in self._columns()}
        return metrics | {"confusion": self.confusion.tolist()}

    def __add__(self, other: "RuleReport") -> "RuleReport":
        if not isinstance(other, RuleReport):
            return NotImplemented
        if (self._values, self._sparse.shape) != (other._values, other._sparse.shape):
            raise ValueError("cannot add the decisions of different scales")
        table = self._table.plus(other._table, np.arange(1), 1)
        return RuleReport(table, self._values, self._weighted or other._weighted)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RuleReport)
            and (self._values, self._sparse.shape) == (other._values, other._sparse.shape)
            and all(map(np.array_equal, self._sparse.entries, other._sparse.entries))
        )

    def __hash__(self) -> int:
        return hash(self._weight[0])

    def __repr__(self) -> str:
        metrics = (f"{name}={getattr(self, name):.4g}" for name in self._columns())
        return f"RuleReport({', '.join(metrics)})"

    _repr_html_ = None  # type: ignore[assignment]
