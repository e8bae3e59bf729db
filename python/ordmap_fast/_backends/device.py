"""Rows in the memory of a GPU, as the engine hands them to a kernel."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])
TYPES = {dtype.name: dtype for dtype in map(np.dtype, "?bhiqBHIQefd")} | {"bfloat16": BFLOAT16}
"""What a device can read, by name."""


class Place(Protocol):
    """A GPU, the stream that orders the caller's work on it, and the library that owns memory."""

    @property
    def device(self) -> int: ...
    @property
    def stream(self) -> int: ...

    def allocate(self, size: int) -> tuple[Any, int]:
        """Return the owner of `size` new bytes, and their address."""

    def to_host(self, array: Any, index: Any) -> np.ndarray:
        """Return a copy of ``array[index]``, for one of the library's arrays."""


@dataclass(slots=True)
class DeviceRows:
    """The rows of an array from `skipped` on, counted in C order. Strides are in bytes.

    Attributes:
        owner: The library's array.
        axes: The length and stride of its row axes, outermost first, merged where they can be.
        width, column_stride, axis: Those of the owner's axis within each row, if it has one.
        labels: For decisions, what to write for each class index.
    """

    place: Place
    owner: Any
    address: int
    dtype: np.dtype
    axes: Sequence[tuple[int, int]]
    width: int
    column_stride: int
    axis: int | None = None
    labels: np.ndarray | None = None
    skipped: int = 0

    def __getitem__(self, rows: slice) -> DeviceRows:
        return replace(self, skipped=self.skipped + rows.start) if rows.start else self

    def on_host(self, rows: slice) -> np.ndarray:
        """Return a copy of a few rows, as floats."""
        first, count = self.skipped + rows.start, rows.stop - rows.start
        shape = [length for axis, length in enumerate(self.owner.shape) if axis != self.axis]
        numbers: Any
        columns: Any
        if count == 1:  # One row is a view, which takes no work on the device.
            numbers, columns = first, slice(None)
        else:
            numbers, columns = np.arange(first, first + count)[:, None], np.arange(self.width)[None]
        index: list[Any] = list(np.unravel_index(numbers, shape)) if shape else []
        if self.axis is not None:
            index.insert(self.axis, columns)
        piece = self.place.to_host(self.owner, tuple(index)).reshape(count, self.width)
        return piece.astype(float) if piece.dtype.kind in "biu" else piece

    def outline(self) -> np.ndarray:
        """Return an array with these addresses, to compare with another's. It must not be read."""
        shape, strides = zip(*self.axes, (self.width, self.column_stride), strict=True)
        memory = {"data": (self.address or 1, True), "typestr": f"|V{self.dtype.itemsize}"}
        interface = {"shape": shape, "strides": strides, "version": 3, **memory}
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def merged_axes(shape: Sequence[int], strides: Sequence[int]) -> list[tuple[int, int]]:
    """Return as few axes as reach the same rows in the same order, and at least one."""
    axes = [(1, 0)]
    for length, stride in zip(shape, strides, strict=True):
        outer, step = axes[-1]
        if outer == 1 or step == length * stride:
            axes[-1] = outer * length, stride
        elif length != 1:
            axes.append((length, stride))
    return axes
