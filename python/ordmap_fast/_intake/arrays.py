"""NumPy arrays of any rank, lists, and tensors that speak DLPack."""

import math
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from .._backends.blocks import as_floats
from .._backends.plan import Runs
from .column import Column, Factor, factorize
from .matrix import Matrix, is_bfloat16
from .queries import QUERY_CURE, is_query

_HOST_DEVICES = (1, 3, 11, 13)  # DLPack's codes for ordinary, pinned and managed memory.
_MANAGED = 13
_SHORTEST_RUN = 1 << 15  # In entries. Copying a shorter run costs less than a call of its own.


def as_array(values: Any, name: str) -> np.ndarray:
    """Return `values` as a NumPy array, sharing their memory if they have any."""
    if isinstance(values, np.ndarray):
        return values if isinstance(values, np.ma.MaskedArray) else np.asarray(values)
    if hasattr(values, "__dlpack_device__"):
        return _tensor_as_array(values, name)
    if is_query(values):
        raise TypeError(f"{name} is a lazy query: {QUERY_CURE}")
    if hasattr(type(values), "toarray"):
        raise TypeError(f"{name} is sparse: pass {name}.toarray()")
    try:
        if isinstance(values, list | tuple) and np.ma.MaskedArray in set(map(type, values)):
            return np.ma.array(values)
        return np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {name} do not all have the same length") from error


def _tensor_as_array(tensor: Any, name: str) -> np.ndarray:
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(tensor, torch.Tensor):
        torch = None
    if not (tensor.is_cpu if torch else _on_host(tensor)):
        raise TypeError(
            f"{name} is on a GPU or another device: move it to the CPU first,"
            " with .cpu(), .get() or jax.device_get()"
        )
    if torch is None and tensor.__dlpack_device__()[0] == _MANAGED:
        with suppress(TypeError, BufferError):  # Asked for the CPU, its owner waits for the GPU.
            return np.from_dlpack(tensor, device="cpu")
        return np.from_dlpack(tensor)
    if torch is None:
        return np.asarray(tensor) if hasattr(tensor, "__array__") else np.from_dlpack(tensor)
    if tensor.dtype == torch.bfloat16:  # NumPy has no such type, so the bits cross as they are.
        return tensor.detach().view(torch.int16).numpy().view([("bfloat16", np.uint16)])
    return tensor.numpy(force=True)


def _on_host(tensor: Any) -> bool:
    try:
        return tensor.__dlpack_device__()[0] in _HOST_DEVICES
    except BufferError:  # JAX has no DLPack code for a TPU, or for an array on several devices.
        return False


def _is_readable(array: np.ndarray) -> bool:
    """Return whether backends take this memory as it is."""
    dtype = array.dtype
    floats = dtype.kind in "fV" and dtype.itemsize <= 8 and dtype.isnative
    return floats and type(array) is np.ndarray and array.flags.aligned


class ArrayMatrix(Matrix):
    """An array with a class axis."""

    def __init__(self, array: np.ndarray, axis: int = -1) -> None:
        if axis != -1:
            array = np.moveaxis(array, as_axis(axis, array.ndim), -1)
        self._choose_type(array.dtype)
        shape, self.in_place, self._array = array.shape, _is_readable(array), array
        self.shape, self.width = shape[:-1], shape[-1]
        if len(shape) != 2:
            self._array = _merge_row_axes(array)
        if self._array.ndim > 2:
            run = self._array.shape[-2]
            if run * self.width >= _SHORTEST_RUN:
                self.cuts = range(run, math.prod(self.shape), run)
            elif self._array.ndim > 3:
                self.in_place = False

    def read(self, start: int, stop: int) -> np.ndarray | Runs:
        array = self._array
        if array.ndim == 2:
            piece = array[start:stop]
        elif self.cuts:
            *outer, first = np.unravel_index(start, array.shape[:-1])
            piece = array[tuple(outer)][first : first + stop - start]
        elif self.in_place:
            return Runs(array, start)
        else:
            *outer, run, width = array.shape
            runs = array[np.unravel_index(np.arange(start // run, -(-stop // run)), outer)]
            piece = runs.reshape(-1, width)[start % run :][: stop - start]
        return piece if self.in_place else as_floats(piece, self.dtype)

    def buffers(self) -> list[np.ndarray]:
        return [self._array]


def as_axis(axis: Any, ndim: int) -> int:
    """Return an axis as its position from 0."""
    if not isinstance(axis, int | np.integer):
        raise TypeError(f"axis must be an integer, not {axis!r}")
    return np.lib.array_utils.normalize_axis_index(int(axis), ndim)


def _merge_row_axes(array: np.ndarray) -> np.ndarray:
    """Return a view in which as many of the last row axes are one as the strides allow."""
    *rows, width = array.shape
    run, step = 1, 0
    while rows:
        stride = array.strides[len(rows) - 1]
        if array.size and rows[-1] > 1 and run > 1 and stride != run * step:
            break
        step = stride if run == 1 else step
        run *= rows.pop()
    return array.reshape(*rows, run, width)


class ColumnsMatrix(Matrix):
    """An array for each class."""

    result_order = "F"

    def __init__(self, columns: list[np.ndarray]) -> None:
        self.shape, self.width, self._columns = columns[0].shape, len(columns), columns
        dtypes = {column.dtype for column in columns}
        self._choose_type(*dtypes)
        self.in_place = len(dtypes) == 1 and all(map(_is_readable, columns))

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        if not self.in_place:
            return [as_floats(column[start:stop], self.dtype) for column in self._columns]
        if stop - start == self.shape[0]:
            return self._columns
        return [column[start:stop] for column in self._columns]

    def buffers(self) -> list[np.ndarray]:
        return self._columns


class ArrayColumn(Column):
    """An array of values, or of codes into `categories`."""

    def __init__(self, array: np.ndarray, name: str, categories: list[Any] | None = None) -> None:
        self.name, self.shape = name, array.shape
        self._array = array.reshape(-1) if array.ndim != 1 and array.flags.c_contiguous else array
        self._categories, self.coded = categories, categories is not None

    @property
    def in_place(self) -> bool:  # type: ignore[override]
        array = self._array
        integers = array.dtype.kind == "i" and array.dtype.isnative and array.flags.aligned
        return type(array) is np.ndarray and array.ndim == 1 and integers

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = (self._array if self._array.ndim == 1 else self._array.flat)[start:stop]
        if self._categories is not None:
            return Factor(piece, self._categories)
        if isinstance(piece, np.ma.MaskedArray):
            codes, values = factorize(piece.data)
            return Factor(np.where(np.ma.getmaskarray(piece), -1, codes), values)
        return as_floats(piece, np.dtype(np.float32)) if is_bfloat16(piece.dtype) else piece

    def buffers(self) -> list[np.ndarray]:
        return [self._array]


def array_column(values: Any, name: str) -> ArrayColumn:
    """Open an array, a tensor or a list."""
    if isinstance(values, list | tuple) and values:
        first = values[0]
        if isinstance(first, str) or (isinstance(first, tuple) and len(first) > 1):
            return ArrayColumn(np.fromiter(values, object, len(values)), name)
    array = as_array(values, name)
    if not isinstance(values, np.ndarray) and _may_have_changed(values, array):
        array = np.array(values, dtype=object)
    return ArrayColumn(array, name)


def _may_have_changed(values: Any, array: np.ndarray) -> bool:
    """Return whether NumPy, to find one type, may have made text of a number or rounded one."""
    if array.dtype == np.float64 and isinstance(values, list | tuple):
        return bool((abs(array) >= 2.0**53).any())
    return array.dtype.kind in "US"
