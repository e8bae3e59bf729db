"""Compiling on first use, and keeping on disk: each kind and statistic once, whatever it meets."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import Any
from zlib import crc32

import numba
import numpy as np
from numba import types

from .sweep import READER, ROOM, STEP, sweep
from .tally import tally
from .tile import OPTIONS

_FOLDER = Path(__file__).parent
_SOURCES = [*sorted(_FOLDER.glob("*.py")), _FOLDER.parent / "plan.py"]
_SOURCE_CHECKSUM = crc32(b"".join(path.read_bytes() for path in _SOURCES))
_stages: dict[Callable[..., None], Any] = {}
_released = partial(numba.njit, nogil=True, no_cfunc_wrapper=True)


def address(stage: Callable[..., None]) -> int:
    """Return where the machine code of a kind, a map or a statistic lies."""
    if stage not in _stages:
        arguments = STEP[: stage.__code__.co_argcount]
        _stages.setdefault(stage, _compiled(numba.cfunc, stage, types.void(*arguments)))
    return _stages[stage].address


@cache
def compiled_sweep(
    source_type: np.dtype, code_type: np.dtype, out_types: tuple[np.dtype, ...]
) -> Callable[..., int]:
    """Return `sweep` for arrays of these types, in any layout."""
    signature = types.intp(
        _read_only(source_type, 2),
        _read_only(code_type, 1),
        _read_only(np.dtype(np.int32), 1),
        types.int64,
        READER[1],
        types.Tuple([types.int64, types.int64[::1], types.float64]),
        types.int64[:, ::1],
        types.float64[::1],
        types.Tuple([numba.from_dtype(dtype)[:, :] for dtype in out_types]),
        types.UniTuple(types.float64, len(out_types)),
        types.float64[::1],
        ROOM,
    )
    return _compiled(_released, sweep, signature)


@cache
def compiled_tally() -> Callable[..., None]:
    """Return `tally`, compiled."""
    real, whole = types.float64, types.int64
    axes, terms, results = real[:, ::1], types.int32[:, ::1], real[:, :]
    signature = axes, terms, results, whole[::1], real[::1], whole[::1], real[:, ::1], real[::1]
    return _compiled(_released, tally, signature)


def _compiled(compiler: Callable[..., Any], function: Any, signature: Any) -> Any:
    # The name is that of the cache file and of the machine code, so no two may share it. It holds
    # the checksum since Numba watches only the function's own file.
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ += f"_{_SOURCE_CHECKSUM:x}_{crc32(str(signature).encode()):x}"
    try:
        return compiler(signature, **OPTIONS, cache=True)(copy)
    except (RuntimeError, OSError):  # Nowhere is writable.
        return compiler(signature, **OPTIONS)(copy)


def _read_only(dtype: np.dtype, dimensions: int) -> types.Array:
    return types.Array(numba.from_dtype(dtype), dimensions, "A", readonly=True)
