"""Output that appears whole or not at all."""

import os
import secrets
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TextIO

from ordmap_fast._tables.formats.temporary import removed_afterwards
from ordmap_fast.cli.errors import Failure, blaming
from ordmap_fast.cli.standard_input import DASH

OPEN_FILES = "/proc/self/fd"


def refuse_to_clobber(output: Path, inputs: Iterable[Path]) -> None:
    """Stop if `output` is an input under any name, or would be read as a part the next time."""
    written = _identity(output, sys.stdout)
    for path in inputs:
        if written and written == _identity(path, sys.stdin):
            name = "standard output" if output == DASH else output
            raise Failure(f"{name} is also an input: choose another output")
        if output != DASH and path.is_dir() and output.resolve().is_relative_to(path.resolve()):
            raise Failure(f"{output} is inside the input folder {path}: choose another output")


def _identity(path: Path, stream: TextIO) -> tuple[int, int] | None:
    """What all names of a regular file share. For `-`, the file is the one behind `stream`."""
    try:
        status = os.fstat(stream.fileno()) if path == DASH else path.stat()
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Write to a new file beside `path`, which takes its place only if the block ends well."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise Failure(f"{path} is not a regular file")
    partial = target.with_name(f".ordmap-{secrets.token_hex(6)}.partial")
    with blaming(path), removed_afterwards(partial):
        with _new_file(partial) as file:
            if target.exists() and os.name == "posix":
                _copy_access(target.stat(), file.fileno())
            yield file
            file.flush()
            if target.exists():  # Else a power cut could lose both the old file and the new.
                os.fsync(file.fileno())
        os.replace(partial, target)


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
