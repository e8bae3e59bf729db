"""CUDA arrays of torch, CuPy and JAX. Their own library allocates, and copies to the host."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from .._backends.device import TYPES, DeviceRows, merged_axes
from .._backends.plan import Codes
from ..extras import needs_extra
from .arrays import ArrayColumn, as_array, as_axis
from .column import Column, Factor
from .matrix import Matrix

_CUDA = 2  # DLPack's code for the ordinary memory of an NVIDIA GPU.
_DEFAULT_STREAM = 1  # Its code for the stream whose handle is 0, a code that it forbids.


@dataclass(unsafe_hash=True, slots=True)
class Library(ABC):
    """A `Place`. `module` has the library's functions, and `home` is its name for the device."""

    device: int
    stream: int
    module: Any
    home: Any = field(compare=False)

    @abstractmethod
    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        """Return a new array."""

    def holds(self, values: np.ndarray) -> bool:
        """Return whether the library has a type for these values."""
        return values.dtype.kind in "biuf"

    def is_writable(self, array: Any) -> bool:
        """Return whether a result may be written into `array`."""
        return True

    def changed(self, array: Any) -> None:  # noqa: B027
        """Tell the library that `array` has been written to."""

    def active(self) -> AbstractContextManager:
        """Return the context in which the library works on this device's arrays."""
        return nullcontext()

    def memory(self, array: Any) -> tuple[int, Sequence[int]]:
        """Return the address, and the strides in items, with the array ready for our stream."""
        with needs_extra("cuda"):
            from cuda.core.utils import StridedMemoryView
        with self.active():
            view = StridedMemoryView.from_dlpack(array, stream_ptr=self.stream or _DEFAULT_STREAM)
        packed = np.cumprod([1, *array.shape[::-1]])[-2::-1].tolist()
        return view.ptr, view.strides or packed

    def allocate(self, size: int) -> tuple[Any, int]:
        owner = self.empty((size,), TYPES["uint8"])
        return owner, self.memory(owner)[0]

    def to_host(self, array: Any, index: Any) -> np.ndarray:
        return np.asarray(array[index])

    def rows(self, array: Any, name: str, axis: int | None = None) -> DeviceRows:
        """Return the rows of an array, within each of which `axis` runs."""
        dtype, (address, items), shape = dtype_of(array, name), self.memory(array), [*array.shape]
        if address % dtype.itemsize or not (address or 0 in shape):
            raise TypeError(f"{name} has no plain, aligned memory of its own: pass a dense copy")
        # CuPy's negative strides come as large positive ones.
        strides = [(item * dtype.itemsize + 2**63) % 2**64 - 2**63 for item in items]
        width, step = (1, 0) if axis is None else (shape.pop(axis), strides.pop(axis))
        return DeviceRows(
            self, array, address, dtype, merged_axes(shape, strides), width, step, axis
        )


class Torch(Library):
    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        return self.module.empty(shape, dtype=_torch_type(dtype), device=self.home)

    def is_writable(self, array: Any) -> bool:
        return not (array.requires_grad or array.is_neg())

    def changed(self, array: Any) -> None:
        if not array.is_inference():  # A gradient that needs its old values must fail.
            self.module.autograd.graph.increment_version(array)

    def memory(self, array: Any) -> tuple[int, Sequence[int]]:
        plain = array.layout is self.module.strided and not array.is_neg()
        return (array.data_ptr(), array.stride()) if plain else (0, ())

    def to_host(self, array: Any, index: Any) -> np.ndarray:
        return as_array(array.detach()[index].cpu(), "")


class CuPy(Library):
    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        with self.active():
            return self.module.empty(shape, dtype)

    def active(self) -> AbstractContextManager:
        return self.module.cuda.Device(self.device)

    def to_host(self, array: Any, index: Any) -> np.ndarray:
        with self.active():
            return array[index].get()


class Jax(Library):
    """Without its 64-bit mode, it has indices and labels in 32 bits."""

    def empty(self, shape: tuple[int, ...], dtype: np.dtype) -> Any:
        with self.active():
            return self.module.zeros(shape, self._own(dtype), device=self.home)

    def active(self) -> AbstractContextManager:
        return sys.modules["jax"].default_device(self.home)

    def memory(self, array: Any) -> tuple[int, Sequence[int]]:
        # Asked through DLPack alone, JAX makes a stream wait that may be another device's.
        return super().memory(array.block_until_ready())

    def holds(self, values: np.ndarray) -> bool:
        return super().holds(values) and np.array_equal(
            values.astype(self._own(values.dtype)), values, equal_nan=True
        )

    def is_writable(self, array: Any) -> bool:
        return False

    def _own(self, dtype: np.dtype) -> np.dtype:
        return sys.modules["jax"].dtypes.canonicalize_dtype(dtype)


def place_of(values: Any) -> Library | None:
    """Return where a CUDA array lies, and None for anything else."""
    if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
        if not values.is_cuda or torch.version.hip:
            return None
        home = values.device
        return Torch(home.index, torch.cuda.current_stream(home).cuda_stream, torch, home)
    if (cupy := sys.modules.get("cupy")) and isinstance(values, cupy.ndarray):
        if values.__dlpack_device__()[0] != _CUDA:
            return None
        with values.device as home:
            return CuPy(home.id, cupy.cuda.get_current_stream().ptr, cupy, home)
    if (jax := sys.modules.get("jax")) and isinstance(values, jax.Array):
        with suppress(BufferError):  # It lies on several devices, or on a TPU.
            kind, number = values.__dlpack_device__()
            if kind == _CUDA:  # JAX keeps its streams to itself, and waits when asked for memory.
                return Jax(number, 0, jax.numpy, next(iter(values.devices())))
    return None


def dtype_of(array: Any, name: str) -> np.dtype:
    """Return NumPy's name for the type of any library's array."""
    dtype = _numpy_type(array.dtype)
    if dtype is None:
        raise TypeError(f"{name} must hold real numbers of 16 bits or more, not {array.dtype}")
    return dtype


@cache
def _numpy_type(dtype: Any) -> np.dtype | None:
    return TYPES.get(str(dtype).removeprefix("torch."))


@cache
def _torch_type(dtype: np.dtype) -> Any:
    return getattr(sys.modules["torch"], dtype.name)


class DeviceMatrix(Matrix):
    """An array with a class axis, which is read in place whatever its strides."""

    in_place = True

    def __init__(self, array: Any, axis: int, place: Library) -> None:
        if not array.ndim:
            raise ValueError(f"proba must be an array with a class axis, not {array!r}")
        self.place = place
        axis, shape = as_axis(axis, array.ndim), tuple(array.shape)
        self.shape, self.width = shape[:axis] + shape[axis + 1 :], shape[axis]
        self.rows = place.rows(array, "proba", axis)
        self._choose_type(self.rows.dtype)

    def read(self, start: int, stop: int) -> DeviceRows:
        return self.rows[start:stop]

    def buffers(self) -> list[np.ndarray]:
        return []


class DeviceColumn(Column):
    """An array of values. A kernel at the same place reads them there, and `read` copies them."""

    in_place = False

    def __init__(self, array: Any, name: str, place: Library) -> None:
        self.name, self.shape, self.place = name, tuple(array.shape), place
        dtype = dtype_of(array, name)
        self.whole = dtype.kind in "biu" and dtype != np.uint64
        with place.active():
            self._flat = array if array.ndim == 1 else array.reshape(-1)

    @cached_property
    def rows(self) -> DeviceRows:
        """The values where they lie."""
        return self.place.rows(self._flat, self.name)

    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        piece = self.place.to_host(self._flat, slice(start, stop))
        return ArrayColumn(piece, self.name).read(0, len(piece))

    def numbered(self, spare: int) -> tuple[Codes, np.ndarray] | None:
        """Return each row's code on the device and the values that codes stand for, if signed."""
        dtype, flat, place = self.rows.dtype, self._flat, self.place
        if not (len(flat) and (dtype.kind == "i" or dtype == np.uint8)):
            return None
        with place.active():
            low, high = int(flat.min()), int(flat.max())
            if high - low < spare:
                return Codes(self.rows, None, low), low + np.arange(high - low + 1)
            values, codes = place.module.unique(flat, return_inverse=True)
        return Codes(place.rows(codes, self.name)), place.to_host(values, slice(None))

    def buffers(self) -> list[np.ndarray]:
        return []
