"""Classes as JSON values: text, finite numbers, booleans, and the intervals of `pandas.cut`."""

import math
import sys
from typing import Any


def to_json(label: Any) -> Any:
    """Return a JSON value from which `from_json` gives this class again, with its type."""
    if type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    pandas = sys.modules.get("pandas")
    if pandas is not None and type(label) is pandas.Interval:
        ends = [_plain(label.left), _plain(label.right)]
        if all(type(end) in (int, float) for end in ends):
            # JSON has no infinity, so that is written as text.
            left, right = (str(end) if math.isinf(end) else end for end in ends)
            return {"left": left, "right": right, "closed": label.closed}
    raise ValueError(
        f"JSON cannot hold the class {label!r} exactly: calibrate with classes that are text,"
        " finite numbers, booleans or intervals of numbers, or pickle the calibration"
    )


def from_json(value: Any) -> Any:
    """Return the class that `to_json` was given."""
    if type(value) is not dict:
        return value
    try:
        import pandas as pd
    except ImportError:
        raise ImportError(
            "this calibration's classes are pandas intervals: install pandas"
        ) from None
    ends = (value.get("left"), value.get("right"))
    left, right = (float(end) if type(end) is str else end for end in ends)
    return pd.Interval(left, right, value.get("closed"))


def _plain(number: Any) -> Any:
    return number.item() if hasattr(number, "item") else number
