"""Names and JSON as the commands print them."""

import json
import math
from typing import Any

import ordmap_fast as om
from ordmap_fast.text import listing


def probabilities(data: om.Scan, kind: str) -> str:
    """Which columns are scored, and as what."""
    return f"{'probabilities' if kind == 'proba' else kind} in {listing(data.proba)}"


def roles(data: om.Scan, kind: str) -> str:
    """Which columns are read, and as what."""
    others = {"labels": data.label, "row weights": data.sample_weight}
    named = [f"{role} in {listing([column])}" for role, column in others.items() if column]
    line = ", ".join([probabilities(data, kind), *named])
    return line[0].upper() + line[1:]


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
