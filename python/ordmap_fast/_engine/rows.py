"""Computing a statistic of every row."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from os import environ
from typing import Any

import numpy as np

from .._backends.plan import Kernel
from .._intake import is_lazy
from .options import Keywords, parse_options
from .output import check_out, fill
from .statistic import Statistic
from .sweep import Sweep

_INDEX = np.dtype(np.intp)
_PLAIN_KEYWORDS = frozenset({"kind", "repair", "nan_policy", "sum_tolerance", "backend", "threads"})
_NEVER_THREADED = 1 << 14

# `environ.get` takes a third of a small call for a variable that is unset. Its dict does not.
_VARIABLES = environ._data  # type: ignore[attr-defined]
_BACKEND_VARIABLE = environ.encodekey("ORDMAP_BACKEND")


def per_row(statistic: Statistic, proba: Any, keywords: Keywords, y_true: Any = None) -> Any:
    """Return the statistic of each row of `proba`, in a container like it."""
    if type(proba) is np.ndarray and proba.ndim == 2 and statistic.reusable:
        result = _shortcut(statistic, proba, keywords, y_true)
        if result is not None:
            return result
    if statistic.labelled and y_true is None:
        raise TypeError(f"y_true is None, but {statistic.name} needs labels")
    if is_lazy(proba):
        from .._dask import map_blocks

        return map_blocks(per_row, statistic, proba, keywords, y_true)

    sweep = Sweep(statistic, proba, y_true, parse_options(keywords))
    matrix, scale, out = sweep.matrix, sweep.scale, sweep.options.out
    shape = matrix.shape + sweep.last_axis
    decides_labels = statistic.result == "decision" and scale.named
    if out is not None or (decides_labels and not matrix.has_categories):
        labels = scale.as_array(sweep.plan.propagate) if decides_labels else None
        if out is None:
            assert labels is not None
            if sweep.is_tiny and len(matrix.shape) == 1:
                indices = np.empty(shape, _INDEX)
                sweep.run(0, sweep.size, indices)
                return labels.take(indices)
            result = fill(sweep, np.empty(shape, labels.dtype), labels)
            return result if shape else result[()]
        check_out(sweep, out, shape, labels)
        return fill(sweep, out, labels)

    dtype = scale.index_type if decides_labels else statistic.dtype(matrix.dtype)
    result = np.empty((sweep.size, *sweep.last_axis), dtype, order=matrix.result_order)
    sweep.run_all(result)
    names = statistic.axis
    if names == "classes":
        unnamed = not scale.named and matrix.names is not None and scale.is_plain
        names = matrix.names if unnamed else list(scale.classes)
    return matrix.wrap(result, names, scale if decides_labels else None, sweep.plan.propagate)


def _shortcut(
    statistic: Statistic, proba: np.ndarray, keywords: Keywords, y_true: Any
) -> np.ndarray | None:
    """Run a plain matrix through a kernel kept from an earlier call, in about a microsecond.

    None leaves the call to the general path, which also words every error about the data.
    """
    rows, width = proba.shape
    if keywords and not keywords.keys() <= _PLAIN_KEYWORDS:
        return None
    if statistic.labelled and not (
        type(y_true) is np.ndarray and y_true.dtype == _INDEX and y_true.shape == (rows,)
    ):
        return None
    key = (statistic, proba.dtype, width, _VARIABLES.get(_BACKEND_VARIABLE))
    try:
        kept = _kept(*key, **keywords) if keywords else _kept(*key)  # type: ignore[arg-type]
    except TypeError:
        return None
    if kept is None:
        return None
    kernel, last_axis, dtype, threads = kept
    out = np.empty((rows, *last_axis) if last_axis else rows, dtype)
    count = 1 if rows * width < _NEVER_THREADED else threads()
    return out if kernel(proba, out, count, y_true, None, 0) < 0 else None


@lru_cache(64, typed=True)
def _kept(
    statistic: Statistic, dtype: np.dtype, width: int, _default_backend: Any, **keywords: Any
) -> tuple[Kernel, tuple[int, ...], np.dtype, Callable[[], int]] | None:
    options = parse_options(Keywords(**keywords))  # type: ignore[typeddict-item]
    once = replace(statistic, reusable=False)  # This cache is the only one to hold the kernel.
    sweep = Sweep(once, np.empty((0, width), dtype), np.empty(0, _INDEX), options)
    if not (sweep.backend.THREADED and sweep.in_place and sweep.matrix.dtype == dtype):
        return None
    return sweep.kernel, sweep.last_axis, statistic.dtype(dtype), sweep.threads
