"""Dask's tasks for input in blocks: each block's place among the rows, and the sum in a tree."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from itertools import accumulate
from typing import Any
from uuid import uuid4

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.task_spec import Alias, Task, TaskRef

from .._errors import RowError, message_of

_FAN_IN = 8


class Graph:
    """Tasks that start from the `blocks` of one collection, as its `to_delayed` gives them.

    They are written out, since each call of `dask.delayed` copies the graph of all before it.
    """

    def __init__(self, blocks: Sequence[Delayed]) -> None:
        self.blocks = [TaskRef(block.key) for block in blocks]
        self._source, self._token = blocks[0], uuid4().hex
        self._tasks: dict[str, Task] = {}

    def task(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        """Add a call, in which blocks and other tasks stand for their results."""
        key = f"{name}-{self._token}-{len(self._tasks)}"
        self._tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def first_rows(self, length: Callable[[Any], int]) -> list[TaskRef | int]:
        """Return where each block starts, for blocks whose sizes are known only once computed.

        A block waits for the sizes of those before it, so Dask reads them in order and only once.
        A cluster would read on while they wait, and hold most of the input. So it counts them now.
        """
        sizes = [self.task("count-rows", length, block) for block in self.blocks[:-1]]
        if getattr(get_scheduler(), "__module__", "").startswith("distributed."):
            return [0, *accumulate(dask.compute(*self.delayed(*sizes)))]
        starts: list[TaskRef | int] = [0]
        for size in sizes:
            starts.append(self.task("first-row", operator.add, starts[-1], size))
        return starts

    def sum(self, terms: Sequence[TaskRef]) -> TaskRef:
        """Add neighbours in a tree, which keeps their order. A term that is None is left out."""
        while len(terms) > 1:
            groups = (terms[start : start + _FAN_IN] for start in range(0, len(terms), _FAN_IN))
            terms = [self.task("add", _add, *group) for group in groups]
        return terms[0]

    def delayed(self, *results: TaskRef) -> list[Delayed]:
        """Return these tasks as collections, which share one graph."""
        layer = f"ordmap-{self._token}"
        graph = _extended([self._source], layer, self._tasks)
        return [Delayed(result.key, graph, layer=layer) for result in results]


def _extended(collections: list[Any], layer: str, tasks: dict[Any, Any]) -> HighLevelGraph:
    """Return the graph of these collections, with one more layer of tasks."""
    return HighLevelGraph.from_collections(layer, dict(tasks), collections)


def _add(*terms: Any) -> Any:
    present = [term for term in terms if term is not None]
    return reduce(operator.add, present) if present else None


def last_block_after(verdict: Delayed, array: da.Array) -> da.Array:
    """Return the same array, whose last block is not ready until `verdict` has passed."""
    name = f"judged-{uuid4().hex}"
    *others, last = np.ndindex(array.numblocks)
    tasks: dict[Any, Any] = {(name, *at): Alias((name, *at), (array.name, *at)) for at in others}
    block = TaskRef((array.name, *last))
    tasks[name, *last] = Task((name, *last), _first, block, TaskRef(verdict.key))
    return da.Array(_extended([array, verdict], name, tasks), name, array.chunks, meta=array._meta)


def _first(block: Any, _: Any) -> Any:
    return block


@contextmanager
def in_block(block: int | tuple[int, ...]) -> Iterator[None]:
    """Make an error say which block it is about."""
    try:
        yield
    except RowError as error:
        place = error.argument, error.column, block, error.file, error.column_names
        raise RowError(error.row, error.cause, *place) from None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"block {block}: " + message_of(error)) from error
