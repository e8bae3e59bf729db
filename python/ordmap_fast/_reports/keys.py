"""From key columns of any type to a number for each row's group."""

import math
import operator
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import Any

import numpy as np

from .. import _backends
from .._backends.plan import Codes
from .._intake import Column
from .._intake.column import Factor, factorize, is_missing
from .._intake.queries import refuse_query

Keys = dict[Any, np.ndarray]
"""For each key column, each group's value."""

_SIMPLE_TYPES = frozenset({str, bytes, int, type(None)})


@dataclass(frozen=True)
class Grouping:
    """Each row's group, and each group's keys. A group may have no row."""

    codes: Codes
    keys: Keys

    @property
    def count(self) -> int:
        return len(next(iter(self.keys.values())))


def key_columns(by: Any) -> dict[Any, Any]:
    """Return one column, or those of a frame or dictionary, by name."""
    refuse_query(by, "the table of keys")
    names = list(by) if isinstance(by, Mapping) else getattr(by, "column_names", None)
    if isinstance(by, np.ndarray):
        names = by.dtype.names
    elif names is None and hasattr(type(by), "columns") and getattr(by, "ndim", 2) == 2:
        names = list(by.columns)
    if names is None:
        name = getattr(by, "name", None)
        return {"group" if name is None or name == "" else name: by}
    if not names or len(set(map(str, names))) < len(names):
        raise ValueError(f"by needs one or more columns of different names, not {list(names)}")
    return {name: by[name] for name in names}


def grouped(columns: Mapping[Any, Column], spare: int) -> Grouping:
    """Number the rows' groups, of which about `spare` may have no row where that saves a search."""
    pieces = {name: column.read(0, math.prod(column.shape)) for name, column in columns.items()}
    return _grouped(pieces, spare)


def joined(
    own: Mapping[Any, np.ndarray], other: Mapping[Any, np.ndarray]
) -> tuple[Keys, np.ndarray]:
    """Return the groups of `own` and then any new ones, and where those of `other` are."""
    if all(_same(own[name], other[name]) for name in own):
        return dict(own), np.arange(len(next(iter(own.values()), [None])))
    both = {name: _concatenated(own[name], other[name]) for name in own}
    known, added = (len(next(iter(keys.values()))) for keys in (own, other))
    grouping = _grouped(both, spare=known + added)
    groups, places = grouping.codes.indices(grouping.count), np.full(grouping.count, -1)
    places[groups[:known]] = np.arange(known)
    new = np.flatnonzero(places[groups[known:]] < 0) + known
    places[groups[new]] = known + np.arange(len(new))
    keys = {name: np.concatenate([values[:known], values[new]]) for name, values in both.items()}
    return keys, places[groups[known:]]


def in_order(keys: Mapping[Any, np.ndarray], groups: np.ndarray) -> np.ndarray:
    """Return `groups`, sorted by their keys where those can be. A missing key comes last."""
    ranks = []
    for values in reversed(list(keys.values())):
        values = values[groups]
        if values.dtype == object:
            codes, distinct = factorize(_objects(listed(values)))
            order = list(range(len(distinct)))
            with suppress(TypeError):
                order = sorted(order, key=lambda i: (distinct[i] is None, distinct[i]))
            values = np.argsort(order)[codes]
        ranks.append(values)
    return groups[np.lexsort(ranks)]


def plain_values(values: np.ndarray) -> list[Any]:
    """Return keys as Python's own values, with None for a missing one."""
    plain = _times(values) if values.dtype.kind in "mM" else values.tolist()
    if values.dtype.kind in "biuUS" or _are_simple(plain):
        return plain
    return [None if is_missing(value) else value for value in plain]


def _are_simple(keys: Iterable[Any]) -> bool:
    """Return whether each key is None, or of a type whose values equal only themselves."""
    return _SIMPLE_TYPES.issuperset(map(type, keys))


def listed(values: np.ndarray) -> list[Any]:
    """Return plain values that are equal only if they are the same key, as a dictionary needs."""
    keys = plain_values(values)
    if values.dtype != object or not _may_be_ambiguous(keys):
        return keys
    return list(map(_unambiguous, keys))


def as_listed(key: Any) -> Any:
    """Return an entry of a key column as `listed` gives it."""
    return listed(np.array([key]) if isinstance(key, np.generic) else _objects([key]))[0]


def _may_be_ambiguous(keys: Iterable[Any]) -> bool:
    return any(issubclass(kind, datetime | tuple) for kind in set(map(type, keys)))


def _unambiguous(key: Any) -> Any:
    """Return a key, but with its offset from UTC in place of its zone if its hour comes twice.

    Python compares two times of one zone by the clock, so the two 02:30 of the night when clocks
    go back are equal.
    """
    if isinstance(key, tuple):
        parts = tuple(map(_unambiguous, key))
        return key if all(map(operator.is_, parts, key)) else parts
    if not isinstance(key, datetime) or key.tzinfo is None:
        return key
    offset = key.utcoffset()
    on_the_clock = datetime.combine(key.date(), key.timetz())
    # A zone of pytz ignores the fold, but pandas still hashes the second time as the first.
    comes_twice = key.fold or on_the_clock.replace(fold=1).utcoffset() != offset
    if offset is None or not comes_twice:
        return key
    return key.replace(tzinfo=timezone(offset))


def _times(values: np.ndarray) -> list[Any]:
    """Return dates, times or durations, but NumPy's own for any that Python's cannot hold."""
    coarse = values
    if np.datetime_data(values.dtype)[0] == "ns":
        coarse = values.astype(f"{values.dtype.kind}8[us]")
    found = zip(values, coarse.tolist(), (coarse == values).tolist(), strict=True)
    return [time if exact and type(time) is not int else own for own, time, exact in found]


def _same(own: np.ndarray, other: np.ndarray) -> bool:
    if own is other:
        return True
    if own.dtype != other.dtype or listed(own[:1]) != listed(other[:1]):
        return False
    return listed(own) == listed(other) if own.dtype == object else np.array_equal(own, other)


def _concatenated(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    if own.dtype.kind == other.dtype.kind:
        both = np.concatenate([own, other])
        # A distant time wraps round in a finer unit.
        pairs = zip((own, other), np.split(both, [len(own)]), strict=True)
        if both.dtype.kind not in "mM" or all(
            np.array_equal(old, new.astype(old.dtype), equal_nan=True) for old, new in pairs
        ):
            return both
    return _objects(plain_values(own) + plain_values(other))


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.fromiter(values, object)


def _grouped(pieces: Mapping[Any, np.ndarray | Factor], spare: int) -> Grouping:
    (name, piece), *others = pieces.items()
    codes, values = _numbered(piece, spare)
    keys = {name: values}
    for name, piece in others:
        inner, values = _numbered(piece, spare)
        outer_count = len(next(iter(keys.values())))
        pairs = codes.indices(outer_count) * len(values) + inner.indices(len(values))
        codes, pairs = _numbered(pairs, spare)
        outer, own = np.divmod(pairs, max(len(values), 1))
        keys = {key: column[outer] for key, column in keys.items()} | {name: values[own]}
    return Grouping(codes, keys)


def _numbered(piece: np.ndarray | Factor, spare: int) -> tuple[Codes, np.ndarray]:
    """Return each row's code, and the distinct values."""
    if isinstance(piece, Factor) or piece.dtype.kind in "OT":
        given, categories = _factorized(piece)
        codes, used = _numbered(given, spare)
        values = _objects([*categories, None])[used]
        are_plain = _are_simple(categories) and None not in categories
        # Only categories that came with the column can repeat.
        if are_plain and (not isinstance(piece, Factor) or len(set(categories)) == len(categories)):
            return codes, values
    else:
        if piece.dtype.kind == "i" and piece.dtype.isnative and piece.flags.aligned and piece.size:
            low, high = int(piece.min()), int(piece.max())
            if high - low < spare:
                return Codes(piece, None, low), low + np.arange(high - low + 1)
        firsts, numbers = _backends.select(None).number(piece)
        codes, values = Codes(numbers), piece[firsts]
    if values.dtype.kind not in "fcO":
        return codes, values
    # Equal values may have come apart: as 0 and -0, as two kinds of missing, or as two categories.
    merged, distinct = factorize(_objects(listed(values)))
    if len(distinct) == len(values):
        return codes, values
    _, firsts = np.unique(merged, return_index=True)
    return codes._replace(table=merged.astype(np.int32)), values[firsts]


def _factorized(piece: np.ndarray | Factor) -> Factor:
    """Return codes into values that may repeat, but of which none stands for two keys."""
    factor = factorize(piece)
    if isinstance(piece, Factor) or not _may_be_ambiguous(factor.values):
        return factor
    if all(_unambiguous(value) is value for value in factor.values):
        return factor
    return Factor(np.arange(len(piece)), piece.tolist())
