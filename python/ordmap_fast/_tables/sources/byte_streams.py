"""An open file, such as standard input, whose start is read several times before the rows are."""

import io
import os
import shutil
import tempfile
import weakref
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

from ...files import name_of, temporary
from ..formats.by_suffix import FORMATS
from ..formats.layout import TextOptions
from ..formats.part import Part
from .once import USED_UP, claim


def stream_part(file: Any, name: str, text: TextOptions) -> Part:
    """Open a file in the format `name`. One that cannot be read in order is saved first."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("a file must be open for bytes: pass its path, or open it with mode 'rb'")
    claim(file, is_at_start=_position(file) == 0)
    found = FORMATS[name]
    if found.open_stream:
        return found.open_stream(name_of(file), _Replay(file).open, text)
    with ExitStack() as stack:
        saved = Path(tempfile.gettempdir(), f"ordmap-{os.urandom(8).hex()}.{name}")
        stack.enter_context(temporary(saved))
        saved.touch(0o600, exist_ok=False)
        with saved.open("wb") as copy:
            shutil.copyfileobj(file, copy)
        part = replace(found.open_part(saved, text), path=name_of(file))
        weakref.finalize(part.read, stack.pop_all().close)
    return part


def _position(file: Any) -> int | None:
    """Return where a file stands, or None for one such as a pipe."""
    return file.tell() if hasattr(file, "seekable") and file.seekable() else None


class _Replay:
    """Keeps what has been read, for the next reading."""

    def __init__(self, file: Any) -> None:
        self.read = getattr(file, "read1", file.read)
        self.kept, self._is_used_up = bytearray(), False
        self._file, self._start = file, _position(file)

    def open(self, is_final: bool) -> BinaryIO:
        """Return a reading from the start. The final one keeps nothing more."""
        has_moved = self._start is not None and self._file.tell() != self._start + len(self.kept)
        if self._is_used_up or has_moved:
            raise ValueError(USED_UP)
        self._is_used_up = is_final
        return io.BufferedReader(_Reading(self, is_final), 1 << 16)


class _Reading(io.RawIOBase):
    def __init__(self, source: _Replay, is_final: bool) -> None:
        self._source, self._is_final, self._offset = source, is_final, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        kept = self._source.kept
        data = kept[self._offset : self._offset + len(buffer)]
        if not data:
            data = self._source.read(min(len(buffer), 1 << 20))
            kept += b"" if self._is_final else data
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
