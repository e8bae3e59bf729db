"""Output that appears whole or not at all, and errors that name their file."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from ._errors import keyword, message_of

File = str | os.PathLike[str] | BinaryIO
"""A path, or a file that is open for bytes, such as ``sys.stdout.buffer``."""

OPEN_FILES = "/proc/self/fd"

_temporary: set[Path] = set()


def is_path(file: Any) -> bool:
    """Return whether this is a path, and not an open file or anything else."""
    return isinstance(file, str | os.PathLike)


def name_of(file: Any) -> Path:
    """Return what messages call a `File`."""
    if file is getattr(sys.stdin, "buffer", None):
        return Path("<stdin>")
    name = file if is_path(file) else getattr(file, "name", None)
    return Path(name if isinstance(name, str | os.PathLike) else "<stream>")


@contextmanager
def naming(path: Path | None) -> Iterator[None]:
    """Make an error say which file it is about, unless an inner block has settled that.

    The error gets the attribute `file`, which is None for a table in memory.
    """
    try:
        yield
    except BrokenPipeError:
        raise
    except (OSError, ValueError, TypeError, NotImplementedError, EOFError) as error:
        if hasattr(error, "file"):
            raise
        named: Any = error if path is None else _named(error, path)
        named.file = path
        if named is error:
            raise
        raise named from error


def _named(error: Exception, path: Path) -> Exception:
    if isinstance(error, OSError):
        return OSError(error.errno, error.strerror or str(error), os.fspath(path))
    cause = message_of(error)
    if isinstance(error, UnicodeError) or "invalid UTF8" in cause:
        cause += ": pass " + keyword("encoding") + ", such as cp1252 or utf-16"
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{path}: " + cause)


def refuse_to_clobber(output: File, inputs: Iterable[File]) -> None:
    """Refuse an `output` that is an input under any name, or lies inside an input folder."""
    written, name = _identity(output), name_of(output)
    for file in inputs:
        if written and written == _identity(file):
            raise ValueError(f"{name} is also an input: choose another output")
        is_folder = is_path(file) and name_of(file).is_dir()
        if is_folder and is_path(output) and name.resolve().is_relative_to(name_of(file).resolve()):
            raise ValueError(f"{name} is inside the input folder {file}: choose another output")


def _identity(file: Any) -> tuple[int, int] | None:
    """Return what all names of a regular file share."""
    try:
        status = os.stat(file if is_path(file) else file.fileno())
    except (OSError, AttributeError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def whole_file(output: Any) -> Iterator[BinaryIO]:
    """Write to a new file beside a path, which takes its place only if the block ends well.

    A file that is open already is written as it is.
    """
    with naming(name_of(output)):
        if not is_path(output):
            yield output
            output.flush()
            return
        target = Path(output).resolve()
        if target.exists() and not target.is_file():
            raise ValueError("this is not a regular file")
        with temporary(target.with_name(f".ordmap-{os.urandom(6).hex()}.partial")) as partial:
            with _new_file(partial) as file:
                if target.exists() and os.name == "posix":
                    _copy_access(target.stat(), file.fileno())
                yield file
                file.flush()
                if target.exists():  # Else a power cut could lose both the old file and the new.
                    os.fsync(file.fileno())
            os.replace(partial, target)


@contextmanager
def temporary(path: Path) -> Iterator[Path]:
    """Remove the file at `path`, if there is one, when the block ends."""
    _temporary.add(path)
    try:
        yield path
    finally:
        with suppress(OSError):
            path.unlink()
        _temporary.discard(path)


def remove_temporary_files() -> None:
    """Remove those that are in use, for a process that a signal is about to end."""
    for path in list(_temporary):
        with suppress(OSError):
            path.unlink()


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
