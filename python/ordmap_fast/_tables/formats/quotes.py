"""Whether the quotes of a delimited file enclose cells, or are part of the text.

Arrow's reader takes any quote at the start of a cell for the first kind: it drops those of
`"Great" film`, and lets `"so bad` run on through the rows below. So the quotes are checked first.
"""

import io
import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TextIO

import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword
from .batch_size import batch_bytes

LONGEST_CELL = 128 << 20
INSIDE = r'(?:[^"]++|"")*+'
ESCAPED_INSIDE = r'(?:[^"\\]++|\\(?s:.))*+'
LEFT_OPEN = re.compile(rf'"{INSIDE}\Z')
NUMBER = re.compile(r"\s*[+-]?[.,]?\d[\d.,]*(e[+-]?\d+)?\s*", re.IGNORECASE)
LITERAL_CURE = "if quotes are part of the text, pass " + keyword("quotes", "literal")
ESCAPED_CURE = "if a backslash escapes quotes, as in Spark, pass " + keyword("quotes", "escaped")


class Lines(NamedTuple):
    first: int
    """The number in the file of the first."""
    text: TextIO


class Doubt(NamedTuple):
    line: int
    cause: str
    is_stray: bool
    """Whether no program that encloses cells writes this quote. If not, it has two readings."""


def are_literal(header: Lines, rows: Lines, separator: str, width: int, enclosing: bool) -> bool:
    """Read the lines, and raise if their quotes are unclear.

    Many programs write tab-separated text without quoting anything, and one stray quote shows
    that. Other files need quotes for their separators, so there it shows damage. `enclosing` is
    the user's word that quotes enclose cells.
    """
    names = header.text.read()
    header.text.seek(0)
    may_be_literal = separator == "\t" and not enclosing and not re.search(r'(^|\t)"', names)
    refused = None
    for doubt in chain(*(_doubts(x, separator, width, may_be_literal) for x in (header, rows))):
        if doubt.is_stray and may_be_literal:
            return True
        if doubt.is_stray or not enclosing:
            refused = refused or doubt
        if refused and not may_be_literal:
            break
    if refused:
        raise ValueError(f"line {refused.line}: " + refused.cause)
    return False


def checked_blocks(
    header: tuple[int, str], rows: Lines, separator: str, width: int, given: str | None, size: int
) -> Iterator[tuple[str, bool]]:
    """Whole rows of about `size` characters, and whether their quotes are text.

    `given` is the value of `quotes`. Escaped quotes come back doubled.
    """
    (line, file), literal, enclosed = rows, given == "literal", False
    inside = ESCAPED_INSIDE if given == "escaped" else INSIDE
    closed = re.compile(rf'(?:[^"]++|(?<=[^{re.escape(separator)}\r\n])"|"{inside}")*+(?=")')
    while block := file.read(size) + file.readline():
        if not literal and '"' in block:
            at = 0
            while len(block) < LONGEST_CELL and (left_open := closed.match(block, at)):
                if not (rest := _rest_of_cell(file)):
                    break
                at, block = left_open.end(), block + rest
            block = unescaped(block, separator) if given == "escaped" else block
            names, own = (Lines(n, io.StringIO(text, None)) for n, text in (header, (line, block)))
            literal = are_literal(names, own, separator, width, enclosing=given is not None)
            if literal and enclosed:
                raise ValueError(f"quotes enclose cells only up to line {line}: " + LITERAL_CURE)
            enclosed = not literal
        line += block.count("\n")
        yield block, literal


def unescaped(text: str, separators: str) -> str:
    """With quotes doubled where a backslash escapes them. It does so only in an enclosed cell."""

    def doubled(cell: re.Match[str]) -> str:
        return "\\".join(part.replace('\\"', '""') for part in cell[0].split("\\\\"))

    enclosed = rf'(?<![^{re.escape(separators)}\r\n])"{ESCAPED_INSIDE}"'
    return re.sub(enclosed, doubled, text) if "\\" in text else text


def _doubts(lines: Lines, separator: str, width: int, strict: bool) -> Iterator[Doubt]:
    """Up to the first stray quote. Only if `strict` is that one inside a cell, or before spaces."""
    edge = f"{re.escape(separator)}\n"
    padding = "" if strict else " *"
    opening, closing = rf'(?<![^{edge}])"', rf'"{padding}(?![^{edge}])'
    enclosed = re.compile(opening + INSIDE + closing)
    in_a_line = rf'{opening}(?:[^"\n]++|"")*+{closing}'
    in_a_cell = "" if strict else rf'|(?<=[^{edge}])"'
    next_doubt = re.compile(rf'(?:[^"]++|{in_a_line}{in_a_cell})*+(?=")')
    # Most blocks need no search: each quote belongs to a cell that is enclosed within its line.
    plain_cells = rf'^(?:[^"]*[{edge}])?(?:"(?:[^"\n]|"")*"[{edge}](?:[^"]*[{edge}])?)*$'

    line, file = lines
    while block := file.read(batch_bytes() // 16) + file.readline():
        at = counted = 0
        is_plain = '"' not in block or _matches(block, plain_cells)
        while not is_plain and (found := next_doubt.match(block, at)):
            at = found.end()
            line, counted = line + block.count("\n", counted, at), at
            if LEFT_OPEN.match(block, at):
                block += _rest_of_cell(file)
            cell = enclosed.match(block, at)
            if cell is None:
                start = _beginning(block, at, edge)
                cause = f"the quote before {start!r} is never closed at the end of a cell"
                escapes = '\\"' in block[at : at + 1000]
                cure = ESCAPED_CURE + "; " + LITERAL_CURE if escapes else LITERAL_CURE
                yield Doubt(line, f"{cause}: " + cure, is_stray=True)
                return
            if _are_rows(_lines_around(cell), separator, width):
                start = _beginning(block, at, edge)
                cause = f"the quote before {start!r} makes one cell of lines that look like rows"
                cure = LITERAL_CURE + "; if not, " + keyword("quotes", "enclosing")
                yield Doubt(line, f"{cause}: " + cure, is_stray=False)
            at = cell.end()
        line += block.count("\n", counted)


def _matches(text: str, pattern: str) -> bool:
    """Arrow's engine takes no longer where quotes are dense, as Python's does."""
    return pc.match_substring_regex(pa.scalar(text, pa.binary()), pattern).as_py()


def _rest_of_cell(file: TextIO) -> str:
    """The lines up to the next quote that is not doubled."""
    lines, size = [], 0
    while size < LONGEST_CELL and (line := file.readline()):
        lines.append(line)
        size += len(line)
        if '"' in line.replace('""', ""):
            break
    return "".join(lines)


def _beginning(block: str, quote: int, edge: str) -> str:
    return re.split(f"[{edge}]", block[quote + 1 : quote + 41])[0]


def _lines_around(cell: re.Match[str]) -> list[str]:
    start = cell.string.rfind("\n", 0, cell.start()) + 1
    end = cell.string.find("\n", cell.end())
    return cell.string[start : end if end >= 0 else None].split("\n")


def _are_rows(lines: list[str], separator: str, width: int) -> bool:
    """Whether the first and last line are as wide as the table, with numbers in like places."""
    rows = [line.split(separator) for line in (lines[0], lines[-1])]
    if any(len(row) != width for row in rows):
        return False
    first, last = ({i for i, cell in enumerate(row) if NUMBER.fullmatch(cell)} for row in rows)
    return 2 * len(first & last) > len(first | last)
