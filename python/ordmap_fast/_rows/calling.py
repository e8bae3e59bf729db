"""From a public function to the engine, at once or block by block, and what comes back."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._engine.keywords import Keywords
from .._engine.request import Recipe
from .._engine.rows import one_result
from .._lazy import row_mapper

# Each is a NumPy array for an array, and else a series, frame or lazy result like the input.
Scores: TypeAlias = NDArray[np.floating] | Any
Decisions: TypeAlias = NDArray[Any] | Any
Flags: TypeAlias = NDArray[np.bool_] | Any


def per_row(
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: Any,
    keywords: Keywords,
    compute: Any = one_result,
) -> Any:
    """Return what ``recipe(context, *arguments)`` asks for, for each row of `proba`."""
    container: type = type(proba)
    if container is not np.ndarray and (map_rows := row_mapper(container)):
        return map_rows(compute, recipe, arguments, y_true, proba, keywords)
    return compute(recipe, arguments, y_true, proba, keywords)


def required(y_true: Any, name: str) -> Any:
    """Return the labels, without which the function `name` has no result."""
    if y_true is None:
        raise TypeError(f"y_true is None, but {name} needs labels")
    return y_true
