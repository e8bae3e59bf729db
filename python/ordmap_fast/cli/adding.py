"""The sum of the batches' summaries."""

from collections.abc import Callable, Iterable
from typing import Any


def added(summaries: Iterable[Any], size: Callable[[Any], int]) -> Any:
    """Add them in order, as a tree. None if there are none.

    A summary of groups may grow with every batch, and a running sum would copy it each time. Here
    each that waits is over twice the `size` of the next, so together they take twice the largest.
    """
    waiting: list[Any] = []
    for summary in summaries:
        while waiting and size(waiting[-1]) <= 2 * size(summary):
            summary = waiting.pop() + summary
        waiting.append(summary)
    while len(waiting) > 1:
        waiting[-2:] = [waiting[-2] + waiting[-1]]
    return waiting[0] if waiting else None
