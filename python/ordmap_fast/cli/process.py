"""Settings for a process that only runs the command. A library could not make them."""

import ctypes
import gc
import io
import os
import signal
import sys

from ordmap_fast.files import remove_temporary_files

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


class _WithoutPandas:
    """PyArrow imports pandas if it can, which takes as long as scoring millions of rows."""

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError("the command runs without pandas", name=name)


def tune() -> None:
    _stand_in_for_closed_streams()
    for number in STOP_SIGNALS:
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP stays ignored.
            signal.signal(number, _tidy_and_stop)
    sys.meta_path.insert(0, _WithoutPandas())
    # Imports make most of the objects, and none of them is garbage.
    gc.set_threshold(50_000)
    # A writer needs the GIL for a moment at each page, and by default waits up to 5 ms for it.
    sys.setswitchinterval(2e-4)
    _keep_freed_memory()
    # A name that the terminal's encoding lacks is spelled out, as on stderr.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _tidy_and_stop(number: int, frame: object) -> None:
    """An exception would not do: it waits for threads, which may be waiting for input."""
    remove_temporary_files()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container outlives its own signal.


def _stand_in_for_closed_streams() -> None:
    """Python has None for a closed stream, and the next file opened would get its number.

    The stand-ins for input and output are opened the wrong way round, so that using one is an
    ordinary error. Messages go nowhere.
    """
    if sys.stdin is None:
        sys.stdin = os.fdopen(os.open(os.devnull, os.O_WRONLY), "r")
    if sys.stdout is None:
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    if sys.stderr is None:
        sys.stderr = os.fdopen(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace")


def drop_unwritable_output() -> None:
    """After a failed write, Python would fail again when it flushes at its exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _keep_freed_memory() -> None:
    """glibc hands a batch's buffers back to the system, which must clear them for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(M_MMAP_THRESHOLD, 32 << 20)
        mallopt(M_TRIM_THRESHOLD, 128 << 20)
