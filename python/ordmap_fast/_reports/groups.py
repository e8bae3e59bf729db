"""A report for each group."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import Any

import numpy as np

from .._intake.column import keeps_order
from .._intake.frames import Library, gathered
from .keys import as_listed, in_order, listed, plain_values
from .report import Report
from .summary import Line, Summary, cell, require_count, scale_text
from .totals import Totals

_MOST_PRINTED = 20
_BLOCK_ENTRIES = 1 << 14


@dataclass(frozen=True, eq=False, repr=False)
class Reports(Summary, Mapping[Any, Report]):
    """What ``evaluate(by=...)`` found: a `Report` for each key, or each tuple of several keys.

    Keys come in the order that their column declares, or else sorted where they can be. None
    stands for a missing one. ``a + b`` has the groups of both batches.
    """

    _totals: Totals
    _library: Library | None = None
    _orders: Mapping[Any, list[Any]] = field(default_factory=dict)

    @property
    def by(self) -> tuple[Any, ...]:
        """The names of the key columns."""
        return tuple(self._totals.keys)

    @cached_property
    def total(self) -> Report:
        """The report of all rows."""
        return Report(self._totals.merged())

    def to_frame(self, library: Library | None = None) -> Any:
        """Return a row for each group: its keys, then the numbers of ``to_dict(flat=True)``.

        `library` is "pandas", "polars" or "pyarrow". By default it is the input's, else pandas.
        A key column with the name of a figure gets the prefix "by_".
        """
        figures = self._figures()
        library = library or self._library or "pandas"
        headings = _headings([str(name) for name in self.by], figures)
        keys = {
            heading: _key_column(values[self._groups], library)
            for heading, values in zip(headings, self._totals.keys.values(), strict=True)
        }
        return gathered(keys | figures, library)

    def to_dict(self) -> dict[Any, dict[str, Any]]:
        """Return each group's `Report.to_dict`."""
        return dict(zip(self, Report(self._totals)._dicts(self._groups), strict=True))

    def worst(self, count: int = 10) -> dict[Any, Report]:
        """Return the groups of highest mean CRPS, worst first; without labels, the largest."""
        require_count(count, "count")
        crps = Report.crps.formula(Report(self._totals))
        ranks = (self._totals["kept"] if crps is None else crps)[self._groups]
        groups = self._groups[np.argsort(-ranks, kind="stable")[:count]]
        return dict(zip(self._keys(groups), map(self._report, groups.tolist()), strict=True))

    def _report(self, group: int) -> Report:
        return Report(self._totals.groups(group, group + 1))

    def _figures(self) -> dict[str, np.ndarray]:
        """Work on a block of groups at a time, so that the temporaries stay in cache."""
        count, step = len(self._totals["kept"]), 1 + _BLOCK_ENTRIES // len(self._totals.classes)
        blocks = [
            Report(self._totals.groups(start, min(start + step, count)))._flat_columns()
            for start in range(0, max(count, 1), step)
        ]
        return {
            name: np.concatenate([block.pop(name) for block in blocks])[self._groups]
            for name in list(blocks[0])
        }

    @cached_property
    def _present(self) -> np.ndarray:
        totals = self._totals
        return np.flatnonzero(totals["kept"] + totals["dropped"] + totals["ignored"])

    @cached_property
    def _groups(self) -> np.ndarray:
        """Those that have rows, in the order of their keys."""
        keys = dict(self._totals.keys)
        for name, order in self._orders.items():
            ranks = {key: rank for rank, key in enumerate(listed(np.fromiter(order, object)))}
            keys[name] = np.array([ranks.get(key, len(order)) for key in listed(keys[name])])
        return in_order(keys, self._present)

    def _keys(self, groups: np.ndarray) -> list[Any]:
        columns = [listed(values[groups]) for values in self._totals.keys.values()]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    @cached_property
    def _places(self) -> dict[Any, int]:
        return dict(zip(self._keys(self._groups), self._groups.tolist(), strict=True))

    def __getitem__(self, key: Any) -> Report:
        if key not in self._places:
            several = len(self.by) > 1 and type(key) is tuple
            key = tuple(map(as_listed, key)) if several else as_listed(key)
        return self._report(self._places[key])

    def __iter__(self) -> Iterator[Any]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._present)

    def __add__(self, other: "Reports") -> "Reports":
        if not isinstance(other, Reports):
            return NotImplemented
        both = Report(self._totals) + Report(other._totals)
        orders = _common_orders(self._orders, other._orders)
        return Reports(both._totals, self._library or other._library, orders)

    def _caption(self) -> str:
        shown = f", the worst {_MOST_PRINTED} shown" if len(self) > _MOST_PRINTED else ""
        shown = shown if "crps" in self._totals else shown.replace("worst", "largest")
        return f"{len(self):,} groups{shown}; classes: {scale_text(self._totals.classes)}"

    def _lines(self) -> list[Line]:
        shown = self.worst(_MOST_PRINTED) if len(self) > _MOST_PRINTED else self
        rows = [(str(key), report.to_dict(flat=True)) for key, report in shown.items()]
        rows.append(("total", self.total.to_dict(flat=True)))
        wanted = ("n", "crps", "crps_standard_error", "ord_map_mae", "coverage", "unimodality_rate")
        names = [name for name in wanted if name in rows[-1][1]]
        lines: list[Line] = [(key, *(cell(own[name]) for name in names)) for key, own in rows]
        return [(", ".join(map(str, self.by)), *names), *lines]


def _common_orders(
    one: Mapping[Any, list[Any]], other: Mapping[Any, list[Any]]
) -> dict[Any, list[Any]]:
    """Return the order of each key column that both declare. A batch may lack some categories."""
    orders = {}
    for name in one.keys() & other.keys():
        shorter, longer = sorted([one[name], other[name]], key=len)
        if shorter == longer or keeps_order(shorter, longer):
            orders[name] = longer
    return orders


def _headings(names: list[str], figures: Collection[str]) -> list[str]:
    """Return the key columns' names, with "by_" before that of a figure until it is free."""
    taken = {*names, *figures}
    headings = []
    for name in names:
        if name in figures:
            while name in taken:
                name = f"by_{name}"
            taken.add(name)
        headings.append(name)
    return headings


def _key_column(values: np.ndarray, library: Library) -> Any:
    """Return keys in a form that the library takes without changing any.

    Left to guess the type of a list, each library rounds or refuses some exact values.
    """
    kind = values.dtype.kind
    if kind in "biu" or (kind in "mM" and np.datetime_data(values.dtype)[0] in ("ms", "us", "ns")):
        return values
    keys = plain_values(values)
    types = set(map(type, keys)) - {type(None)}
    if types == {int}:
        return _integer_column(keys, library)
    if library == "pandas" and int in types:
        return np.fromiter(keys, object)
    if types - {str, float} and any(map(_has_nanoseconds, keys)):
        return import_module("pandas").Series(keys)
    return keys


def _integer_column(keys: list[int | None], library: Library) -> Any:
    """Return integers, of which some may be missing, in a type that holds them all."""
    present = [key for key in keys if key is not None]
    low, high = min(present), max(present)
    if low >= -(2**63) and high < 2**63:
        dtype = "Int64"
    elif low >= 0 and high < 2**64:
        dtype = "UInt64"
    else:
        return np.fromiter(keys, object) if library == "pandas" else keys
    if library == "pyarrow":
        return import_module("pyarrow").array(keys, dtype.lower())
    if library == "pandas":
        nullable = len(present) < len(keys)
        return (
            import_module("pandas").array(keys, dtype)
            if nullable
            else np.array(keys, dtype.lower())
        )
    return keys


def _has_nanoseconds(key: Any) -> bool:
    """Return whether this is a time or a duration of pandas' that Python's own cannot hold."""
    return bool(getattr(key, "nanosecond", 0) or getattr(key, "nanoseconds", 0))
