"""The Numba backend: serial kernels that release the GIL, for the engine's threads to run.

Numba's own thread pools abort under concurrent calls, or die in a forked child.
"""

import numpy as np

from ..blocks import BlockKernel, number
from ..plan import Codes, Plan, Source, Tally, missing_value
from .compiling import compiled_sweep, compiled_tally, new_room
from .row import Settings

__all__ = ["number", "prepare"]

NAME, THREADED = "numba", False

_MOST_FIXED = 10  # In shorter rows, loops cost as much as the work, and unrolling pays a compile.
_NO_LABELS, _NO_TABLE, _NONE = Codes(np.empty(0, np.int64)), np.empty(0, np.int32), np.empty(0)


class _Kernel(BlockKernel):
    """It is compiled when it first runs."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        reading = plan.reading
        self._settings = Settings(
            classes=reading.class_count,
            slots=np.array(reading.slots, np.int32),
            map=_NONE if plan.map is None else np.array(plan.map),
            in_order=reading.slots == range(reading.class_count),
            tie=reading.tie,
            slack=plan.slack,
            tolerance=reading.tolerance,
            repair=reading.repair,
            propagate=reading.propagate,
            takes_log=plan.wants_log_mass,
        )
        self._parameters = tuple(np.array(step.parameters) for step in plan.steps)
        plain = reading.kind == "proba" and self._settings.in_order and plan.map is None
        short = plain and plan.outputs == 1 and reading.class_count <= _MOST_FIXED
        fixed = reading.class_count if short and plan.steps[0].statistic.hot else 0
        statistics = tuple(step.statistic for step in plan.steps)
        self._form = reading.kind, plan.map is not None, statistics, fixed

    def block_rows(self, source: Source | None) -> int:
        in_place = isinstance(source, np.ndarray) and source.itemsize > 2
        return 1 << 62 if in_place else super().block_rows(source)

    def compute(
        self, x: np.ndarray, labels: Codes | None, outs: list[np.ndarray], kept: np.ndarray | None
    ) -> int:
        codes, table, first = labels or _NO_LABELS
        types = tuple(out.dtype for out in outs)
        return compiled_sweep(*self._form, x.dtype, codes.dtype, types)(
            x,
            codes,
            _NO_TABLE if table is None else table,
            first,
            self._settings,
            self._parameters,
            tuple(outs),
            tuple(map(missing_value, types)),
            _NONE if kept is None else kept,
            new_room(self._settings.classes),
        )

    def tally(
        self,
        tally: Tally,
        results: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray | None,
        table: np.ndarray,
    ) -> None:
        axes = np.array(tally.axes, float).reshape(-1, 3)
        cells = table if table.ndim == 1 else np.empty(len(groups), np.int64)
        sums = table if table.ndim > 1 else np.empty((0, 0))
        weights = _NONE if weights is None else weights
        compiled_tally()(axes, tally.terms, results, groups, weights, cells, sums)


prepare = _Kernel
