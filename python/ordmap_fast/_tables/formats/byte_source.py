"""Where the bytes of a text format come from: a file, compressed or not, or a stream."""

import codecs
import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from .part import Opener

GZIP_START = b"\x1f\x8b"


class OpenText(NamedTuple):
    file: io.BufferedReader
    """The text in UTF-8, without a byte-order mark."""
    share_read: Callable[[], float]
    """How much of the source has been read, from 0 to 1. It stays 0 for a stream."""


class ByteSource(NamedTuple):
    path: Path
    open: Callable[[bool], AbstractContextManager[OpenText]]
    """Starts at the beginning, given whether that is for the last time."""
    is_stream: bool
    """If so, what is read before the last time stays in memory, so only the start may be."""


def of_file(path: Path, encoding: str) -> ByteSource:
    """The first bytes tell whether the file is compressed, whatever its name is."""

    @contextmanager
    def open_text(is_final: bool) -> Iterator[OpenText]:
        with pa.OSFile(str(path)) as stored:
            size = max(stored.size(), 1)
            is_compressed = stored.read(len(GZIP_START)) == GZIP_START
            stored.seek(0)
            plain = pa.CompressedInputStream(stored, "gzip") if is_compressed else stored
            with _in_utf8(io.BufferedReader(plain), encoding) as file:
                yield OpenText(file, lambda: stored.tell() / size)

    return ByteSource(path, open_text, is_stream=False)


def of_stream(path: Path, open_bytes: Opener, encoding: str) -> ByteSource:
    @contextmanager
    def open_text(is_final: bool) -> Iterator[OpenText]:
        with _in_utf8(open_bytes(is_final), encoding) as file:
            yield OpenText(file, lambda: 0.0)

    return ByteSource(path, open_text, is_stream=True)


def _in_utf8(stream: Any, encoding: str) -> io.BufferedReader:
    if codecs.lookup(encoding).name not in ("utf-8", "utf-8-sig"):
        stream = pa.transcoding_input_stream(pa.PythonFile(stream, "r"), encoding, "utf-8")
    file = stream if isinstance(stream, io.BufferedReader) else io.BufferedReader(stream)
    if file.peek().startswith(codecs.BOM_UTF8):
        file.read(len(codecs.BOM_UTF8))
    return file
