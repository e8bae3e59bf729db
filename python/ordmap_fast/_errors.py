"""The error for a row that cannot be scored, and messages that name a cure."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .text import listing


class Message(str):
    """Text that knows which keywords it names, so that a command can spell them as its options.

    Adding text on either side keeps that knowledge; an f-string loses it.

    >>> message = "these are counts: pass " + keyword("kind", "weights")
    >>> print(message)
    these are counts: pass kind="weights"
    >>> message.spelled(lambda name, value: f"--{name} {value}")
    'these are counts: pass --kind weights'
    """

    parts: tuple[str | tuple[str, Any], ...]

    def spelled(self, spell: Callable[[str, Any], str]) -> str:
        """Return the text with ``spell(name, value)`` for each keyword. No value is `...`."""
        return "".join(part if isinstance(part, str) else spell(*part) for part in self.parts)

    def __add__(self, other: str) -> "Message":
        return _message(f"{self}{other}", *self.parts, *getattr(other, "parts", [other]))

    def __radd__(self, other: str) -> "Message":
        return _message(f"{other}{self}", other, *self.parts)


def keyword(name: str, value: Any = ...) -> Message:
    """Return the advice to pass a keyword, with this value if one is given."""
    return _message(_in_python(name, value), (name, value))


def mention(name: str) -> Message:
    """Return the bare name of the argument that a message is about."""
    return _message(name, (name, ...))


def message_of(error: BaseException) -> str:
    """Return an error's text, as a `Message` if it was raised with one."""
    return next((text for text in error.args[:1] if isinstance(text, Message)), str(error))


def _message(text: str, *parts: str | tuple[str, Any]) -> Message:
    message = Message(text)
    message.parts = parts
    return message


def _in_python(name: str, value: Any) -> str:
    if isinstance(value, str):
        return f'{name}="{value}"'
    return f"{name}={'' if value is ... else brief(value) if type(value) is list else repr(value)}"


def brief(values: Sequence[Any]) -> str:
    """Return a list's text, without the middle of a long one."""
    if len(values) <= 12:
        return repr(list(values))
    return f"{repr(list(values[:8]))[:-1]}, ..., {repr(list(values[-2:]))[1:]}"


class RowError(ValueError):
    """The first bad row of the input.

    Attributes:
        row: Its position, from 0. The rows of an array of higher rank count in C order.
        cause: What is wrong with it, and the likely cure.
        argument: ``"proba"``, ``"y_true"``, ``"sample_weight"`` or ``"groups"``.
        column: The position of the bad entry among the columns given, where one is to blame.
        block: For Dask input, the block or partition within which `row` counts.
        file: For a `scan` of files, the one within which `row` counts.
        column_names: For a `scan`, the column to blame, or all of the row's probabilities.
    """

    def __new__(cls, *parts: Any, **named: Any) -> Any:
        # Polars rebuilds an exception from its text alone, and the text is then all that is known.
        if len(parts) == 1 and isinstance(parts[0], str):
            return ValueError(*parts)
        return super().__new__(cls, *parts, **named)

    def __init__(
        self,
        row: int,
        cause: str,
        argument: str = "proba",
        column: int | None = None,
        block: int | tuple[int, ...] | None = None,
        file: Path | None = None,
        column_names: Sequence[str] = (),
    ) -> None:
        super().__init__(row, cause, argument, column, block, file, column_names)
        self.row = row
        self.cause = cause
        self.argument = argument
        self.column = column
        self.block = block
        self.file = file
        self.column_names = tuple(column_names)

    @property
    def column_name(self) -> str | None:
        """For a `scan`, the name of the column to blame, where one is."""
        return self.column_names[0] if len(self.column_names) == 1 else None

    def place(self, first_row: int = 0) -> str:
        """Return where the row is, for a reader who gives the first row this number."""
        places = []
        if self.file is not None or not self.column_names:
            places.append(str(self.file or self.argument))
        if self.block is not None:
            places.append(f"block {self.block}")
        places.append(f"row {first_row + self.row}")
        if self.column_name is not None:
            places.append(f"column {self.column_name!r}")
        elif self.column_names:
            places.append(f"columns {listing(self.column_names)}")
        elif self.column is not None:
            places.append(f"column {self.column}")
        return ", ".join(places)

    def __str__(self) -> str:
        return f"{self.place()}: {self.cause}"
