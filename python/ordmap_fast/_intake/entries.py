"""Rows that list their entries: under the names of classes, or at the places of a sparse vector."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from .._backends.blocks import as_floats
from .._backends.plan import THRESHOLD_KINDS
from .._errors import RowError, brief, keyword
from .matrix import Matrix, ragged
from .names import numbers_of
from .scale import label_list
from .spelling import Classes

VECTOR_FIELDS = frozenset({"type", "size", "indices", "values"})
_CLASS_FIELDS = ("label", "labels", "class", "classes")


def is_vector(fields: Iterable[Any]) -> bool:
    """Return whether Spark ML stores a vector so. In JSON a dense one lacks size and indices."""
    return set(fields) in (VECTOR_FIELDS, {"type", "values"})


class Lists(NamedTuple):
    """Lists laid end to end. The length of a missing one is -1."""

    lengths: np.ndarray
    items: np.ndarray

    def kept(self, rows: np.ndarray) -> "Lists":
        """Return the lists with all but these rows missing."""
        items = self.items[np.repeat(rows, self.lengths.clip(0))]
        return Lists(np.where(rows, self.lengths, -1), items)


def name_and_number(kinds: Mapping[Any, str]) -> tuple[Any, Any]:
    """Return which field names the class and which has its number, from their NumPy kinds."""

    def first_of(*choices: str, but: Any = ()) -> list[Any]:
        found = ([f for f in kinds if kinds[f] in choice and f not in but] for choice in choices)
        return next(filter(None, found), [])

    # Among several fields of numbers, only its name can show the one that holds the classes.
    names = first_of("U") or [field for field in first_of("fib") if field in _CLASS_FIELDS]
    numbers = first_of("f", "i", but=names)
    names = names or first_of("ib", but=numbers)
    if len(names) != 1 or len(numbers) != 1:
        raise TypeError(
            f"the types of the fields {brief(list(kinds))} of proba do not show which names the"
            " class and which holds its number: keep one of text or integers, and one of floats,"
            " or call the first 'label'"
        )
    return names[0], numbers[0]


class _EntryMatrix(Matrix):
    """Scatters numbers into the columns that their codes stand for."""

    in_place = False
    _columns: np.ndarray
    _nothing, _add = 0.0, np.add

    def __init__(self, codes: Lists, numbers: Lists) -> None:
        # A fault is raised when its row is read, since an earlier row may be bad too.
        self._faults: list[RowError] = []
        if not (paired := codes.lengths == numbers.lengths).all():
            for row in np.flatnonzero(~paired & (codes.lengths >= 0) & (numbers.lengths >= 0))[:1]:
                cause = f"lists {codes.lengths[row]} classes, but {numbers.lengths[row]} numbers"
                self._faults.append(RowError(int(row), cause))
            codes, numbers = codes.kept(paired), numbers.kept(paired)
        self._lengths, self._codes, self._numbers = codes.lengths, codes.items, numbers.items
        self._offsets = np.concatenate([[0], np.maximum(self._lengths, 0).cumsum()])
        self.shape = self._lengths.shape
        self._choose_type(numbers.items.dtype)

    def read(self, start: int, stop: int) -> np.ndarray:
        entries, lengths = (
            slice(self._offsets[start], self._offsets[stop]),
            self._lengths[start:stop],
        )
        codes, numbers = self._codes[entries], as_floats(self._numbers[entries], self.dtype)
        rows = np.full((stop - start, self.width), self._nothing, self.dtype)
        starts = np.repeat(np.arange(0, rows.size, self.width), np.maximum(lengths, 0))
        cells, taken = starts + self._columns.take(codes, mode="clip"), np.zeros(rows.size, bool)
        taken[cells] = True
        faults = [fault for fault in self._faults if start <= fault.row < stop]
        if np.count_nonzero(taken) == len(cells):
            rows.reshape(-1)[cells] = numbers
        else:  # Entries of one class, such as the tokens "Yes" and " yes", share its mass.
            faults += self._repeats(entries.start, cells)
            with np.errstate(invalid="ignore"):
                self._add.at(rows.reshape(-1), cells, numbers)
        if faults:
            raise min(faults, key=lambda fault: fault.row)
        rows[lengths < 0] = np.nan
        return rows

    def buffers(self) -> list[np.ndarray]:
        return [self._numbers, self._codes]

    def _repeats(self, first: int, cells: np.ndarray) -> list[RowError]:
        """Return a fault for entries from `first` on that share a cell, where none may."""
        return []

    def _fault(self, entry: int, cause: str) -> RowError:
        return RowError(int(self._offsets.searchsorted(entry, "right")) - 1, cause)


class VectorMatrix(_EntryMatrix):
    """Spark ML's vectors, of which some are sparse: those whose size is not -1."""

    def __init__(self, sizes: np.ndarray, indices: Lists, values: Lists) -> None:
        dense = sizes < 0
        sizes = np.where(dense, values.lengths, sizes)
        if dense.any():
            lengths = np.where(dense, values.lengths, indices.lengths)
            counts = lengths.clip(0)
            places = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
            places[np.repeat(~dense, counts)] = indices.kept(~dense).items
            indices = Lists(lengths, places)
        super().__init__(indices, values)
        self.width = int(sizes[(sizes >= 0).argmax()])
        self._columns = np.arange(self.width)
        for row in np.flatnonzero((sizes >= 0) & (sizes != self.width))[:1]:
            self._faults.append(ragged(int(row), sizes[row], self.width))
        for entry in np.flatnonzero((self._codes < 0) | (self._codes >= self.width))[:1]:
            cause = f"the index {self._codes[entry]} is outside a vector of size {self.width}"
            self._faults.append(self._fault(entry, cause))

    def _repeats(self, first: int, cells: np.ndarray) -> list[RowError]:
        order = cells.argsort(kind="stable")
        again = first + order[1:][np.diff(cells[order]) == 0]
        return [self._fault(i, f"the index {self._codes[i]} comes twice") for i in again[:1]]


class NamedMatrix(_EntryMatrix):
    """Rows that name their classes. The scale gives the columns, in its own order."""

    width_known, result_order = False, "F"

    def __init__(self, names: list[Any], codes: Lists, numbers: Lists) -> None:
        super().__init__(codes, numbers)
        self._names, self.names = names, []

    def settle(self, classes: Any, columns: Any, declared: Any, kind: str) -> None:
        given = declared if classes is None else classes
        self.names = labels = self._own_scale() if given is None else label_list(given, "classes")
        if kind in THRESHOLD_KINDS:
            cause = "rows that name their classes are not cumulative: for " + keyword("kind", kind)
            raise ValueError(cause + " give a column for each threshold")
        if columns is not None and label_list(columns, "columns") != labels:
            raise ValueError("these rows name their classes, so leave out " + keyword("columns"))
        if kind == "logits":
            self._nothing, self._add = -np.inf, np.logaddexp  # type: ignore[assignment]
        index = {label: position for position, label in enumerate(labels)}
        found = self._classes_of_names(labels)
        self.width = len(labels)
        self._columns = np.array([index.get(label, 0) for label in found], np.intp)

    def _classes_of_names(self, labels: list[Any]) -> list[Any]:
        """Return the class of each name, and note a fault for the first row with one that has none.

        A name is read by itself, or else with the others of its row as the columns of a frame are.
        So its meaning does not depend on which other rows are in the batch.
        """
        classes = Classes(labels)
        found = list(map(classes.of, self._names))
        if None not in found:
            return found
        for row in self._distinct_rows():
            codes = self._codes[self._offsets[row] : self._offsets[row + 1]].tolist()
            codes = list(dict.fromkeys(codes))
            in_row = classes.of_each([self._names[code] for code in codes])
            for code, label in zip(codes, in_row, strict=True):
                if label is None or found[code] not in (None, label):
                    self._faults.append(_not_a_class(row, self._names[code], labels))
                    return found
                found[code] = label
        return found

    def _distinct_rows(self) -> list[int]:
        """Return the first row with each set of names, in order."""
        rows = np.flatnonzero(self._lengths > 0)
        hashes = np.random.default_rng(0).integers(1 << 63, size=len(self._names), dtype=np.uint64)
        of_rows = np.add.reduceat(hashes[self._codes], self._offsets[rows])
        return np.sort(rows[np.unique(of_rows, return_index=True)[1]]).tolist()

    def _own_scale(self) -> list[Any]:
        """Return the names, where they are numbered and every row has them all, as in a frame."""
        numbers = numbers_of(self._names)
        if numbers and ((self._lengths == len(numbers)) | (self._lengths < 0)).all():
            return [self._names[code] for code in np.argsort(numbers)]
        raise ValueError(
            f"the rows of proba name the classes {brief(self._names)}, and neither their order nor"
            " their number is guessed: pass " + keyword("classes") + ", lowest first"
        )


def _not_a_class(row: int, name: Any, labels: list[Any]) -> RowError:
    return RowError(
        row,
        f"the name {name!r} is not one of the classes {brief(labels)}: leave it out, or give the"
        " names as they are written, lowest first, in " + keyword("classes"),
    )
