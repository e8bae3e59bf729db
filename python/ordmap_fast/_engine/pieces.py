"""Splitting rows into pieces, and working on them in threads."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from threading import Lock, Thread
from typing import Any


def split(start: int, stop: int, cuts: Sequence[int], longest: int) -> Iterator[tuple[int, int]]:
    """Yield (start, stop) of pieces that cross no cut and have at most `longest` rows."""
    within = cuts[bisect_right(cuts, start) : bisect_left(cuts, stop)]
    for begin, end in pairwise(chain([start], within, [stop])):
        for first in range(begin, end, longest):
            yield first, min(first + longest, end)


def growing(stop: int, cuts: Sequence[int], first: int, longest: int) -> Iterator[tuple[int, int]]:
    """Yield pieces of 0..stop that double from `first` rows, for work that usually ends early."""
    start = 0
    while start < stop:
        end = min(stop, 2 * start + first)
        yield from split(start, end, cuts, longest)
        start = end


def run_in_order(
    work: Callable[[int, int], Any],
    pieces: Iterable[tuple[int, int]],
    threads: int,
    take: Callable[[Any], Any] = lambda _: None,
) -> None:
    """Call ``take(work(start, stop))`` for each piece: the work in threads, the taking in order.

    Pieces are claimed in order, so the error raised is the first piece's. The threads live for
    this call alone, which keeps a later `fork` safe.
    """
    if threads == 1:
        for piece in pieces:
            take(work(*piece))
        return
    claiming, taking, waiting = Lock(), Lock(), enumerate(pieces)
    done: dict[int, Any] = {}
    errors: dict[int, BaseException] = {}
    turn = 0

    def claim() -> tuple[int, tuple[int, int]] | None:
        with claiming:
            return None if errors else next(waiting, None)

    def drain() -> None:
        nonlocal turn
        for number, piece in iter(claim, None):
            try:
                done[number] = work(*piece)
                with taking:
                    while turn in done:
                        take(done.pop(turn))
                        turn += 1
            except Exception as error:
                errors[number] = error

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
