"""The reference backend: plain NumPy in float64, a block of rows at a time."""

from functools import partial

import numpy as np

from ..plan import MISSING, UNKNOWN, Kernel, Labels, Plan, Source, missing_value
from . import statistics
from .kinds import read_block

NAME, THREADED, COPIES = "numpy", False, True

_BLOCK_ENTRIES = 1 << 16


def prepare(plan: Plan) -> Kernel:
    """Return the kernel that carries out `plan`."""
    return partial(_sweep, plan)


def _sweep(
    plan: Plan,
    source: Source,
    out: np.ndarray,
    _threads: int,
    codes: np.ndarray | None,
    table: np.ndarray | None,
    first: int,
) -> int:
    statistic = getattr(statistics, plan.statistic)
    step = max(1, _BLOCK_ENTRIES // plan.class_count)
    for start in range(0, len(out), step):
        rows = slice(start, start + step)
        x = np.array([c[rows] for c in source]).T if isinstance(source, list) else source[rows]
        y = None if codes is None else Labels(codes[rows], table, first).indices(plan.class_count)
        with np.errstate(all="ignore"):
            block, missing, bad = read_block(x, y, plan)
            if y is not None:
                missing |= y == MISSING
                bad |= y == UNKNOWN
            if not plan.propagate:
                bad |= missing
            if bad.any():
                return start + int(bad.argmax())
            out[rows] = statistic(block, plan).reshape(out[rows].shape)
        if missing.any():
            out[rows][missing] = missing_value(out.dtype)
    return -1
