"""A scan of a Dask frame. Each partition is read as a small table, in a task of its own."""

from collections.abc import Collection, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from .._engine.batches import Subtotal
from .._lazy.graph import Graph, in_block
from .adding import Summarise, subtotal_of, subtotal_of_batch
from .reading import Reading
from .scoring import Scoring
from .sources.queries import columns_named, only_columns, pandas_part
from .table import Table

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def subtotal_of_partitions(
    frame: Any, table: Table, reading: Reading, summarise: Summarise
) -> Subtotal:
    """Return the subtotal of all rows, computed on Dask's scheduler."""
    reading = _for_tasks(reading)
    frame = _settled(frame, reading.request.all)
    graph = Graph(frame.to_delayed(optimize_graph=False))
    of_no_rows = subtotal_of_batch(reading.no_rows(table), reading, summarise, 0)
    work = partial(_subtotal, reading, summarise)
    subtotals = _each_partition(graph, "summarise", work, of_no_rows)
    (total,) = graph.delayed(graph.sum(subtotals))
    return total.compute() or of_no_rows


def scored_frame(frame: Any, table: Table, scoring: Scoring) -> Any:
    """Return a lazy frame of the kept and the added columns.

    Its last partition waits for the verdict on the whole input, if any check of that applies.
    """
    scoring = replace(scoring, reading=_for_tasks(scoring.reading))
    kept = columns_named(frame, scoring.kept_names)
    frame = _settled(frame, scoring.request().all)
    no_rows, checks = scoring.added(scoring.reading.no_rows(table), 0)
    blank = _as_pandas(pa.table(no_rows), scoring.reading)

    graph = Graph(frame.to_delayed(optimize_graph=False))
    work = partial(_scored, scoring, kept, blank)
    pairs = _each_partition(graph, "score", work, checks)
    partitions = [graph.task("scored", itemgetter(0), pair) for pair in pairs]
    if checks.is_in_doubt:
        evidence = graph.sum([graph.task("evidence", itemgetter(1), pair) for pair in pairs])
        partitions[-1] = graph.task("judged", _once_judged, partitions[-1], evidence)
    meta = _joined(frame._meta[kept], blank)
    with dask.config.set({"dataframe.convert-string": False}):  # A kept list stays a list.
        return dd.from_delayed(
            graph.delayed(*partitions), meta, frame.divisions, prefix="score", verify_meta=False
        )


def _for_tasks(reading: Reading) -> Reading:
    """Dask already runs a task on each core, so each gets one thread unless told otherwise."""
    other = copy(reading)
    other.keywords = reading.keywords | {"threads": reading.keywords.get("threads") or 1}
    return other


def _settled(frame: Any, names: Collection[str]) -> Any:
    """Return the plan for only these columns, with the partitions that the caller sees."""
    with dask.config.set({"optimization.tune.active": False}):  # It would join small files.
        return only_columns(frame, names).optimize()


def _each_partition(graph: Graph, name: str, work: Any, meta: Subtotal) -> list[Any]:
    """Add ``work(partition, number, first_row)`` for each.

    `meta`, the subtotal of no rows, shows whether positions matter.
    """
    first_rows = graph.first_rows(len) if meta.needs_first_row else [0] * len(graph.blocks)
    return [
        graph.task(name, work, partition, number, first_rows[number])
        for number, partition in enumerate(graph.blocks)
    ]


def _subtotal(
    reading: Reading, summarise: Summarise, partition: pd.DataFrame, number: int, first_row: int
) -> Subtotal | None:
    if not len(partition):  # It may not show the types of its columns.
        return None
    with in_block(number):
        return subtotal_of(Table([pandas_part(partition)]), reading, summarise, first_row)


def _scored(
    scoring: Scoring,
    kept: Sequence[Any],
    blank: pd.DataFrame,
    partition: pd.DataFrame,
    number: int,
    first_row: int,
) -> tuple[pd.DataFrame, Subtotal | None]:
    """Return the scored partition and its evidence. `blank` has the types of the new columns."""
    reading, pieces, total = scoring.reading, [], None
    with in_block(number):
        table = Table([pandas_part(partition)])
        with table.mapped(reading.arguments, reading.request) as batches:
            for arguments in batches:
                columns, evidence = scoring.added(arguments, first_row)
                pieces.append(_as_pandas(pa.table(columns), reading))
                total = evidence if total is None else total + evidence
                first_row += len(arguments)
    added = pd.concat(pieces or [blank]).astype(blank.dtypes)
    return _joined(partition[kept], added), total


def _as_pandas(added: pa.Table, reading: Reading) -> pd.DataFrame:
    """A column that may get nulls has a type that holds them, in every partition."""
    keywords = reading.keywords
    has_nulls = keywords.get("nan_policy") == "propagate" or keywords["ignore_label"] is not None
    return added.to_pandas(types_mapper=_NULLABLE.get if has_nulls else None, use_threads=False)


def _joined(kept: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([kept, added.set_axis(kept.index)], axis=1)


def _once_judged(partition: pd.DataFrame, total: Subtotal | None) -> pd.DataFrame:
    if total is not None:
        total.judged()
    return partition
