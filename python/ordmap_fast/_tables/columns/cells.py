"""Numbers and labels out of cells of text."""

import re
import unicodedata
from collections.abc import Container, Iterator, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword
from ..table import Batch

MISSING = ["", "na", "n/a", "#n/a", "<na>", "null", "none"]
MISSING_LABELS = {"", "NA", "N/A", "#N/A", "<NA>", "NULL", "null", "NaN", "nan"}
NUMBER = r"^[+-]?(\d+\.?\d*(e[+-]?\d+)?|\.\d+(e[+-]?\d+)?|inf|infinity|nan)$"
AROUND, BETWEEN = "[] \t\r\n", r"[,\s]+"


def is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_plain_list(dtype: Any) -> bool:
    return is_list(dtype) and not pa.types.is_nested(dtype.value_type)


def spells_list(cell: Any) -> bool:
    return isinstance(cell, str) and cell.lstrip().startswith("[")


def holds_rows(column: pa.Array) -> bool:
    """Whether each cell is a whole row of values: nested, or written out as [0.1, 0.9]."""
    if is_text(column.type):
        return any(map(spells_list, column.to_pylist()))
    return pa.types.is_nested(column.type)


def may_hold_numbers(dtype: pa.DataType) -> bool:
    """Whether this is a type of text or numbers, or one that holds a row of numbers."""
    if pa.types.is_map(dtype):
        return is_number(dtype.item_type)
    if pa.types.is_struct(dtype):
        inner = [field.type for field in dtype if not pa.types.is_null(field.type)]
        in_lists = any(is_list(own) and is_number(own.value_type) for own in inner)
        return (in_lists and len(dtype) > 1) or (bool(inner) and all(map(is_number, inner)))
    if is_list(dtype) and pa.types.is_struct(dtype.value_type):
        return any(is_number(field.type) for field in dtype.value_type)
    return is_text(dtype) or is_number(dtype.value_type if is_list(dtype) else dtype)


def is_number(dtype: pa.DataType) -> bool:
    return pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype)


def as_matrix(cells: list[Any]) -> np.ndarray:
    """A few cells, each a row of numbers filled up with 0. NaN stands for what is not a number."""
    rows = list(map(_row, cells))
    matrix = np.zeros((len(rows), max(map(len, rows), default=1)))
    for numbers, row in zip(matrix, rows, strict=True):
        numbers[: len(row)] = list(map(_number, row))
    return matrix


def _row(cell: Any) -> list[Any]:
    """Beside floats, other values of a cell are names, sizes or indices."""
    if spells_list(cell):
        return re.split(BETWEEN, cell.strip().strip(AROUND))
    if not isinstance(cell, list | tuple | dict):
        return [cell]
    items = cell.values() if isinstance(cell, dict) else cell
    values = [value for item in items for value in _row(item)]
    return [value for value in values if isinstance(value, float)] or values


def _number(cell: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(cell.replace(",", ".").replace("%", "e-2") if isinstance(cell, str) else cell)
    return np.nan


@dataclass(frozen=True)
class Numbers:
    """Reads a batch's columns as numbers."""

    batch: Batch
    decimal: str | None
    requested: Container[str]
    """The columns of text that the reader may have parsed already."""
    parsed: dict[str, tuple[pa.Array, pa.Array]]
    """The text columns that were read: the numbers, and the text with decimal points."""

    def read(self, name: str, counts: bool = False, cure: str = "") -> pa.Array:
        column = self.batch.rows[name]
        if is_text(column.type):
            self.parsed[name] = _numbers(self.batch, name, self.decimal, counts, cure)
            return self.parsed[name][0]
        if self.batch.part.separator is not None and name in self.requested:
            self.parsed[name] = column, column
        return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column


def is_filled(text: pa.Array) -> pa.Array:
    """Which cells of text hold anything but a word for a missing value."""
    tidy = pc.ascii_lower(pc.utf8_trim_whitespace(text.cast(pa.string())))
    return pc.and_(tidy.is_valid(), pc.invert(pc.is_in(tidy, pa.array(MISSING))))


def lists(batch: Batch, name: str) -> pa.Array:
    """A text column of cells like [0.1, 0.9], or like NumPy's [0.1 0.9]."""
    text = pc.utf8_trim_whitespace(batch.rows[name].cast(pa.string()))
    text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)
    # Splitting at a pattern takes several times as long.
    items = pc.ascii_split_whitespace(pc.replace_substring(pc.utf8_trim(text, AROUND), ",", " "))
    bad = pc.or_(
        pc.invert(pc.and_(pc.starts_with(text, "["), pc.ends_with(text, "]"))),
        pc.match_substring_regex(text, r"[\[,]\s*,|,\s*\]"),
    )
    with suppress(pa.ArrowInvalid):
        if not bad.true_count:
            return items.cast(pa.list_(pa.float64()))
    valid = pc.match_substring_regex(items.flatten(), NUMBER, ignore_case=True)
    rows = [
        *pc.indices_nonzero(bad)[:1],
        *items.value_parent_indices().filter(pc.invert(valid))[:1],
    ]
    row = min(found.as_py() for found in rows)
    raise batch.error(row, [name], f"{text[row].as_py()!r} is not a list of numbers")


def _numbers(
    batch: Batch, name: str, decimal: str | None, counts: bool, cure: str
) -> tuple[pa.Array, pa.Array]:
    """A text column as float64, and as text with decimal points.

    Without `decimal`, a point and a comma both serve. `counts` says that values may reach the
    thousands, so that 1,234 has two readings.
    """
    typed = batch.rows[name].cast(pa.string())

    def refuse(bad: pa.Array, cause: str) -> None:
        if (row := pc.index(bad, True).as_py()) >= 0:
            raise batch.error(row, [name], f"{typed[row].as_py()!r} " + cause)

    if decimal:
        other = "," if decimal == "." else "."
        refuse(
            pc.match_substring(typed, other), "is not a number with " + keyword("decimal", decimal)
        )
    elif counts:
        unusual = "." if batch.part.separator == ";" else ","
        refuse(
            pc.match_substring_regex(typed, rf"^\s*[1-9]\d{{0,2}}[{unusual}]\d{{3}}\s*$"),
            "may have a thousands separator; if it is the decimal mark, pass "
            + keyword("decimal", unusual),
        )
    for text in _spellings(typed):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 64).cast(pa.float64())  # A cast is slow to fail: it tries every cell.
            return text.cast(pa.float64()), text
    exponents = pc.replace_substring_regex(text, r"\s*%$", "e-2")
    with suppress(pa.ArrowInvalid):
        return exponents.cast(pa.float64()), text
    valid = pc.match_substring_regex(exponents, NUMBER, ignore_case=True)
    refuse(pc.invert(valid), "is not a number" + cure)
    raise ValueError(f"column {name!r} holds text that is not a number")


def _spellings(text: pa.Array) -> Iterator[pa.Array]:
    """The cells as typed, then tidied more and more."""
    yield text
    yield (text := pc.replace_substring(text, ",", "."))
    yield (text := pc.utf8_trim_whitespace(text))
    yield pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(MISSING)), None, text)


def word(text: str) -> str:
    """One spelling for text that looks the same: no outer spaces, and composed accents."""
    return unicodedata.normalize("NFC", text.strip())


def words(column: pa.Array, missing: Set[str]) -> pa.DictionaryArray:
    """`word` of each cell, as categories, with a null for those that are `missing`."""
    coded = column.dictionary_encode()
    typed = coded.dictionary
    if pc.all(pc.string_is_ascii(typed)).as_py():  # Ids may be too many for a loop.
        tidy = pc.utf8_trim_whitespace(typed)
    else:
        tidy = pa.array(map(word, typed.to_pylist()), typed.type)
    tidy = pc.if_else(pc.is_in(tidy, pa.array(list(missing), typed.type)), None, tidy)
    return coded if tidy.equals(typed) else tidy.dictionary_encode().take(coded.indices)
