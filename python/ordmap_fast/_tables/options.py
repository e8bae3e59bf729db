"""The arguments of `scan`, sorted by what they are about."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from .._engine.keywords import DEFAULTS, checked
from .._errors import keyword, mention

_ONLY_FOR_ARRAYS = ("axis", "dim", "out")
_OF_TEXT = ("encoding", "separator", "skip_lines", "quotes", "no_header")
_CHOICES = {"decimal": (".", ","), "quotes": ("enclosing", "literal", "escaped")}


@dataclass(frozen=True)
class Options:
    """What `scan` was told.

    Attributes:
        text: The options of delimited text that were given, but for `decimal`.
        keywords: Those that every function takes.
    """

    text: dict[str, Any]
    keywords: dict[str, Any]
    label: Any = None
    proba: Any = None
    sample_weight: Any = None
    proba_labels: Any = None
    label_file: Path | None = None
    format: str | None = None
    decimal: str | None = None
    progress: Callable[[int, int], object] | None = None

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Check what can be without the data."""
        about_input = [field.name for field in fields(cls)[2:]]
        shared = [name for name in DEFAULTS if name not in _ONLY_FOR_ARRAYS]
        if unknown := given.keys() - {*about_input, *_OF_TEXT, *shared}:
            raise TypeError(
                f"unexpected keyword argument {min(unknown)!r}; the keywords of scan are"
                f" {[*about_input, *_OF_TEXT, *shared]}"
            )
        given = {name: value for name, value in given.items() if value is not None}
        _check(given)
        if "label_file" in given:
            given["label_file"] = Path(given["label_file"])
        text = {name: given.pop(name) for name in _OF_TEXT if name in given}
        keywords: Any = {name: given.pop(name) for name in shared if name in given}
        checked(keywords)
        return cls(text, keywords, **given)


def _check(given: dict[str, Any]) -> None:
    if "label" in given and "label_file" in given:
        raise TypeError("pass " + keyword("label") + " or " + keyword("label_file") + ", not both")
    for name, choices in _CHOICES.items():
        if given.get(name, choices[0]) not in choices:
            raise ValueError(mention(name) + f" must be one of {choices}, not {given[name]!r}")
    mark, skipped = given.get("separator", ","), given.get("skip_lines", 0)
    if not (isinstance(mark, str) and len(mark.encode()) == 1) or mark in '"\r\n':
        raise ValueError(mention("separator") + f" must be one ASCII character, not {mark!r}")
    if not isinstance(skipped, int) or skipped < 0:
        raise ValueError(mention("skip_lines") + f" must be a count of lines, not {skipped!r}")
