"""What is left of any number of rows: sums for each group. Every summary is a view of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .keys import joined
from .summary import scale_text
from .tables import Dense, Table


@dataclass(frozen=True, eq=False)
class Totals:
    """Tables with a leading axis of groups.

    Attributes:
        tables: By name. The one called "rows" has no other axis.
        classes: The scale.
        values: Each class's distance from the lowest, unless they are a step apart.
        weighted: Whether any row had a weight of its own.
        keys: For each key column, each group's value. Without any there is one group.
    """

    tables: Mapping[str, Table]
    classes: tuple[Any, ...]
    values: tuple[float, ...] | None = None
    weighted: bool = False
    keys: Mapping[Any, np.ndarray] = field(default_factory=dict)

    def __getitem__(self, name: str) -> np.ndarray:
        """Return each group's sum of a term."""
        return self.dense("rows")[name]

    def __contains__(self, name: str) -> bool:
        return name in self.dense("rows").sums

    def dense(self, name: str) -> Dense:
        """Return a table that has several terms, and so is never a list."""
        table = self.tables[name]
        assert isinstance(table, Dense)
        return table

    def __add__(self, other: "Totals") -> "Totals":
        if self.classes != other.classes:
            raise ValueError(
                "cannot add summaries of different scales:"
                f" {scale_text(self.classes)} and {scale_text(other.classes)}"
            )
        if self.values != other.values:
            raise ValueError("cannot add summaries whose classes have different values")
        if list(self.keys) != list(other.keys):
            raise ValueError(
                f"cannot add groups by {list(self.keys)} to those by {list(other.keys)}"
            )
        keys, places = joined(self.keys, other.keys)
        count = len(next(iter(keys.values()), [None]))
        tables = {n: table.plus(other.tables[n], places, count) for n, table in self.tables.items()}
        return replace(self, tables=tables, weighted=self.weighted or other.weighted, keys=keys)

    def groups(self, start: int, stop: int) -> "Totals":
        """Return the totals of some neighbouring groups, without their keys."""
        tables = {name: table.groups(start, stop) for name, table in self.tables.items()}
        return replace(self, tables=tables, keys={})

    def merged(self) -> "Totals":
        """Return the totals of all groups as one."""
        return replace(self, tables={n: t.merged() for n, t in self.tables.items()}, keys={})


def ratio(part: Any, whole: Any) -> np.ndarray:
    """Divide, with NaN for a share of nothing."""
    with np.errstate(all="ignore"):
        return np.where(whole == 0, np.nan, np.divide(part, whole))


def standard_error(count: Any, weight: Any, total: Any, *squares: Any) -> np.ndarray:
    """Return that of a weighted mean of x, from the sums of w, w x, and then w², w² x and w² x².

    `count` rows have weight. Without weights this is the usual one, and with them HC1.
    """
    mean, (plain, linear, square) = ratio(total, weight), squares
    with np.errstate(all="ignore"):
        spread = np.maximum(square - 2 * mean * linear + mean**2 * plain, 0)
        error = ratio(np.sqrt(spread * ratio(count, count - 1)), weight)
    return np.where(keeps_digits(plain), error, np.nan)


def keeps_digits(squared_weights: Any) -> Any:
    """Return whether a sum of them is clear of underflow and overflow, and so tells of noise."""
    return (squared_weights > 1e-270) & (squared_weights < np.inf)
