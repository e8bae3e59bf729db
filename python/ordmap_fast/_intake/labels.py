"""From true labels to class indices."""

from collections.abc import Hashable
from datetime import date, timedelta
from functools import cached_property
from typing import Any

import numpy as np

from .._backends.plan import IGNORED, MISSING, UNKNOWN, Codes
from .column import Column, Factor, factorize, is_missing, plain_list
from .scale import Scale

_WIDEST_TABLE = 1 << 17
_MOST_COMPARISONS = 16
_TIMES = (date, timedelta, np.datetime64, np.timedelta64)


class LabelEncoder:
    """Gives a backend integer codes and a table, so that integers need no pass of their own."""

    def __init__(self, scale: Scale, ignored: Any = None) -> None:
        self._scale, self._missing, self._ignored = scale, MISSING, {}
        ignored = plain_list(np.array([ignored]))[0] if isinstance(ignored, np.generic) else ignored
        if not isinstance(ignored, Hashable):
            raise TypeError(f"ignore_label must be one label, not {ignored!r}")
        if ignored is not None and is_missing(ignored):
            self._missing = IGNORED
        elif ignored is not None:
            self._ignored = {_key(ignored): IGNORED}

    def reads(self, column: Column) -> bool:
        """Return whether a backend can read these labels where they lie."""
        return column.in_place and (column.coded or self.integers is not None)

    def encode(self, piece: np.ndarray | Factor) -> Codes:
        """Return the labels of a piece in the form that backends read."""
        if not isinstance(piece, Factor):
            if self.integers is not None and (codes := _as_integers(piece)) is not None:
                table, low, high = self.integers
                return Codes(_signed(codes, low, high), table, low)
            if piece.dtype.kind in "biufU" and (keys := self._keys(piece.dtype)) is not None:
                return self._search(piece, keys)
        codes, values = factorize(piece)
        if isinstance(piece, Factor) and values == self._scale.classes:
            table = self._identity
        else:
            table = self._table(values)
        return Codes(_signed(codes, 0, len(values)), table, -1)

    @cached_property
    def _identity(self) -> np.ndarray:
        return self._table(self._scale.classes)

    def _table(self, labels: Any) -> np.ndarray:
        """Return the class index of code -1, and then of each label."""
        index = self._indices.get
        found = (self._missing if is_missing(x) else index(_key(x), UNKNOWN) for x in labels)
        return np.array([self._missing, *found], np.int32)

    @cached_property
    def _indices(self) -> dict[Any, int]:
        return {_key(label): i for i, label in enumerate(self._scale.classes)} | self._ignored

    @cached_property
    def integers(self) -> tuple[np.ndarray | None, int, int] | None:
        """The class index of each label in ``range(low, high)``, if the classes are integers."""
        if not (self._scale.named or self._ignored):
            return None, 0, self._scale.size
        if not all(map(_is_whole, self._indices)):
            return None
        labels = list(map(int, self._indices))
        low, high = min(labels), max(labels)
        if high - low >= _WIDEST_TABLE:
            return None
        table = np.full(high - low + 1, UNKNOWN, np.int32)
        table[np.subtract(labels, low)] = list(self._indices.values())
        return table, low, high + 1

    @cached_property
    def _labels(self) -> np.ndarray:
        """The classes and any label to ignore."""
        return Scale(list(self._indices), (), True).as_array(False)

    def _keys(self, dtype: np.dtype) -> np.ndarray | None:
        """Return those labels as an array that compares exactly with labels of `dtype`."""
        keys = self._labels
        if dtype.kind == "U" or keys.dtype.kind not in "if":
            return keys if keys.dtype.kind == dtype.kind else None
        if abs(keys).max() >= 2**53:
            return None
        if dtype.kind == keys.dtype.kind == "f":  # The class 0.1 is float32's 0.1 too.
            keys = keys.astype(dtype)
        return keys if len(np.unique(keys)) == len(keys) else None

    def _search(self, piece: np.ndarray, keys: np.ndarray) -> Codes:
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
        indices = np.fromiter(self._indices.values(), np.int32)[order]
        return Codes(codes, np.r_[UNKNOWN, self._missing, indices].astype(np.int32), UNKNOWN)


def _key(label: Any) -> Any:
    """Return a label, but a time as numbers: equal times of two types may hash differently."""
    if not isinstance(label, _TIMES) or getattr(label, "tzinfo", None) is not None:
        return label
    kind = "m8" if isinstance(label, timedelta | np.timedelta64) else "M8"
    time = np.array(label.to_numpy() if hasattr(label, "to_numpy") else label, kind)
    whole = time.astype(f"{kind}[us]")  # Nanoseconds alone reach only three centuries.
    finer = np.datetime_data(time.dtype)[0] in ("ns", "ps", "fs", "as")
    rest = float((time - whole) / np.timedelta64(1, "ns")) if finer else 0.0
    return kind, int(whole.astype(np.int64)), rest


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
