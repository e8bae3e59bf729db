"""Where the header of a delimited file is, and what separates its fields."""

import csv
import re
from statistics import mode
from typing import NamedTuple

from ..._errors import keyword
from . import quotes

# Commas come last: they also split a file whose numbers have decimal commas into even rows.
SEPARATORS = "\t;|,"
FRACTION = re.compile(r"0?[.,]\d*[1-9]\d*")
R_VALUES = ("", "NA", "NaN", "Inf", "-Inf")
MISSING_WORDS = {"na", "n/a", "nan", "none", "null", "nil", "missing", "unknown", "inf"}
ROWS_IN_HEADER = (
    "a quote in the header makes one name of lines that look like rows: if quotes are part of the"
    " text, pass " + keyword("quotes", "literal") + "; if not, " + keyword("quotes", "enclosing")
)


class TextOptions(NamedTuple):
    encoding: str = "utf-8"
    separator: str | None = None
    skip_lines: int | None = None
    quotes: str | None = None
    no_header: bool = False


class TextLayout(NamedTuple):
    evenness: float
    """The share of the sampled rows that are as wide as the header."""
    separator: str
    header: list[str]
    header_text: str
    header_start: int
    """How many lines come before the header."""
    header_end: int
    """How many lines come before the data."""
    rows: list[list[str]]
    """The sampled rows below the header."""
    doubt: str = ""
    """Why the header cannot be matched to the rows."""


def find_layout(lines: list[str], options: TextOptions) -> TextLayout:
    if not any(line.strip() for line in lines):
        raise ValueError("the file is empty")
    csv.field_size_limit(2**31 - 1)
    # Spaces come only when nothing else splits the lines, since any text has them.
    best = _best_layout(lines, options.separator or SEPARATORS, options) or _best_layout(
        lines, options.separator or " ", options
    )
    if best is None:
        raise ValueError("no table of two or more columns was found: pass " + keyword("separator"))
    if best.doubt:
        raise ValueError(f"line {best.header_end}: " + best.doubt)
    if options.skip_lines is None and _may_be_data(best.header, best.rows):
        raise ValueError(
            f"line {best.header_end} holds numbers, and no header above it names all"
            f" {len(best.header)} columns: pass "
            + keyword("no_header", True)
            + ", or if that line is the header, "
            + keyword("skip_lines", best.header_end - 1)
        )
    return best


def _may_be_data(header: list[str], rows: list[list[str]]) -> bool:
    """Whether the line taken for the header could be the first row of a file that has none.

    Fractions suggest so, but they may also be the classes of a scale. Then they are in order, and
    the line differs from the rows in having a name, such as `id`, above a column of numbers.
    """
    cells = [cell.strip() for cell in header]
    fractions = [float(cell.replace(",", ".")) for cell in cells if FRACTION.fullmatch(cell)]
    if len(fractions) < 2:
        return False
    rising = sorted(set(fractions))
    if fractions not in (rising, rising[::-1]):
        return True
    columns = zip(cells, *(row for row in rows if len(row) == len(cells)), strict=True)
    return not any(_is_name_above_numbers(top, below) for top, *below in columns)


def _is_name_above_numbers(top: str, below: list[str]) -> bool:
    if not top[:1].isalpha() or top.lower() in MISSING_WORDS:
        return False
    filled = [cell for cell in below if cell.strip() not in R_VALUES]
    return bool(filled) and all(map(quotes.NUMBER.fullmatch, filled))


def _best_layout(lines: list[str], separators: str, options: TextOptions) -> TextLayout | None:
    layouts = [
        _layout(lines, mark, options, literal)
        for mark in separators
        for literal in (False, True)
        if (options.quotes and literal == (options.quotes == "literal"))
        or (options.quotes is None and (mark == "\t" or not literal))
    ]
    return max(filter(None, layouts), key=lambda layout: layout.evenness, default=None)


def _layout(
    lines: list[str], separator: str, options: TextOptions, literal: bool
) -> TextLayout | None:
    """The header is the first row as wide as most, and over half as full: a title is neither."""
    skipped = options.skip_lines or 0
    reader = csv.reader(lines[skipped:], delimiter=separator, quotechar=None if literal else '"')
    rows = [(row, sum(bool(cell.strip()) for cell in row), reader.line_num) for row in reader]
    tabular = [(len(row), filled) for row, filled, _ in rows if filled > 1]
    if not tabular:
        return None
    width = mode(width for width, _ in tabular)
    if options.no_header:
        evenness = sum(len(row) == width for row, _, _ in rows) / len(rows)
        return TextLayout(evenness, separator, [""] * width, "", skipped, skipped, [])
    usually_filled = mode(filled for _, filled in tabular)
    start = 0
    for i, (row, filled, end) in enumerate(rows):
        below = [other for other, other_filled, _ in rows[i + 1 :] if other_filled]
        is_short = filled == len(row) > 1 and _is_one_name_short(row, below)
        fits = len(row) == width and filled > max(1, usually_filled / 2)
        if is_short or fits or (filled and options.skip_lines is not None):
            header = [""] * is_short + row
            alike = is_short + sum(len(other) == len(header) for other, _, _ in rows)
            text = "".join(lines[skipped + start : skipped + end])
            doubt = _doubt_of_row_names(below) if is_short else ""
            if options.quotes is None and _takes_in_rows(text, separator, len(row)):
                doubt = ROWS_IN_HEADER
            place = skipped + start, skipped + end
            return TextLayout(alike / len(rows), separator, header, text, *place, below, doubt)
        start = end
    return None


def _takes_in_rows(header_text: str, separator: str, width: int) -> bool:
    """Whether a name has line breaks, between lines that are each as wide as the table."""
    if header_text.count('"') % 2:  # A quote that is never closed has a message of its own.
        return False
    lines = header_text.rstrip("\r\n").split("\n")
    return len(lines) > 1 and all(
        line.count(separator) >= width - 1 for line in (lines[0], lines[-1])
    )


def _is_one_name_short(row: list[str], below: list[list[str]]) -> bool:
    """Whether data follows that is one cell wider. Below a title, a header would follow."""

    def is_word(cell: str) -> bool:
        return not (quotes.NUMBER.fullmatch(cell) or cell.strip() in R_VALUES)

    wider = [other for other in below if len(other) == len(row) + 1]
    if 2 * len(wider) <= len(below) or wider[0] is not below[0]:
        return False
    if not wider[0][0] or all(map(is_word, filter(None, wider[0]))):
        return False
    return not any(
        is_word(top) and rest and not any(map(is_word, rest))
        for top, *rest in zip(*wider, strict=True)
    )


def _doubt_of_row_names(rows: list[list[str]]) -> str:
    """R's `write.table` gives no name to the first column, in which it names the rows."""
    names = [row[0] for row in rows]
    are_names = len(set(names)) == len(names) and not any(map(FRACTION.fullmatch, names))
    if are_names and any(row[-1].strip() for row in rows):
        return ""
    return (
        f"the header names {len(rows[0]) - 1} columns and the rows have {len(rows[0])} fields:"
        " add the name that it lacks"
    )
