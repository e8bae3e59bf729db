"""Rows that list their entries as Python objects: dictionaries, records, pairs or two lists."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, filterfalse
from numbers import Integral, Number
from operator import methodcaller
from typing import Any

import numpy as np

from .._errors import RowError
from .column import factorize_objects, is_absent, objects_as_floats
from .entries import VECTOR_FIELDS, Lists, NamedMatrix, VectorMatrix, is_vector, name_and_number
from .matrix import Matrix

_LISTS = (list, tuple, np.ndarray)
_KINDS = {str: "U", bool: "b", np.bool_: "b", Integral: "i", Number: "f", object: "O"}


def record_matrix(rows: Sequence[Any], flat: bool = False) -> Matrix | None:
    """Open rows that list their entries, and no others.

    A pair is an entry if it starts with text, or is a tuple that starts with an integer. Other
    tuples are entries only in `flat` rows, where they cannot be an array's last axis.
    """
    first = _first(rows)
    if isinstance(first, Mapping):
        return _mapping_matrix(rows, first)
    if not _is_list(first):
        return None
    entry = first[0] if len(first) else ("", 0.0)  # Rows that are all empty list no entries.
    if isinstance(entry, Mapping):
        lengths, records = _joined(rows)
        _check_all(records, Mapping, lengths)
        fields = {field: [record.get(field) for record in records] for field in entry}
        name, number = name_and_number({field: _kind(own) for field, own in fields.items()})
        return _named((lengths, fields[name]), (lengths, fields[number]))
    if _is_entry(entry, flat):
        lengths, pairs = _joined(rows)
        _check_all(pairs, list | tuple, lengths)
        names, numbers = [name for name, _ in pairs], [number for _, number in pairs]
        return _named((lengths, names), (lengths, numbers))
    return None


def parallel_matrix(columns: Mapping[Any, Sequence[Any]]) -> Matrix:
    """Open columns of which one has a list of names in each row, and one a list of numbers."""
    if columns.keys() == VECTOR_FIELDS:
        sizes = np.array([-1 if is_absent(size) else size for size in columns["size"]], np.intp)
        indices, values = _joined(columns["indices"]), _numbers(*_joined(columns["values"]))
        return VectorMatrix(sizes, Lists(indices[0], np.array(indices[1], np.intp)), values)
    lists = {field: _joined(own) for field, own in columns.items() if holds_lists(own)}
    if not any(items for _, items in lists.values()):
        return _named(*[next(iter(lists.values()))] * 2)
    name, number = name_and_number({field: _kind(items) for field, (_, items) in lists.items()})
    return _named(lists[name], lists[number])


def holds_lists(column: Iterable[Any]) -> bool:
    """Return whether the first value that says anything is a list."""
    return _is_list(_first(column))


def _mapping_matrix(rows: Sequence[Any], first: Mapping[Any, Any]) -> Matrix:
    lengths, names = _joined(rows, Mapping)
    if any(map(_is_list, first.values())):
        rows = [row if isinstance(row, Mapping) else {} for row in rows]
        fields = VECTOR_FIELDS if is_vector(first) else first
        return parallel_matrix({field: [row.get(field) for row in rows] for field in fields})
    if any(isinstance(value, str) for value in first.values()):
        raise TypeError(
            "a row of proba must have a number for each class, or be a list of records such as"
            f" {first!r}: one record is not a row"
        )
    present = rows if lengths.min() >= 0 else [row for row in rows if not is_absent(row)]
    numbers = list(chain.from_iterable(map(methodcaller("values"), present)))
    return _named((lengths, names), (lengths, numbers))


def _is_entry(value: Any, flat: bool) -> bool:
    if not isinstance(value, list | tuple) or len(value) != 2:
        return False
    if isinstance(value[0], str):
        return True
    return isinstance(value, tuple) and (flat or isinstance(value[0], Integral))


def _is_list(value: Any) -> bool:
    return isinstance(value, _LISTS) and getattr(value, "ndim", 1) == 1


def _first(rows: Iterable[Any]) -> Any:
    """Return the first row that is neither missing nor empty, or else an empty one, or None."""
    row = None
    for row in filterfalse(is_absent, rows):
        if not _is_list(row) or len(row):
            break
    return row


def _joined(rows: Sequence[Any], form: Any = _LISTS) -> tuple[np.ndarray, list[Any]]:
    """Return the length of each row, or -1, and the items of all."""
    if all(issubclass(kind, form) for kind in set(map(type, rows))):
        return np.fromiter(map(len, rows), np.intp, len(rows)), list(chain.from_iterable(rows))
    absent = np.array(list(map(is_absent, rows)))
    present = [row for row, gone in zip(rows, absent, strict=True) if not gone]
    _check_all(present, form, ~absent)
    lengths = np.full(len(rows), -1)
    lengths[~absent], items = _joined(present, form)
    return lengths, items


def _check_all(items: list[Any], form: Any, lengths: np.ndarray) -> None:
    if not all(issubclass(kind, form) for kind in set(map(type, items))):
        place = next(i for i, item in enumerate(items) if not isinstance(item, form))
        row = int(np.maximum(lengths, 0).cumsum().searchsorted(place, "right"))
        raise RowError(row, f"{items[place]!r} has another form than the first of its kind")


def _kind(values: list[Any]) -> str:
    """Return the NumPy kind that holds all of these values."""
    types = set(map(type, values)) - {type(None)}
    kinds = {next(_KINDS[base] for base in _KINDS if issubclass(own, base)) for own in types}
    return next((kind for kind in "OUfib" if kind in kinds), "O")


def _numbers(lengths: np.ndarray, items: list[Any]) -> Lists:
    with suppress(ValueError):
        if (array := np.array(items)).ndim == 1 and array.dtype.kind in "biuf":
            return Lists(lengths, array)
    return Lists(lengths, objects_as_floats(np.fromiter(items, object, len(items))))


def _named(names: tuple[np.ndarray, list[Any]], numbers: tuple[np.ndarray, list[Any]]) -> Matrix:
    codes, distinct = factorize_objects(names[1])
    return NamedMatrix(distinct, Lists(names[0], codes), _numbers(*numbers))
