"""Numbers and labels out of cells of text."""

import unicodedata
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordmap_fast.cli.inputs import Batch

MISSING = ["", "na", "n/a", "#n/a", "<na>", "null", "none"]
MISSING_LABELS = {"", "NA", "N/A", "#N/A", "<NA>", "NULL", "null", "NaN", "nan"}
NUMBER = r"^[+-]?(\d+\.?\d*(e[+-]?\d+)?|\.\d+(e[+-]?\d+)?|inf|infinity|nan)$"


def is_text(dtype: pa.DataType) -> bool:
    return dtype in (pa.string(), pa.large_string(), pa.string_view())


def is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def may_hold_numbers(dtype: pa.DataType) -> bool:
    """Whether this is a type of numbers, of lists of numbers, or of text."""
    inner = dtype.value_type if is_list(dtype) else dtype
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_decimal
    return is_text(dtype) or any(test(inner) for test in tests)


def as_matrix(cells: list[Any]) -> np.ndarray:
    """A few cells, each a row of numbers filled up with 0. NaN stands for what is not a number."""
    rows = [cell if isinstance(cell, list) else [cell] for cell in cells]
    matrix = np.zeros((len(rows), max(map(len, rows), default=1)))
    for numbers, row in zip(matrix, rows, strict=True):
        numbers[: len(row)] = list(map(_number, row))
    return matrix


def _number(cell: Any) -> float:
    with suppress(TypeError, ValueError):
        return float(cell.replace(",", ".") if isinstance(cell, str) else cell)
    return np.nan


def numbers(
    batch: Batch, name: str, decimal: str | None, *, counts: bool = False, cure: str = ""
) -> tuple[pa.Array, pa.Array]:
    """A text column as float64, and as text with decimal points.

    Without `decimal`, a point and a comma both serve. `counts` says that values may reach the
    thousands, so that 1,234 has two readings.
    """
    typed = batch.rows[name].cast(pa.string())

    def refuse(bad: pa.Array, cause: str) -> None:
        if (row := pc.index(bad, True).as_py()) >= 0:
            raise batch.failure(row, f"column {name!r}", f"{typed[row].as_py()!r} {cause}")

    if decimal:
        other = "," if decimal == "." else "."
        refuse(pc.match_substring(typed, other), f"is not a number with --decimal {decimal}")
    elif counts:
        unusual = "." if batch.part.separator == ";" else ","
        refuse(
            pc.match_substring_regex(typed, rf"^\s*[1-9]\d{{0,2}}[{unusual}]\d{{3}}\s*$"),
            f"may have a thousands separator; if it is the decimal mark, pass --decimal {unusual}",
        )
    for text in _spellings(typed):
        with suppress(pa.ArrowInvalid):
            text.slice(0, 64).cast(pa.float64())  # A cast is slow to fail: it tries every cell.
            return text.cast(pa.float64()), text
    valid = pc.match_substring_regex(text, NUMBER, ignore_case=True)
    refuse(pc.invert(valid), f"is not a number{cure}")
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


def words(column: pa.Array, missing: Container[str] = ("",)) -> pa.Array:
    """`word` of each cell, with a null for those that are `missing`."""
    typed = column.unique().drop_null()
    spelled = map(word, typed.to_pylist())
    tidy = pa.array([None if text in missing else text for text in spelled], typed.type)
    return column if tidy.equals(typed) else tidy.take(pc.index_in(column, typed))
