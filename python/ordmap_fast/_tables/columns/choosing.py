"""Which columns hold the probabilities, when `proba` does not say."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import keyword
from ..._intake.names import column_sets
from ...text import listing
from ..sources import pandas_metadata
from ..table import Table
from . import cells

PIVOT = (
    "If the file has a line for each forecast and class, give each class a column first: "
    'polars.read_csv("long.csv").pivot("class", index="id", values="p").write_csv("wide.csv")'
)
BY_CLASS = ("proba", "weights", "logits")
"""The kinds with a number for each class. The others have one for each threshold."""

MOST_SEARCHED = 12
"""Among up to this many columns, every subset is tried."""

Names = list[str]


def all_named(table: Table, taken: set[str], names: Sequence[str]) -> Names:
    """Return the column for each of these names, or none unless all are there and not `taken`."""
    found = [table.matching(name) for name in names]
    are_free = all(len(alike) == 1 and alike[0] not in taken for alike in found)
    return [alike[0] for alike in found] if are_free else []


@np.errstate(all="ignore")
def choose(table: Table, taken: set[str], classes: list[Any] | None, kind: str) -> Names:
    """Return the one sensible reading of the columns not `taken`, or raise with all of them."""
    taken = taken.union(pandas_metadata.index_names(table.schema))
    free = [f.name for f in table.schema if f.name not in taken and cells.may_hold_numbers(f.type)]
    first = table.parts[0]
    if not first.named and (first.separator is None or kind == "proba"):
        return free
    candidates = _Candidates(table.head(free), classes or [], kind)
    chosen = candidates.only_reading() if first.named else None
    if chosen is None:
        raise ValueError(
            "name the probability columns with "
            + keyword("proba")
            + ", lowest class first."
            + f"\nThe columns are {listing(table.schema.names)}"
            + candidates.advice()
        )
    return chosen


class _Candidates:
    """The sets of columns that may be the probabilities, judged by a table's first rows."""

    def __init__(self, head: pa.RecordBatch, classes: list[Any], kind: str) -> None:
        self._schema, self._kind = head.schema, kind
        values = head.to_pydict()
        self._numbers = {name: cells.as_matrix(column) for name, column in values.items()}
        self._numeric = {
            field.name
            for field in head.schema
            if not (cells.is_text(field.type) and np.isnan(self._numbers[field.name]).all())
        }
        self._lists = [[name] for name in values if cells.holds_rows(head[name])]
        self._scalars = [name for name in values if [name] not in self._lists]
        self._numbered = self._numbered_sets()
        named = self._named_sets(classes)
        needed = len(classes) if kind in BY_CLASS else len(classes) - 1
        self._with_all_classes = [names for names in named if len(names) >= needed]
        distinct = {frozenset(names): names for names in self._numbered + named + self._lists}
        self._sets = list(distinct.values())
        in_a_set = set().union(*self._sets)
        self._fractions = [
            name
            for name in self._scalars
            if name not in in_a_set and (self._numbers[name] % 1 > 0).any()
        ]

    def only_reading(self) -> Names | None:
        """Return the columns that the rules single out, if they do."""
        if len(self._with_all_classes) == 1 and not self._has_rival(self._with_all_classes[0]):
            return self._with_all_classes[0]
        found = self._summing_to_one()
        if not (found or self._with_all_classes):
            found = self._only_lists() or self._only_numbers()
        if len(found) != 1 or found[0] not in self._sets or self._completing(found[0]):
            return None
        return found[0]

    def advice(self) -> str:
        """Return the lines of a message that list the possible readings."""
        ordered, unordered = [], []
        for names in self._sets:
            whole = names + self._completing(names)
            if whole == names or _sums_to_one(self._rows(names)):
                ordered.append(names)
            if whole != names:
                unordered.append(whole)
        if len(self._fractions) > 1:
            unordered.append(self._nearest_to_one(self._fractions))
        if not (ordered or unordered):
            return f"\n{PIVOT}" if self._fractions else ""
        lines = [keyword("proba", names) for names in ordered]
        lines += [keyword("proba", names) + "  (the names give no order)" for names in unordered]
        message = "\nCandidates:"
        for line in lines:
            message = message + "\n  " + line
        return message

    def _numbered_sets(self) -> list[Names]:
        found = []
        for numbers in column_sets(self._scalars):
            if self._numeric and self._numeric.isdisjoint(numbers):
                continue  # They are text, such as note1 and note2.
            # The library puts classes in order by their names, but not thresholds.
            found.append([*numbers] if self._kind in BY_CLASS else sorted(numbers, key=numbers.get))  # type: ignore[arg-type]
        return found

    def _named_sets(self, classes: list[Any]) -> list[Names]:
        """Return the sets named after classes, but none that is only part of a numbered set."""
        place = {label: position for position, label in enumerate(classes)}
        return [
            sorted(held, key=lambda name: place[held[name]])
            for held in column_sets(self._scalars, classes)
            if not any(set(held) < set(numbered) for numbered in self._numbered)
        ]

    def _has_rival(self, names: Names) -> bool:
        """Return whether another set may be meant, although these are named after the classes."""
        rows = self._rows(names)
        others = [self._rows(other) for other in self._sets if other != names]
        others = [other for other in others if not _are_dummies(other)]
        if _are_dummies(rows):
            return bool(others)
        if self._kind == "proba":  # If they are something else, their totals will be refused.
            return False
        if set(names) in map(set, self._numbered):  # Features are numbered as classes are.
            return bool(others)
        return any(other.shape == rows.shape and not np.isnan(other).all() for other in others)

    def _summing_to_one(self) -> list[Names]:
        if self._kind != "proba":
            return []
        sets = self._with_all_classes or self._sets
        if len(self._fractions) > 1 and not self._with_all_classes:
            sets = [*sets, self._fractions]
        return [names for names in sets if _sums_to_one(self._rows(names))]

    def _nearest_to_one(self, names: Names) -> Names:
        """Return those of the columns whose totals are nearest to 1, or all if no totals are 1."""
        if self._kind != "proba" or len(names) > MOST_SEARCHED:
            return names
        sizes = range(len(names), 1, -1)
        subsets = [list(subset) for size in sizes for subset in combinations(names, size)]
        best = min(subsets, key=lambda subset: _distance_from_one(self._rows(subset)))
        return best if _sums_to_one(self._rows(best)) else names

    def _only_lists(self) -> list[Names]:
        """Return the one column of lists or maps, unless any other set than a struct is there."""
        sets = [s for s in self._sets if not pa.types.is_struct(self._schema.field(s[0]).type)]
        is_alone = len(sets) == 1 and sets[0] in self._lists
        return sets if is_alone and not _are_dummies(self._rows(sets[0])) else []

    def _only_numbers(self) -> list[Names]:
        return [names for names in self._sets if self._numeric.issubset(names)]

    def _completing(self, names: Names) -> Names:
        """Return the other columns that bring the totals nearer to 1, and so may be classes too."""
        if self._kind != "proba" or names in self._lists:
            return []
        gap = 1 - self._rows(names).sum(axis=1, keepdims=True)
        return [
            name
            for name in self._scalars
            if name not in names and _halves(gap, self._numbers[name])
        ]

    def _rows(self, names: Names) -> np.ndarray:
        return np.hstack([self._numbers[name] for name in names])


def _halves(gap: np.ndarray, column: np.ndarray) -> bool:
    """Return whether the column fills more than half of the gap."""
    return bool(np.nansum(abs(gap - column) - abs(gap) / 2) < -1e-6)


def _distance_from_one(rows: np.ndarray) -> float:
    """Return how far the totals are from 1. A bad or missing row counts for no more than 1."""
    return float(np.fmin(abs(rows.sum(axis=1) - 1), 1).sum())


def _are_dummies(rows: np.ndarray) -> bool:
    known = rows[~np.isnan(rows)]
    return bool(known.size and np.isin(known, (0, 1)).all())


def _sums_to_one(rows: np.ndarray) -> bool:
    """A quarter of the rows suffice: a few bad ones must not hand the choice to other columns."""
    good = np.count_nonzero(abs(rows.sum(axis=1) - 1) <= 0.05)
    return bool(4 * good >= len(rows)) and not _are_dummies(rows)
