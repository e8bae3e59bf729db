"""Compiling the sweep of one kind and some statistics on first use, and keeping it on disk."""

from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any
from zlib import crc32

import numba
import numpy as np
from numba import types

from ..plan import IGNORED, MISSING, UNKNOWN
from ..statistics import Statistic
from . import kinds, statistics
from .calibration import calibrate
from .isotonic import FIT_LINES
from .row import BAD, GOOD, OPTIONS, Row, Settings, jitable
from .tally import tally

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
def _steps(declared: tuple[tuple[str, bool], ...], at: int = 0) -> Callable[..., None]:
    """Return the function that writes a row's results, for the statistics from `at` on."""
    name, labelled = declared[at]
    compute = getattr(statistics, name)
    rest = _steps(declared, at + 1) if at + 1 < len(declared) else _no_steps

    def steps(row: Row, good: bool, place: int, plan: Settings, given: tuple) -> None:
        parameters, outs, missing = given
        out = outs[at][place]
        if good and (row.label >= 0 or not labelled):
            compute(row, plan, parameters[at], out)
        else:
            for i in range(len(out)):
                out[i] = missing[at]
        rest(row, good, place, plan, given)

    steps.__qualname__ = f"steps_{at}_{'_'.join(name for name, _ in declared[at:])}"
    # Found under that name, it is known to Numba's cache by it, and not by its code.
    globals()[steps.__qualname__] = steps
    return jitable(steps)


@jitable
def _no_steps(row: Row, good: bool, place: int, plan: Settings, given: tuple) -> None:
    pass


@cache
def compiled_sweep(
    kind: str,
    mapped: bool,
    declared: tuple[Statistic, ...],
    fixed: int,
    source_type: np.dtype,
    code_type: np.dtype,
    out_types: tuple[np.dtype, ...],
) -> Callable[..., int]:
    """Return the sweep for arrays of these types, in any layout.

    Unless `fixed` is 0, the sweep serves only rows of that many classes in order, and is unrolled.
    """
    to_masses = getattr(kinds, kind)
    steps = _steps(tuple((statistic.name, statistic.labelled) for statistic in declared))
    checksum = _SOURCE_CHECKSUM

    def sweep(
        source: np.ndarray,
        codes: np.ndarray,
        table: np.ndarray,
        first_code: int,
        plan: Settings,
        parameters: tuple[np.ndarray, ...],
        outs: tuple[np.ndarray, ...],
        missing: tuple[float, ...],
        kept: np.ndarray,
        room: tuple[np.ndarray, ...],
    ) -> int:
        _ = checksum
        masses, cumulatives, logs, fits, labels, states = room
        size = len(masses)
        if fixed:
            assert fixed == plan.classes == source.shape[1] == masses.shape[1]
            assert fixed == cumulatives.shape[1]
            assert plan.in_order
            assert outs[0].shape[1] == 1
        for first in range(0, len(source), size):
            count = min(size, len(source) - first)
            for r in range(count):
                at = np.uint64(first + r)
                if len(codes):
                    labels[r] = _class_of(codes[at] - first_code, table, plan.classes)
                row = Row(masses[r], cumulatives[r], max(labels[r], 0), logs[r], fits)
                states[r] = state = to_masses(source[at], row, plan)
                whole = state == GOOD and labels[r] >= 0
                if not whole and labels[r] != IGNORED:
                    absent = state != BAD and labels[r] >= MISSING
                    if not (absent and plan.propagate):
                        return first + r
                if len(kept):
                    kept[at] = whole
                if mapped:
                    calibrate(row, plan.map)
            for r in range(count):
                row = Row(masses[r], cumulatives[r], labels[r], logs[r], fits)
                steps(
                    row, states[r] == GOOD, np.uint64(first + r), plan, (parameters, outs, missing)
                )
        return -1

    # The name is that of the cache file and of the machine code, so no two may share it.
    form = f"{steps.__qualname__} {mapped} {fixed} {source_type} {code_type} {out_types}"
    sweep.__qualname__ = f"sweep_{kind}_{declared[0].name}_{sha256(form.encode()).hexdigest()[:16]}"
    signature = types.intp(
        _read_only(source_type, 2),
        _read_only(code_type, 1),
        _read_only(np.dtype(np.int32), 1),
        types.int64,
        numba.typeof(Settings(0, np.empty(0, np.int32), np.empty(0))),
        types.UniTuple(types.float64[::1], len(declared)),
        types.Tuple([numba.from_dtype(dtype)[:, :] for dtype in out_types]),
        types.UniTuple(types.float64, len(declared)),
        types.float64[::1],
        numba.typeof(new_room(2)),
    )
    return _compiled(sweep, signature)


@cache
def compiled_tally() -> Callable[..., None]:
    """Return `tally`, compiled."""
    real, whole = types.float64, types.int64
    axes, terms, results = real[:, ::1], types.int32[:, ::1], real[:, :]
    return _compiled(tally, (axes, terms, results, whole[::1], real[::1], whole[::1], real[:, ::1]))


def _compiled(function: Callable[..., Any], signature: Any) -> Any:
    try:
        return numba.njit(signature, nogil=True, **OPTIONS, cache=True)(function)
    except (RuntimeError, OSError):  # Nowhere is writable.
        return numba.njit(signature, nogil=True, **OPTIONS)(function)


def _read_only(dtype: np.dtype, dimensions: int) -> types.Array:
    return types.Array(numba.from_dtype(dtype), dimensions, "A", readonly=True)
