"""What a reader of any format gives."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

Batches = Iterator[tuple[pa.RecordBatch, float]]
"""Batches in file order, each with the share of the file that has been read."""

Opener = Callable[[bool], BinaryIO]
"""Opens a stream from its start, given whether that is for the last time."""

LINES = "\0lines"
"""The name of a column that holds whole lines of a CSV or JSON Lines file."""


@dataclass(frozen=True)
class ReadRequest:
    """What is wanted of a part. A reader passes over names that its file does not have."""

    names: list[str]
    """The columns whose values are needed."""
    numbers: frozenset[str] = frozenset()
    """Those of them that may come as float64, although the file has them as text."""
    copied: list[str] = field(default_factory=list)
    """The columns that go to the output."""
    output: str | None = None
    """The format that they go to. If it is the input's, the column LINES may stand for them."""
    proba: frozenset[str] = frozenset()
    """The columns of probabilities. Where text has no others, a row of empty cells is a row."""
    nulls_are_nan: bool = False
    """Whether a null that an object in `proba` spells out is to be told from an absent key."""
    keys: frozenset[str] = frozenset()
    """Columns of text that may come as categories."""
    is_last: bool = True
    """Whether no part follows."""
    is_final: bool = False
    """Whether the part will not be read again, so that a stream need not be kept."""

    @property
    def separator(self) -> str | None:
        """That of the output, if it is delimited text."""
        return {"csv": ",", "tsv": "\t"}.get((self.output or "").removesuffix(".gz"))

    @property
    def all(self) -> list[str]:
        return list(dict.fromkeys(self.copied + self.names))


@dataclass(frozen=True)
class Part:
    """A table, or one of its files. That is open only while `read` runs, so there may be many."""

    path: Path | None
    """None for a table that is not a file."""
    schema: pa.Schema
    read: Callable[[ReadRequest], Batches]
    """Gives at least the columns requested."""
    separator: str | None = None
    """Set for delimited text, whose columns are all read as they were typed."""
    named: bool = True
    """False where the names of the columns are made up, and so say nothing about their classes."""
    lost_orders: frozenset[str] = frozenset()
    """Columns that were saved as ordered categories, but whose order the file does not hold."""
    omits_keys: bool = False
    """Whether a null in a struct may stand for a key that the row does not have."""
    in_folders: frozenset[str] = frozenset()
    """Columns whose values are the names of folders, and so are text whatever they spell."""
    size: int = 0
    """In bytes, where that is known."""
    row_count: int = 0
    """Of a table in memory."""
    number: int = 0
    """Its place among several tables in memory."""
    index: Any = None
    """The pandas index of its rows, or of the first ones."""
    has_later_tables: bool = False
    """Whether it stands for several tables, of which only the first are known."""

    @property
    def name(self) -> str:
        """What a message calls it, beside other parts."""
        return str(self.path or f"table {self.number}")


def with_column(part: Part, field: pa.Field, values: Callable[[int, int], pa.Array]) -> Part:
    """Add a column, whose `values` are asked for by first row and count."""

    def read(request: ReadRequest) -> Batches:
        start = 0
        for rows, share in part.read(request):
            yield rows.append_column(field, values(start, len(rows))), share
            start += len(rows)

    return replace(part, schema=part.schema.append(field), read=read)


def without_views(dtype: pa.DataType) -> pa.DataType:
    """Polars stores text as views, which PyArrow cannot take rows of, nor write as categories."""
    if pa.types.is_dictionary(dtype):
        return pa.dictionary(dtype.index_type, without_views(dtype.value_type), dtype.ordered)
    return pa.string() if dtype == pa.string_view() else dtype


def leaves_of(columns: Iterable[pa.Array]) -> Iterator[pa.Array]:
    """The arrays of plain values in columns that may be lists, maps or structs."""
    for column in columns:
        if pa.types.is_struct(column.type):
            yield from leaves_of(column.flatten())
        elif pa.types.is_nested(column.type):
            yield from leaves_of([column.values])
        else:
            yield column


def size_of(batch: pa.RecordBatch) -> int:
    """The bytes that the rows hold on to, without the categories, which all batches share."""
    own = (c.indices if pa.types.is_dictionary(c.type) else c for c in batch.columns)
    return sum(column.get_total_buffer_size() for column in own)
