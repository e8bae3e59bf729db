"""What a kernel is compiled for, and how its threads share the memory. See cpp/cuda/form.hpp."""

from collections.abc import Hashable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..plan import MARKS, Plan

SHARED_BYTES = 48 * 1024  # What every GPU gives a block without being asked.
CALL_WORDS = 7
_ARRAY_WORDS = 5  # And two for each axis.
_MOST_HELD = 192
_MOST_REGISTERS, _MOST_REGISTERS_FOR_FITS = 132, 16
_LEAST_THREADS = 4

# How many of a tile's spare arrays a statistic uses.
_SPARE = {"risk": 2, "least_risk": 2, "unimodality_deviation": 6, "project_unimodal": 6}
_SPARE_FOR_MAP, _SPARE_FOR_REPAIR = 1, 4


class Array(NamedTuple):
    """An array's type, its number of row axes, and the first word of a launch that is about it."""

    type: str = "none"
    axes: int = 0
    has_table: bool = False
    word: int = 0


class Usage(NamedTuple):
    """What a call adds to a plan.

    Attributes:
        arrays: The (type, axes, has_table) of the source, labels, groups, weights, and each out.
        packed_size: The size of an item if the source has no gaps and lies by rows, else 0.
        listed: For each tally, whether it gets each row's cell. Empty where outs are filled.
    """

    arrays: tuple[tuple[str, int, bool], ...]
    packed_size: int
    listed: tuple[bool, ...]


class Stage(NamedTuple):
    """A step: where its parameters are among the numbers, and its results among a row's."""

    parameters: int
    first: int
    outputs: int
    labelled: bool
    out: Array


class Adding(NamedTuple):
    """A tally. Where it has no place in something, that is -1.

    Attributes:
        outer, inner: The (result, place among the numbers of any scale but 1, size) of each axis.
        terms: Where they are among the wholes.
        before: How many sums a group has in earlier tallies.
        list: Its place among those that get each row's cell.
        held: Where its sums are among a thread's own.
        counts: Whether each row adds 1 or nothing, straight to the block's sums.
    """

    outer: tuple[int, int, int]
    inner: tuple[int, int, int]
    terms: int
    term_count: int
    before: int
    list: int
    held: int
    counts: int


class Form(NamedTuple):
    """The constants of a kernel.

    Attributes:
        filled: How many entries of a tile the input sets.
        permuted: Whether the first wholes give each entry's column, or -1.
        map, tallies: Where these are among the numbers (or -1) and the wholes.
        staged_pitch: The bytes from row to row in shared memory, or 0 for rows read in place.
        memory: Where a thread has its `pitch` packs: `tile_packs`, and then the results.
        shared_bytes: What a block needs before its sums.
        held: How many sums a thread has of its own.
    """

    classes: int
    width: int
    filled: int
    outputs: int
    tie: float
    slack: float
    tolerance: float
    permuted: bool
    repair: bool
    propagate: bool
    wants_log_mass: bool
    map: int
    source: Array
    labels: Array
    groups: Array
    weights: Array
    packed_size: int
    staged_pitch: int
    memory: str
    threads: int
    tile_packs: int
    pitch: int
    shared_bytes: int
    tally_count: int
    tallies: int
    held: int


class Design(NamedTuple):
    """A kernel, and the float64 `numbers` and int32 `wholes` that each launch points to."""

    form: Form
    single: bool
    kind: str
    steps: list[tuple[str, Stage]]
    tallies: list[Adding]
    word_count: int
    numbers: np.ndarray
    wholes: np.ndarray

    @property
    def code(self) -> Hashable:
        """All that the compiled code may depend on."""
        return self.form, self.single, self.kind, *self.steps, self.wholes.tobytes()


def design(plan: Plan, usage: Usage) -> Design:
    """Return the kernel for this use of `plan`."""
    reading, numbers, wholes = plan.reading, _Buffer(np.float64), _Buffer(np.int32)
    *words, word_count = accumulate(
        (_ARRAY_WORDS + 2 * axes if axes else 0 for _, axes, _ in usage.arrays), initial=CALL_WORDS
    )
    source, labels, groups, weights, *outs = (
        Array(*array, word) if array[1] else Array()
        for array, word in zip(usage.arrays, words, strict=True)
    )
    width = len(reading.slots)
    columns = np.full(width if reading.by_threshold else reading.class_count, -1)
    columns[np.asarray(reading.slots)] = np.arange(width)
    permuted = not np.array_equal(columns, np.arange(len(columns)))
    wholes.put(columns if permuted else [])

    steps, first = [], 0
    for step, out in zip(plan.steps, outs or [Array()] * len(plan.steps), strict=True):
        stage = Stage(
            numbers.put(step.parameters), first, step.outputs, step.statistic.labelled, out
        )
        steps.append((step.statistic.name, stage))
        first += step.outputs
    tallies = _tallies(plan, usage.listed, numbers, wholes)
    single = source.type in ("float16", "bfloat16", "float32") and plan.single_suffices
    held = sum(tally.term_count for tally in tallies if tally.held >= 0)
    form = Form(
        classes=reading.class_count,
        width=width,
        filled=len(columns),
        outputs=plan.outputs,
        tie=reading.tie,
        slack=plan.slack,
        tolerance=reading.tolerance,
        permuted=permuted,
        repair=reading.repair,
        propagate=reading.propagate,
        wants_log_mass=plan.wants_log_mass,
        map=-1 if plan.map is None else numbers.put(plan.map),
        source=source,
        labels=labels,
        groups=groups,
        weights=weights,
        packed_size=usage.packed_size,
        tally_count=len(tallies),
        tallies=wholes.put([number for tally in tallies for number in np.hstack(tally)]),
        held=held,
        **_memory(plan, 4 if single else 8, width * usage.packed_size, bool(tallies)),
    )
    return Design(form, single, reading.kind, steps, tallies, word_count, numbers.all, wholes.all)


class _Buffer:
    def __init__(self, dtype: type) -> None:
        self._parts: list[np.ndarray] = [np.zeros(0, dtype)]
        self._size = 0

    def put(self, values: object) -> int:
        """Append values, and return where they start."""
        self._parts.append(np.asarray(values, self._parts[0].dtype).ravel())
        self._size += self._parts[-1].size
        return self._size - self._parts[-1].size

    @property
    def all(self) -> np.ndarray:
        return np.concatenate(self._parts)


def _tallies(
    plan: Plan, listed: tuple[bool, ...], numbers: _Buffer, wholes: _Buffer
) -> list[Adding]:
    tallies, before, lists, held = [], 0, 0, 0
    for (_, axes, terms, _), is_listed in zip(plan.tallies if listed else (), listed, strict=True):
        bins = [(r, -1 if scale == 1 else numbers.put(scale), size) for r, scale, size in axes]
        outer, inner, *_ = *bins, (0, 0, 1), (0, 0, 1)
        holds = not (axes or is_listed) and held + len(terms) <= _MOST_HELD
        counts = not holds and all(p == 0 and r >= plan.outputs and o < 0 for p, r, o in terms)
        places = lists if is_listed else -1, held if holds else -1, int(counts)
        tallies.append(Adding(outer, inner, wholes.put(terms), len(terms), before, *places))
        before += 0 if is_listed else outer[2] * inner[2] * len(terms)
        lists, held = lists + is_listed, held + holds * len(terms)
    return tallies


def _memory(plan: Plan, size: int, row_bytes: int, adds: bool) -> dict:
    """Put a thread's packs of `size` bytes in the quickest memory that they fit."""
    classes, repairs = plan.reading.class_count, plan.reading.repair and plan.reading.by_threshold
    spare = max(
        _SPARE_FOR_MAP * (plan.map is not None),
        _SPARE_FOR_REPAIR * repairs,
        *(_SPARE.get(step.statistic.name, 0) for step in plan.steps),
    )
    tile_packs = (1 + spare) * (classes + 2)
    # An odd pitch puts the threads in different banks of shared memory.
    pitch = (tile_packs + plan.outputs + len(MARKS) * adds) | 1
    staged_pitch = shared_bytes = 0
    # Registers cannot be indexed, as an isotonic fit of any length would need.
    short = classes <= _MOST_REGISTERS_FOR_FITS or not (spare or adds)
    if short and not repairs and (classes + plan.outputs) * size <= 4 * _MOST_REGISTERS:
        staged_pitch = row_bytes + 16 * (row_bytes % 32 == 0) if row_bytes else 0
        memory, threads = (
            "registers",
            min(256, 1 << (36_864 // (staged_pitch or 1)).bit_length() - 1),
        )
        shared_bytes = threads * staged_pitch
    elif (most := (SHARED_BYTES - 1024 * adds) // (pitch * size)) >= _LEAST_THREADS:
        memory, threads = "shared", min(128, most // 32 * 32 or most)
        shared_bytes = (threads * pitch * size + 7) // 8 * 8  # The sums that follow are float64.
    else:
        memory, threads = "global", 32
    return {
        "staged_pitch": staged_pitch,
        "memory": memory,
        "threads": threads,
        "tile_packs": tile_packs,
        "pitch": pitch,
        "shared_bytes": shared_bytes,
    }
