"""What every container of labels, weights or groups looks like to the engine."""

from abc import ABC, abstractmethod
from collections import defaultdict
from itertools import count
from typing import Any, NamedTuple

import numpy as np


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
        order: The categories, where the container declares them ordered.
    """

    name: str
    shape: tuple[int, ...]
    in_place: bool
    order: list[Any] | None = None

    @abstractmethod
    def read(self, start: int, stop: int) -> np.ndarray | Factor:
        """Return the values of rows start..stop."""

    @abstractmethod
    def buffers(self) -> list[np.ndarray]:
        """Return the input's memory, which an output must not overlap."""

    def numbers(self, start: int, stop: int) -> np.ndarray:
        """Return rows start..stop as float64, with NaN for a missing value."""
        piece = self.read(start, stop)
        if isinstance(piece, Factor):
            values = [np.nan if is_missing(value) else value for value in piece.values]
            piece = np.array([*values, np.nan])[piece.codes]
        elif piece.dtype == object:
            piece = np.array([np.nan if is_missing(value) else value for value in piece])
        if piece.dtype.kind not in "biuf":
            raise TypeError(f"{self.name} must hold real numbers, not {piece.dtype}")
        return piece.astype(np.float64, copy=False)


def is_missing(value: Any) -> bool:
    """Return whether `value` is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def factorize(piece: np.ndarray | Factor) -> Factor:
    """Return `piece` as codes into its distinct values."""
    if isinstance(piece, Factor):
        return piece
    if piece.dtype.kind in "OT":
        seen: defaultdict[Any, int] = defaultdict(count().__next__)
        try:
            codes = np.fromiter(map(seen.__getitem__, piece.tolist()), np.intp, len(piece))
        except TypeError as error:
            raise TypeError(f"labels must be single, hashable values: {error}") from None
        return Factor(codes, list(seen))
    values, codes = np.unique(piece, return_inverse=True)
    return Factor(codes, plain_list(values))


def plain_list(values: np.ndarray) -> list[Any]:
    """Return Python's own values, but for times, which `tolist` can turn into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()
