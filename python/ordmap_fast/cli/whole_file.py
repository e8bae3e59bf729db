"""Output that appears whole or not at all."""

import os
import secrets
import signal
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from ordmap_fast.cli.errors import Failure, blaming
from ordmap_fast.cli.standard_input import DASH

OPEN_FILES = "/proc/self/fd"
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def refuse_to_clobber(output: Path, inputs: Iterable[Path]) -> None:
    """Stop if `output` is an input under any name, or would be read as a part the next time."""
    for path in inputs if output != DASH else ():
        if output.exists() and path.exists() and output.samefile(path):
            raise Failure(f"{output} is also an input: choose another output")
        if path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise Failure(f"{output} is inside the input folder {path}: choose another output")


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write to a new file beside `path`, which takes its place only if the block ends well."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise Failure(f"{path} is not a regular file")
    partial = target.with_name(f".ordmap-{secrets.token_hex(6)}.partial")
    with blaming(path), _exiting_on_signals():
        try:
            with _new_file(partial) as file:
                if target.exists() and os.name == "posix":
                    _copy_access(target.stat(), file.fileno())
                yield file
                file.flush()
                if target.exists():  # Else a power cut could lose both the old file and the new.
                    os.fsync(file.fileno())
            os.replace(partial, target)
        finally:
            partial.unlink(missing_ok=True)


def _copy_access(earlier: os.stat_result, descriptor: int) -> None:
    """Only root may give a file away, and others may only choose a group that they are in."""
    mode = stat.S_IMODE(earlier.st_mode)
    with suppress(OSError):
        os.fchown(descriptor, -1, earlier.st_gid)
    if os.fstat(descriptor).st_gid != earlier.st_gid:
        mode &= ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # This group was among the others.
    os.fchmod(descriptor, mode)
    with suppress(OSError):
        os.fchown(descriptor, earlier.st_uid, -1)


@contextmanager
def _new_file(path: Path) -> Iterator[BinaryIO]:
    """Where Linux allows, the file gets its name last, so that not even SIGKILL leaves one."""
    nameless = None
    if hasattr(os, "O_TMPFILE") and os.path.isdir(OPEN_FILES):
        with suppress(OSError):
            nameless = os.open(path.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
    with open(path if nameless is None else nameless, "xb") as file:
        yield file
        if nameless is not None:
            # The path is absolute. A descriptor only makes Python call linkat, which follows links.
            os.link(f"{OPEN_FILES}/{nameless}", path, src_dir_fd=nameless)


@contextmanager
def _exiting_on_signals() -> Iterator[None]:
    """Turn a polite kill into an exception, so that `finally` blocks run."""

    def leave(number: int, frame: object) -> None:
        raise SystemExit(128 + number)

    # A signal that is ignored, as SIGHUP is under nohup, stays so.
    deadly = [number for number in STOP_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    for number in deadly:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in deadly:
            signal.signal(number, signal.SIG_DFL)
