"""Lazy tables, which run anew for each reading, and only for the columns that it needs."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import accumulate, chain, islice
from typing import Any

import pyarrow as pa

from ..._intake.frames import library_of
from ..formats.batch_size import rows_per_batch
from ..formats.part import Batches, Part, ReadRequest
from .common_schema import in_turn, unified
from .frames import FIRST_ROWS, frame_part
from .streams import first_parts, table_part, table_parts

Runner = Callable[[list[str], int], Iterator[pa.RecordBatch]]
"""Runs a query for the named columns, in batches of about so many rows."""


def query_part(query: Any) -> Part | None:
    """Return the part for a Polars `LazyFrame`, a DuckDB relation or an Arrow dataset."""
    if library_of(query) == "polars" and hasattr(query, "collect_batches"):
        return _polars_part(query)
    if library_of(query) == "pyarrow" and hasattr(query, "scanner"):
        return _dataset_part(query)
    return _duckdb_part(query) if "duckdb" in type(query).__module__ else None


def _part(schema: pa.Schema, run: Runner) -> Part:
    def read(request: ReadRequest) -> Batches:
        names = [name for name in request.all if name in schema.names] or schema.names[:1]
        size = rows_per_batch(1, 8 * len(names))
        for rows in run(names, size if request.is_final else min(size, FIRST_ROWS)):
            yield rows, 0.0

    return Part(None, schema, read)


def _polars_part(query: Any) -> Part:
    import polars as pl

    def run(names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        for frame in query.select(pl.selectors.by_name(names)).collect_batches(chunk_size=size):
            yield from frame.to_arrow().to_batches()

    return _part(pl.DataFrame(schema=query.collect_schema()).to_arrow().schema, run)


def _dataset_part(dataset: Any) -> Part:
    def run(names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        ahead = {"batch_readahead": 2, "fragment_readahead": 1}
        return dataset.to_batches(columns=names, batch_size=size, **ahead)

    return _part(dataset.schema, run)


def _duckdb_part(relation: Any) -> Part:
    def run(names: list[str], size: int) -> Iterator[pa.RecordBatch]:
        quoted = ('"' + name.replace('"', '""') + '"' for name in names)
        with relation.project(", ".join(quoted)).to_arrow_reader(size) as reader:
            yield from reader

    if not hasattr(relation, "project"):
        raise TypeError("scan takes a DuckDB relation: pass connection.sql(query), not execute")
    return _part(relation.limit(0).to_arrow_table().schema, run)


def dask_part(frame: Any) -> Part:
    """Return the part that computes a Dask frame's partitions one after another.

    The first are computed to settle the types, since Dask does not know what an object is, nor
    always the categories. Their first rows are kept.
    """
    if getattr(frame, "ndim", None) != 2 or not hasattr(frame, "partitions"):
        raise TypeError("scan takes a Dask frame: an array goes to functions such as evaluate")
    start, first = 0, frame.partitions[0].compute()
    later = _partitions(frame, start=1)
    while not len(first) and start + 1 < frame.npartitions:
        start, first = start + 1, next(later, first)
    _, schema = unified(first_parts(table_parts(chain([first], later))))
    first_rows = first.head(FIRST_ROWS).copy()
    head = table_part(first_rows, start, None)

    def parts(request: ReadRequest) -> Iterator[Part]:
        seen = 0
        if not request.is_final:
            yield head
            seen = len(first_rows)
        for number, partition in enumerate(_partitions(only_columns(frame, request.all))):
            if len(partition):
                yield table_part(partition.iloc[seen:], number, head)
                seen = 0

    def read(request: ReadRequest) -> Batches:
        return in_turn(parts(request), schema, request)

    return replace(head, schema=schema, read=read, index=first.index, has_later_tables=True)


def _partitions(frame: Any, start: int = 0) -> Iterator[Any]:
    """Yield each partition. Any one needs the whole of a shuffle, so a shuffle's result is kept."""
    steps = frame.optimize(fuse=False).expr.walk()
    if any(word in type(step).__name__ for step in steps for word in ("Shuffle", "P2P")):
        frame = frame.persist()
    for partition in islice(frame.partitions, start, None):
        yield partition.compute()


def pandas_part(partition: Any) -> Part:
    """Return the part for one partition of a Dask frame."""
    part = frame_part(partition)
    if part is None:
        raise TypeError(f"scan takes partitions of pandas, not {type(partition).__name__}")
    return part


def columns_named(frame: Any, names: Iterable[str]) -> list[Any]:
    """Return the columns of a Dask frame that a table calls by these names, in their order."""
    columns = dict(zip(pandas_part(frame._meta).schema.names, frame.columns, strict=False))
    return [columns[name] for name in names if name in columns]


def only_columns(frame: Any, names: Iterable[str]) -> Any:
    """Return a Dask frame with only these columns, and those that hold a field `a.b` among them."""
    paths = (accumulate(name.split("."), "{}.{}".format) for name in names)
    needed = columns_named(frame, dict.fromkeys(chain.from_iterable(paths)))
    return frame[needed or list(frame.columns[:1])]
