"""Messages that say where the trouble is, in the command's own terms."""

import csv
import io
import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import ordmap_fast as om

NAME_THE_SCALE = "name the scale, lowest first, with --classes"
PIVOT = (
    "If the file has a line for each forecast and class, give each class a column first: "
    'polars.read_csv("long.csv").pivot("class", index="id", values="p").write_csv("wide.csv")'
)


class Failure(click.ClickException):
    """Ends the command with a message on stderr and exit status 1."""

    def __init__(self, message: str) -> None:
        super().__init__("\n".join(map(visible, message.split("\n"))))


def visible(text: str) -> str:
    """Text from a file, with its line breaks and terminal codes spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def as_flags(trouble: str | Exception) -> str:
    """Spell the library's cures as options: `kind="logits"` becomes `--kind logits`."""
    if isinstance(trouble, om.RowError):
        trouble = trouble.cause
    elif isinstance(trouble, Exception) and trouble.args:
        trouble = trouble.args[0] if isinstance(trouble.args[0], om.Message) else trouble
    return trouble.spelled(option) if isinstance(trouble, om.Message) else str(trouble)


def option(name: str, value: Any = ...) -> str:
    """The option for a keyword, as it is typed into a shell."""
    flag = "--quantile" if name == "q" else f"--{name.replace('_', '-')}"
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


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into a message that names it."""
    try:
        yield
    except BrokenPipeError:
        raise
    except UnicodeError as error:
        raise Failure(f"{path}: {error}: pass --encoding, such as cp1252 or utf-16") from error
    except OSError as error:
        raise Failure(f"{path}: {error.strerror or error}") from error
    except (ValueError, TypeError, NotImplementedError, EOFError) as error:
        cure = ": pass --encoding, such as cp1252" if "invalid UTF8" in str(error) else ""
        raise Failure(f"{path}: {error}{cure}") from error


@contextmanager
def in_options(path: Path) -> Iterator[None]:
    """Give the library's complaints a file, and spell their cures as options."""
    try:
        yield
    except (ValueError, TypeError, ImportError) as error:
        raise Failure(f"{path}: {as_flags(error)}") from error


def listing(names: list[str], most: int = 20, between: str = ",") -> str:
    """Names as an option takes them, with the middle of a long list left out."""
    shown = names if len(names) <= most else [*names[: most - 2], "...", names[-1]]
    return visible(between.join(shown))
