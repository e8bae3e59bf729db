"""Standard input, whose start is read several times before the rows are."""

import io
from pathlib import Path
from typing import Any, BinaryIO

DASH = Path("-")
"""Stands for standard input among the inputs, and for standard output after -o."""
NAME = Path("<stdin>")


class StandardInput:
    """Keeps what has been read, for the next reading."""

    def __init__(self, file: Any) -> None:
        self.file, self.kept = file, bytearray()

    def open(self, is_final: bool) -> BinaryIO:
        """From the start. The final reading keeps nothing more."""
        return io.BufferedReader(_Reading(self, is_final), 1 << 16)


class _Reading(io.RawIOBase):
    def __init__(self, source: StandardInput, is_final: bool) -> None:
        self._source, self._is_final, self._offset = source, is_final, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        kept = self._source.kept
        data = kept[self._offset : self._offset + len(buffer)]
        if not data:
            data = self._source.file.read1(min(len(buffer), 1 << 20))
            kept += b"" if self._is_final else data
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)
