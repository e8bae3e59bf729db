"""Whole lines of bytes. A line ends in LF, in CR LF or in CR alone."""

import re
from collections.abc import Iterator
from io import BufferedReader

LONGEST_ROW = 128 << 20
LINE_END = re.compile(rb"[\r\n]")


def blocks_of_lines(file: BufferedReader, size: int) -> Iterator[bytes]:
    """Yield `size` bytes at a time, and the rest of their last line. Nothing is read ahead."""
    while block := _read_block(file, size):
        yield block


def _read_block(file: BufferedReader, size: int) -> bytes:
    if not file.seekable():
        return file.read(size) + read_line(file)
    # Finding the end first saves a copy, which would add a tenth to the time of a CSV file.
    start = file.tell()
    file.seek(start + size)
    rest_of_line = read_line(file)
    file.seek(start)
    return file.read(size + len(rest_of_line))


def read_line(file: BufferedReader) -> bytes:
    """Unlike `readline`, this also stops at a CR."""
    line = bytearray()
    while ahead := file.peek():
        end = LINE_END.search(ahead)
        line += file.read(end.end() if end else len(ahead))
        if len(line) > LONGEST_ROW:
            raise ValueError(
                f"a row is longer than {LONGEST_ROW >> 20} MB: save the table as Parquet"
            )
        if end:
            break
    if line.endswith(b"\r") and file.peek().startswith(b"\n"):
        line += file.read(1)
    return bytes(line)


def count_lines(block: bytes) -> int:
    """Return how many lines end in the block."""
    count = block.count(b"\n")
    if b"\r" in block:
        count += block.count(b"\r") - block.count(b"\r\n")
    return count
