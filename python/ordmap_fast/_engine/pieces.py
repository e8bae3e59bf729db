"""Splitting rows into pieces, and working on them in threads."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import TypeVar

Result = TypeVar("Result")


def split(size: int, cuts: Sequence[int], longest: int) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) of pieces that cross no cut and have at most `longest` rows."""
    for start, stop in pairwise(chain([0], cuts, [size])):
        for first in range(start, stop, longest):
            yield first, min(first + longest, stop)


def map_in_order(
    work: Callable[[int, int], Result], pieces: Iterator[tuple[int, int]], threads: int
) -> Iterator[Result]:
    """Yield each piece's result in row order, so the first error raised is the first bad row's.

    The threads live for this call alone, which keeps a later `fork` safe.
    """
    if threads == 1:
        yield from (work(*piece) for piece in pieces)
        return
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "ordmap")
    try:
        pending = deque(pool.submit(work, *piece) for piece in islice(pieces, 4 * threads))
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(work, *piece) for piece in islice(pieces, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def run_each(
    work: Callable[[int, int], None], pieces: Iterator[tuple[int, int]], threads: int
) -> None:
    """Like `map_in_order` for work with no result, which spares a hand-over for each piece.

    Pieces are claimed in row order, so all those before a failed one have run when this ends.
    """
    from threading import Lock, Thread

    lock, errors = Lock(), dict[int, BaseException]()

    def claim() -> tuple[int, int] | None:
        with lock:
            return None if errors else next(pieces, None)

    def drain() -> None:
        for start, stop in iter(claim, None):
            try:
                work(start, stop)
            except Exception as error:
                errors[start] = error

    others = []
    try:
        for _ in range(threads - 1):
            thread = Thread(target=drain, name="ordmap")
            thread.start()
            others.append(thread)
        drain()
    except BaseException as interruption:
        errors[-1] = interruption
    for thread in others:
        thread.join()
    if errors:
        raise errors[min(errors)]
