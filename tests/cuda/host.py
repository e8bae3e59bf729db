"""The CUDA backend on the host: its own kernel source and Python, around a stand-in for the driver.

ORDMAP_HOST_FLAGS adds to the compiler's flags, as a sanitizer needs.
"""

import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from threading import Lock

import numpy as np
import pytest

from ordmap_fast import _intake
from ordmap_fast._backends import cuda
from ordmap_fast._backends.cuda.form import SHARED_BYTES, Array, Form
from ordmap_fast._backends.cuda.source import HEADERS, source_of
from ordmap_fast._engine import output, recall, sweep
from ordmap_fast._intake import device

HERE = Path(__file__).parent
BUILT = HERE.parents[1] / "build" / "cuda-on-host"
FLAGS = "-std=c++17 -O1 -shared -fPIC -ffp-contract=off -fno-strict-aliasing -fno-gnu-unique"
FLAGS += " -fcf-protection=none" * (os.name == "posix" and os.uname().machine == "x86_64")
LAUNCH = """
extern "C" bool launch(unsigned blocks, unsigned threads, unsigned shared, const long long* w) {{
    host::kernel = [w] {{ ordmap::cuda::sweep((double*)w[0], (int*)w[1], {}); }};
    return host::run(blocks, threads, shared);
}}"""


@cache
def built(text):
    """Return the `launch` of a library compiled from `text`."""
    flags = [*FLAGS.split(), *os.environ.get("ORDMAP_HOST_FLAGS", "").split()]
    headers = [path.read_text() for path in (HERE / "host.hpp", *sorted(HEADERS.rglob("*.hpp")))]
    library = BUILT / f"{hashlib.sha256(repr((text, flags, headers)).encode()).hexdigest()}.so"
    if not library.exists():
        BUILT.mkdir(parents=True, exist_ok=True)
        own = library.with_suffix(f".{os.getpid()}")
        command = ["g++", *flags, "-include", HERE / "host.hpp", "-I", HEADERS, "-o", own]
        subprocess.run([*command, "-xc++", "-"], input=text.encode(), check=True)
        own.replace(library)
    launch = ctypes.CDLL(library).launch
    launch.restype = ctypes.c_bool
    return launch


@cache
def any_form():
    fields, place = [], 0
    for name, kind in Form.__annotations__.items():
        parts = [f"{name}.{part}" for part in Array._fields] if kind is Array else [name]
        for part in parts:
            fields.append(f"f.{part} = decltype(f.{part})(v[{place}]);")
            place += 1
    reader = (
        f"Form ordmap::cuda::read_form(const double* v) {{ Form f; {''.join(fields)} return f; }}"
    )
    return built(f"{(HERE / 'any_form.cpp').read_text()}ordmap::cuda::{reader}")


@cache
def enumerators():
    bodies = re.findall(r"enum class \w+ {(.*?)}", (HEADERS / "cuda/form.hpp").read_text(), re.S)
    return {n: i for body in bodies for i, n in enumerate(re.findall(r"[a-z\d]+", body))}


def flattened(values):
    for value in values:
        if isinstance(value, tuple):
            yield from flattened(value)
        else:
            yield enumerators()[value] if isinstance(value, str) else value


def c_array(kind, values):
    values = list(values)
    return (kind * len(values))(*values)


class HostGpu:
    """What `driver.Gpu` does. With `constant`, each kernel is compiled from the text for NVRTC."""

    _one_at_a_time = Lock()
    processors = 2  # So few that each block goes on to further rows.

    def __init__(self, constant):
        self.constant, self.launches, self.downloaded, self.uploaded = constant, 0, 0, 0

    def current(self):
        return nullcontext()

    def make_current(self):
        pass

    @contextmanager
    def loaded(self, design):
        if self.constant:
            words = ", ".join(f"w[{2 + index}]" for index in range(design.word_count))
            yield design, built(source_of(design) + LAUNCH.format(words)), ()
            return
        names = [design.kind, *(name for name, _ in design.steps)]
        constants = (
            c_array(ctypes.c_double, flattened(design.form)),
            design.single,
            len(design.steps),
            c_array(ctypes.c_char_p, map(str.encode, names)),
            c_array(ctypes.c_int, flattened(stage for _, stage in design.steps)),
        )
        yield design, any_form(), constants

    def resident_blocks(self, kernel, threads, shared_bytes):
        return self.processors

    def launch(self, kernel, shape, words, stream):
        design, launch, constants = kernel
        assert all(type(word) is int and -(2**63) <= word < 2**63 for word in (*words, *shape))
        assert len(words) == 2 + design.word_count
        assert shape[0] > 0
        assert shape[2] <= SHARED_BYTES
        self.launches += 1
        with self._one_at_a_time:
            assert launch(*shape, c_array(ctypes.c_longlong, words), *constants)

    def clear(self, address, size, stream):
        ctypes.memset(address, 0, size)

    def upload(self, address, array, stream):
        assert array.flags.c_contiguous
        self.uploaded += array.nbytes
        ctypes.memmove(address, array.ctypes.data, array.nbytes)

    def download(self, address, array, stream):
        assert array.flags.c_contiguous
        self.downloaded += array.nbytes
        ctypes.memmove(array.ctypes.data, address, array.nbytes)


class Numpy(device.Library):
    """NumPy's arrays as those of a GPU. New memory is not zero there either."""

    def empty(self, shape, dtype):
        return np.full(shape, 99, dtype)

    def memory(self, array):
        return array.ctypes.data, [stride // array.itemsize for stride in array.strides]


class _JaxOnHost(device.Jax):
    def memory(self, array):
        """On the CPU, JAX has no stream to wait on. -1 is DLPack's code for none."""
        return device.Jax.memory(replace(self, stream=-1), array)


def cpu_place(values):
    """Take the CPU arrays of torch and JAX for a GPU's."""
    if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
        return device.Torch(0, 0, torch, values.device)
    if (jax := sys.modules.get("jax")) and isinstance(values, jax.Array):
        return _JaxOnHost(0, 0, jax.numpy, values.device)
    return None


GPUS = {constant: HostGpu(constant) for constant in (False, True)}


@contextmanager
def on_host(constant=False, numpy=False):
    """Send tensors through the CUDA backend, and with `numpy` any other predictions too."""
    if sys.platform != "linux" or not shutil.which("g++"):
        pytest.skip("the host run of the CUDA kernels needs Linux and g++")

    def open_matrix(proba, axis, _):
        return device.DeviceMatrix(np.asarray(proba), axis, Numpy(0, 0, np, None))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cuda, "gpu", lambda _: GPUS[constant])
        for module in _intake, output:
            patch.setattr(module, "place_of", cpu_place)
        if numpy:
            patch.setattr(sweep, "open_matrix", open_matrix)
        recall._kept.clear()
        yield GPUS[constant]
        recall._kept.clear()
