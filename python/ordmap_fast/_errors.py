"""The error for a row that cannot be scored, and messages that name a cure."""

from collections.abc import Callable, Sequence
from typing import Any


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
    ) -> None:
        super().__init__(row, cause, argument, column, block)
        self.row = row
        self.cause = cause
        self.argument = argument
        self.column = column
        self.block = block

    def __str__(self) -> str:
        block = "" if self.block is None else f", block {self.block}"
        column = "" if self.column is None else f", column {self.column}"
        return f"{self.argument}{block}, row {self.row}{column}: {self.cause}"
