"""Choosing a backend.

A backend is a module with ``prepare(plan) -> Kernel`` (see `plan`), `number` (see `blocks`), a
`NAME`, and `THREADED`: whether its kernels fill outputs on threads of their own. Those of `NAMES`
read the host's memory. "cuda" reads a GPU's, and has no `number`.
"""

import os
import sys
import warnings
from functools import cache
from importlib import import_module
from types import ModuleType

NAMES = ("cpp", "numba", "numpy")


@cache
def load(name: str) -> ModuleType | Exception:
    """Return the backend, or the reason why it does not load."""
    try:
        return import_module(f"{__name__}.{name}")
    except (ImportError, OSError) as error:
        return error


def select(name: str | None, on_gpu: bool = False) -> ModuleType:
    """Return the backend named here or in ORDMAP_BACKEND, else the first that loads."""
    if on_gpu:
        if name not in (None, "cuda"):
            raise ValueError(
                f"proba is on a GPU, so backend must be 'cuda' or left out, not {name!r}:"
                " for another backend, move proba to the CPU"
            )
        return import_module(f"{__name__}.cuda")
    source = "backend"
    if name is None:
        source, name = "ORDMAP_BACKEND", os.environ.get("ORDMAP_BACKEND")
        if not name:
            return _fastest()
    if name not in NAMES:
        cure = ", which is chosen by itself for proba on a GPU" if name == "cuda" else ""
        raise ValueError(f"{source} must be one of {list(NAMES)}, not {name!r}{cure}")
    backend = load(name)
    if isinstance(backend, Exception):
        raise ImportError(f"the {name} backend did not load: {backend}") from backend
    return backend


@cache
def _fastest() -> ModuleType:
    backend = next(found for found in map(load, NAMES) if isinstance(found, ModuleType))
    if backend.NAME != "cpp":
        warnings.warn(
            f"ordmap_fast is using its slower {backend.NAME} backend, because the C++ one did not"
            f" load: {load('cpp')}. Set ORDMAP_BACKEND={backend.NAME} to accept that silently.",
            RuntimeWarning,
            stacklevel=_depth_in_package(),
        )
    return backend


def _depth_in_package() -> int:
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("ordmap_fast."):
        frame, depth = frame.f_back, depth + 1
    return depth
