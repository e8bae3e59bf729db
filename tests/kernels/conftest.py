import pytest

from ordmap_fast import _backends
from ordmap_fast._engine import recall
from tests.cuda.gpu import numpy_on_gpu
from tests.cuda.host import on_host

CUDA = ["cuda_on_host", pytest.param("cuda_on_gpu", marks=pytest.mark.gpu)]


@pytest.fixture(params=["baseline", "avx2", "avx512", "numba", "numpy", *CUDA])
def build(request, monkeypatch):
    """Each instruction set of the C++ backend, then each other backend, as the default."""
    if request.param.startswith("cuda"):
        with on_host(numpy=True) if request.param == "cuda_on_host" else numpy_on_gpu():
            yield request.param
        return
    name = request.param if request.param in _backends.NAMES else "cpp"
    backend = _backends.load(name)
    if isinstance(backend, Exception):
        pytest.skip(f"the {name} backend did not load: {backend}")
    monkeypatch.setenv("ORDMAP_BACKEND", name)
    if name == "cpp":
        if request.param not in backend.instruction_sets():
            pytest.skip(f"this processor lacks {request.param}")
        monkeypatch.setattr(backend, "instruction_set", lambda: request.param)
    recall._kept.clear()
    yield request.param
    recall._kept.clear()


@pytest.fixture(params=["float64", "float32"])
def dtype(request):
    return request.param
