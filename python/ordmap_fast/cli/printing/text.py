"""Tables, names and JSON as the commands print them."""

import json
import math
from collections.abc import Sequence
from typing import Any

Line = Sequence[str]


def table(lines: Sequence[Line], gap: int = 3, left: int = 1) -> str:
    """The first `left` columns to the left and the others to the right. Lines may be short."""
    count = max(map(len, lines))
    widths = [max(len(line[i]) for line in lines if i < len(line)) for i in range(count)]
    rows = (
        (c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(line))
        for line in lines
    )
    return "\n".join((" " * gap).join(row).rstrip() for row in rows)


def name(key: Any) -> str:
    """A name from the file, with any line breaks and terminal codes in it spelled out."""
    if key is None:
        return "(missing)"
    return str(key) if str(key).isprintable() else repr(key)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def as_json(value: Any) -> str:
    """Standard JSON has no NaN and no infinity: they become null."""
    return json.dumps(_finite(value), allow_nan=False, default=str)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        # A confusion matrix is finite, and may have a million cells.
        return {key: item if key == "confusion" else _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
