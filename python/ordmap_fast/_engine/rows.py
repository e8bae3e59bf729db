"""Computing figures of every row, and handing them back in a container like the input."""

from typing import Any

import numpy as np

from .._intake.frames import gathered
from .keywords import Keywords
from .output import check_out, fill
from .plausibility import judge
from .request import Recipe
from .setup import Result
from .sweep import Sweep


def one_result(
    recipe: Recipe, arguments: tuple[Any, ...], y_true: Any, proba: Any, keywords: Keywords
) -> Any:
    """Return the one figure that `recipe` asks for."""
    sweep = Sweep(recipe, arguments, y_true, proba, keywords)
    matrix, (result,), out = sweep.matrix, sweep.setup.results.values(), keywords.get("out")
    if out is not None:
        check_out(sweep, result, out)
        fill(sweep, [(out, result.labels)])
        if sweep.place and not isinstance(out, np.ndarray):
            sweep.place.changed(out)
        judge(sweep)
        return out
    out = _new(sweep, result, matrix.result_order)
    if not sweep.place and (result.labels is None or matrix.has_categories):
        sweep.fill_all([out])
    else:
        fill(sweep, [(out, result.labels)])
    judge(sweep)
    return _wrapped(sweep, result, out)


def named_columns(
    recipe: Recipe, arguments: tuple[Any, ...], y_true: Any, proba: Any, keywords: Keywords
) -> Any:
    """Return a column for each figure, or for each entry of its last axis."""
    if keywords.get("out") is not None:
        raise TypeError("out is for one result, but there are several")
    sweep = Sweep(recipe, arguments, y_true, proba, keywords)
    results, coded = sweep.setup.results, sweep.matrix.has_categories
    outs = [_new(sweep, result, "F") for result in results.values()]
    labels = [None if coded else result.labels for result in results.values()]
    fill(sweep, list(zip(outs, labels, strict=True)))
    judge(sweep)
    columns = {}
    for (name, result), out in zip(results.items(), outs, strict=True):
        names = [name.format(entry) for entry in result.names] if result.last_axis else [name]
        for own, column in zip(names, out.T if result.last_axis else [out], strict=True):
            if own in columns:
                raise ValueError(f"two results would be called {own!r}")
            columns[own] = _wrapped(sweep, result, column)
    return gathered(columns)


def _new(sweep: Sweep, result: Result, order: Any) -> Any:
    dtype, place = result.dtype, sweep.place
    if result.labels is not None:
        dtype = sweep.setup.scale.index_type if sweep.matrix.has_categories else result.labels.dtype
    if place and (result.labels is None or place.holds(result.labels)):
        if order == "F" and result.last_axis:
            return place.empty((*result.last_axis, sweep.size), dtype).T
        return place.empty((sweep.size, *result.last_axis), dtype)
    return np.empty((sweep.size, *result.last_axis), dtype, order)


def _wrapped(sweep: Sweep, result: Result, out: np.ndarray) -> Any:
    scale = None if result.labels is None else sweep.setup.scale
    return sweep.matrix.wrap(out, result.names, scale, bool(sweep.setup.context.leaves_out))
