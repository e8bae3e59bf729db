"""The library's errors, in the command's own terms."""

import csv
import io
import shlex
from collections.abc import Iterable
from typing import Any

import click

import ordmap_fast as om
from ordmap_fast.text import visible

FLAGS = {"q": "--quantile", "to": "-o"}
"""The options that are not named after their keywords."""


class Failure(click.ClickException):
    """Ends the command with a message on stderr and exit status 1."""

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(visible, message.split("\n"))))


def described(error: Exception) -> str:
    """Return an error's text, with rows counted from 1 and keywords spelled as options."""
    if isinstance(error, om.RowError):
        return f"{error.place(first_row=1)}: {as_flags(error.cause)}"
    if isinstance(error, OSError) and error.filename is not None:
        return f"{error.filename}: {error.strerror}"
    if error.args and isinstance(error.args[0], om.Message):
        return as_flags(error.args[0])
    return str(error) or type(error).__name__


def as_flags(text: str) -> str:
    """Spell the library's cures as options: `kind="logits"` becomes `--kind logits`."""
    return text.spelled(option) if isinstance(text, om.Message) else text


def option(name: str, value: Any = ...) -> str:
    """The option for a keyword, as it is typed into a shell."""
    flag = FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is ... or value is True:
        return flag
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = io.StringIO()
        csv.writer(items).writerow("..." if item is ... else item for item in value)
        value = items.getvalue().removesuffix("\r\n")
    text = str(value)
    if text.isprintable():
        return f"{flag} {shlex.quote(text)}"
    escaped = repr(text.encode() + b'"')[2:-2]  # With a " inside, repr escapes each '.
    return f"{flag} $'{escaped}'"
