"""From true labels to class indices."""

from functools import cached_property
from typing import Any

import numpy as np

from .._backends.plan import MISSING, UNKNOWN, Labels
from .column import Column, Factor, factorize, is_missing
from .scale import Scale

_WIDEST_TABLE = 1 << 17
_MOST_COMPARISONS = 16


class LabelEncoder:
    """Gives a backend integer codes and a table, so that integers need no pass of their own."""

    def __init__(self, scale: Scale) -> None:
        self._scale = scale

    def reads(self, column: Column) -> bool:
        """Return whether a backend can read these labels where they lie."""
        return column.in_place and (column.coded or self.integers is not None)

    def encode(self, piece: np.ndarray | Factor) -> Labels:
        """Return the labels of a piece in the form that backends read."""
        if not isinstance(piece, Factor):
            if self.integers is not None and (codes := _as_integers(piece)) is not None:
                table, low, high = self.integers
                return Labels(_signed(codes, low, high), table, low)
            if piece.dtype.kind in "biufU" and (keys := self._keys(piece.dtype)) is not None:
                return self._search(piece, keys)
        codes, values = factorize(piece)
        if isinstance(piece, Factor) and values == self._scale.classes:
            table = self._identity
        else:
            table = np.array([MISSING, *map(self._index_of, values)], np.int32)
        return Labels(_signed(codes, 0, len(values)), table, -1)

    @cached_property
    def _identity(self) -> np.ndarray:
        return np.array([MISSING, *range(self._scale.size)], np.int32)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {label: position for position, label in enumerate(self._scale.classes)}

    def _index_of(self, label: Any) -> int:
        return MISSING if is_missing(label) else self._positions.get(label, UNKNOWN)

    @cached_property
    def integers(self) -> tuple[np.ndarray | None, int, int] | None:
        """The class index of each label in ``range(low, high)``, if the classes are integers."""
        if not self._scale.named:
            return None, 0, self._scale.size
        if not all(_is_whole(label) for label in self._scale.classes):
            return None
        classes = list(map(int, self._scale.classes))
        low, high = min(classes), max(classes)
        if high - low >= _WIDEST_TABLE:
            return None
        table = np.full(high - low + 1, UNKNOWN, np.int32)
        table[np.subtract(classes, low)] = np.arange(len(classes))
        return table, low, high + 1

    def _keys(self, dtype: np.dtype) -> np.ndarray | None:
        """Return the classes as an array that compares exactly with labels of `dtype`."""
        keys = self._scale.as_array(False) if self._scale.named else np.arange(self._scale.size)
        if dtype.kind == "U" or keys.dtype.kind not in "if":
            return keys if keys.dtype.kind == dtype.kind else None
        if abs(keys).max() >= 2**53:
            return None
        if dtype.kind == keys.dtype.kind == "f":  # The class 0.1 is float32's 0.1 too.
            keys = keys.astype(dtype)
        return keys if len(np.unique(keys)) == len(keys) else None

    def _search(self, piece: np.ndarray, keys: np.ndarray) -> Labels:
        order = np.argsort(keys)
        keys = keys[order]
        codes: np.ndarray
        if piece.dtype.kind != "U" and len(keys) <= _MOST_COMPARISONS:
            codes = np.zeros(len(piece), np.int8)
            for key in keys[1:]:
                codes += (piece >= key).view(np.int8)
        else:
            codes = np.searchsorted(keys[:-1], piece)
        if (stray := keys.take(codes) != piece).any():
            codes[stray] = np.where(piece[stray] != piece[stray], MISSING, UNKNOWN)
        return Labels(codes, np.concatenate([[UNKNOWN, MISSING], order]).astype(np.int32), UNKNOWN)


def _is_whole(label: Any) -> bool:
    return type(label) in (int, float, bool) and abs(label) < 2**53 and label % 1 == 0


def _as_integers(piece: np.ndarray) -> np.ndarray | None:
    """Return labels as integers that fit int64, or None if any may not be one."""
    kind = piece.dtype.kind
    if kind in "bi" or (kind == "u" and piece.itemsize < 8):
        return piece
    if kind not in "uf":
        return None
    with np.errstate(invalid="ignore"):
        whole = piece.astype(np.int32)
    return None if np.count_nonzero(whole != piece) else whole


def _signed(codes: np.ndarray, low: int, high: int) -> np.ndarray:
    """Return aligned, native, signed codes. Only those in ``range(low, high)`` mean anything."""
    if codes.dtype.isnative and codes.flags.aligned:
        if codes.dtype.kind == "i":
            return codes
        if low >= 0 and high <= 1 << (8 * codes.itemsize - 1):
            return codes.view(f"i{codes.itemsize}")  # What wraps round was out of range anyway.
    return codes.astype(np.int16 if codes.itemsize == 1 else np.int64)
