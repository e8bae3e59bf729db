"""Overlap of reading, scoring and writing, all of which release the GIL."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

T = TypeVar("T")


@contextmanager
def read_ahead(items: Iterator[T]) -> Iterator[Iterator[T]]:
    """The same items, each made on another thread while the one before is in use.

    The thread ends with the block. Left to the garbage collector, joining it can deadlock.
    """

    def ahead() -> Iterator[T]:
        coming = worker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = worker.submit(next, items, None)
            yield item

    worker = ThreadPoolExecutor(max_workers=1)
    try:
        yield ahead()
    finally:
        worker.shutdown(cancel_futures=True)
