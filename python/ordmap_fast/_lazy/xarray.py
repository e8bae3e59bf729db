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
from .._errors import keyword
from .._intake import as_column, is_lazy
from .._intake.scale import label_list
from .._intake.spelling import Classes, column_sets
from .._intake.xarray import class_axis, class_names, in_row_order, is_xarray
from . import function_name

# Along the wrong dimension, the rows of the other kinds fail their own checks.
_KINDS_WITHOUT_A_TOTAL = ("logits", "weights", "corn")
_MANY_CLASSES = 100


def map_rows(
    compute: Callable[..., Any],
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    proba: xr.DataArray,
    keywords: Keywords,
) -> Any:
    """Return what `compute` gives for every row as a `DataArray`, or for several a `Dataset`."""
    classes = ClassDimension(proba, keywords)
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
    (step,) = Sweep(recipe, arguments, None, no_rows, classes.keywords).setup.plan.steps
    last = classes.dim if step.by_class else name
    if last in dims or last in coords:
        raise ValueError(f"the result gets the dimension {last!r}, which proba has too: rename it")
    entries = pd.Index(list(step.entries or ()), tupleize_cols=False)
    return xr.DataArray(xr.Variable((*dims, last), result), coords.assign({last: entries})).rename(
        None
    )


def reduce_blocks(
    summarise: Callable[..., Any],
    y_true: Any,
    proba: xr.DataArray,
    columns: Mapping[str, Any],
    keywords: Keywords,
    finish: Callable[[Any], Any] | None,
) -> Any:
    """Return the delayed summary of an xarray of Dask chunks."""
    from . import dask

    classes = ClassDimension(proba, keywords)
    columns = {name: classes.beside(values, name) for name, values in columns.items()}
    labels, work = classes.beside(y_true, "y_true"), partial(_summarise, summarise, classes.name_it)
    return dask.reduce_blocks(work, labels, classes.data, columns, classes.keywords, finish)


class ClassDimension:
    """Takes an xarray apart into plain arrays with the classes last."""

    def __init__(self, proba: xr.DataArray, keywords: Keywords) -> None:
        self.dim = proba.dims[class_axis(proba, keywords.get("axis", -1), keywords.get("dim"))]
        self.others = tuple(dim for dim in proba.dims if dim != self.dim)
        self.keywords: Keywords = {**keywords, "axis": -1, "dim": None}
        self._names = class_names(proba, self.dim)
        self.name_it, self._proba = partial(_named, self._names), proba
        classes = keywords.get("classes")
        if classes is not None:
            self._refuse_classes_elsewhere(label_list(classes, "classes"), keywords)
        elif _takes_the_last(keywords) and keywords.get("kind") in _KINDS_WITHOUT_A_TOTAL:
            self._refuse_rows_as_classes()

    def _refuse_classes_elsewhere(self, classes: list[Any], keywords: Keywords) -> None:
        """Refuse to go by position where a coordinate that is not being read spells the classes."""
        # Numbers may as well be those of months or leads, if the last dimension fits too.
        are_words = set(map(type, classes)) == {str}
        if not are_words and self._proba.sizes[self.dim] <= len(classes):
            return
        for name, own in self._proba.coords.items():
            if own.shape != (len(classes),):
                continue
            held = Classes(classes).of_each(own.values.tolist())
            if set(held) != set(classes):
                continue
            if are_words and column_sets(self._names or (), classes):
                return
            cause = f"the coordinate {name!r} of proba names the classes, but "
            if own.dims != (self.dim,):
                if _takes_the_last(keywords):
                    cure = keyword("dim", own.dims[0])
                    raise ValueError(cause + "is not along its last dimension: pass " + cure)
            elif held != classes and keywords.get("columns") is None:
                raise ValueError(cause + "is not their index: pass " + keyword("columns", held))

    def _refuse_rows_as_classes(self) -> None:
        """Refuse the last dimension where it looks like rows, and another one like the classes."""
        proba, size = self._proba, self._proba.sizes[self.dim]
        if _is_called_classes(self.dim):
            return
        likely = [dim for dim in self.others if _is_called_classes(dim)]
        are_times = self.dim in proba.indexes and proba[self.dim].dtype.kind == "M"
        if not likely and (are_times or size > _MANY_CLASSES):
            named = (dim for dim in self.others if class_names(proba, dim))
            likely = [dim for dim in named if are_times or proba.sizes[dim] < size]
        if likely:
            dim = min(likely, key=proba.sizes.__getitem__)
            raise ValueError(
                f"the classes of proba seem to lie along {dim!r}, and not along its last dimension:"
                " pass " + keyword("dim", dim) + ", or else " + keyword("dim", self.dim)
            )

    @property
    def data(self) -> Any:
        return self._proba.variable.transpose(..., self.dim).data

    def beside(self, values: Any, name: str) -> Any:
        """Return an argument that has a value for each row, in the order and shape of the rows."""
        proba = self._proba
        if is_xarray(values):
            sizes = {dim: proba.sizes[dim] for dim in self.others}
            own = in_row_order(values, name, sizes, proba.coords)
            # Cut before it is broadcast, it is never held at the size of all rows.
            chunks = {dim: proba.variable.chunksizes[dim] for dim in own.dims}
            return own.chunk(chunks).set_dims(sizes).data
        if isinstance(values, pd.Series) and len(self.others) == 1:
            as_column(values, name, proba.indexes.get(self.others[0]))  # Refuses a shuffled index.
        return values


def _takes_the_last(keywords: Keywords) -> bool:
    return keywords.get("dim") is None and "axis" not in keywords


def _is_called_classes(dim: Any) -> bool:
    return any(word in str(dim).casefold() for word in ("class", "categor"))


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


def _summarise(summarise: Any, name_it: Any, y_true: Any, block: Any, *others: Any) -> Any:
    return summarise(y_true, name_it(block), *others)
