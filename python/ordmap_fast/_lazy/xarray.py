"""xarrays: results get the dimensions and coordinates of the rows, and are lazy if those are."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from .._engine.keywords import Keywords
from .._engine.request import Recipe
from .._engine.sweep import Sweep
from .._intake import as_column, is_lazy
from .._intake.xarray import class_axis, is_xarray, lined_up
from . import function_name


def map_rows(
    compute: Callable[..., Any],
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: xr.DataArray,
    keywords: Keywords,
) -> Any:
    """Return what `compute` gives for every row as a `DataArray`, or for several a `Dataset`."""
    classes = _ClassDimension(proba, keywords)
    if is_lazy(proba.data):
        from . import dask

        labels, work = classes.beside(y_true, "y_true"), partial(_compute, compute, classes.name_it)
        result = dask.map_rows(work, recipe, arguments, labels, classes.data, classes.keywords)
    else:
        result = compute(recipe, arguments, y_true, proba, keywords)
    if keywords.get("out") is not None:
        return result
    dims, name = classes.others, function_name(recipe)
    coords = proba.coords.to_dataset().drop_dims([classes.dim], errors="ignore").coords
    if isinstance(result, dict):
        return xr.Dataset({key: (dims, own) for key, own in result.items()}, coords)
    if np.ndim(result) == len(dims):
        return xr.DataArray(result, coords, dims, name)
    no_rows = classes.name_it(np.empty((0, proba.sizes[classes.dim])))
    setup = Sweep(recipe, arguments, None, no_rows, classes.keywords).setup
    last = classes.dim if recipe(setup.context, *arguments).axis == "classes" else name  # type: ignore[union-attr]
    if last in dims or last in coords:
        raise ValueError(f"the result gets the dimension {last!r}, which proba has too: rename it")
    (form,) = setup.results.values()
    entries = pd.Index(list(form.names), tupleize_cols=False)
    return xr.DataArray(xr.Variable((*dims, last), result), coords.assign({last: entries})).rename(
        None
    )


def reduce_blocks(
    summarize: Callable[..., Any],
    y_true: Any,
    proba: xr.DataArray,
    columns: Mapping[str, Any],
    keywords: Keywords,
    finish: Callable[[Any], Any] | None,
) -> Any:
    """Return the delayed summary of an xarray of Dask chunks."""
    from . import dask

    classes = _ClassDimension(proba, keywords)
    columns = {name: classes.beside(values, name) for name, values in columns.items()}
    labels, work = classes.beside(y_true, "y_true"), partial(_summarize, summarize, classes.name_it)
    return dask.reduce_blocks(work, labels, classes.data, columns, classes.keywords, finish)


class _ClassDimension:
    """Takes an xarray apart into plain arrays with the classes last."""

    def __init__(self, proba: xr.DataArray, keywords: Keywords) -> None:
        self.dim = proba.dims[class_axis(proba, keywords.get("axis", -1), keywords.get("dim"))]
        self.others = tuple(dim for dim in proba.dims if dim != self.dim)
        self.keywords: Keywords = {**keywords, "axis": -1, "dim": None}
        index = proba.indexes.get(self.dim)
        self.name_it = partial(_named, None if index is None else index.tolist())
        self._proba = proba

    @property
    def data(self) -> Any:
        return self._proba.variable.transpose(..., self.dim).data

    def beside(self, values: Any, name: str) -> Any:
        """Return an argument that has a value for each row, in the order and shape of the rows."""
        proba = self._proba
        if is_xarray(values):
            sizes = {dim: proba.sizes[dim] for dim in self.others}
            own = lined_up(values, name, sizes, proba.coords)
            # Cut before it is broadcast, it is never held at the size of all rows.
            chunks = {dim: proba.variable.chunksizes[dim] for dim in own.dims}
            return own.chunk(chunks).set_dims(sizes).data
        if isinstance(values, pd.Series) and len(self.others) == 1:
            as_column(values, name, proba.indexes.get(self.others[0]))  # Refuses a shuffled index.
        return values


def _named(names: list[Any] | None, block: np.ndarray) -> Any:
    """Return a block with the names of its classes."""
    if names is None:
        return block
    dims = [*(f"rows_{axis}" for axis in range(block.ndim - 1)), "classes"]
    return xr.DataArray(block, {"classes": pd.Index(names, tupleize_cols=False)}, dims)


def _compute(
    compute: Any, name_it: Any, recipe: Recipe, arguments: Any, y_true: Any, block: Any, own: Any
) -> Any:
    return compute(recipe, arguments, y_true, name_it(block), own)


def _summarize(summarize: Any, name_it: Any, y_true: Any, block: Any, *others: Any) -> Any:
    return summarize(y_true, name_it(block), *others)
