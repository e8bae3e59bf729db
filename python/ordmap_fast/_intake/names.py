"""What the names of columns say about their classes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from .._errors import brief, keyword

_NUMBER = re.compile(r"(?:(?<![^\W_])-)?\d+(\.\d+)?(e[+-]?\d+)?")
_DECORATION = re.compile(r"^#|(?<=\d)\s*\+(?=\W*$)")  # Of np.savetxt, and of an open class: 3+.
_SEPARATOR = re.compile(r"(?<=\d)([\s._])+(?=\d)|[\s._]")
_WORD = re.compile(r"[^\W\d_]+|\d+")


def column_sets(names: Iterable[Any], classes: Iterable[Any] | None = None) -> list[dict[Any, Any]]:
    """Return each set of two or more names that are a class with the same text around it.

    A set maps its names to their classes, or without `classes` to the numbers in them. The largest
    comes first. Letter case and separators count only where they tell two names or classes apart.

    >>> column_sets(["id", "P(High)", "P(low)", "x1", "x2"], ["low", "high"])
    [{'P(High)': 'high', 'P(low)': 'low'}]
    >>> column_sets(["id", "P(High)", "P(low)", "x1", "x2"])
    [{'x1': 1, 'x2': 2}]
    """
    texts = {name: _text(name) for name in names}
    labels = {label: label for label in (() if classes is None else classes)}
    apart = all(len({_loose(_text(one)) for one in each}) == len(each) for each in (texts, labels))
    spell = _loose if apart else str
    spelled = {spell(_text(label)): label for label in labels}
    lengths = sorted(set(map(len, spelled)) - {0})
    # A key starts with the length of the text around: "very low" is a better reading than "low".
    sets: dict[tuple[Any, ...], dict[Any, Any]] = defaultdict(dict)
    for name, text in texts.items():
        for place, found in enumerate(_NUMBER.finditer(text)):
            number = float(found[0]) if found.lastindex else int(found[0])
            if classes is None or number in labels:
                around = spell(f"{text[: found.start()]}0{text[found.end() :]}")
                sets[len(around) - 1, place, around][name] = labels.get(number, number)
        text = spell(text)
        ends = {i for i in range(len(text) + 1) if not re.fullmatch(r"\d\d", text[i - 1 : i + 1])}
        for start, stop in ((i, i + length) for i in sorted(ends) for length in lengths):
            if stop in ends and (word := text[start:stop]) in spelled:
                sets[len(text) - len(word), text[:start], text[stop:]][name] = spelled[word]
    ranked = (sets[key] for key in sorted(sets, key=lambda key: (-len(sets[key]), key[0])))
    kept = (tuple(each.items()) for each in ranked if len({*each.values()}) == len(each) > 1)
    return list(map(dict, dict.fromkeys(kept)))


def classes_named(names: list[Any], labels: Sequence[Any]) -> list[Any] | None:
    """Return the class of each column, or None if the names leave it to their order."""
    found = _exactly(names, labels)
    if None in found and (sets := column_sets(names, labels)):
        found = list(map(sets[0].get, names))
    held, count = set(found) - {None}, len(names)
    if None not in found:  # Unless they are a frame's default names, which skip no absent class.
        default = all(index in held or str(index) in held for index in range(count))
        return None if default and count < len(labels) else found
    own, shown = _words_shown(names, labels)
    if shown == own and len(set(own)) == count:  # As in "1 star", "2 stars".
        return list(labels)
    numbers = list(_largest_set(names).values())
    rising, only_count = numbers == sorted(numbers), len(numbers) == count and {*shown} != {*own}
    if only_count and list(labels) == list(range(count)):
        return None if rising else _ranks(numbers)
    only_count &= numbers in (list(range(count)), list(range(1, count + 1)))
    if only_count or (rising and not held and not any(shown)):
        return None
    if count > len(labels) == len(held):
        others = [name for name, label in zip(names, found, strict=True) if label is None]
        raise ValueError(f"the columns {brief(others)} of proba are not classes: leave them out")
    cause = f"the names {brief(names)} do not settle which of the classes {brief(labels)}"
    raise ValueError(f"{cause} each column holds: pass " + keyword("columns") + " to say so")


def classes_spelled(names: list[Any], labels: Sequence[Any]) -> list[Any]:
    """Return the class of each name, or None, where the order of the names means nothing.

    >>> classes_spelled(["High", " high", "low", "The"], ["low", "high"])
    ['high', 'high', 'low', None]
    >>> classes_spelled(["2 stars", "1 star"], [1, 2])
    [2, 1]
    """
    found = _exactly(names, labels)
    if None in found and len(loose := {_loose(_text(x)): x for x in labels}) == len(labels):
        texts = (re.sub(r"^\s*\.(?=\d)", "0.", _text(name)) for name in names)  # .5 is not 5.
        spelled = (loose.get(_loose(text)) for text in texts)
        found = [
            other if own is None and name is not None else own
            for name, own, other in zip(names, found, spelled, strict=True)
        ]
    if set(found) != {None}:  # Beside "high", "very high" is another class.
        return found
    own, shown = _words_shown(names, labels)
    if len(names) == len(set(own)) == len(labels) and set(shown) == set(own):
        return [labels[own.index(words)] for words in shown]
    return list(map(_largest_set(names, labels).get, names))


def numbered_order(names: list[Any]) -> list[Any] | None:
    """Return the names by rising number, if they differ in nothing else."""
    numbered = _largest_set(names)
    return sorted(names, key=numbered.__getitem__) if len(numbered) == len(names) else None


def indices_numbered(names: list[Any], uses_classes: bool) -> list[int] | None:
    """Return the class index of each column where no classes are given, or None for their order."""
    numbered, indices = _largest_set(names), range(len(names))
    numbers = list(numbered.values())
    cause = f"the columns {brief(names)} are not numbered 0 to {len(names) - 1}: pass "
    if len(numbers) == len(names):
        if (ranks := _ranks(numbers)) == numbers or not uses_classes:
            return ranks
        cure = keyword("classes", sorted(numbers)) + " if these are the classes, or "
        raise ValueError(cause + cure + keyword("classes", indices) + " if they count the columns")
    shifts = {numbered[name] - index for index, name in enumerate(names) if name in numbered}
    if numbers != sorted(numbers) or (uses_classes and len(shifts) == 1 and shifts != {0}):
        cure = keyword("classes") + ", or " + keyword("columns", indices)
        raise ValueError(cause + cure + " if each is a class and they stand lowest first")
    return None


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


def _exactly(names: list[Any], labels: Sequence[Any]) -> list[Any]:
    exact = {str(label): label for label in labels} | {label: label for label in labels}
    return [exact.get(name, exact.get(str(name))) for name in names]


def _words_shown(names: list[Any], labels: Sequence[Any]) -> tuple[list[Any], list[Any]]:
    """Return the words that tell each class, and those of them that each name has."""
    own = _telling_words(labels)
    vocabulary = frozenset().union(*own)
    return own, [words & vocabulary for words in _telling_words(names)]


def _largest_set(names: list[Any], labels: Sequence[Any] | None = None) -> dict[Any, Any]:
    return next(iter(column_sets(names, labels)), {})


def _ranks(numbers: list[Any]) -> list[int]:
    rank = {number: index for index, number in enumerate(sorted(numbers))}
    return [rank[number] for number in numbers]


def _text(name: Any) -> str:
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return unicodedata.normalize("NFC", text)


def _loose(text: str) -> str:
    """Return text without case or separators, but for one between digits: 1.5 is not 15."""
    return _SEPARATOR.sub(lambda gap: "." if gap[1] else "", _DECORATION.sub("", text.casefold()))


def _telling_words(names: Sequence[Any]) -> list[frozenset[str]]:
    """Return the words of each name, without those that all of them have."""
    texts = (re.sub(r"(?<=[a-z])(?=[A-Z])", " ", _text(name)).casefold() for name in names)
    words = [frozenset(_WORD.findall(text)) for text in texts]
    shared = frozenset.intersection(*words)
    return [each - shared for each in words]
