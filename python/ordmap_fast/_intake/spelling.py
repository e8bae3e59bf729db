"""When a name spells a class: by itself, or with the same text around it as other names have.

Letter case, accents, separators and the format of a number count only where they tell two names
or two classes apart.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

_ALPHANUMERIC = r"[^\W_]"
# A sign or a point after a letter is a separator: p-1 and p.1 have the number 1.
_NUMBER = re.compile(
    rf"((?:(?<!{_ALPHANUMERIC})[-+])?(?:\d+(?:\.\d+)?|(?<!{_ALPHANUMERIC})\.\d+)(?:e[+-]?\d+)?)"
    r"(?:\s*\+(?!\d))?"  # An open class, such as 3+, has the number 3.
)
_HYPHEN = re.compile(rf"(?<={_ALPHANUMERIC})-(?={_ALPHANUMERIC})|\s-\s")  # Not that of B- or -1.
_DECORATION = re.compile(r"^#|(?<=\d)\s*\+(?!\d)")  # Of np.savetxt, and of an open class.
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[\s._]+(?=\d)")
_SEPARATOR = re.compile(r"[\s_]|(?<=[^\W\d_])\.|\.(?!\d)")  # Not the point of 1.5 or .5.
_PLURAL = re.compile(rf"(?<=[a-z])s(?!{_ALPHANUMERIC})")
_DASHES = str.maketrans("\N{MINUS SIGN}\N{EN DASH}\N{HYPHEN}", "---")

Spelling = Callable[[str], str]


def text_of(name: Any) -> str:
    """Return a name as text. That of a column with several levels is a tuple."""
    text = " ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    return unicodedata.normalize("NFC", text).translate(_DASHES)


@lru_cache(1024)
def loose(text: str) -> str:
    """Return text without case, accents or separators, but for the point of a number.

    >>> loose("Très élevé"), loose("non-urgent"), loose("B-"), loose("1_5")
    ('treseleve', 'nonurgent', 'b-', '1.5')
    """
    letters = unicodedata.normalize("NFD", text.casefold())
    text = "".join(letter for letter in letters if not "\u0300" <= letter <= "\u036f")
    text = _DECORATION.sub("", _HYPHEN.sub(" ", text))
    return _SEPARATOR.sub("", _BETWEEN_DIGITS.sub(".", text))


# From the strictest. The second keeps the sign of p-1, which the last takes for a separator.
_SPELLINGS: tuple[Spelling, ...] = (str, str.casefold, loose)


def numbers_in(name: Any) -> list[int | float]:
    """Return the numbers that a name holds."""
    return [_value(found) for found in _NUMBER.finditer(text_of(name))]


class Classes:
    """The classes of a scale, to be looked up by how they are spelled."""

    def __init__(self, labels: Iterable[Any]) -> None:
        labels = list(labels)
        texts = [(text_of(label), label) for label in labels]
        numbers = [(_number_spelled(label), label) for label in labels]
        for number, label in numbers:
            if number in (0, 1) and not isinstance(label, str):
                texts.append((str(int(number) if isinstance(label, bool) else bool(number)), label))
        self._itself = {label: label for label in labels}
        self._by_number = _unambiguous(pair for pair in numbers if pair[0] is not None)
        self._all_numbers = len(self._by_number) == len(labels)
        self._by_text: dict[Spelling, dict[str, Any]] = {
            spell: _unambiguous((spell(text), label) for text, label in texts if spell(text))
            for spell in _SPELLINGS
        }
        self._lengths = {
            spell: sorted({*map(len, table)}) for spell, table in self._by_text.items()
        }

    def of(self, name: Any) -> Any:
        """Return the class that a name spells by itself, or None.

        On a scale of numbers, that may be the one number among its words.

        >>> Classes(["low", "high"]).of(" High"), Classes([1, 2]).of("2 stars")
        ('high', 2)
        """
        if name is None or name in self._itself:
            return self._itself.get(name)
        text = text_of(name)
        if text in self._by_text[str]:
            return self._by_text[str][text]
        if (number := _number_spelled(name)) is not None:
            return self._by_number.get(number)
        if loose(text) in self._by_text[loose]:
            return self._by_text[loose][loose(text)]
        numbers = numbers_in(name)
        if not self._all_numbers or len(numbers) != 1:
            return None
        may_be_negative = "-" in text and numbers[0] > 0 and -numbers[0] in self._by_number
        return None if may_be_negative else self._by_number.get(numbers[0])

    def of_each(self, names: list[Any]) -> list[Any]:
        """Return the class of each name of a frame or of one row, or None where it has none."""
        alone = list(map(self.of, names))
        distinct = len(set(alone) - {None})
        if distinct < len(names):
            together = next(iter(_sets(names, self)), {})
            if len(together) > distinct:
                return list(map(together.get, names))
        return alone

    def numbered(self, number: float) -> Any:
        """Return the class that is this number, or None."""
        return self._by_number.get(number)

    def within(self, text: str, spell: Spelling) -> Iterator[tuple[str, Any, str]]:
        """Yield each class whose text stands in `text`, with what comes before and after it."""
        text, table = spell(text), self._by_text[spell]
        cuts = set(range(len(text) + 1))
        for number in _NUMBER.finditer(text):  # There is no 1 in 10, in 1.5 or in -1.
            cuts -= set(range(number.start(1) + 1, number.end(1)))
        for start in sorted(cuts):
            for stop in (start + length for length in self._lengths[spell]):
                if stop in cuts and text[start:stop] in table:
                    yield text[:start], table[text[start:stop]], text[stop:]


def column_sets(names: Iterable[Any], classes: Iterable[Any] | None = None) -> list[dict[Any, Any]]:
    """Return each set of two or more names that are a class with the same text around it.

    A set maps its names to their classes, or without `classes` to the numbers in them. The largest
    comes first. Letter case, accents, separators and the format of a number count only where they
    tell two names or classes apart.

    >>> column_sets(["id", "P(High)", "P(low)", "x1", "x2"], ["low", "high"])
    [{'P(High)': 'high', 'P(low)': 'low'}]
    >>> column_sets(["id", "P(High)", "P(low)", "x1", "x2"])
    [{'x1': 1, 'x2': 2}]
    """
    return _sets(names, None if classes is None else Classes(classes))


def _sets(names: Iterable[Any], classes: Classes | None) -> list[dict[Any, Any]]:
    by_surroundings: dict[tuple[Spelling, str, str], dict[Any, Any]] = defaultdict(dict)
    for name in names:
        for spell in _SPELLINGS:
            for before, label, after in _readings(text_of(name), classes, spell):
                by_surroundings[spell, before, after][name] = label

    def rank(surroundings: tuple[Spelling, str, str]) -> tuple[int, int, int]:
        # With less text around it, "very low" is a better reading than "low".
        spell, before, after = surroundings
        around = len(loose(before)) + len(loose(after))
        return -len(by_surroundings[surroundings]), around, _SPELLINGS.index(spell)

    sets: list[dict[Any, Any]] = []
    sets_with: dict[Any, list[dict[Any, Any]]] = defaultdict(list)
    usable = (key for key, one in by_surroundings.items() if len({*one.values()}) == len(one) > 1)
    for found in map(by_surroundings.__getitem__, sorted(usable, key=rank)):
        if not any(found.keys() <= better.keys() for better in sets_with[next(iter(found))]):
            sets.append(found)
            for name in found:
                sets_with[name].append(found)
    return sets


def _readings(
    text: str, classes: Classes | None, spell: Spelling
) -> Iterator[tuple[str, Any, str]]:
    """Yield each class in a name, or each number, with the text before and after it."""
    for number in _NUMBER.finditer(text):
        label = _value(number) if classes is None else classes.numbered(_value(number))
        if label is not None:
            before, after = spell(text[: number.start()]), text[number.end() :]
            yield before, label, spell(after)
            if (singular := _PLURAL.sub("", after)) != after:  # As in "1 star" and "2 stars".
                yield before, label, spell(singular)
    if classes is not None:
        yield from classes.within(text, spell)


def _value(number: re.Match[str]) -> int | float:
    digits = number[1]
    return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)


def _number_spelled(name: Any) -> int | float | None:
    """Return the number that is all of a name, or None."""
    if isinstance(name, bool):
        return int(name)
    number = _NUMBER.fullmatch(text_of(name).strip())
    return _value(number) if number else None


def _unambiguous(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    """Return a table of (spelling, class), without the spellings that two classes share."""
    distinct = list(dict.fromkeys(pairs))
    counts = Counter(spelling for spelling, _ in distinct)
    return {spelling: label for spelling, label in distinct if counts[spelling] == 1}
