"""A call's setup is kept, since a service repeats one call many times."""

import os
from typing import Any

import numpy as np

from .._intake import Matrix
from .keywords import EXCERPT, Keywords
from .request import Recipe
from .setup import Setup, set_up

_MOST_KEPT = 64
_MOST_LABELS, _MOST_NUMBERS = 1024, 64 * 64
_UNCHANGING = frozenset({str, int, float, bool, range, type(None)})

_kept: dict[Any, Setup] = {}


def recall(
    recipe: Recipe,
    arguments: tuple[Any, ...],
    matrix: Matrix,
    labelled: bool,
    declared: Any,
    keywords: Keywords,
) -> Setup:
    """Return what `set_up` does, from an earlier call with the same if there was one."""
    backend = os.environ.get("ORDMAP_BACKEND")
    float_type = matrix.float_type
    key: Any = (recipe, type(matrix), matrix.width, matrix.dtype, float_type, labelled, backend)
    try:
        if arguments:
            key += (_snapshot(arguments),)
        if matrix.names is not None or declared is not None:
            key += (_snapshot(matrix.names), _snapshot(declared))
        for name, value in keywords.items():
            if name != "out" and name != EXCERPT:
                # A setup holds on to its calibration, so the id stays its own.
                key += (name, id(value) if name == "calibration" else _snapshot(value))
    except _NotKeptError:
        key = None
    setup = _kept.get(key)
    if setup is None:
        setup = set_up(recipe, arguments, matrix, labelled, declared, keywords)
        if key and (setup.scale.size <= _MOST_LABELS or not setup.scale.named):
            if len(_kept) >= _MOST_KEPT:
                _kept.clear()
            _kept[key] = setup
    return setup


class _NotKeptError(Exception):
    """A value is large, or could change unseen."""


def _snapshot(value: Any) -> Any:
    """Return the value as it is now, with its types: 1 is not 1.0."""
    kind = type(value)
    if kind in _UNCHANGING:
        return kind, value
    if (kind is list or kind is tuple) and len(value) <= _MOST_LABELS:
        types = (*map(type, value),)
        return ((*value,), types) if _UNCHANGING.issuperset(types) else (*map(_snapshot, value),)
    if (kind is np.ndarray or isinstance(value, np.generic)) and value.size <= _MOST_NUMBERS:
        content = _snapshot(value.tolist()) if value.dtype.hasobject else value.tobytes()
        return kind, value.dtype, value.shape, content
    raise _NotKeptError
