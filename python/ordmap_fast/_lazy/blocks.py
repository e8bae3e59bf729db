"""The arguments of a call in the same blocks of rows: those of an array, or of a frame."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate, product
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.delayed import Delayed

from .graph import Graph, in_block, last_block_after

ONE_FRAME_CURE = "Pass both as columns of one frame, merging on an id if they are in two"

Work = Callable[[Mapping[str, Any]], Any]
"""Gives the results for the arguments of a block."""


class Block(NamedTuple):
    """The same rows of every argument, by name."""

    number: int | tuple[int, ...]
    size: int
    arguments: dict[str, Any]


class Argument(NamedTuple):
    """How to read one of the collections.

    Attributes:
        is_model: Whether it holds predictions.
        restore: Turns one of its blocks into what the local function takes.
    """

    name: str
    is_model: bool
    restore: Sequence[Callable[[Any], Any]] = ()


@dataclass(frozen=True)
class ArrayBlocks:
    """Arrays that are cut alike, the predictions first. Each has a last axis in one piece."""

    arrays: list[da.Array]
    arguments: list[Argument]

    def map(self, work: Work, meta: Any, name: str, verdict: Delayed | None) -> Any:
        """Return the results of `work`, which are like `meta`. The last block awaits `verdict`."""
        several = isinstance(meta, dict)  # One task then computes a block of every result.
        has_columns = not several and meta.ndim == 2
        result = self._each(
            partial(_on_array_block, work, self.arguments),
            name,
            object if several else meta.dtype,
            (*self._row_chunks, meta.shape[1:] if has_columns else (1,)),
        )
        if verdict is not None:
            result = last_block_after(verdict, result)
        if not several:
            return result if has_columns else result[..., 0]
        metas = {key: np.empty((0,) * result.ndim, column.dtype) for key, column in meta.items()}
        return {key: result.map_blocks(itemgetter(key), meta=metas[key])[..., 0] for key in meta}

    def graph(self, optimize: bool = True) -> Graph:
        """Return the graph whose blocks are each a `Block`.

        Without `optimize` it keeps the arrays' own tasks, and so shares one reading with `map`.
        """
        chunks = tuple((1,) * count for count in self.arrays[0].numblocks)
        blocks = self._each(partial(_array_block, self.arguments), "block", object, chunks)
        return Graph(list(blocks.to_delayed(optimize_graph=optimize).flat))

    def first_rows(self, graph: Graph) -> Sequence[Any]:
        """Return how many rows the blocks before each have."""
        sizes = [math.prod(shape) for shape in product(*self._row_chunks)]
        if any(map(math.isnan, sizes)):
            return graph.first_rows(attrgetter("size"))
        return [0, *accumulate(sizes[:-1])]

    def in_row_order(self) -> "ArrayBlocks":
        """Return blocks of rows that follow each other, as they do in C order.

        An array that is cut along a later axis is cut anew, into blocks no larger than its own.
        """
        chunks, shape = self._row_chunks, self.arrays[0].shape[:-1]
        if all(len(sizes) == 1 for sizes in chunks[1:]) or not math.prod(shape) > 0:
            return self
        most = math.prod(map(max, chunks))
        steps = {axis: max(1, most // math.prod(shape[axis + 1 :])) for axis in range(len(shape))}
        return replace(self, arrays=[array.rechunk(steps) for array in self.arrays])

    @property
    def _row_chunks(self) -> tuple[tuple[int, ...], ...]:
        return self.arrays[0].chunks[:-1]

    def _each(self, function: Callable[..., Any], name: str, dtype: Any, chunks: Any) -> da.Array:
        meta = np.empty((0,) * len(chunks), dtype)
        return da.map_blocks(function, *self.arrays, token=name, chunks=chunks, meta=meta)


def _array_block(arguments: list[Argument], *arrays: Any, block_id: Any = None) -> Block:
    number = block_id[0] if len(block_id) <= 2 else block_id[:-1]
    with in_block(number):
        return Block(number, math.prod(arrays[0].shape[:-1]), _restored(arguments, arrays))


def _on_array_block(
    work: Work, arguments: list[Argument], *arrays: Any, block_id: Any = None
) -> Any:
    block = _array_block(arguments, *arrays, block_id=block_id)
    with in_block(block.number):
        # The extra first axis makes even a lone row's result an array.
        result = work({name: array[None] for name, array in block.arguments.items()})
    if isinstance(result, dict):
        return {name: column[0, ..., None] for name, column in result.items()}
    return result.reshape(result.shape[1:] + (1,) * (arrays[0].ndim + 1 - result.ndim))


@dataclass(frozen=True)
class FrameBlocks:
    """Frames and series with as many partitions, the predictions first.

    `foreign` names an argument that is not from the frame of those, if there is one.
    """

    frames: list[Any]
    arguments: list[Argument]
    foreign: str | None

    def map(self, work: Work, meta: Any, name: str, verdict: Delayed | None) -> Any:
        """Return the results of `work`, which are like `meta`. All of them await `verdict`."""
        proba = self.frames[0]
        # Dask would put such a result beside its frame by a shuffle on an index that may repeat.
        if self.foreign and not proba.known_divisions and proba.npartitions > 1:
            raise ValueError(
                f"{self.foreign} is not from the frame of proba, whose divisions are unknown, so"
                f" Dask could put a result beside the wrong row. {ONE_FRAME_CURE};"
                " or compute both first"
            )
        return self._each(partial(_on_partition, work, self.arguments), name, meta, verdict)

    def graph(self) -> Graph:
        """Return the graph whose blocks are each a `Block`."""
        blocks = self._each(partial(_frame_block, self.arguments), "block", (None, object))
        return Graph(blocks.to_delayed())

    def first_rows(self, graph: Graph) -> Sequence[Any]:
        """Return how many rows the partitions before each have."""
        return graph.first_rows(attrgetter("size"))

    def _each(self, function: Callable[..., Any], name: str, meta: Any, *more: Any) -> Any:
        proba, *others = self.frames
        return proba.map_partitions(
            function, *others, *more, token=name, meta=meta, enforce_metadata=False
        )


Blocks = ArrayBlocks | FrameBlocks


def _frame_block(arguments: list[Argument], *frames: Any, partition_info: Any = None) -> Block:
    number, index = partition_info["number"], frames[0].index
    with in_block(number):
        on_rows = [_on_rows(frame, index) for frame in frames]
        return Block(number, len(index), _restored(arguments, on_rows))


def _on_partition(
    work: Work, arguments: list[Argument], *given: Any, partition_info: Any = None
) -> Any:
    *frames, _verdict = given
    block = _frame_block(arguments, *frames, partition_info=partition_info)
    with in_block(block.number):
        return work(block.arguments)


def _restored(arguments: list[Argument], pieces: Sequence[Any]) -> dict[str, Any]:
    restored = {}
    for (name, is_model, steps), piece in zip(arguments, pieces, strict=True):
        if is_model and len(piece) != len(pieces[0]):  # One row would pass for a constant forecast.
            raise ValueError(
                f"{name} has {len(piece):,} rows, and {arguments[0].name} {len(pieces[0]):,}"
            )
        for step in steps:
            piece = step(piece)
        restored[name] = piece
    return restored


def _on_rows(column: Any, index: Any) -> Any:
    """Return the series on `index`, unless its own says that it holds other rows."""
    if len(column) != len(index) or column.index.equals(index):
        return column
    own = column.index
    # Text of two types is unequal to pandas 2.
    if (
        _counts(own, index)
        or _counts(index, own)
        or own.astype(object).equals(index.astype(object))
    ):
        return column.set_axis(index)
    raise ValueError(f"proba and a series beside it have different indexes. {ONE_FRAME_CURE}")


def _counts(index: Any, other: Any) -> bool:
    """An index that counts the rows pairs with any other, but for the same numbers reordered."""
    return is_numbered(index) and not (other.dtype.kind == "i" and is_numbered(np.sort(other)))


def is_numbered(index: Any) -> bool:
    """Return whether the index only counts the rows, and so says nothing of which they are."""
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))
