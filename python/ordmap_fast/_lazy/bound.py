"""A call on Dask input, taken apart into its blocks and what is the same for all of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import dask.array as da
import numpy as np

from .._engine.batches import Subtotal
from .._engine.binding import Binding, Excerpt, bind
from .._engine.keywords import EXCERPT
from .._engine.model import Model, all_rows, blaming, called, is_constant
from .._intake import is_lazy
from .._intake.declared import order_of
from .._intake.queries import refuse_query
from . import deferred
from .blocks import Blocks
from .pairing import is_frame, split

Summarise = Callable[[Any, Mapping[Any, Model], Mapping[str, Any]], Any]
"""Gives a result for the labels, the models and the other columns of some rows."""


@dataclass(frozen=True)
class BoundCall:
    """What each block needs besides its rows.

    Attributes:
        models: Each with its keywords. Only a constant forecast has its `proba`.
        bindings: Those of the models, in their order.
        columns: The names of the other arguments for each row, given or not.
        no_rows: The arguments of a block without rows, which is Dask's meta.
    """

    models: dict[Any, Model]
    bindings: list[Binding]
    columns: list[str]
    no_rows: dict[str, Any]

    def subtotal(
        self, summarise: Summarise, rows: Mapping[str, Any], first_row: int = 0
    ) -> Subtotal:
        """Return the subtotal of a block, whose arguments are `rows`."""
        excerpts = [Excerpt(binding, first_row) for binding in self.bindings]
        models = {}
        for (name, model), excerpt in zip(self.models.items(), excerpts, strict=True):
            proba = rows.get(called(name), model.proba)
            models[name] = Model(proba, model.keywords | {EXCERPT: excerpt}, model.names)
        columns = {name: rows.get(name) for name in self.columns}
        return Subtotal.of(summarise(rows.get("y_true"), models, columns), *excerpts)

    def judged(self, total: Subtotal) -> Any:
        """Return the summary of all blocks, unless they show a mix-up in one of the models."""
        return total.judged(*map(blaming, self.models))


def bound(
    y_true: Any, models: Mapping[Any, Model], columns: Mapping[str, Any]
) -> tuple[BoundCall, Blocks]:
    """Bind each model, and cut every argument where the first Dask model is cut."""
    has_classes = all(model.keywords.get("classes") is not None for model in models.values())
    order = None if has_classes else order_of(y_true)
    given = {n: v for n, v in {"y_true": y_true, **columns}.items() if v is not None}
    no_rows: dict[str, Any] = {name: np.empty(0, np.intp) for name in given}
    kept, bindings, probas = {}, [], {}
    for name, model in models.items():
        model = model._replace(keywords=deferred(model.keywords))
        with blaming(name):
            model, varies = _classes_last(model, order)
            first_rows = _no_rows(model.proba) if varies else model.proba
            bindings.append(bind(first_rows, order, model.keywords, model.names))
        if varies:
            probas[called(name)], no_rows[called(name)] = model.proba, first_rows
        kept[name] = model._replace(proba=None) if varies else model
    return BoundCall(kept, bindings, list(columns), no_rows), split(probas, given)


def _classes_last(model: Model, order: list[Any] | None) -> tuple[Model, bool]:
    """Return the model in a form that can be cut, and whether it is not a constant forecast."""
    proba, keywords = model.proba, model.keywords
    if is_frame(proba):
        if proba.ndim == 1 and proba.dtype == "string":
            raise TypeError(
                "proba is a column of text, which Dask makes of lists and dictionaries: build the"
                ' frame after dask.config.set({"dataframe.convert-string": False})'
            )
        return model, True
    if is_lazy(proba):
        array = da.moveaxis(proba, keywords.get("axis", -1), -1).rechunk({-1: -1})
        return Model(array, keywords | {"axis": -1}, model.names), True
    refuse_query(proba, "proba")
    matrix = model.opened()
    array = all_rows(matrix, keywords, order)
    if is_constant(matrix):
        return model.as_array(array[0], matrix.names), False
    if matrix.coords is not None:
        raise TypeError("an xarray has no coordinates in common with Dask: pass proba.data")
    if matrix.index is None:
        return model.as_array(array.reshape(*matrix.shape, -1), matrix.names), True
    import pandas as pd

    return model.as_array(pd.DataFrame(array, matrix.index, copy=False), matrix.names), True


def _no_rows(proba: Any) -> Any:
    if is_frame(proba):
        return proba._meta
    array = proba if is_lazy(proba) else np.asarray(proba)
    return np.empty((0, array.shape[-1]), array.dtype)
