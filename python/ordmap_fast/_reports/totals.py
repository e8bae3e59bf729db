"""What is left of any number of rows: sums for each group. Every summary is a view of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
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
        return name in self._parts[0].dense("rows").sums

    def dense(self, name: str) -> Dense:
        """Return a table that has several terms, and so is never a list."""
        table = self.tables[name]
        assert isinstance(table, Dense)
        return table

    def __add__(self, other: "Totals") -> "Totals":
        """Return the totals of both, in time that follows the smaller.

        Adding copies every group. So a few groups wait beside many more until they have grown to
        half as many, and a `sum` that keeps meeting new keys does not copy the old ones each time.
        """
        self._parts[0]._check_adds_to(other._parts[0])
        waiting = list(self._parts)
        for part in other._parts:
            while waiting and waiting[-1]._group_count <= 2 * part._group_count:
                part = waiting.pop()._plus(part)
            waiting.append(part)
        return waiting[0] if len(waiting) == 1 else PostponedTotals(tuple(waiting))

    def groups(self, start: int, stop: int) -> "Totals":
        """Return the totals of some neighbouring groups, without their keys."""
        tables = {name: table.groups(start, stop) for name, table in self.tables.items()}
        return Totals(tables, self.classes, self.values, self.weighted)

    def merged(self) -> "Totals":
        """Return the totals of all groups as one."""
        tables = {name: table.merged() for name, table in self.tables.items()}
        return Totals(tables, self.classes, self.values, self.weighted)

    @property
    def _parts(self) -> tuple["Totals", ...]:
        return (self,)

    @property
    def _group_count(self) -> int:
        return _group_count(self.keys)

    def _check_adds_to(self, other: "Totals") -> None:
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

    def _plus(self, other: "Totals") -> "Totals":
        keys, places = joined(self.keys, other.keys)
        tables = {
            name: table.plus(other.tables[name], places, _group_count(keys))
            for name, table in self.tables.items()
        }
        return Totals(tables, self.classes, self.values, self.weighted or other.weighted, keys)


class PostponedTotals(Totals):
    """Totals in parts, each with over twice the groups of the next. They add up when first read."""

    def __init__(self, parts: tuple[Totals, ...]) -> None:
        self._waiting = parts
        weighted = any(part.weighted for part in parts)
        vars(self).update(classes=parts[0].classes, values=parts[0].values, weighted=weighted)

    @property
    def tables(self) -> Mapping[str, Table]:
        return self._added_up().tables

    @property
    def keys(self) -> Mapping[Any, np.ndarray]:
        return self._added_up().keys

    @property
    def _parts(self) -> tuple[Totals, ...]:
        return self._waiting

    def _added_up(self) -> Totals:
        *earlier, total = self._waiting
        for part in reversed(earlier):
            total = part._plus(total)
        self._waiting = (total,)
        return total


def _group_count(keys: Mapping[Any, np.ndarray]) -> int:
    return len(next(iter(keys.values()))) if keys else 1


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
