"""The loop over tiles. It calls the stages by their addresses, so one copy serves every plan."""

import numpy as np
from numba import literal_unroll, typeof, types

from ..plan import IGNORED, MISSING, UNKNOWN
from .instructions import call, prefetch
from .isotonic import FIT_LINES
from .tile import BAD, GOOD, INCOMPLETE, UNLABELLED, Settings, Tile, jitable

_CACHE_LINE = 64

ADDRESS, FIRST_NUMBER, LAST_NUMBER, FIRST_LINE, LAST_LINE, LABELLED = range(6)
"""The columns of a table of steps."""


def new_room(rows: int, classes: int, outputs: int) -> tuple[np.ndarray, ...]:
    """Return the arrays of a `Tile`, and then the lines for its results."""
    # Long enough for vectors, short enough for the cache, and no power of two, to spread over it.
    length = min(rows, 224 if classes <= 16 else 96, max(1, (1 << 16) // max(classes, outputs) * 8))
    spare = 2 + 2 * classes
    results = spare + 3 * classes + 5
    memory = np.empty((results + outputs) * length + 8)
    skip = -memory.ctypes.data % _CACHE_LINE // 8 if length >= 8 else 0
    lines = memory[skip : skip - 8].reshape(-1, length)
    total, log_label_mass, whole = lines[0], lines[1], np.zeros((2, length), np.int64)
    log_label_mass.fill(np.nan)
    tile = lines[2 : 2 + classes], lines[2 + classes : spare], total, whole[0], log_label_mass
    return (
        *tile,
        whole[1],
        lines[spare:results],
        np.empty((FIT_LINES, classes + 1)),
        lines[results:],
    )


ROOM = typeof(new_room(2, 2, 2))
READER = typeof(Tile(0, *new_room(2, 2, 2)[:-1])), typeof(Settings())
STEP = *READER, types.float64[::1], types.float64[:, ::1]
"""What the two sorts of stages take."""


@jitable
def _load(x: np.ndarray, slots: np.ndarray, absent: float, tile: Tile) -> None:
    for j in range(len(tile.mass) if len(slots) < len(tile.mass) else 0):
        for r in range(tile.rows):
            tile.mass[j, r] = absent
    # The processor cannot foresee reads across rows, so each column asks for some of the next tile.
    share = tile.rows * x.itemsize if x.strides[1] == x.itemsize else 0
    ahead = np.int64(x.ctypes.data) + tile.rows * x.strides[0]
    for c in range(len(slots)):
        for offset in range(c * share, (c + 1) * share, _CACHE_LINE):
            prefetch(ahead + offset)  # type: ignore[call-arg]
        line = tile.mass[slots[c]]
        for r in range(tile.rows):
            line[r] = x[r, c]


@jitable
def _class_of(offset: int, table: np.ndarray, classes: int) -> int:
    if len(table):
        return table[offset] if 0 <= offset < len(table) else UNKNOWN
    return offset if 0 <= offset < classes else UNKNOWN


@jitable
def _may_pass(x: np.ndarray, state: int, label: int, propagate: bool) -> bool:
    """Whether a row that lacks some of its results is no error."""
    for c in range(len(x) if state == BAD else 0):
        state = INCOMPLETE if np.isnan(x[c]) else state
    return label == IGNORED or (propagate and state != BAD and label >= MISSING)


@jitable
def _store(
    lines: np.ndarray, out: np.ndarray, missing: float, tile: Tile, flawed: int, worst: int
) -> None:
    for i in range(out.shape[1]):
        for r in range(tile.rows if flawed else 0):
            lines[i, r] = missing if tile.state[r] > worst else lines[i, r]
        for r in range(tile.rows):
            out[r, i] = lines[i, r]


def sweep(
    source: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    first_code: int,
    plan: Settings,
    reading: tuple[int, np.ndarray, float],
    steps: np.ndarray,
    numbers: np.ndarray,
    outs: tuple[np.ndarray, ...],
    missing: tuple[float, ...],
    kept: np.ndarray,
    room: tuple[np.ndarray, ...],
) -> int:
    """As `BlockKernel.compute`. The last `steps` have `outs`; one before them is a map."""
    reader, slots, absent = reading
    mass, cumulative, total, label, log_label_mass, state, spare, fits, results = room
    for first in range(0, len(source), len(total)):
        rows, flawed = min(len(total), len(source) - first), 0
        tile = Tile(rows, mass, cumulative, total, label, log_label_mass, state, spare, fits)
        x, own = source[first:], codes[first:]
        _load(x, slots, absent, tile)
        for r in range(rows if len(codes) else 0):
            found = _class_of(own[r] - first_code, table, plan.classes)
            label[r] = max(found, 0)
            flawed |= found < 0
        call(reader, (tile, plan))  # type: ignore[call-arg]
        for r in range(rows):
            flawed |= state[r]
        for r in range(rows if flawed else 0):
            found = _class_of(own[r] - first_code, table, plan.classes) if len(codes) else 0
            if state[r] != GOOD or found < 0:
                if not _may_pass(x[r], state[r], found, plan.propagate):
                    return first + r
                state[r] = max(state[r], UNLABELLED)
        for r in range(rows if len(kept) else 0):
            kept[np.uint64(first + r)] = state[r] == GOOD
        for step in steps:
            own_numbers = numbers[step[FIRST_NUMBER] : step[LAST_NUMBER]]
            lines = results[step[FIRST_LINE] : step[LAST_LINE]]
            call(step[ADDRESS], (tile, plan, own_numbers, lines))
        at = -len(outs)
        for out in literal_unroll(outs):
            worst = GOOD if steps[at, LABELLED] else UNLABELLED
            _store(results[steps[at, FIRST_LINE] :], out[first:], missing[at], tile, flawed, worst)
            at += 1
    return -1
