"""From a public summary to its local function: at once, or for Dask input block by block."""

from collections.abc import Callable, Mapping
from typing import Any

from .._engine.keywords import Keywords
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
    if keywords.get("out") is not None:
        raise TypeError("out is for results with a value for each row, which a summary has not")
    if reduce_blocks := block_reducer(proba):
        return reduce_blocks(local, y_true, proba, columns, keywords, finish)
    check_dimensions(proba, keywords)
    result = local(y_true, proba, columns, keywords)
    return result if finish is None else finish(result)
