"""Adding rows up into totals, in shares that do not depend on the thread count."""

import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from .._engine.keywords import Keywords
from .._engine.pieces import run_in_order, split
from .._engine.plausibility import judge
from .._engine.request import Context, Recipe, Term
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


def add_up(
    sweep: Sweep, sample_weight: Any, by: Mapping[Any, Any] = {}, name: str = "by"
) -> Totals:
    """Return the sweep's tables, for the groups of the key columns `by`."""
    setup, size = sweep.setup, sweep.size
    weights = sweep.column(sample_weight, "sample_weight")
    terms = [len(tally.terms) for tally in setup.plan.tallies]
    grouping = None
    if by:
        columns: Any = {
            key: sweep.column(values, name if len(by) == 1 else f"{name}[{key!r}]")
            for key, values in by.items()
        }
        grouping = _grouping(sweep, columns, 256 + 2 * size // sum(terms))
    count = grouping.count if grouping else 1
    # A table of weights with more cells than there are rows becomes a list of the rows' cells.
    cells = [count * math.prod(sums.shape) for sums in setup.tables.values()]
    listed = [t == 1 and c > max(size, _SMALL_TABLE) for c, t in zip(cells, terms, strict=True)]
    shapes = [None if own else shape for own, *shape in zip(listed, cells, terms, strict=True)]
    converted = weights is not None and not sweep.place
    longest, cuts = sweep.longest_piece(converted), sweep.cuts

    def add_share(start: int, stop: int) -> list[Any]:
        tables = [
            np.zeros(shape) if shape else np.empty(stop - start, np.int64) for shape in shapes
        ]
        for a, b in split(start, stop, cuts, longest):
            own = [table if table.ndim > 1 else table[a - start : b - start] for table in tables]
            groups = grouping.codes.rows(slice(a, b)) if grouping else None
            sweep.add(a, b, groups, count, weights, own)
        weight = np.array(weights.numbers(start, stop)) if weights and any(listed) else None
        return [
            table if table.ndim > 1 else _listed(table, weight, (count, *sums.shape))
            for table, sums in zip(tables, setup.tables.values(), strict=True)
        ]

    total: list[Any] = []

    def take(share: list[Any]) -> None:
        if not total:
            return total.extend(share)
        for i, table in enumerate(share):
            if listed[i]:
                total[i] = total[i].plus(table, np.arange(count), count)
            else:
                total[i] += table

    stored = sum(math.prod(shape) for shape in shapes if shape)
    shares = [(0, size)] if sweep.place else _shares(size, setup.scale.size, stored)
    run_in_order(add_share, shares, min(sweep.threads(converted), len(shares)), take)
    judge(sweep)
    return totals_of(sweep, total, weights is not None, grouping)


def _grouping(sweep: Sweep, columns: Mapping[Any, Any], spare: int) -> Grouping:
    """A lone column of integers that lies beside the predictions on a GPU is numbered there."""
    (name, first), *others = columns.items()
    if not others and (own := sweep.beside(first)) and (numbered := own.numbered(spare)):
        return Grouping(numbered[0], {name: numbered[1]})
    return grouped(columns, spare)


def _shares(size: int, class_count: int, stored: int) -> list[tuple[int, int]]:
    """A share has tables of its own, and enough rows to pay for them."""
    count = 2 * (1 + size // (2 * max(_SHARE_ENTRIES // class_count, 2 * stored)))
    if size * class_count < _SHARE_ENTRIES // 4 or size < stored // 4:
        count = 1
    return list(pairwise(size * share // count for share in range(count + 1)))


def _listed(cells: np.ndarray, weights: np.ndarray | None, shape: tuple[int, ...]) -> Sparse:
    if cells.min(initial=0) < 0:
        cells, weights = cells[cells >= 0], None if weights is None else weights[cells >= 0]
    return Sparse(shape, (Entries(cells, weights),)).tidied()


def totals_of(sweep: Sweep, tables: list[Any], weighted: bool, grouping: Grouping | None) -> Totals:
    """Return the filled tables of a sweep under their names, with its scale and keys."""
    named: dict[str, Table] = {}
    for (name, (shape, places)), table in zip(sweep.setup.tables.items(), tables, strict=True):
        if isinstance(table, np.ndarray):
            sums = table.reshape(grouping.count if grouping else 1, *shape, table.shape[1])
            table = Dense({term: sums[..., place] for term, place in places.items()})
        named[name] = table
    context = sweep.setup.context
    stepwise = context.values is None or (np.diff(context.values) == 1).all()
    values = None if stepwise else tuple(context.positions.tolist())
    keys = grouping.keys if grouping else {}
    return Totals(named, tuple(sweep.setup.scale.classes), values, weighted, keys)
