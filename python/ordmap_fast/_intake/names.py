"""What the names of columns say about their classes.

1. With a scale, names are classes, or they count the columns, or the call is refused.
2. Names agree across inputs: a name keeps the class that it has in another model or a calibration.
3. Without a scale, numbers give the order. Words are taken as they stand, and labels may overrule
   that: see `_engine/column_order.py`.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeGuard

from .._errors import brief, keyword
from .spelling import Classes, column_sets, loose, numbers_in, text_of

_DEFAULT_PREFIXES = ("", "column_", "field_")  # Of pandas, and of Polars' frames and structs.
_WORD = re.compile(r"[^\W_]+|[^\w\s.]")


def classes_named(names: list[Any], labels: Sequence[Any]) -> list[Any] | None:
    """Return the class of each column on a scale, or None if the names only count the columns."""
    found, numbers = Classes(labels).of_each(names), numbers_of(names)
    indices = list(range(len(names)))
    if len(set(found) - {None}) == len(names):
        if numbers == indices and len(names) < len(labels):
            return None  # Names that count the columns do not show which class is absent.
        if are_default(names) and found != list(labels):
            raise ValueError(
                f"the names {brief(names)} may be the classes, or only count the columns: pass "
                + keyword("columns", found)
                + " if they are the classes, or "
                + keyword("columns", list(labels))
                + " if the columns stand in the order of the scale"
            )
        return found
    if numbers is not None and list(labels) == indices:  # These classes only count, too.
        return None if numbers == sorted(numbers) else _ranks(numbers)
    if counts_columns(names) and not _in_other_order(numbers, numbers_of(labels)):
        return None
    if None in found and len(set(found) - {None}) == len(labels):
        others = [name for name, label in zip(names, found, strict=True) if label is None]
        raise ValueError(f"the columns {brief(others)} of proba are not classes: leave them out")
    raise _not_classes(names, labels)


def indices_numbered(names: list[Any], uses_classes: bool) -> list[int] | None:
    """Return the class index of each column where there is no scale, or None for words.

    `uses_classes` is False for a call that neither reads labels nor returns classes.
    """
    if 1 < len(set(names)) < len(names):
        raise ValueError(f"the columns {brief(names)} repeat a name: keep one for each class")
    numbers, indices = numbers_of(names), range(len(names))
    cause = f"the columns {brief(names)} are not numbered 0 to {len(names) - 1}: pass "
    if numbers is None:
        if _are_misnumbered(names, uses_classes):
            cure = keyword("classes") + ", or " + keyword("columns", indices)
            raise ValueError(cause + cure + " if each is a class and they stand lowest first")
        return None
    if uses_classes and _ranks(numbers) != numbers:
        cure = keyword("classes", sorted(numbers)) + " if these are the classes, or "
        raise ValueError(cause + cure + keyword("classes", indices) + " if they count the columns")
    return _ranks(numbers)


def are_read_in_order(names: list[Any], uses_classes: bool) -> bool:
    """Return whether columns of these names are taken as they stand where there is no scale."""
    try:
        return indices_numbered(names, uses_classes) in (None, list(range(len(names))))
    except ValueError:
        return False


def classes_agreed(
    names: list[Any], known: Mapping[str, Any], labels: Sequence[Any] | None, source: str
) -> list[Any] | None:
    """Return the class of each column from `known`, the class of each name in `source`.

    None leaves the names to the other rules. `labels` is the scale, if there is one.
    """
    texts = list(map(text_of, names))
    for spell in (str, loose):
        if found := _looked_up([*map(spell, texts)], [*map(spell, known)], known):
            return found
    parts, are_numbered = _telling_parts(texts), numbers_of(names) is not None
    # Bare numbers are alike in any two inputs: p_0 need not be the column that q_0 was.
    are_bare_numbers = are_numbered and not any(map(str.isalpha, "".join(parts)))
    if not are_bare_numbers and (found := _looked_up(parts, _telling_parts(list(known)), known)):
        return found
    if labels is not None or are_numbered or numbers_of(list(known)) is not None:
        return None
    raise ValueError(
        f"the columns {brief(names)} are not those of {source}, {brief(list(known))}: rename them,"
        " or pass "
        + keyword("columns", list(range(len(names))))
        + " if they stand lowest class first"
    )


def check_thresholds(names: list[Any], labels: Sequence[Any] | None) -> None:
    """Refuse cumulative columns whose names show that they do not run from low to high."""
    places = _largest_set(names)
    if labels is not None and list(places.values()) != list(range(len(names))):
        index = {label: position for position, label in enumerate(labels)}
        if (named := _largest_set(names, labels)) and len(named) >= len(places):
            places = {name: index[label] for name, label in named.items()}
        elif list(places.values()) == sorted(places.values(), reverse=True):
            return  # The scale may well run from high numbers to low.
    if (order := sorted(places, key=places.__getitem__)) != list(places):
        raise ValueError(f"cumulative columns go lowest first: give them as {brief(order)}")


def check_same_thresholds(names: list[Any], known: Sequence[str], source: str) -> None:
    """Refuse cumulative columns that have the names of `source` in another order."""
    if _in_other_order(list(map(text_of, names)), list(known)):
        raise ValueError(
            f"these cumulative columns stand in another order than those of {source}: give them as"
            f" {brief(known)}"
        )


def numbers_of(names: Sequence[Any]) -> list[Any] | None:
    """Return the number in each name, if the names differ in nothing else."""
    numbered = _largest_set(names)
    if not numbered and len(names) == 2:  # Truth values are the numbers 0 and 1.
        numbered = _largest_set(names, [0, 1])
    return [numbered[name] for name in names] if numbered and len(numbered) == len(names) else None


def speak_for_themselves(names: list[Any], labels: Sequence[Any] | None) -> bool:
    """Return whether the names are numbers or classes of the scale, and not other words."""
    if numbers_of(names) is not None:
        return True
    return labels is not None and None not in Classes(labels).of_each(names)


def counts_columns(names: list[Any]) -> bool:
    """Return whether the names are numbered in their order, from 0 or from 1."""
    return numbers_of(names) in (list(range(len(names))), list(range(1, len(names) + 1)))


def are_names(names: list[Any] | None) -> TypeGuard[list[Any]]:
    """Return whether the columns have names. Those of a table without a header are blank."""
    return names is not None and any(name != "" for name in names)


def are_default(names: list[Any]) -> bool:
    """Return whether these are the names that a library gives to the columns of an array."""
    return any(
        all(str(name) == f"{prefix}{index}" for index, name in enumerate(names))
        for prefix in _DEFAULT_PREFIXES
    )


def _not_classes(names: list[Any], labels: Sequence[Any]) -> ValueError:
    cause = f"the names {brief(names)} are not the classes {brief(labels)}: pass "
    if len(names) != len(labels):
        return ValueError(cause + keyword("columns") + " with the class of each column")
    return ValueError(
        cause
        + keyword("columns", list(labels))
        + f" if {names[0]!r} holds {labels[0]!r}, {names[1]!r} holds {labels[1]!r} and so on,"
        " or else list those classes in the order of the columns"
    )


def _are_misnumbered(names: list[Any], uses_classes: bool) -> bool:
    """Return whether the numbers among words show that the columns are not the classes in order."""
    place = {name: index for index, name in enumerate(names)}
    for numbered in column_sets(names):
        if _count_classes(numbered, names):
            numbers = list(numbered.values())
            shifts = {number - place[name] for name, number in numbered.items()}
            if numbers != sorted(numbers) or (uses_classes and len(shifts) == 1 and shifts != {0}):
                return True
    return _are_ranges_sorted_as_text(names)


def _count_classes(numbered: dict[Any, Any], names: list[Any]) -> bool:
    """Return whether a set of numbered names counts classes, as in id, p0, p1.

    Other numbers are part of a word. Those of 2XL, 3XL start too high. Those of A1, A2, B1, B2 are
    grades: they run to or from 1, and start again under another word.
    """
    numbers = list(numbered.values())
    if min(numbers) != 1:
        return bool(min(numbers) == 0)
    elsewhere = {number for name in names if name not in numbered for number in numbers_in(name)}
    are_in_order = numbers in (sorted(numbers), sorted(numbers, reverse=True))
    return not are_in_order or elsewhere.isdisjoint(numbers)


def _are_ranges_sorted_as_text(names: list[Any]) -> bool:
    """Return whether the names are like 0-5, 10-20, 5-10. In A2, B1 the letters give the order."""
    texts, firsts = list(map(text_of, names)), [numbers_in(name)[:1] for name in names]
    start = _shared_length(texts)
    if all(text[start : start + 1].isalpha() for text in texts):
        return False
    return texts == sorted(texts) and all(firsts) and firsts != sorted(firsts)


def _looked_up(keys: list[str], known_keys: list[str], known: Mapping[str, Any]) -> list[Any]:
    """Return the class of each key, or nothing unless each has one of its own."""
    table = dict(zip(known_keys, known.values(), strict=True))
    if len(table) == len(known) and len(set(keys)) == len(keys) and table.keys() >= set(keys):
        return [table[key] for key in keys]
    return []


def _telling_parts(texts: list[str]) -> list[str]:
    """Return the names without the words that all of them start or end with."""
    words = [_WORD.findall(text) for text in texts]
    start = _shared_length(words)
    end = _shared_length([each[start:][::-1] for each in words])
    return [loose("".join(each[start : len(each) - end])) for each in words]


def _shared_length(lists: Sequence[Sequence[str]]) -> int:
    """Return how many items all the lists start with."""
    differing = (i for i, items in enumerate(zip(*lists, strict=False)) if len(set(items)) > 1)
    return next(differing, min(map(len, lists)))


def _in_other_order(some: list[Any] | None, others: list[Any] | None) -> bool:
    return some is not None and others is not None and some != others and {*some} == {*others}


def _largest_set(names: Sequence[Any], labels: Sequence[Any] | None = None) -> dict[Any, Any]:
    return next(iter(column_sets(names, labels)), {})


def _ranks(numbers: list[Any]) -> list[int]:
    rank = {number: index for index, number in enumerate(sorted(numbers))}
    return [rank[number] for number in numbers]
