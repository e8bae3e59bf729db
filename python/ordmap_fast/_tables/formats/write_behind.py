"""A file written on another thread: handing bytes to the system costs as much as encoding them."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import BinaryIO

from .batch_size import batch_bytes

CHUNKS_WAITING = 4


class Sink:
    """As much of a file as PyArrow's writers need."""

    closed = False

    def __init__(self, file: BinaryIO, worker: ThreadPoolExecutor) -> None:
        self._file, self._worker = file, worker
        self._pieces: list[bytes] = []
        self._size = 0
        self._chunk_bytes = batch_bytes() // 8
        self._writes: deque[Future[None]] = deque()

    def write(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._size += len(piece)
        if self._size >= self._chunk_bytes:
            self.hand_over(CHUNKS_WAITING)

    def hand_over(self, waiting: int) -> None:
        """Wait until at most so many chunks are unwritten. A write that failed raises here."""
        self._writes.append(self._worker.submit(self._file.writelines, self._pieces))
        self._pieces, self._size = [], 0
        while len(self._writes) > waiting:
            self._writes.popleft().result()


@contextmanager
def write_behind(file: BinaryIO) -> Iterator[Sink]:
    with ThreadPoolExecutor(max_workers=1) as worker:
        sink = Sink(file, worker)
        yield sink
        sink.hand_over(0)
