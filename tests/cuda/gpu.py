"""Putting arrays on a real GPU, or skipping the test."""

from contextlib import contextmanager

import numpy as np
import pytest

from ordmap_fast._engine import sweep
from ordmap_fast._intake import device


def mover(library):
    """Return a function that copies a NumPy array to this library's first GPU."""
    module = pytest.importorskip(library)
    if library == "jax":
        if module.default_backend() != "gpu":
            pytest.skip("JAX has no GPU")
        return module.numpy.asarray
    if not module.cuda.is_available():
        pytest.skip(f"{library} has no GPU")
    return module.asarray if library == "cupy" else lambda x: module.tensor(x, device="cuda")


class ResultsOnTheHost(device.Torch):
    def empty(self, shape, dtype):
        return np.empty(shape, dtype)

    def allocate(self, size):
        owner = super().empty((size,), np.dtype(np.uint8))
        return owner, owner.data_ptr()


@contextmanager
def numpy_on_gpu():
    """Compute all predictions on the GPU, for tests that expect NumPy arrays."""
    move = mover("torch")

    def open_matrix(proba, axis, _):
        tensor = move(np.array(proba, order="K"))
        place = device.place_of(tensor)
        place = ResultsOnTheHost(place.device, place.stream, place.module, place.home)
        return device.DeviceMatrix(tensor, axis, place)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sweep, "open_matrix", open_matrix)
        yield
