"""What every container of labels, weights or groups looks like to the engine."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import count
from numbers import Number
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

_ROUNDING = 1e-6
_NEGLIGIBLE = 1e-3  # No value counts as 0 that is more than this share of the largest.
_PIECE_ROWS = 1 << 16


class Factor(NamedTuple):
    """Values as positions in a list, with -1 for a missing one."""

    codes: np.ndarray
    values: list[Any]


class Column(ABC):
    """One value for each row.

    Attributes:
        name: The argument that it came in.
        shape: Its shape.
        in_place: Whether `read` gives integers or codes without copying them.
        coded: Whether it holds codes into categories.
        cuts: The rows at which the memory is broken. A `read` that crosses one copies.
        order: The categories, where the container declares them ordered.
    """

    name: str
    shape: tuple[int, ...]
    in_place: bool
    coded = False
    cuts: Sequence[int] = ()
    order: list[Any] | None = None

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        """Return the values of rows start..stop."""

    @abstractmethod
    def buffers(self) -> list[np.ndarray]:
        """Return the input's memory, which an output must not overlap."""

    def numbers(self, start: int, stop: int) -> np.ndarray:
        """Return rows start..stop as float64, with NaN for a missing value.

        A value that is negative only by rounding, as cos(90 degrees) is in float32, becomes 0.
        """
        numbers = self._floats(start, stop)
        negative = numbers < 0
        if not negative.any():
            return numbers
        return np.where(negative & (numbers >= -self._rounding), 0.0, numbers)

    @cached_property
    def _rounding(self) -> float:
        """How far below 0 float32 arithmetic may have left a value that should be 0."""
        size, largest = math.prod(self.shape), 0.0
        for start in range(0, size, _PIECE_ROWS):
            piece = self._floats(start, min(start + _PIECE_ROWS, size))
            largest = max(largest, piece.max(initial=0, where=np.isfinite(piece)))
        # These rows may be one block of many, so values near 1 are assumed to lie elsewhere.
        rounding = _ROUNDING * max(largest, 1)
        return min(rounding, _NEGLIGIBLE * largest) if largest else rounding

    def _floats(self, start: int, stop: int) -> np.ndarray:
        piece = self.read(start, stop)
        if isinstance(piece, Factor):
            values = [np.nan if is_missing(value) else value for value in piece.values]
            piece = np.array([*values, np.nan])[piece.codes]
        elif piece.dtype == object:
            piece = np.array([np.nan if is_missing(value) else value for value in piece])
        if piece.dtype == object and all(is_real(value) for value in piece):
            piece = piece.astype(np.float64)
        if piece.dtype.kind not in "biuf":
            raise TypeError(f"{self.name} must hold real numbers, not {piece.dtype}")
        return np.require(piece, np.float64, ["C", "A"])


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def keeps_order(categories: Sequence[Any], order: Sequence[Any]) -> bool:
    """Return whether `categories` are all or some of `order`, in that order."""
    remaining = iter(order)
    return all(category in remaining for category in categories)


def is_real(value: Any) -> bool:
    """Return whether `value` is a real number of any type, Decimal included."""
    return isinstance(value, Number) and not isinstance(value, complex)


def objects_as_floats(array: np.ndarray, name: str = "proba") -> np.ndarray:
    """Return numbers of any Python type as float64, with NaN for a missing one."""

    def number(value: Any) -> float:
        if is_absent(value):
            return math.nan
        if not is_real(value):
            raise TypeError(f"{name} must hold real numbers, not {value!r}")
        return float(value)

    entries = np.ma.filled(array, math.nan)
    return np.fromiter(map(number, entries.flat), float, array.size).reshape(array.shape)


def is_absent(value: Any) -> bool:
    """Return whether a number, or a whole row, is missing."""
    return not hasattr(value, "__len__") and is_missing(value)


def factorize(piece: np.ndarray | Factor) -> Factor:
    """Return `piece` as codes into its distinct values."""
    if isinstance(piece, Factor):
        return piece
    if piece.dtype.kind in "OT":
        return factorize_objects(piece.tolist())
    values, codes = np.unique(piece, return_inverse=True)
    return Factor(codes, plain_list(values))


def factorize_objects(objects: list[Any]) -> Factor:
    """Return a list as codes into its distinct values, in the order of their first use."""
    seen: defaultdict[Any, int] = defaultdict(count().__next__)
    try:
        # One itemgetter looks them all up without a call for each, and bytes pack fastest.
        codes = itemgetter(*objects)(seen) if len(objects) > 1 else [seen[o] for o in objects]
    except TypeError as error:
        raise TypeError(f"labels must be single, hashable values: {error}") from None
    packed = np.frombuffer(bytearray(codes), np.int8) if len(seen) < 128 else np.array(codes)
    return Factor(packed, list(seen))


def plain_list(values: np.ndarray) -> list[Any]:
    """Return Python's own values, but for times, which `tolist` can turn into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()
