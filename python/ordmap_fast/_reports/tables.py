"""Sums by group and cell: in arrays where they fill them, and else as lists of the cells seen."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Entries(NamedTuple):
    """Weights of cells, which count through all groups. Without `weights`, each has 1."""

    cells: np.ndarray
    weights: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Dense:
    """Named sums, each with a leading axis of groups. A name that it lacks has sums of 0."""

    sums: Mapping[str, np.ndarray]

    def __getitem__(self, name: str) -> np.ndarray:
        if name in self.sums:
            return self.sums[name]
        return np.zeros(len(next(iter(self.sums.values()))))

    def plus(self, other: "Table", places: np.ndarray, count: int) -> "Table":
        """Return the sums of `count` groups: these first, and those of `other` at `places`."""
        if isinstance(other, Sparse):
            if not self.pays_for(count):
                return self.sparse().joined(other, places, count)
            other = other.dense()
        where = _as_slice(places) or places
        sums = {}
        for name in {**self.sums, **other.sums}:
            own, added = self[name], other[name]
            sums[name] = total = np.zeros((count, *own.shape[1:]))
            total[: len(own)] = own
            total[where] += added
        return Dense(sums)

    def pays_for(self, count: int) -> bool:
        """Return whether a sum of `count` groups may be an array too, being not much larger."""
        return 2 * len(self["weight"]) >= count

    def groups(self, start: int, stop: int) -> "Dense":
        return Dense({name: sums[start:stop].copy() for name, sums in self.sums.items()})

    def merged(self) -> "Dense":
        """Return the table of all groups as one."""
        return Dense({name: sums.sum(axis=0, keepdims=True) for name, sums in self.sums.items()})

    def sparse(self) -> "Sparse":
        """Return a table of weights as a list."""
        weights = self["weight"]
        cells = np.flatnonzero(weights)
        return Sparse(weights.shape, (Entries(cells, weights.reshape(-1)[cells]),), tidy=True)


@dataclass(frozen=True, eq=False)
class Sparse:
    """The weights of a table of `shape`, whose first axis is the groups.

    If `tidy`, the one part is `entries`. Else a cell may come more than once.
    """

    shape: tuple[int, ...]
    parts: tuple[Entries, ...]
    tidy: bool = False

    @cached_property
    def entries(self) -> Entries:
        """Each cell that has weight, once and in order."""
        if self.tidy:
            return self.parts[0]
        cells = np.concatenate([part.cells for part in self.parts])
        weights = None
        if all(part.weights is None for part in self.parts):
            cells.sort()
        else:
            order = np.argsort(cells, kind="stable")
            weights = np.concatenate([np.ones(len(c)) if w is None else w for c, w in self.parts])
            cells, weights = cells[order], weights[order]
        is_first = np.ones(len(cells) + 1, bool)
        np.not_equal(cells[1:], cells[:-1], out=is_first[1:-1])
        starts = np.flatnonzero(is_first)
        if weights is None or not len(cells):
            return Entries(cells[starts[:-1]], np.subtract(starts[1:], starts[:-1], dtype=float))
        return Entries(cells[starts[:-1]], np.add.reduceat(weights, starts[:-1]))

    def tidied(self) -> "Sparse":
        """Merge repeated cells once they may be half of all, and outweigh the other sums."""
        first, *later = (len(part.cells) for part in self.parts)
        if self.parts[0].weights is None:
            first, later = 0, [first, *later]
        crowded = sum(later) > max(first, 16 * self.shape[0]) or len(later) > 64
        return Sparse(self.shape, (self.entries,), tidy=True) if crowded else self

    def plus(self, other: "Table", places: np.ndarray, count: int) -> "Table":
        if isinstance(other, Dense) and other.pays_for(count):
            return self.dense().plus(other, places, count)
        return self.joined(other.sparse(), places, count)

    def joined(self, other: "Sparse", places: np.ndarray, count: int) -> "Sparse":
        """Return what `plus` does, for two lists."""
        parts, size = other.parts, self._size
        if not np.array_equal(places, np.arange(len(places))):
            shifts = (places - np.arange(len(places))) * size
            parts = tuple(Entries(c + shifts[c // size], w) for c, w in parts)
        return Sparse((count, *self.shape[1:]), self.parts + parts).tidied()

    def groups(self, start: int, stop: int) -> "Sparse":
        cells, weights = self.entries
        own = slice(*np.searchsorted(cells, [start * self._size, stop * self._size]))
        entries = Entries(cells[own] - start * self._size, np.asarray(weights)[own].copy())
        return Sparse((stop - start, *self.shape[1:]), (entries,), tidy=True)

    def merged(self) -> "Sparse":
        parts = tuple(Entries(cells % self._size, w) for cells, w in self.parts)
        return Sparse((1, *self.shape[1:]), parts).tidied()

    def sparse(self) -> "Sparse":
        return self

    def dense(self) -> Dense:
        """Return the same weights as an array."""
        weights = np.zeros(self.shape)
        for cells, added in self.parts:
            np.add.at(weights.reshape(-1), cells, 1.0 if added is None else added)
        return Dense({"weight": weights})

    @property
    def _size(self) -> int:
        return math.prod(self.shape[1:])


Table = Dense | Sparse


def _as_slice(places: np.ndarray) -> slice | None:
    """Return consecutive places as a slice, which is far quicker to add to."""
    if len(places) and (np.diff(places) == 1).all():
        return slice(places[0], places[-1] + 1)
    return None
