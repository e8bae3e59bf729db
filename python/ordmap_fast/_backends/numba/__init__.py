"""The Numba backend: serial kernels that release the GIL, for the engine's threads to run.

Numba's own thread pools abort under concurrent calls, or die in a forked child.
"""

from functools import cached_property

import numpy as np

from ..blocks import BlockKernel, number
from ..plan import Codes, Plan, Source, Tally, missing_value
from . import kinds, statistics
from .calibration import calibrate
from .compiling import address, compiled_sweep, compiled_tally
from .sweep import new_room
from .tile import Settings

__all__ = ["number", "prepare"]

NAME, THREADED = "numba", False

_MOST_RESULTS = 1 << 19
_NO_LABELS, _NO_TABLE, _NONE = Codes(np.empty(0, np.int64)), np.empty(0, np.int32), np.empty(0)


class _Kernel(BlockKernel):
    """It is compiled when it first runs."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        reading = plan.reading
        self._settings = Settings(
            classes=reading.class_count,
            columns=len(reading.slots),
            tie=reading.tie,
            slack=plan.slack,
            tolerance=reading.tolerance,
            repair=reading.repair,
            propagate=reading.propagate,
            takes_log=plan.wants_log_mass,
        )

    @cached_property
    def _program(self) -> tuple[tuple[int, np.ndarray, float], np.ndarray, np.ndarray]:
        """The reading, the steps and the numbers that `sweep` takes."""
        plan, kind = self.plan, self.plan.reading.kind
        stages = [] if plan.map is None else [(calibrate, plan.map, 0, False)]
        for step in plan.steps:
            function = getattr(statistics, step.statistic.name)
            stages.append((function, step.parameters, step.outputs, step.statistic.labelled))
        steps, taken, line = [], 0, 0
        for stage, numbers, outputs, labelled in stages:
            steps += [(address(stage), taken, taken + len(numbers), line, line + outputs, labelled)]
            taken, line = taken + len(numbers), line + outputs
        slots = range(len(plan.reading.slots)) if plan.reading.by_threshold else plan.reading.slots
        absent = -np.inf if kind == "logits" else 0.0
        reading = address(getattr(kinds, kind)), np.array(slots, np.int64), absent
        return reading, np.array(steps, np.int64), np.concatenate([stage[1] for stage in stages])

    def block_rows(self, source: Source | None) -> int:
        in_place = isinstance(source, np.ndarray) and source.itemsize > 2
        # Each tally of a block is a call from Python, so many tallies want longer blocks.
        worth_calls = min(32 * len(self.plan.tallies), _MOST_RESULTS // (1 + self.plan.outputs))
        return 1 << 62 if in_place else max(super().block_rows(source), worth_calls)

    def compute(
        self, x: np.ndarray, labels: Codes | None, outs: list[np.ndarray], kept: np.ndarray | None
    ) -> int:
        codes, table, first = labels or _NO_LABELS
        types = tuple(out.dtype for out in outs)
        return compiled_sweep(x.dtype, codes.dtype, types)(
            x,
            codes,
            _NO_TABLE if table is None else table,
            first,
            self._settings,
            *self._program,
            tuple(outs),
            tuple(map(missing_value, types)),
            _NONE if kept is None else kept,
            new_room(len(x), self._settings.classes, sum(out.shape[1] for out in outs)),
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
        compiled_tally()(
            axes, tally.terms, results, groups, weights, cells, sums, np.empty(len(cells))
        )


prepare = _Kernel
