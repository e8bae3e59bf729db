"""Dask arrays and frames: the local function, run lazily on each block of rows."""

import operator
from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial, reduce
from typing import Any

import numpy as np

from .._engine.keywords import Keywords
from .._engine.request import Recipe
from ..extras import needs_extra
from . import function_name

with needs_extra("dask"):
    import dask

    from .pairing import split

_FAN_IN = 8


def map_rows(
    compute: Callable[..., Any],
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: Any,
    keywords: Keywords,
) -> Any:
    """Return what `compute` gives for every row, as Dask collections with the blocks of `proba`."""
    blocks = split(proba, {"y_true": y_true}, keywords)
    # The caller may change a list before it is computed.
    work = partial(_compute, compute, recipe, deepcopy(arguments), blocks.keywords)
    return blocks.map(work, function_name(recipe))


def reduce_blocks(
    summarise: Callable[..., Any],
    y_true: Any,
    proba: Any,
    columns: Mapping[str, Any],
    keywords: Keywords,
    finish: Callable[[Any], Any] | None,
) -> Any:
    """Return the delayed sum of ``summarise(y_true, proba, columns, keywords)``, as a tree.

    Each block's summary travels as the one entry of an array, which Dask takes for a block.
    """
    blocks = split(proba, {"y_true": y_true, **columns}, keywords)
    parts = blocks.summaries(partial(_summarise, summarise, list(columns), blocks.keywords))
    add = dask.delayed(_add, pure=True)
    while len(parts) > 1:
        parts = [add(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    total = dask.delayed(_unbox, pure=True)(parts[0])
    return total if finish is None else dask.delayed(finish, pure=True)(total)


def _compute(
    compute: Any, recipe: Recipe, arguments: Any, keywords: Keywords, proba: Any, y_true: Any
) -> Any:
    return compute(recipe, arguments, y_true, proba, keywords)


def _summarise(
    summarise: Any, names: list[str], keywords: Keywords, proba: Any, y_true: Any, *columns: Any
) -> Any:
    summary = summarise(y_true, proba, dict(zip(names, columns, strict=True)), keywords)
    return np.fromiter([summary], object)


def _add(*boxes: Any) -> np.ndarray:
    return reduce(operator.add, map(np.ravel, boxes))


def _unbox(box: Any) -> Any:
    return np.ravel(box)[0]
