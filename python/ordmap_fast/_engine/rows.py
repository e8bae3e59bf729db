"""Computing the results of every row, and handing them back in a container like the input."""

from typing import Any

import numpy as np

from .._backends.plan import Step
from .._intake.frames import gathered
from .keywords import Keywords
from .output import check_out, fill
from .plausibility import judge
from .request import Recipe
from .sweep import Sweep


def one_result(
    recipe: Recipe, arguments: tuple[Any, ...], y_true: Any, proba: Any, keywords: Keywords
) -> Any:
    """Return the results of the one step that `recipe` asks for."""
    sweep = Sweep(recipe, arguments, y_true, proba, keywords)
    matrix, setup = sweep.matrix, sweep.setup
    (step,) = setup.plan.steps
    labels = setup.labels  # They are this step's, since there is no other.
    out = keywords.get("out")
    if out is not None:
        check_out(sweep, step, out)
        fill(sweep, [(out, labels)])
        if sweep.place and not isinstance(out, np.ndarray):
            sweep.place.changed(out)
        judge(sweep)
        return out
    out = _new(sweep, step, labels, matrix.result_order)
    if not sweep.place and (labels is None or matrix.has_categories):
        sweep.fill_all([out])
    else:
        fill(sweep, [(out, labels)])
    judge(sweep)
    return _wrapped(sweep, step, labels, out)


def named_columns(
    recipe: Recipe, arguments: tuple[Any, ...], y_true: Any, proba: Any, keywords: Keywords
) -> Any:
    """Return a column for each entry of each step. A step without entries gives its own name."""
    if keywords.get("out") is not None:
        raise TypeError("out is for one result, but there are several")
    sweep = Sweep(recipe, arguments, y_true, proba, keywords)
    setup = sweep.setup
    targets = []
    for step in setup.plan.steps:
        labels = setup.labels_of(step)
        out = _new(sweep, step, labels, "F")
        targets.append((out, None if sweep.matrix.has_categories else labels))
    fill(sweep, targets)
    judge(sweep)

    columns = {}
    for step, (out, _) in zip(setup.plan.steps, targets, strict=True):
        if step.entries is None:
            names, arrays = [step.name], [out]
        else:
            names, arrays = list(step.entries), list(out.T)
        for name, column in zip(names, arrays, strict=True):
            if name in columns:
                raise ValueError(f"two results would be called {name!r}")
            columns[name] = _wrapped(sweep, step, setup.labels_of(step), column)
    return gathered(columns)


def _new(sweep: Sweep, step: Step, labels: np.ndarray | None, order: Any) -> Any:
    """Return an array for a step's results, which stand for `labels` if there are any."""
    if labels is None:
        dtype = sweep.setup.dtypes[step.statistic.result]
    elif sweep.matrix.has_categories:
        dtype = sweep.setup.scale.index_type
    else:
        dtype = labels.dtype
    place = sweep.place
    if place and (labels is None or place.holds(labels)):
        if order == "F" and step.shape:
            return place.empty((*step.shape, sweep.size), dtype).T
        return place.empty((sweep.size, *step.shape), dtype)
    return np.empty((sweep.size, *step.shape), dtype, order)


def _wrapped(sweep: Sweep, step: Step, labels: np.ndarray | None, out: np.ndarray) -> Any:
    scale = None if labels is None else sweep.setup.scale
    return sweep.matrix.wrap(out, step.entries, scale, bool(sweep.setup.context.leaves_out))
