"""What the compiled functions of one row are given."""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False}
"""Nothing compiled allocates, and counting references to a row would cost 100 ns of it."""

jitable = register_jitable(**OPTIONS, forceinline=True)
"""Marks a function that is compiled into each sweep that calls it."""

jitable_sum = register_jitable(**OPTIONS, forceinline=True, fastmath={"reassoc"})
"""The same for a score, whose terms may be added in any order, and so in vectors."""

GOOD, INCOMPLETE, BAD = range(3)
"""What reading a row finds."""


class Settings(NamedTuple):
    """The numbers of a `Plan`, in types that Numba takes."""

    classes: int
    slots: np.ndarray
    map: np.ndarray
    in_order: bool = True
    tie: float = 0.0
    slack: float = 0.0
    tolerance: float = 0.0
    repair: bool = False
    propagate: bool = False
    takes_log: bool = False


class Row(NamedTuple):
    """A row, ready for a statistic once its kind has filled the arrays.

    Attributes:
        mass: The class probabilities, times the total.
        cumulative: Its running sum, which ends on the total.
        label: The true class.
        log_label_mass: One number, from any logits where the mass may lack digits; else NaN.
        fits: Room for isotonic fits.
    """

    mass: np.ndarray
    cumulative: np.ndarray
    label: int
    log_label_mass: np.ndarray
    fits: np.ndarray
