"""One call's data and setup, ready to run on any range of rows."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Unpack

import numpy as np

from .._backends.plan import Codes
from .._errors import RowError
from .._intake import Column, open_column, open_matrix
from .._intake.device import DeviceColumn, DeviceMatrix
from .binding import declared_order, excerpt_in, settle_width
from .cores import thread_count
from .diagnosis import explain
from .keywords import Keywords
from .pieces import run_in_order, split
from .recall import recall
from .request import Recipe

# A piece that needs temporaries is small enough for them to stay in cache, and only a few
# threads hold any: memory beyond the output does not grow with the rows or the cores.
_COPIED_ROWS = 1 << 16
_COPIED_ENTRIES = 1 << 19
_COPYING_THREADS = 6
_IN_PLACE_ENTRIES = 1 << 22
_SERIAL_ENTRIES = 1 << 18
_TINY_ENTRIES = 1 << 14


class Sweep:
    """A plan bound to its input. `names` are those of the columns, if `proba` has lost them."""

    def __init__(
        self,
        recipe: Recipe,
        arguments: tuple[Any, ...],
        y_true: Any,
        proba: Any,
        keywords: Keywords,
        names: list[Any] | None = None,
    ) -> None:
        self.keywords = keywords
        self.matrix = matrix = open_matrix(proba, keywords.get("axis", -1), keywords.get("dim"))
        if names:
            matrix.names = names
        self.place = matrix.place if type(matrix) is DeviceMatrix else None
        self.size = math.prod(matrix.shape)
        self.labels = labels = None if y_true is None else open_column(y_true, "y_true", matrix)
        self.excerpt = excerpt = excerpt_in(keywords)
        self.declared = declared = declared_order(labels, excerpt)
        settle_width(matrix, declared, keywords)
        if excerpt is not None:
            excerpt.binding.check_columns(matrix)
        self.setup = recall(recipe, arguments, matrix, labels is not None, declared, keywords)

    def asking(self, recipe: Recipe, **changed: Unpack[Keywords]) -> "Sweep":
        """Return a sweep of the same rows for another recipe."""
        other, labels, keywords = copy(self), self.labels, self.keywords | changed
        other.setup = recall(recipe, (), self.matrix, labels is not None, self.declared, keywords)
        return other

    def column(self, values: Any, name: str) -> Column | None:
        """Open an argument that has one value for each row."""
        return None if values is None else open_column(values, name, self.matrix)

    def beside(self, column: Column | None) -> DeviceColumn | None:
        """Return the column if it lies with the predictions on their GPU. Others go by the host."""
        return column if type(column) is DeviceColumn and column.place == self.place else None

    @property
    def in_place(self) -> bool:
        """Whether the backend can read the input where it lies."""
        labels = self.labels
        return self.matrix.in_place and (labels is None or self.setup.encoder.reads(labels))

    @property
    def cuts(self) -> Sequence[int]:
        """The rows at which the memory of the predictions or the labels is broken."""
        if self.labels is None or not self.labels.cuts:
            return self.matrix.cuts
        return sorted({*self.matrix.cuts, *self.labels.cuts})

    def fill(self, start: int, stop: int, outs: list[Any], threads: int = 1) -> None:
        """Write the results of rows start..stop into `outs`, or raise for the first bad row."""
        source, labels = self._read(start, stop)
        bad = self.setup.kernel.fill(stop - start, source, labels, outs, threads)
        if bad >= 0:
            raise explain(start + bad, self.matrix, self.labels, self.setup)

    def add(
        self,
        start: int,
        stop: int,
        groups: Codes | None,
        group_count: int,
        weights: Column | None,
        tables: list[np.ndarray],
    ) -> None:
        """Add those rows to `tables`, as `Kernel.add` does, or raise for the first bad one."""
        source, labels = self._read(start, stop)
        own = self.beside(weights)
        given = own.rows[start:stop] if own else weights and weights.numbers(start, stop)
        bad = self.setup.kernel.add(
            stop - start, source, labels, groups, group_count, given, tables
        )
        if bad >= 0:
            weight = weights.numbers(start + bad, start + bad + 1)[0] if weights else None
            raise explain(start + bad, self.matrix, self.labels, self.setup, weight)

    def _read(self, start: int, stop: int) -> tuple[Any, Codes | None]:
        try:
            source = self.matrix.read(start, stop)
        except RowError as error:
            if error.row > start:  # A row before the ragged one may be bad too.
                self.fill(start, error.row, self.new_outs(error.row - start))
            raise
        labels, encoder = self.labels, self.setup.encoder
        if self.place and (own := self.beside(labels)) and own.whole and encoder.integers:
            return source, Codes(own.rows[start:stop], *encoder.integers[:2])
        return source, None if labels is None else encoder.encode(labels.read(start, stop))

    def new_outs(self, rows: int, dtype: Any = None) -> list[np.ndarray]:
        """Return an array for each step's results, with decisions as indices."""
        setup = self.setup
        return [
            np.empty((rows, *step.shape), dtype or setup.dtype_of(step))
            for step in setup.plan.steps
        ]

    def fill_all(self, outs: list[Any]) -> None:
        """Write the results of every row into `outs`."""
        size = self.size
        if self.place or (0 < size * self.matrix.width < _TINY_ENTRIES and not self.matrix.cuts):
            self.fill(0, size, outs)
        elif self.setup.backend.THREADED and self.in_place and not self.cuts and size:
            self.fill(0, size, outs, thread_count(self.keywords.get("threads")))
        else:
            self.each(lambda a, b: self.fill(a, b, [out[a:b] for out in outs]), copies=False)

    def each(self, work: Callable[[int, int], Any], *take: Any, copies: bool = True) -> None:
        """Run ``work(start, stop)`` on every piece, as `run_in_order` does.

        Pieces for work that `copies` do not depend on the thread count.
        """
        threads, longest = self.threads(copies), self.longest_piece(copies)
        if copies or not self.in_place:
            # A thread pays for its start and its fresh temporaries only from its second piece.
            threads = max(1, min(threads, self.size // (2 * longest)))
        else:
            longest = min(longest, self.size // threads + 1)
        run_in_order(work, split(0, self.size, self.cuts, longest), threads, *take)

    def threads(self, copies: bool) -> int:
        """Return how many threads are worth starting."""
        if self.size * self._width <= _SERIAL_ENTRIES or self.place:
            return 1
        threads = thread_count(self.keywords.get("threads"))
        return min(threads, _COPYING_THREADS) if self._copies(copies) else threads

    def longest_piece(self, copies: bool) -> int:
        """Return the most rows to hand to the kernel at once."""
        if self.place and not copies:
            return max(1, self.size)
        longest = _IN_PLACE_ENTRIES // self._width
        if self._copies(copies):
            longest = min(_COPIED_ROWS, _COPIED_ENTRIES // self._width)
        # Ctrl-C is seen between pieces, so they shrink where each row meets a K x K table.
        numbers = sum(len(step.parameters) for step in self.setup.plan.steps)
        return max(1, min(longest, (1 << 27) // (1 + numbers)))

    def _copies(self, copies: bool) -> bool:
        return copies or not self.in_place or self.setup.backend.NAME == "numpy"

    @property
    def _width(self) -> int:
        plan = self.setup.plan
        return max(plan.reading.class_count, 0 if plan.tallies else plan.outputs)
