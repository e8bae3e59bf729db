"""One call's data, scale and kernel, ready to run on any range of rows."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np

from .._errors import RowError
from .._intake import Column, open_column, open_matrix
from .._intake.scale import implied_width
from .cores import thread_count
from .diagnosis import explain
from .options import Keywords, parse_options
from .pieces import map_in_order, run_each, split
from .setup import set_up
from .statistic import Statistic

Result = TypeVar("Result")

# A piece that needs temporaries is small enough for them to stay in cache, and only a few
# threads hold any: memory beyond the output does not grow with the rows or the cores.
_COPIED_ROWS = 1 << 16
_COPIED_ENTRIES = 1 << 19
_COPYING_THREADS = 6
_IN_PLACE_ENTRIES = 1 << 22
_SERIAL_ENTRIES = 1 << 19


class Sweep:
    """A statistic bound to its input."""

    def __init__(self, statistic: Statistic, proba: Any, y_true: Any, keywords: Keywords) -> None:
        self.statistic = statistic
        self.options = options = parse_options(keywords)
        self.matrix = matrix = open_matrix(proba, options.axis)
        self.size = math.prod(matrix.shape)
        self.labels = self.column(y_true, "y_true") if statistic.labelled else None
        declared = None if self.labels is None else self.labels.order
        if not matrix.width_known:
            matrix.width = implied_width(options.classes, options.columns, declared, options.kind)
        setup = set_up(statistic, matrix, declared, options, keywords)
        self.backend, self.plan, self.kernel = setup.backend, setup.plan, setup.kernel
        self.scale, self.encoder, self.decision_labels = setup.scale, setup.encoder, setup.labels
        self.last_axis, self.dtype, self.tiny_rows = setup.last_axis, setup.dtype, setup.tiny_rows

    def column(self, values: Any, name: str) -> Column:
        """Open an argument that has one value for each row."""
        return open_column(values, name, self.matrix)

    @property
    def in_place(self) -> bool:
        """Whether the backend can read the input where it lies."""
        return self.matrix.in_place and (self.labels is None or self.encoder.reads(self.labels))

    @property
    def cuts(self) -> Sequence[int]:
        """The rows at which the memory of the predictions or the labels is broken."""
        if self.labels is None or not self.labels.cuts:
            return self.matrix.cuts
        return sorted({*self.matrix.cuts, *self.labels.cuts})

    @property
    def is_tiny(self) -> bool:
        """Whether the rows are one piece, too short to plan for."""
        return 0 < self.size < self.tiny_rows and not self.matrix.cuts

    def threads(self) -> int:
        """Return how many threads this call may use."""
        return thread_count(self.options.threads)

    def run(self, start: int, stop: int, out: np.ndarray, threads: int = 1) -> None:
        """Write the statistic of rows start..stop into `out`, or raise for the first bad one."""
        labels: tuple[Any, ...] = (None, None, 0)
        if self.labels is not None:
            labels = self.encoder.encode(self.labels.read(start, stop))
        try:
            source = self.matrix.read(start, stop)
        except RowError as error:
            if error.row > start:  # A row before the ragged one may be bad too.
                self.run(start, error.row, out[: error.row - start], threads)
            raise
        bad = self.kernel(source, out, threads, *labels)
        if bad >= 0:
            raise explain(start + bad, self.matrix, self.labels, self.scale, self.plan)

    def run_all(self, out: np.ndarray) -> None:
        """Write the statistic of every row into `out`."""
        if self.is_tiny:
            self.run(0, self.size, out)
        elif self.backend.THREADED and self.in_place and not self.cuts and self.size:
            self.run(0, self.size, out, self.threads())
        else:
            self.each(lambda start, stop: self.run(start, stop, out[start:stop]), False)

    def each(self, work: Callable[[int, int], None], copies: bool = True) -> None:
        """Call ``work(start, stop)`` for every piece, or raise the first piece's error."""
        if self.is_tiny:
            work(0, self.size)
        else:
            run_each(work, *self._pieces(copies))

    def map(self, work: Callable[[int, int], Result]) -> Iterator[Result]:
        """Yield ``work(start, stop)`` for pieces that do not depend on the thread count."""
        return map_in_order(work, *self._pieces(True))

    def _pieces(self, copies: bool) -> tuple[Iterator[tuple[int, int]], int]:
        """Return the pieces, and how many threads should share them."""
        width = max(self.plan.class_count, self.plan.outputs)
        threads = self.threads() if self.size * width > _SERIAL_ENTRIES // 2 else 1
        if copies or not self.in_place or self.backend.COPIES:
            longest = min(_COPIED_ROWS, _COPIED_ENTRIES // width)
            # A thread pays for its start and its fresh temporaries only from its second piece.
            threads = max(1, min(threads, _COPYING_THREADS, self.size // (2 * longest)))
        else:
            longest = min(_IN_PLACE_ENTRIES, max(self.size * width // threads, 1)) // width + 1
        # Ctrl-C is seen between pieces, so they shrink where each row meets a K x K table.
        longest = max(1, min(longest, (1 << 27) // (1 + len(self.plan.parameters))))
        pieces = split(self.size, self.cuts, longest)
        return pieces, threads if self.size > longest else 1
