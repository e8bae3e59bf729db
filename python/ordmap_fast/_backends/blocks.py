"""What the NumPy and Numba kernels share: they take a matrix of rows at a time."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from .device import DeviceRows
from .plan import IGNORED, MARKS, Codes, Plan, Runs, Source, Tally

BLOCK_ENTRIES = 1 << 16


def as_floats(piece: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Return `piece` as aligned native floats, with NaN where it is masked."""
    if isinstance(piece, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(piece), np.nan, as_floats(piece.data, dtype))
    if piece.dtype.kind == "V":  # bfloat16
        piece = np.left_shift(piece.view(np.uint16), 16, dtype=np.uint32).view(np.float32)
    return piece.astype(dtype, copy=not piece.flags.aligned)


def as_matrix(source: Source, rows: slice) -> np.ndarray:
    """Return some rows as one matrix of float32 or float64."""
    if isinstance(source, list):
        piece = np.array([column[rows] for column in source]).T
    elif isinstance(source, Runs):
        _, length, width = source.stack.shape
        start, stop = rows.start + source.skipped, rows.stop + source.skipped
        piece = source.stack[start // length : -(-stop // length)].reshape(-1, width)
        piece = piece[start % length :][: stop - start]
    elif isinstance(source, DeviceRows):
        piece = source.on_host(rows)
    else:
        piece = source[rows]
    return piece if piece.itemsize > 2 else as_floats(piece, np.dtype(np.float32))


def number(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each distinct value, and each row's place among those."""
    return np.unique(values, return_index=True, return_inverse=True)[1:]


class BlockKernel(ABC):
    """A `Kernel` made of two functions of a block."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    @abstractmethod
    def compute(
        self, x: np.ndarray, labels: Codes | None, outs: list[np.ndarray], kept: np.ndarray | None
    ) -> int:
        """Fill a matrix for each step, and say which rows have every result. As `Kernel.fill`."""

    @abstractmethod
    def tally(
        self,
        tally: Tally,
        results: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray | None,
        table: np.ndarray,
    ) -> None:
        """Add `results`, which has a line for each result and mark. As `Kernel.add`."""

    def block_rows(self, source: Source | None) -> int:
        """Return how many rows to take at a time."""
        return max(64, BLOCK_ENTRIES // max(self.plan.reading.class_count, self.plan.outputs // 2))

    def fill(self, rows: int, source: Source, labels: Any, outs: list[Any], _: int) -> int:
        outs = [out[:, None] if out.ndim == 1 else out for out in outs]
        for block in _blocks(rows, self.block_rows(source)):
            own = [out[block] for out in outs]
            bad = self.compute(as_matrix(source, block), labels and labels.rows(block), own, None)
            if bad >= 0:
                return block.start + bad
        return -1

    def add(
        self,
        rows: int,
        source: Source,
        labels: Codes | None,
        groups: Codes | None,
        group_count: int,
        weights: np.ndarray | None,
        tables: list[np.ndarray],
    ) -> int:
        plan, longest = self.plan, min(rows, self.block_rows(None))
        spans = list(pairwise(accumulate([0, *(step.outputs for step in plan.steps)])))
        memory = np.empty((plan.outputs + len(MARKS), longest + 8))  # Padded, to spread the cache.
        for block in _blocks(rows, longest):
            results = memory[:, : block.stop - block.start]
            weighed, kept, dropped, ignored = results[plan.outputs :]
            own = labels.rows(block) if labels else None
            outs = [results[start:stop].T for start, stop in spans]
            bad = self.compute(as_matrix(source, block), own, outs, kept)
            faults = np.zeros(len(kept), bool)
            group = groups.rows(block).indices(group_count) if groups else faults.astype(np.int64)
            faults |= group < 0
            weight = None if weights is None else weights[block]
            if weight is not None:
                faults |= (kept == 1) & ~((weight >= 0) & (weight < np.inf))
                weight = np.where(kept == 1, weight, 0)
            if faults[: None if bad < 0 else bad].any():
                bad = int(faults.argmax())
            if bad >= 0:
                return block.start + bad
            weighed[:] = kept if weight is None else weight > 0
            ignored[:] = 0
            if not weighed.all():
                results[: plan.outputs, weighed == 0] = 0
                ignored[:] = own.indices(plan.reading.class_count) == IGNORED if own else 0
            dropped[:] = 1 - kept - ignored
            for tally, table in zip(plan.tallies, tables, strict=True):
                self.tally(tally, results, group, weight, table if table.ndim > 1 else table[block])
        return -1


def _blocks(rows: int, longest: int) -> Iterator[slice]:
    return (slice(start, min(start + longest, rows)) for start in range(0, rows, longest or 1))
