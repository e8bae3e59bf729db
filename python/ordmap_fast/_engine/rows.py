"""Computing a statistic of every row."""

from typing import Any

import numpy as np

from .._intake import is_lazy
from .cores import thread_count
from .options import Keywords
from .output import check_out, fill
from .setup import recall
from .statistic import Statistic
from .sweep import Sweep

_INDEX = np.dtype(np.intp)


def per_row(statistic: Statistic, proba: Any, keywords: Keywords, y_true: Any = None) -> Any:
    """Return the statistic of each row of `proba`, in a container like it."""
    if type(proba) is np.ndarray:
        result = _shortcut(statistic, proba, keywords, y_true)
        if result is not None:
            return result
    if statistic.labelled and y_true is None:
        raise TypeError(f"y_true is None, but {statistic.name} needs labels")
    if is_lazy(proba):
        from .._lazy import map_blocks

        return map_blocks(per_row, statistic, proba, keywords, y_true)

    sweep = Sweep(statistic, proba, y_true, keywords)
    matrix, scale, out = sweep.matrix, sweep.scale, sweep.options.out
    shape = matrix.shape + sweep.last_axis
    labels = sweep.decision_labels
    if out is not None:
        check_out(sweep, out, shape, labels)
        return fill(sweep, out, labels)
    if labels is not None and not matrix.has_categories:
        result = fill(sweep, np.empty(shape, labels.dtype), labels)
        return result if shape else result[()]

    dtype = sweep.dtype if labels is None else scale.index_type
    result = np.empty((sweep.size, *sweep.last_axis), dtype, order=matrix.result_order)
    sweep.run_all(result)
    names = statistic.axis
    if names == "classes":
        unnamed = not scale.named and matrix.names is not None and scale.is_plain
        names = matrix.names if unnamed else list(scale.classes)
    return matrix.wrap(result, names, None if labels is None else scale, sweep.plan.propagate)


def _shortcut(statistic: Statistic, proba: np.ndarray, keywords: Keywords, y_true: Any) -> Any:
    """Run a plain matrix or row through the kernel of an earlier call, in about a microsecond.

    None leaves the call to the general path, which also words every error.
    """
    if proba.ndim != 2:
        if proba.ndim != 1 or statistic.labelled:
            return None
        result = _shortcut(statistic, proba[None], keywords, None)
        return None if result is None else result[0]
    if keywords and ("out" in keywords or "axis" in keywords):
        return None
    rows, width = proba.shape
    setup = recall(statistic, width, proba.dtype, keywords)
    if setup is None:
        return None
    backend, _, encoder, last_axis, dtype, labels, _, kernel, tiny_rows = setup
    tiny = rows < tiny_rows
    if not backend.THREADED or (labels is not None and not tiny):
        return None

    table, first = None, 0
    if statistic.labelled:
        if type(y_true) is not np.ndarray or y_true.shape != (rows,):
            return None
        if y_true.dtype is _INDEX and encoder.integers:
            table, first, _ = encoder.integers
        elif tiny and y_true.dtype.kind in "biufU":
            y_true, table, first = encoder.encode(y_true)
        else:
            return None

    out = np.empty((rows, *last_axis) if last_axis else rows, dtype)
    threads = 1 if tiny else thread_count(keywords.get("threads"))
    if kernel(proba, out, threads, y_true, table, first) >= 0:
        return None
    return out if labels is None else labels[out]
