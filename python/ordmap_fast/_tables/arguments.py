"""The arguments of a sweep for some rows of a table, and where those rows came from."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from .sources.pandas_values import own_values

Origin = Callable[[int], tuple[Path | None, int]]
"""Gives a row's file, and its position there."""


@dataclass(frozen=True)
class Arguments:
    """Rows with a column for each argument, or several for `proba`, ready for a sweep."""

    columns: pa.Table
    origin: Origin

    def __len__(self) -> int:
        return len(self.columns)

    def get(self, name: str) -> Any:
        """Return a column in the source's own values, or None if there is no such argument."""
        is_there = self.columns.schema.get_field_index(name) >= 0
        return own_values(self.columns[name]) if is_there else None

    def slice(self, start: int, stop: int) -> Arguments:
        """Return the rows start..stop."""
        origin = self.origin
        return Arguments(self.columns[start:stop], lambda row: origin(start + row))

    def take(self, rows: np.ndarray) -> Arguments:
        """Return the rows at these positions."""
        origin = self.origin
        return Arguments(self.columns.take(rows), lambda row: origin(int(rows[row])))


def joined(batches: Sequence[Arguments]) -> Arguments:
    """Return consecutive batches as one, without copying them if their types are the same."""
    if len(batches) == 1:
        return batches[0]
    starts = [0, *accumulate(map(len, batches[:-1]))]
    origins = [batch.origin for batch in batches]

    def origin(row: int) -> tuple[Path | None, int]:
        place = bisect_right(starts, row) - 1
        return origins[place](row - starts[place])

    tables = [batch.columns for batch in batches]
    return Arguments(pa.concat_tables(tables, promote_options="permissive"), origin)
