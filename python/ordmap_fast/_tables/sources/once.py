"""The streams that scans have opened. Each scan takes the first rows, which another would lack."""

import sys
from typing import Any
from weakref import WeakValueDictionary

USED_UP = "this stream is used up, as it can be read only once: open it again, for a new scan"

_opened: WeakValueDictionary[int, Any] = WeakValueDictionary()
_held: dict[int, Any] = {}
"""Python's own iterators allow no weak reference, so they stay here while they are in use."""


def claim(stream: Any, is_at_start: bool = False) -> None:
    """Note that a scan opens this iterator or file, and refuse it if another has taken rows."""
    for key in list(_held):
        if sys.getrefcount(_held.get(key)) <= 2:  # Those of `_held`, and of this call.
            _held.pop(key, None)
    if not is_at_start and (id(stream) in _opened or id(stream) in _held):
        raise ValueError("an earlier scan has taken rows, so " + USED_UP)
    try:
        _opened[id(stream)] = stream
    except TypeError:
        _held[id(stream)] = stream
