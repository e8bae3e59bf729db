"""The Numba backend: serial kernels that release the GIL, for the engine's threads to run.

Numba's own thread pools abort under concurrent calls, or die in a forked child.
"""

from functools import partial

import numpy as np

from ..plan import Kernel, Plan, Source, missing_value
from .compiling import compiled_sweep, new_room
from .row import Settings

NAME, THREADED, COPIES = "numba", False, False

_STACKED_ENTRIES = 1 << 16
_MOST_FIXED = 10  # In shorter rows, loops cost as much as the work, and unrolling pays a compile.
_NO_CODES, _NO_TABLE = np.empty(0, np.int64), np.empty(0, np.int32)


def prepare(plan: Plan) -> Kernel:
    """Return the kernel that carries out `plan`. It is compiled when it first runs."""
    settings = Settings(
        classes=plan.class_count,
        parameters=np.array(plan.parameters),
        slots=plan.slot_array(),
        in_order=plan.slots == range(plan.class_count),
        tie=plan.tie,
        slack=plan.slack,
        tolerance=plan.tolerance,
        repair=plan.repair,
        propagate=plan.propagate,
        takes_log=plan.statistic in ("log_loss", "summary"),
    )
    return partial(_sweep, plan, settings)


def _sweep(
    plan: Plan,
    settings: Settings,
    source: Source,
    out: np.ndarray,
    _threads: int,
    codes: np.ndarray | None,
    table: np.ndarray | None,
    first: int,
) -> int:
    if not len(out):
        return -1
    codes = _NO_CODES if codes is None else codes
    table = _NO_TABLE if table is None else table
    out = out[:, None] if out.ndim == 1 else out
    hot = plan.kind == "proba" and plan.statistic in ("quantile", "crps") and plan.outputs == 1
    fixed = plan.class_count if hot and settings.in_order and plan.class_count <= _MOST_FIXED else 0
    types = (source[0].dtype, out.dtype, codes.dtype)
    sweep = compiled_sweep(plan.kind, plan.statistic, fixed, *types)
    missing, room = missing_value(out.dtype), new_room(plan.class_count)
    if not isinstance(source, list):
        return sweep(source, out, codes, table, first, missing, settings, room)
    # Numba would compile again for each number of columns, so they are stacked, a block at a time.
    step = max(256, _STACKED_ENTRIES // len(source))
    for start in range(0, len(out), step):
        rows = slice(start, start + step)
        block = np.array([column[rows] for column in source]).T
        bad = sweep(block, out[rows], codes[rows], table, first, missing, settings, room)
        if bad >= 0:
            return start + bad
    return -1
