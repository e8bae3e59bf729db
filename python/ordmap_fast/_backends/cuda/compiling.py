"""From a kernel's text to machine code, by NVRTC or from the disk. This needs no GPU."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any

from cuda.bindings import nvrtc
from cuda.core import Program, ProgramOptions
from cuda.core.utils import FileStreamProgramCache, make_program_cache_key

from .source import HEADERS


def check_compiler(capability: int, driver_major: int) -> None:
    """Raise unless NVRTC can compile for a GPU, such as 90, and the driver can load the result."""
    try:
        _, major, minor = nvrtc.nvrtcVersion()
        _, capabilities = nvrtc.nvrtcGetSupportedArchs()
    except RuntimeError as error:
        raise RuntimeError(
            "the cuda backend cannot load NVRTC: install the extra 'cuda' if your torch, CuPy or"
            f" JAX is built for CUDA 13, and 'cuda12' if it is built for CUDA 12 ({error})"
        ) from error
    compiler = f"NVRTC {major}.{minor}"
    if major > driver_major:
        raise RuntimeError(
            f"{compiler} is too new for this NVIDIA driver, which is for CUDA {driver_major}:"
            " install the extra 'cuda12' in place of 'cuda', or update the driver"
        )
    if capability not in capabilities:
        cure = "update NVRTC, or the torch that brought it"
        if capability < min(capabilities):
            cure = "install the extra 'cuda12' in place of 'cuda'"
        raise RuntimeError(
            f"{compiler} cannot compile for this GPU, of compute capability {capability / 10}:"
            f" {cure}, or move the input to the CPU"
        )


def compiled(source: str, architecture: str, log: Any = None) -> bytes:
    """Return the cubin. A file `log` gets the assembler's account of registers and spills."""
    options = _options(architecture)
    if log is not None:
        has_cache = nvrtc.nvrtcVersion()[1:] >= (12, 9)  # What comes from there has no account.
        options = _options(architecture, ptxas_options="-v", no_cache=has_cache or None)
    return bytes(Program(source, "c++", options).compile("cubin", logs=log).code)


@contextmanager
def on_trial(source: str, architecture: str) -> Iterator[bytes]:
    """Give the cubin, and keep it for other processes unless the block raises."""
    key = make_program_cache_key(
        code=source,
        code_type="c++",
        options=_options(architecture),
        target_type="cubin",
        extra_digest=_headers_digest(),
    )
    kept = None
    # A home that is missing, full or read-only costs only time.
    with suppress(OSError, RuntimeError), FileStreamProgramCache() as disk:
        kept = disk.get(key)
    cubin = kept or compiled(source, architecture)
    yield cubin
    if not kept:
        with suppress(OSError, RuntimeError), FileStreamProgramCache() as disk:
            disk[key] = cubin


def _options(architecture: str, **more: Any) -> ProgramOptions:
    return ProgramOptions(
        std="c++17",
        arch=architecture,
        device_as_default_execution_space=True,
        fma=False,  # As on the CPU, only an explicit fma is fused.
        include_path=str(HEADERS),
        diag_suppress=[161, 1097],  # The pragmas and attributes that are meant for GCC.
        **more,
    )


@cache
def _headers_digest() -> bytes:
    return hashlib.sha256(
        b"".join(map(type(HEADERS).read_bytes, sorted(HEADERS.rglob("*.hpp"))))
    ).digest()
