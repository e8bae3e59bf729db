"""The reference backend: plain NumPy in float64, a block of rows at a time."""

import numpy as np

from ..blocks import BlockKernel, number
from ..plan import IGNORED, UNKNOWN, Codes, Tally, missing_value
from . import statistics
from .calibration import calibrated
from .kinds import read_block

__all__ = ["number", "prepare"]

NAME, THREADED = "numpy", False


class _Kernel(BlockKernel):
    def compute(
        self, x: np.ndarray, labels: Codes | None, outs: list[np.ndarray], kept: np.ndarray | None
    ) -> int:
        plan, reading = self.plan, self.plan.reading
        y = np.zeros(len(x), np.intp) if labels is None else labels.indices(reading.class_count)
        with np.errstate(all="ignore"):
            block, missing, invalid = read_block(x, y, plan)
            incomplete = missing | (y < 0)
            bad = (y != IGNORED) & (
                invalid | (y == UNKNOWN) | (incomplete & (not reading.propagate))
            )
            if kept is not None:
                kept[:] = ~incomplete
            if bad.any():
                return int(bad.argmax())
            if plan.map is not None:
                block = calibrated(block, plan.map)
            for step, out in zip(plan.steps, outs, strict=True):
                out[:] = getattr(statistics, step.statistic.name)(block, step).reshape(out.shape)
                absent = incomplete if step.statistic.labelled else missing | invalid
                if absent.any():
                    out[absent] = missing_value(out.dtype)
        return -1

    def tally(
        self,
        tally: Tally,
        results: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray | None,
        table: np.ndarray,
    ) -> None:
        cells = groups
        for result, scale, size in tally.axes:
            cells = cells * size + np.ceil(results[result] * scale).clip(0, size - 1).astype(int)
        if table.ndim == 1:
            table[:] = np.where(results[tally.terms[0, 1]] > 0, cells, -1)
            return
        for sums, (power, result, other) in zip(table.T, tally.terms.tolist(), strict=True):
            term = results[result] if other < 0 else results[result] * results[other]
            term = term if weights is None else term * weights**power
            if len(sums) == 1:
                sums += term.sum()
            else:
                np.add.at(sums, cells, term)


prepare = _Kernel
