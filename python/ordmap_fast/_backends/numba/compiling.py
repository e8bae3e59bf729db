"""Compiling the sweep of one kind and one statistic on first use, and keeping it on disk."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from zlib import crc32

import numba
import numpy as np
from numba import types

from ..plan import MISSING, UNKNOWN
from . import kinds, statistics
from .isotonic import FIT_LINES
from .row import BAD, GOOD, INCOMPLETE, OPTIONS, Row, Settings, jitable

# Numba watches only the file of the function that it caches, but also what that function holds.
_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "plan.py"]
_SOURCE_CHECKSUM = crc32(b"".join(path.read_bytes() for path in _SOURCES))


def new_room(classes: int) -> tuple[np.ndarray, ...]:
    """Return the working arrays of one sweep."""
    # A vector load stalls on numbers just stored, so several rows are read before any is used.
    size = max(1, min(32, 1024 // classes))
    masses, cumulatives = np.empty((2, size, classes))
    labels, states = np.zeros((2, size), np.int64)
    fits = np.empty((FIT_LINES, classes + 1))
    return masses, cumulatives, np.full((size, 1), np.nan), fits, labels, states


@jitable
def _class_of(offset: int, table: np.ndarray, classes: int) -> int:
    if len(table):
        return table[offset] if 0 <= offset < len(table) else UNKNOWN
    return offset if 0 <= offset < classes else UNKNOWN


@cache
def compiled_sweep(
    kind: str,
    statistic: str,
    fixed: int,
    source_type: np.dtype,
    out_type: np.dtype,
    code_type: np.dtype,
) -> Callable[..., int]:
    """Return the sweep for arrays of these types, in any layout.

    Unless `fixed` is 0, the sweep serves only rows of that many classes in order, and is unrolled.
    """
    to_masses, compute = getattr(kinds, kind), getattr(statistics, statistic)
    checksum = _SOURCE_CHECKSUM

    def sweep(
        source: np.ndarray,
        out: np.ndarray,
        codes: np.ndarray,
        table: np.ndarray,
        first_code: int,
        missing: float,
        plan: Settings,
        room: tuple[np.ndarray, ...],
    ) -> int:
        _ = checksum
        masses, cumulatives, logs, fits, labels, states = room
        size = len(masses)
        if fixed:
            assert fixed == plan.classes == source.shape[1] == masses.shape[1]
            assert fixed == cumulatives.shape[1]
            assert plan.in_order
            assert out.shape[1] == 1
        for first in range(0, len(out), size):
            count = min(size, len(out) - first)
            for r in range(count):
                at = np.uint64(first + r)
                if len(codes):
                    labels[r] = _class_of(codes[at] - first_code, table, plan.classes)
                row = Row(masses[r], cumulatives[r], max(labels[r], 0), logs[r], fits)
                state = to_masses(source[at], row, plan)
                if labels[r] < 0 and state != BAD:
                    state = INCOMPLETE if labels[r] == MISSING else BAD
                if state == BAD or (state == INCOMPLETE and not plan.propagate):
                    return first + r
                states[r] = state
            for r in range(count):
                row = Row(masses[r], cumulatives[r], labels[r], logs[r], fits)
                result = out[np.uint64(first + r)]
                if states[r] == GOOD:
                    compute(row, plan, result)
                else:
                    for i in range(len(result)):
                        result[i] = missing
        return -1

    # The name is that of the cache file and of the machine code, so no two may share it.
    sweep.__qualname__ = f"sweep_{kind}_{statistic}_{fixed}_{source_type}_{out_type}_{code_type}"
    signature = types.intp(
        _read_only(source_type, 2),
        types.Array(numba.from_dtype(out_type), 2, "A"),
        _read_only(code_type, 1),
        _read_only(np.dtype(np.int32), 1),
        types.int64,
        types.float64,
        numba.typeof(Settings(0, np.empty(0), np.empty(0, np.int32))),
        numba.typeof(new_room(2)),
    )
    try:
        return numba.njit(signature, nogil=True, **OPTIONS, cache=True)(sweep)
    except (RuntimeError, OSError):  # Nowhere is writable.
        return numba.njit(signature, nogil=True, **OPTIONS)(sweep)


def _read_only(dtype: np.dtype, dimensions: int) -> types.Array:
    return types.Array(numba.from_dtype(dtype), dimensions, "A", readonly=True)
