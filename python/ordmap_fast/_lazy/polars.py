"""Polars expressions: the local function, run on each batch of a query."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import polars as pl

from .._engine.keywords import Keywords
from .._engine.request import Recipe
from . import deferred, function_name

# Polars moves a filter ahead of earlier filters and joins, where ours would refuse rows that the
# query leaves out, unless a part of it is known to raise errors. This part is, and costs nothing.
_FALLIBLE = pl.lit([False]).list.get(0, null_on_oob=False)


def map_rows(
    compute: Callable[..., Any],
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: pl.Expr,
    keywords: Keywords,
) -> pl.Expr:
    """Return an expression for what `compute` gives, with a struct in place of a frame."""
    if not (y_true is None or isinstance(y_true, pl.Expr)):
        raise TypeError("proba is a Polars expression, so y_true must be one too, such as pl.col()")
    labels = {} if y_true is None else {"y_true": y_true}
    rows = pl.struct(proba=pl.struct(proba), fallible=_FALLIBLE, **labels)  # type: ignore[call-overload]
    work = partial(_compute, partial(compute, recipe, deepcopy(arguments)), deferred(keywords))
    name = function_name(recipe)
    dtype = pl.dtype_of(rows.map_batches(partial(_sample, work, name == "score")))
    return rows.map_batches(partial(_on_batch, work), dtype, is_elementwise=True).alias(name)


def _compute(compute: Any, keywords: Keywords, rows: pl.Series) -> pl.Series:
    frame = rows.struct.unnest()
    proba = frame["proba"].struct.unnest()
    result = compute(frame.get_column("y_true", default=None), proba, keywords)
    return result.to_struct() if isinstance(result, pl.DataFrame) else result


def _sample(work: Any, several: bool, made_up: pl.Series) -> pl.Series:
    """Run on no rows, which shows the type of the result for the types of the query's columns."""
    try:
        return work(made_up.clear())
    except (TypeError, ValueError):  # Polars would hide the message. The first batch raises it.
        blank = pl.Series(dtype=pl.Float64)
        return blank.to_frame().to_struct() if several else blank


def _on_batch(work: Any, rows: pl.Series) -> pl.Series:
    work(rows.clear())  # What the types alone do not settle could differ from batch to batch.
    try:
        return work(rows)
    except ValueError as error:
        raise ValueError(f"in a batch of the query: {error}") from error
