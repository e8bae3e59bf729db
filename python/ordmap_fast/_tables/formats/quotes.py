"""Whether the quotes of a delimited file enclose cells, or are part of the text.

Arrow's reader takes any quote at the start of a cell for the first kind: it drops those of
`"Great" film`, and lets `"so bad` run on through the rows below. So the quotes are checked first.

Many programs write tab-separated text without quoting anything, and one stray quote shows that.
Other files need quotes for their separators, so there it shows damage.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from io import BufferedReader
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword
from . import lines

INSIDE = r'(?:[^"]++|"")*+'
ESCAPED_INSIDE = r'(?:[^"\\]++|\\(?s:.))*+'
NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?\s*", re.IGNORECASE)
LITERAL_CURE = "if quotes are part of the text, pass " + keyword("quotes", "literal")
ESCAPED_CURE = "if a backslash escapes quotes, as in Spark, pass " + keyword("quotes", "escaped")


class Dialect(NamedTuple):
    separator: str
    width: int
    """The number of columns."""
    given: str | None
    """The keyword `quotes`."""
    may_be_literal: bool
    """Whether a stray quote means that all quotes are text."""


class Doubt(NamedTuple):
    line: int
    """Counted from 0 within its block."""
    cause: str
    is_stray: bool
    """Whether no program that encloses cells writes this quote. If not, it has two readings."""


def dialect_of(header: str, separator: str, width: int, given: str | None) -> Dialect:
    has_enclosed_name = re.search(r'(^|\t)"', header)
    may_be_literal = separator == "\t" and given is None and not has_enclosed_name
    return Dialect(separator, width, given, may_be_literal)


class QuoteCheck:
    """Follows the quotes through one reading of a file.

    `looking_ahead` says whether there is a stray quote anywhere, if that can be known.

    Attributes:
        are_literal: Whether the quotes are text, from the last block on.
    """

    def __init__(self, dialect: Dialect, looking_ahead: Callable[[], bool]) -> None:
        self._dialect, self._looking_ahead = dialect, looking_ahead
        self._have_enclosed = False
        self.are_literal = dialect.given == "literal"

    def whole_rows(self, block: bytes, first_line: int, rest: BufferedReader) -> bytes:
        """Return the block, with the `rest` of a cell that it leaves open, or raise if unclear.

        Escaped quotes come back doubled.
        """
        if self.are_literal or b'"' not in block:
            return block
        if self._dialect.may_be_literal and self._looking_ahead():
            self.are_literal = True
            return block
        block, doubts = _examined(block, rest, self._dialect)
        if self._dialect.may_be_literal and any(doubt.is_stray for doubt in doubts):
            if self._have_enclosed:
                cause = f"quotes enclose cells only up to line {first_line}: "
                raise ValueError(cause + LITERAL_CURE)
            self.are_literal = True
            return block
        for doubt in doubts:
            if doubt.is_stray or self._dialect.given is None:
                raise ValueError(f"line {first_line + doubt.line}: " + doubt.cause)
        self._have_enclosed = True
        return block


def has_stray_quote(blocks: Iterable[bytes], rest: BufferedReader, dialect: Dialect) -> bool:
    """Return whether any of the blocks has one. They are read from `rest`."""
    for block in blocks:
        doubts = _examined(block, rest, dialect)[1] if b'"' in block else []
        if any(doubt.is_stray for doubt in doubts):
            return True
    return False


def unescaped(text: str, separators: str) -> str:
    """With quotes doubled where a backslash escapes them. It does so only in an enclosed cell."""

    def doubled(cell: re.Match[str]) -> str:
        return "\\".join(part.replace('\\"', '""') for part in cell[0].split("\\\\"))

    enclosed = rf'(?<![^{re.escape(separators)}\r\n])"{ESCAPED_INSIDE}"'
    return re.sub(enclosed, doubled, text) if "\\" in text else text


def _examined(block: bytes, rest: BufferedReader, dialect: Dialect) -> tuple[bytes, list[Doubt]]:
    """Return the block up to the end of a row, and what is doubtful about its quotes."""
    has_escapes = dialect.given == "escaped" and b"\\" in block
    if not has_escapes and _encloses_within_lines(block, dialect.separator):
        return block, []
    text = _with_last_cell_closed(block.decode(), rest, dialect)
    if dialect.given == "escaped":
        text = unescaped(text, dialect.separator)
    with_line_feeds = text.replace("\r\n", "\n").replace("\r", "\n")
    return text.encode(), list(_doubts(with_line_feeds, dialect))


def _encloses_within_lines(block: bytes, separator: str) -> bool:
    """Return whether each quote belongs to a cell that is enclosed within its line.

    Most blocks pass. Arrow's engine takes no longer where quotes are dense, as Python's does.
    """
    edge = rf"[{re.escape(separator)}\r\n]"
    bare_cells = rf'(?:[^"]*{edge})?'
    pattern = rf'^{bare_cells}(?:"(?:[^"\r\n]|"")*"{edge}{bare_cells})*$'
    return pc.match_substring_regex(pa.scalar(block, pa.binary()), pattern).as_py()


def _with_last_cell_closed(text: str, rest: BufferedReader, dialect: Dialect) -> str:
    inside = ESCAPED_INSIDE if dialect.given == "escaped" else INSIDE
    within_a_cell = rf'(?<=[^{re.escape(dialect.separator)}\r\n])"'
    up_to_open_quote = re.compile(rf'(?:[^"]++|{within_a_cell}|"{inside}")*+(?=")')
    quote = 0
    while closed_part := up_to_open_quote.match(text, quote):
        quote = closed_part.end()
        more = _up_to_single_quote(rest) if len(text) - quote < lines.LONGEST_ROW else b""
        if not more:
            break
        text += more.decode()
    return text


def _up_to_single_quote(file: BufferedReader) -> bytes:
    """Return the lines up to the next quote that is not doubled."""
    text = bytearray()
    while len(text) < lines.LONGEST_ROW and (line := lines.read_line(file)):
        text += line
        if b'"' in line.replace(b'""', b""):
            break
    return bytes(text)


def _doubts(text: str, dialect: Dialect) -> Iterator[Doubt]:
    """Yield those up to the first stray quote.

    A quote within a cell, or a closing one before spaces, is stray only where all may be text.
    """
    edge = f"{re.escape(dialect.separator)}\n"
    padding = "" if dialect.may_be_literal else " *"
    opening, closing = rf'(?<![^{edge}])"', rf'"{padding}(?![^{edge}])'
    enclosed_cell = re.compile(opening + INSIDE + closing)
    harmless = [r'[^"]++', rf'{opening}(?:[^"\n]++|"")*+{closing}']
    if not dialect.may_be_literal:
        harmless.append(rf'(?<=[^{edge}])"')
    up_to_next_doubt = re.compile(rf'(?:{"|".join(harmless)})*+(?=")')

    position = quote = line = 0
    while harmless_part := up_to_next_doubt.match(text, position):
        line += text.count("\n", quote, harmless_part.end())
        quote = harmless_part.end()
        cell = enclosed_cell.match(text, quote)
        if cell is None:
            cause = f"{_named(text, quote, edge)} is never closed at the end of a cell: "
            if '\\"' in text[quote : quote + 1000]:
                cause += ESCAPED_CURE + "; "
            yield Doubt(line, cause + LITERAL_CURE, is_stray=True)
            return
        if _are_rows(_lines_around(cell), dialect):
            cause = f"{_named(text, quote, edge)} makes one cell of lines that look like rows: "
            cure = LITERAL_CURE + "; if not, " + keyword("quotes", "enclosing")
            yield Doubt(line, cause + cure, is_stray=False)
        position = cell.end()


def _named(text: str, quote: int, edge: str) -> str:
    beginning = re.split(f"[{edge}]", text[quote + 1 : quote + 41])[0]
    return f"the quote before {beginning!r}"


def _lines_around(cell: re.Match[str]) -> list[str]:
    start = cell.string.rfind("\n", 0, cell.start()) + 1
    end = cell.string.find("\n", cell.end())
    return cell.string[start : end if end >= 0 else None].split("\n")


def _are_rows(cell_lines: list[str], dialect: Dialect) -> bool:
    """Whether the first and last line are as wide as the table, with numbers in like places."""
    rows = [line.split(dialect.separator) for line in (cell_lines[0], cell_lines[-1])]
    if any(len(row) != dialect.width for row in rows):
        return False
    first, last = ({i for i, cell in enumerate(row) if NUMBER.fullmatch(cell)} for row in rows)
    return 2 * len(first & last) > len(first | last)
