"""From a public summary to its local function: at once, or for Dask input block by block."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from .._engine.keywords import Keywords
from .._engine.model import SOLE, Model
from .._lazy import block_reducer, check_dimensions


def summarised(
    local: Callable[..., Any],
    y_true: Any,
    proba: Any,
    columns: Mapping[str, Any],
    keywords: Keywords,
    finish: Callable[[Any], Any] | None = None,
) -> Any:
    """Return ``finish(local(y_true, proba, columns, keywords))``, delayed for Dask input.

    `columns` have a value for each row, and the results of `local` add.
    """
    models = {SOLE: Model(proba, keywords)}
    return summarised_together(partial(_of_one_model, local), y_true, models, columns, finish)


def summarised_together(
    local: Callable[..., Any],
    y_true: Any,
    models: Mapping[Any, Model],
    columns: Mapping[str, Any],
    finish: Callable[[Any], Any] | None = None,
) -> Any:
    """Return ``finish(local(y_true, models, columns))``, delayed if any model is Dask's."""
    if any(model.keywords.get("out") is not None for model in models.values()):
        raise TypeError("out is for results with a value for each row, which a summary has not")
    if reduce_blocks := block_reducer([model.proba for model in models.values()]):
        return reduce_blocks(local, y_true, models, columns, finish)
    result = local(y_true, models, columns)
    return result if finish is None else finish(result)


def _of_one_model(
    local: Callable[..., Any], y_true: Any, models: Mapping[Any, Model], columns: Mapping[str, Any]
) -> Any:
    proba, keywords, _ = models[SOLE]
    check_dimensions(proba, keywords)
    return local(y_true, proba, columns, keywords)
