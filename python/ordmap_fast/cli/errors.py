"""Messages that say where the trouble is, in the command's own terms."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

import ordmap_fast as om

NAME_THE_SCALE = "name the scale, lowest first, with --classes"
KEYWORDS = "|".join(om.Keywords.__annotations__)
KEYWORD_ARGUMENT = re.compile(rf"""\b({KEYWORDS})=("\w+"|'\w+'|\[[^\]]*\]|[\w.+-]*[\w]|\.\.\.)?""")


class Failure(click.ClickException):
    """Ends the command with a message on stderr and exit status 1."""


def as_flags(message: str) -> str:
    """Spell the library's cures as options: `kind="logits"` becomes `--kind logits`."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1].replace("_", "-"), match[2] or ""
        value = re.sub(r"""["'\[\]]|(?<=,) """, "", value)
        return f"--{name}" if value in ("", "True") else f"--{name} {value}"

    return KEYWORD_ARGUMENT.sub(flag, message).replace(
        "raise sum_tolerance", "raise --sum-tolerance"
    )


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn what goes wrong with a file into a message that names it."""
    try:
        yield
    except UnicodeError as error:
        raise Failure(f"{path}: {error}: pass --encoding, such as cp1252 or utf-16") from error
    except OSError as error:
        raise Failure(f"{path}: {error.strerror or error}") from error
    except (ValueError, TypeError, NotImplementedError, EOFError) as error:
        cure = ": pass --encoding, such as cp1252" if "invalid UTF8" in str(error) else ""
        raise Failure(f"{path}: {error}{cure}") from error


def listing(names: list[str], most: int = 20, between: str = ",") -> str:
    """Names as an option takes them, with the middle of a long list left out."""
    return between.join(names if len(names) <= most else [*names[: most - 2], "...", names[-1]])
