"""Dask arrays and frames: the local function, run lazily on each block of rows."""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np

from .._engine.options import Keywords
from .._engine.statistic import Statistic
from ..extras import needs_extra

with needs_extra("dask"):
    import dask

    from .pairing import split

_FAN_IN = 8


def map_blocks(
    per_row: Callable[..., Any], statistic: Statistic, proba: Any, keywords: Keywords, y_true: Any
) -> Any:
    """Return the statistic of every row, as a Dask collection with the blocks of `proba`."""
    blocks = split(proba, {"y_true": y_true}, keywords)
    work = partial(_score, per_row, statistic, blocks.keywords)
    return blocks.map(work, statistic.name)


def reduce_blocks(
    summarize: Callable[..., Any],
    y_true: Any,
    proba: Any,
    third: Any,
    keywords: Keywords,
    third_name: str = "sample_weight",
    finish: Callable[[Any], Any] | None = None,
) -> Any:
    """Return the delayed sum of ``summarize(y_true, proba, third)`` over blocks, as a tree.

    Each summary travels as the one entry of an array, which Dask takes for a block.
    """
    blocks = split(proba, {"y_true": y_true, third_name: third}, keywords)
    parts = blocks.summaries(partial(_summarize, summarize, blocks.keywords))
    add = dask.delayed(_add, pure=True)
    while len(parts) > 1:
        parts = [add(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    total = dask.delayed(_unbox, pure=True)(parts[0])
    return total if finish is None else dask.delayed(finish, pure=True)(total)


def _score(per_row: Any, statistic: Statistic, keywords: Keywords, proba: Any, y_true: Any) -> Any:
    return per_row(statistic, proba, keywords, y_true)


def _summarize(summarize: Any, keywords: Keywords, proba: Any, y_true: Any, third: Any) -> Any:
    return np.fromiter([summarize(y_true, proba, third, **keywords)], object)


def _add(*boxes: Any) -> np.ndarray:
    return reduce(operator.add, map(np.ravel, boxes))


def _unbox(box: Any) -> Any:
    return np.ravel(box)[0]
