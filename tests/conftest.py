import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Test processes share the cores, where the threads of BLAS would only wait for each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# They share a GPU too, of which JAX would take three quarters in each.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

from ordmap_fast import _backends

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_folder():
    """The papers' data sets and the reference values computed with R."""
    if not os.environ.get("ORDMAP_DATA"):
        pytest.skip("ORDMAP_DATA does not name the folder of the papers' data")
    return Path(os.environ["ORDMAP_DATA"])


@pytest.fixture(params=_backends.NAMES)
def backend(request, monkeypatch):
    """Each backend in turn, as the default."""
    loaded = _backends.load(request.param)
    if isinstance(loaded, Exception):
        pytest.skip(f"the {request.param} backend did not load: {loaded}")
    monkeypatch.setenv("ORDMAP_BACKEND", request.param)
    return request.param
