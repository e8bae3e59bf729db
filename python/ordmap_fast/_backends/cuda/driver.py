"""The calls into the NVIDIA driver. All else in this backend also runs without a GPU."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np
from cuda.bindings import driver
from cuda.core import Device, LaunchConfig, ObjectCode, Stream, launch

from .compiling import check_compiler, on_trial
from .form import Design
from .source import source_of


class Gpu:
    """One device. Its methods work within `current`, and streams are given by their handles."""

    def __init__(self, number: int) -> None:
        try:
            device = Device(number)
        except Exception as error:
            raise RuntimeError(
                f"the cuda backend cannot use GPU {number}: it needs an NVIDIA driver for CUDA 13"
                f" with the extra 'cuda', or one for CUDA 12 with the extra 'cuda12' ({error})"
            ) from error
        (driver_version,) = _checked(driver.cuDriverGetVersion())
        check_compiler(int(device.arch), driver_version // 1000)
        self._architecture = f"sm_{device.arch}"
        self._processors = device.properties.multiprocessor_count
        (self._context,) = _checked(driver.cuDevicePrimaryCtxRetain(driver.CUdevice(number)))
        self._stream = lru_cache(Stream.from_handle)

    @contextmanager
    def current(self) -> Iterator[None]:
        """Work on this device, and then leave the thread with the one that it had."""
        (before,) = _checked(driver.cuCtxGetCurrent())
        self.make_current()
        try:
            yield
        finally:
            _checked(driver.cuCtxSetCurrent(before))

    def make_current(self) -> None:
        """Return to this device, after a library may have moved the thread to another."""
        _checked(driver.cuCtxSetCurrent(self._context))

    @contextmanager
    def loaded(self, design: Design) -> Iterator[Any]:
        """Give the kernel, and keep it on disk unless the block raises."""
        with on_trial(source_of(design), self._architecture) as cubin:
            yield ObjectCode.from_cubin(cubin).get_kernel("sweep")

    def resident_blocks(self, kernel: Any, threads: int, shared_bytes: int) -> int:
        """Return how many blocks run at once."""
        # Drivers before CUDA 12.6 answer only for a function of the current context.
        (function,) = _checked(driver.cuKernelGetFunction(kernel.handle))
        (each,) = _checked(
            driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(function, threads, shared_bytes)
        )
        return max(each, 1) * self._processors

    def launch(
        self, kernel: Any, shape: tuple[int, int, int], words: Sequence[int], stream: int
    ) -> None:
        """Start so many blocks, threads and shared bytes. Each word goes as 64 bits."""
        config = LaunchConfig(grid=shape[0], block=shape[1], shmem_size=shape[2])
        launch(self._stream(stream), config, kernel, *words)

    def clear(self, address: int, size: int, stream: int) -> None:
        """Set bytes to zero."""
        _checked(driver.cuMemsetD8Async(address, 0, size, stream))

    def upload(self, address: int, array: np.ndarray, stream: int) -> None:
        """Copy a contiguous array, which must last until the next `download`."""
        _checked(driver.cuMemcpyHtoDAsync(address, array.ctypes.data, array.nbytes, stream))

    def download(self, address: int, array: np.ndarray, stream: int) -> None:
        """Fill a contiguous array, and wait for that and all before it."""
        _checked(driver.cuMemcpyDtoHAsync(array.ctypes.data, address, array.nbytes, stream))
        _checked(driver.cuStreamSynchronize(stream))


def _checked(returned: tuple[Any, ...]) -> tuple[Any, ...]:
    status = returned[0]
    if status != driver.CUresult.CUDA_SUCCESS:
        kind = MemoryError if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY else RuntimeError
        raise kind(f"the NVIDIA driver reported {status.name}")
    return returned[1:]
