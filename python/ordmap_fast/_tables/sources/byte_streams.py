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

USED_UP = "this stream is used up, as it can be read only once: open it again, for a new scan"


def stream_part(file: Any, name: str, text: TextOptions) -> Part:
    """Open a file in the format `name`. One that cannot be read in order is saved first."""
    if isinstance(file, io.TextIOBase):
        raise TypeError("a file must be open for bytes: pass its path, or open it with mode 'rb'")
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


class _Replay:
    """Keeps what has been read, for the next reading."""

    def __init__(self, file: Any) -> None:
        self.read = getattr(file, "read1", file.read)
        self.kept, self._is_used_up = bytearray(), False

    def open(self, is_final: bool) -> BinaryIO:
        """Return a reading from the start. The final one keeps nothing more."""
        if self._is_used_up:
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
