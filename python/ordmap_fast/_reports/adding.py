"""Adding rows up into totals, in shares that do not depend on the thread count."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, Self

import numpy as np

from .._backends.plan import Tally, Term
from .._engine.keywords import Keywords
from .._engine.pieces import run_in_order, split
from .._engine.plausibility import judge
from .._engine.request import Context, Recipe
from .._engine.sweep import Sweep
from .keys import Grouping, grouped
from .tables import Dense, Entries, Sparse, Table
from .totals import Totals

_SHARE_ENTRIES = 1 << 21
_SMALL_TABLE = 4096


def row_counts(context: Context) -> dict[str, Term]:
    """Return the terms that count the rows, and their weight."""
    counts = {mark: Term(mark, power=0) for mark in ("kept", "weighed", *context.leaves_out)}
    return counts | {"weight": Term()}


def summary_sweep(
    recipe: Recipe, y_true: Any, proba: Any, sample_weight: Any, keywords: Keywords
) -> Sweep:
    """Return the sweep of ``recipe(context, labelled, weighted)``."""
    return Sweep(recipe, (y_true is not None, sample_weight is not None), y_true, proba, keywords)


class _SumsByCell:
    """A tally of a share of the rows, as an array with the sums of every cell of every group."""

    def __init__(self, tally: Tally, group_count: int, rows: int) -> None:
        self._tally = tally
        self._shape = (group_count, *tally.shape)
        self._sums = np.zeros((math.prod(self._shape), len(tally.terms)))

    def for_kernel(self, rows: slice) -> np.ndarray:
        """Return the table that `Kernel.add` takes for these rows of the share."""
        return self._sums

    def finish(self, weights: np.ndarray | None) -> None:
        """The kernel has applied the weights, so nothing is left to do."""

    def add(self, later: Self) -> None:
        self._sums += later._sums

    def table(self) -> Dense:
        sums = self._sums.reshape(*self._shape, len(self._tally.terms))
        return Dense({term: sums[..., index] for term, index in self._tally.term_indices.items()})


class _CellsByRow:
    """A tally of weights alone, as a list of the cell that each row of a share is in."""

    def __init__(self, tally: Tally, group_count: int, rows: int) -> None:
        self._shape = (group_count, *tally.shape)
        self._cells = np.empty(rows, np.int64)

    def for_kernel(self, rows: slice) -> np.ndarray:
        """Return the table that `Kernel.add` takes for these rows of the share."""
        return self._cells[rows]

    def finish(self, weights: np.ndarray | None) -> None:
        """Pair the cells with the rows' weights, and drop the rows that are in no cell."""
        cells = self._cells
        del self._cells  # The table may be far smaller, and waits until it is added.
        if cells.min(initial=0) < 0:
            weighed = cells >= 0
            cells = cells[weighed]
            weights = None if weights is None else weights[weighed]
        self._table = Sparse(self._shape, (Entries(cells, weights),)).tidied()

    def add(self, later: Self) -> None:
        group_count = self._shape[0]
        self._table = self._table.joined(later._table, np.arange(group_count), group_count)

    def table(self) -> Sparse:
        return self._table


def _forms(tallies: list[Tally], group_count: int, rows: int) -> tuple[list[type], int]:
    """Return the form that each tally takes, and how many sums a share of the rows then holds.

    A table of weights with more cells than there are rows is a list, and any other an array.
    """
    forms: list[type] = []
    sum_count = 0
    for tally in tallies:
        cells = group_count * math.prod(tally.shape)
        if len(tally.terms) == 1 and cells > max(rows, _SMALL_TABLE):
            forms.append(_CellsByRow)
        else:
            forms.append(_SumsByCell)
            sum_count += cells * len(tally.terms)
    return forms, sum_count


def add_up(
    sweep: Sweep, sample_weight: Any, by: Mapping[Any, Any] = {}, name: str = "by"
) -> Totals:
    """Return the sweep's tables, for the groups of the key columns `by`."""
    tallies, size = sweep.setup.plan.tallies, sweep.size
    weights = sweep.column(sample_weight, "sample_weight")
    grouping = None
    if by:
        columns: Any = {
            key: sweep.column(values, name if len(by) == 1 else f"{name}[{key!r}]")
            for key, values in by.items()
        }
        term_count = sum(len(tally.terms) for tally in tallies)
        grouping = _grouping(sweep, columns, 256 + 2 * size // term_count)
    group_count = grouping.count if grouping else 1
    forms, sum_count = _forms(tallies, group_count, size)
    copies_weights = weights is not None and not sweep.place
    longest, cuts = sweep.longest_piece(copies_weights), sweep.cuts

    def add_share(start: int, stop: int) -> list[Any]:
        share = [
            form(tally, group_count, stop - start)
            for form, tally in zip(forms, tallies, strict=True)
        ]
        for begin, end in split(start, stop, cuts, longest):
            rows = slice(begin - start, end - start)
            tables = [each.for_kernel(rows) for each in share]
            groups = grouping.codes.rows(slice(begin, end)) if grouping else None
            sweep.add(begin, end, groups, group_count, weights, tables)
        if _CellsByRow in forms:
            row_weights = None if weights is None else np.array(weights.numbers(start, stop))
            for each in share:
                each.finish(row_weights)
        return share

    total: list[Any] = []

    def take(share: list[Any]) -> None:
        if total:
            for earlier, later in zip(total, share, strict=True):
                earlier.add(later)
        else:
            total.extend(share)

    shares = [(0, size)] if sweep.place else _shares(size, sweep.setup.scale.size, sum_count)
    run_in_order(add_share, shares, min(sweep.threads(copies_weights), len(shares)), take)
    judge(sweep)
    tables = {tally.name: each.table() for tally, each in zip(tallies, total, strict=True)}
    return totals_of(sweep, tables, weights is not None, grouping)


def _grouping(sweep: Sweep, columns: Mapping[Any, Any], spare: int) -> Grouping:
    """A lone column of integers that lies beside the predictions on a GPU is numbered there."""
    (name, first), *others = columns.items()
    if not others and (own := sweep.beside(first)) and (numbered := own.numbered(spare)):
        return Grouping(numbered[0], {name: numbered[1]})
    return grouped(columns, spare)


def _shares(size: int, class_count: int, sum_count: int) -> list[tuple[int, int]]:
    """A share has tables of its own, and enough rows to pay for them."""
    count = 2 * (1 + size // (2 * max(_SHARE_ENTRIES // class_count, 2 * sum_count)))
    if size * class_count < _SHARE_ENTRIES // 4 or size < sum_count // 4:
        count = 1
    return list(pairwise(size * share // count for share in range(count + 1)))


def totals_of(
    sweep: Sweep, tables: dict[str, Table], weighted: bool, grouping: Grouping | None
) -> Totals:
    """Return filled tables together with the sweep's scale and the keys of the groups."""
    context = sweep.setup.context
    stepwise = context.values is None or (np.diff(context.values) == 1).all()
    values = None if stepwise else tuple(context.positions.tolist())
    keys = grouping.keys if grouping else {}
    return Totals(tables, tuple(sweep.setup.scale.classes), values, weighted, keys)
