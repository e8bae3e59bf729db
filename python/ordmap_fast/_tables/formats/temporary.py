"""Temporary files that are removed even if the process is told to stop."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_in_use: set[Path] = set()


@contextmanager
def removed_afterwards(path: Path) -> Iterator[Path]:
    """Remove the file at `path`, if there is one, when the block ends or a signal ends it."""
    # A signal that is ignored, as SIGHUP is under nohup, or that the program handles, stays so.
    deadly = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        deadly = []  # Only the main thread may set handlers.
    _in_use.add(path)
    for number in deadly:
        signal.signal(number, _remove_all_and_stop)
    try:
        yield path
    finally:
        _remove(path)
        _in_use.discard(path)
        for number in deadly:
            signal.signal(number, signal.SIG_DFL)


def _remove_all_and_stop(number: int, frame: object) -> None:
    """An exception would not do: it waits for threads, which may be waiting for input."""
    for path in list(_in_use):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container outlives its own signal.


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()
