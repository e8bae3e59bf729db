"""What this installation will run on."""

import numpy as np

from . import _backends
from ._engine.cores import default_threads


def show_config() -> None:
    """Print the backend, instruction set and threads in use, and why a backend did not load."""
    loaded = {name: _backends.load(name) for name in _backends.NAMES}
    cpp = loaded["cpp"]
    print(f"backend: {_backends.select(None).NAME}")
    print(f"instruction set: {'none' if isinstance(cpp, Exception) else cpp.instruction_set()}")
    print(f"threads: {default_threads()}")
    for name, backend in loaded.items():
        state = f"did not load ({backend})" if isinstance(backend, Exception) else "available"
        print(f"{name} backend: {state}")
    print(f"cuda backend: {_cuda_state()}")
    print(f"NumPy version: {np.__version__}")


def _cuda_state() -> str:
    """Asking the driver would start it, after which a process cannot fork."""
    from importlib.metadata import PackageNotFoundError, version

    try:
        return f"for input on a GPU, with cuda-core {version('cuda-core')}"
    except PackageNotFoundError:
        return "needs the 'cuda' extra"
