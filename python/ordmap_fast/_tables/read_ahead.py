"""Overlap of reading, scoring and writing, all of which release the GIL."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")

DEPTH = 2


@contextmanager
def read_ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """The same items, each made on another thread while those before are in use.

    The thread ends with the block. Left to the garbage collector, joining it can deadlock.
    """

    def ahead() -> Iterator[T]:
        coming = deque(worker.submit(next, items, None) for _ in range(DEPTH))
        while (item := coming.popleft().result()) is not None:
            coming.append(worker.submit(next, items, None))
            yield item

    worker = ThreadPoolExecutor(max_workers=1)
    try:
        yield ahead()
    finally:
        worker.shutdown(cancel_futures=True)
