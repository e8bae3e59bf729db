"""One launch: its arrays on the device, the words that describe them, and what comes back."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..device import TYPES, DeviceRows, Place
from ..plan import Codes
from .form import SHARED_BYTES, Design, Usage

_WORD_BYTES = 8
_WORKSPACE_BYTES = 1 << 28
_COPIES_BYTES, _MOST_COPIES = 1 << 14, 32
_ABSENT = ("none", 0, False)


class Job(NamedTuple):
    """The arguments of `Kernel.fill` or `Kernel.add`. An array may lie on either side."""

    rows: int
    source: Any
    labels: Codes | None
    groups: Codes | None
    group_count: int
    weights: Any
    outs: list[Any]
    tables: list[np.ndarray]


class Transfers:
    """Memory on the device for what comes from the host or goes there. It lasts while this does."""

    def __init__(self, gpu: Any, place: Place) -> None:
        self.gpu, self.place = gpu, place
        self._kept: list[Any] = []

    def allocate(self, size: int) -> int:
        """Return the address of new bytes."""
        owner, address = self.place.allocate(max(size, 1))
        self._kept.append(owner)
        self.gpu.make_current()  # JAX leaves the thread on whichever device it last used.
        return address

    def room(self, array: np.ndarray) -> DeviceRows:
        """Return room for a vector or a matrix, in C order."""
        axes, address = [(len(array), array[:1].nbytes)], self.allocate(array.nbytes)
        return DeviceRows(
            self.place, None, address, array.dtype, axes, array[:1].size, array.itemsize
        )

    def put(self, array: np.ndarray) -> DeviceRows:
        """Return a copy on the device."""
        rows, array = self.room(array), np.ascontiguousarray(array)
        self._kept.append(array)
        if array.size:
            self.gpu.upload(rows.address, array, self.place.stream)
        return rows

    def get(self, address: int, array: np.ndarray) -> np.ndarray:
        """Fill `array` from the device, when all earlier work is done."""
        own = array if array.flags.c_contiguous else np.empty(array.shape, array.dtype)
        self.gpu.download(address, own, self.place.stream)
        if own is not array:
            array[...] = own
        return array


@dataclass
class Program:
    """A loaded kernel, and how many of its blocks run at once for each size of shared memory."""

    design: Design
    kernel: Any
    resident_blocks: dict[int, int] = field(default_factory=dict)

    @cached_property
    def opening(self) -> np.ndarray:
        """The bytes that a launch starts from: the numbers, the wholes, and a verdict of 0.

        They are sent each time. Memory that outlived a call could be freed by its library.
        """
        numbers, wholes = self.design.numbers, self.design.wholes
        padding = bytes(-wholes.nbytes % _WORD_BYTES)
        parts = numbers.tobytes(), wholes.tobytes(), padding, bytes(_WORD_BYTES)
        return np.frombuffer(b"".join(parts), np.uint8)


class Launch(Transfers):
    """A job, described in the words that cpp/cuda/form.hpp and view.hpp read."""

    def __init__(self, gpu: Any, job: Job, class_count: int) -> None:
        super().__init__(gpu, job.source.place)
        self._job, source = job, job.source
        self._words: list[int] = []
        self._outs = [self.room(out) if isinstance(out, np.ndarray) else out for out in job.outs]
        arrays = (
            self._describe(source),
            self._codes(job.labels, class_count),
            self._codes(job.groups, job.group_count),
            _ABSENT if job.weights is None else self._describe(job.weights),
            *map(self._out, self._outs),
        )
        size, width = source.dtype.itemsize, source.width
        packed = source.axes[0][1] == width * size and (source.column_stride == size or width == 1)
        listed = tuple([table.ndim == 1 for table in job.tables])
        self.usage = Usage(arrays, size * (packed and len(source.axes) == 1), listed)

    def _codes(self, given: Codes | None, count: int) -> tuple[str, int, bool]:
        if given is None:
            return _ABSENT
        codes, table, first = given
        return self._describe(codes, table, count if table is None else len(table), first)

    def _out(self, out: DeviceRows) -> tuple[str, int, bool]:
        if out.labels is None:
            return self._describe(out)
        labels = np.append(out.labels[-1], out.labels).astype(out.dtype)  # Index -1 is the last.
        return self._describe(out, labels.view(f"i{labels.itemsize}").astype(np.int64))

    def _describe(
        self, array: Any, table: np.ndarray | None = None, size: int = 0, first: int = 0
    ) -> tuple[str, int, bool]:
        rows = array if type(array) is DeviceRows else self.put(array)
        (_, stride), *inner = rows.axes
        start = rows.address + (0 if inner else rows.skipped * stride)
        entries = 0 if table is None else self.put(table).address
        self._words += start, stride, rows.column_stride, entries, size, first, rows.skipped
        for axis in reversed(inner):
            self._words += axis
        return _NAMES[rows.dtype.kind, rows.dtype.itemsize], len(rows.axes), table is not None

    def run(self, program: Program, most_blocks: int | None = None) -> int:
        """Carry out the job, and return its first bad row or -1."""
        job, gpu, stream, form = self._job, self.gpu, self.place.stream, program.design.form
        dense = [table for table in job.tables if table.ndim > 1]
        lists = [table for table in job.tables if table.ndim == 1]
        copies, cached = _cache(dense, (SHARED_BYTES - form.shared_bytes) // 8)
        shared = form.shared_bytes + 8 * copies * (cached | 1) * bool(job.tables)
        if shared not in program.resident_blocks:
            program.resident_blocks[shared] = gpu.resident_blocks(
                program.kernel, form.threads, shared
            )
        blocks = min(-(-job.rows // form.threads), most_blocks or program.resident_blocks[shared])
        workspace = cells = 0
        if form.memory == "global":
            each = form.threads * form.pitch * (4 if program.design.single else 8)
            blocks = min(blocks, max(1, _WORKSPACE_BYTES // each))
            workspace = self.allocate(blocks * each)
        if lists:
            cells = self.allocate(8 * job.rows * len(lists))
        # The verdict and the sums come back together, after the only wait that most calls have.
        returned = np.empty(1 + sum([table.size for table in dense]), np.int64)
        opening, sums_bytes = program.opening, returned.nbytes - _WORD_BYTES
        numbers = self.allocate(opening.nbytes + sums_bytes)
        wholes, sums = numbers + program.design.numbers.nbytes, numbers + opening.nbytes
        verdict = sums - _WORD_BYTES
        gpu.upload(numbers, opening, stream)
        if sums_bytes:
            gpu.clear(sums, sums_bytes, stream)
        call = job.rows, workspace, verdict, cells, job.group_count, copies, cached
        words = [numbers, wholes, *call, *self._words]
        gpu.launch(program.kernel, (blocks, form.threads, shared), words, stream)
        if after_bad := int(self.get(verdict, returned)[0]):
            return job.rows - after_bad

        start = 1
        for table in dense:
            table += returned[start : start + table.size].view(float).reshape(table.shape)
            start += table.size
        for index, table in enumerate(lists):
            self.get(cells + 8 * job.rows * index, table)
        for out, rows in zip(job.outs, self._outs, strict=True):
            if out is not rows:
                self.get(rows.address, out)
        return -1


def _cache(tables: list[np.ndarray], room: int) -> tuple[int, int]:
    """Return how many copies a block has of how many sums: those of the first tables that fit."""
    cached = 0
    for table in tables:
        if cached + table.size >= room:
            break
        cached += table.size
    return max(1, min(_MOST_COPIES, min(room, _COPIES_BYTES // 8) // (cached | 1))), cached


# A dtype takes microseconds to spell its own name.
_NAMES = {(dtype.kind, dtype.itemsize): name for name, dtype in TYPES.items()}
