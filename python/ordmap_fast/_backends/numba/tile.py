"""What the compiled stages are given: a few rows, turned so that a line holds one class of each.

Every inner loop runs along a line, so LLVM vectorises it, and still adds each row in its own order.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
"""Nothing compiled allocates, and counting references to a line would cost more than its loop."""

jitable = register_jitable(**OPTIONS, forceinline=True)
"""Marks a function that is compiled into each stage that calls it."""

GOOD, UNLABELLED, INCOMPLETE, BAD = range(4)
"""What reading a row finds."""


class Settings(NamedTuple):
    """The numbers of a `Plan`, in types that Numba takes."""

    classes: int = 0
    columns: int = 0
    tie: float = 0.0
    slack: float = 0.0
    tolerance: float = 0.0
    repair: bool = False
    propagate: bool = False
    takes_log: bool = False


class Tile(NamedTuple):
    """Rows that are ready for a statistic once their kind has filled the arrays.

    Attributes:
        rows: How much of each line is in use.
        mass: The class probabilities, times the total. A kind finds its input here.
        cumulative: Their running sum, which ends on the total.
        total: That total.
        label: The true class.
        log_label_mass: From any logits where the mass may lack digits; else NaN.
        state: What reading found.
        spare: Lines for any stage to use: three for each class, and five more.
        fits: Room for the isotonic fits of one row.
    """

    rows: int
    mass: np.ndarray
    cumulative: np.ndarray
    total: np.ndarray
    label: np.ndarray
    log_label_mass: np.ndarray
    state: np.ndarray
    spare: np.ndarray
    fits: np.ndarray


@jitable
def filled(line: np.ndarray, value: float) -> np.ndarray:
    """Return `line`, with `value` all along it."""
    for r in range(len(line)):
        line[r] = value
    return line


@jitable
def largest_masses(tile: Tile, peak: np.ndarray) -> np.ndarray:
    """Return the line `peak`, with the largest of each row's masses."""
    filled(peak, -np.inf)
    for j in range(len(tile.mass)):
        for r in range(tile.rows):
            peak[r] = max(peak[r], tile.mass[j, r])
    return peak


@jitable
def from_end(i: int, count: int) -> int:
    """Return ``count - 1 - i``. LLVM does not vectorise lines if it sees them visited backward."""
    return (-1 - i) % count
