"""Several results of each row, from one pass."""

from __future__ import annotations

import inspect
from collections.abc import Sequence, Set
from typing import Any, Unpack

from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, Figure, Request
from .._engine.rows import named_columns
from . import decisions, losses, moments, scores, unimodality
from .calling import per_row, required

# Beside each public function stands its recipe, whose parameters are named as its own.
_RECIPES = {
    name.removesuffix("_figure"): recipe
    for module in (decisions, unimodality, scores, losses, moments)
    for name, recipe in vars(module).items()
    if name.endswith("_figure")
}


@with_keywords
def score(
    y_true: Any,
    proba: Any,
    outputs: Sequence[str] | None = None,
    q: float | Sequence[float] | None = None,
    loss: Any = None,
    *,
    at_least: Any = None,
    coverage: float | None = None,
    normalize: bool | None = None,
    threshold_weights: Any = None,
    eps: float | None = None,
    base: float | None = None,
    **keywords: Unpack[Keywords],
) -> dict[str, Any] | Any:
    """Return several results from one pass: a dictionary of arrays, or a frame for a frame.

    `outputs` lists names of functions. By default they are `ord_map`, `unimodality_deviation`,
    `crps` unless `y_true` is None, and `interval` for a calibration with a guarantee. The other
    arguments are those functions' own, and each adds its function if none listed takes it.
    A result with a last axis gives a column for each entry, such as ``quantile_0.9``; those of
    `interval` are ``lower`` and ``upper``.

    >>> result = score([2], [[0.25, 0.25, 0.5]], q=0.9)
    >>> {name: column.item() for name, column in result.items()}
    {'ord_map': 1, 'unimodality_deviation': 0.0, 'crps': 0.3125, 'quantile_0.9': 2}
    """
    own = (normalize, threshold_weights, base, eps, loss, at_least, coverage, q)
    return per_row(
        _score, (y_true is not None, outputs, *own), y_true, proba, keywords, named_columns
    )


ARGUMENTS = ("normalize", "threshold_weights", "base", "eps", "loss", "at_least", "coverage", "q")


def _score(context: Context, labelled: bool, outputs: Any, *own: Any) -> Request:
    if outputs is None:
        guaranteed = context.calibration is not None and context.calibration.tail is not None
        outputs = (
            ["ord_map", "unimodality_deviation"] + ["crps"] * labelled + ["interval"] * guaranteed
        )
    if isinstance(outputs, Set):
        raise TypeError(f"outputs must list names in order, not be the set {outputs!r}")
    names = [outputs] if isinstance(outputs, str) else list(outputs)
    if unknown := [name for name in names if name not in _RECIPES]:
        raise ValueError(f"the output {unknown[0]!r} is not one of {list(_RECIPES)}")
    given = {name: value for name, value in zip(ARGUMENTS, own, strict=True) if value is not None}
    for argument in given:
        takers = [name for name in _RECIPES if argument in _parameters(name)]
        names += [] if set(takers) & set(names) else takers[:1]
    if not names:
        raise ValueError("outputs lists no function")
    return Request(dict(_named(context, labelled, name, given) for name in names))


def _parameters(name: str) -> dict[str, inspect.Parameter]:
    return dict(list(inspect.signature(_RECIPES[name]).parameters.items())[1:])


def _named(
    context: Context, labelled: bool, name: str, given: dict[str, Any]
) -> tuple[str, Figure]:
    """Return a figure under its column's name, which has a gap for any entry of a last axis."""
    parameters = _parameters(name)
    for argument in parameters.keys() - given.keys():
        if parameters[argument].default is inspect.Parameter.empty:
            raise TypeError(f"the output {name!r} needs {argument}=")
    figure = _RECIPES[name](context, **{key: given[key] for key in parameters if key in given})
    if figure.statistic.labelled:
        required(labelled or None, name)
    if name == "quantile" and figure.axis is None:
        figure = figure._replace(axis=[float(given["q"])])
    elif name == "exceedance" and figure.axis is None:
        figure = figure._replace(axis=[given["at_least"]])
    elif figure.axis == "classes":
        figure = figure._replace(axis=list(context.scale.classes))
    return name if figure.axis is None else "{}" if name == "interval" else name + "_{}", figure
