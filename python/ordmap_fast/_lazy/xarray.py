"""xarrays: results get the dimensions and coordinates of the rows, and are lazy if those are."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from .._engine.keywords import Keywords
from .._engine.model import SOLE, Model, blaming, called, is_constant
from .._engine.request import Recipe
from .._engine.sweep import Sweep
from .._errors import keyword
from .._intake import is_lazy
from .._intake.row_order import refuse_shuffled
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

        rows = _Rows(classes.sizes, proba.coords, proba.variable.chunksizes)
        labels, array = rows.beside(y_true, "y_true"), proba.variable.transpose(..., classes.dim)
        result = dask.map_rows(
            compute, recipe, arguments, labels, array.data, classes.keywords, classes.names
        )
    else:
        result = compute(recipe, arguments, y_true, proba, keywords)
    if keywords.get("out") is not None:
        return result
    dims, name = tuple(classes.sizes), function_name(recipe)
    coords = proba.coords.to_dataset().drop_dims([classes.dim], errors="ignore").coords
    if isinstance(result, dict):
        return xr.Dataset({key: (dims, own) for key, own in result.items()}, coords)
    if np.ndim(result) == len(dims):
        return xr.DataArray(result, coords, dims, name)
    no_rows = np.empty((0, proba.sizes[classes.dim]))
    sweep = Sweep(recipe, arguments, None, no_rows, classes.keywords, classes.names)
    (step,) = sweep.setup.plan.steps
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
    models: Mapping[Any, Model],
    columns: Mapping[str, Any],
    finish: Callable[[Any], Any] | None,
) -> Any:
    """Return the delayed summary of models of which one at least is an xarray of Dask chunks."""
    from . import dask

    named = {}
    for name, model in models.items():
        if is_xarray(model.proba) and (name is SOLE or model.proba.ndim > 1):
            with blaming(name):
                named[name] = ClassDimension(model.proba, model.keywords)
    rows, plain = _rows_of(y_true, models, named), dict(models)
    for name, model in models.items():
        if name in named:
            dim, bare = model.class_dimension()
            array = rows.with_classes(dim, bare.sizes[dim]).beside(bare, called(name))
            plain[name] = model.as_array(array, named[name].names)
        elif not is_xarray(model.proba):
            rows.check_index(model.proba, called(name))
    columns = {name: rows.beside(values, name) for name, values in columns.items()}
    return dask.reduce_blocks(summarise, rows.beside(y_true, "y_true"), plain, columns, finish)


class _Rows(NamedTuple):
    """The dimensions of the rows with their sizes, their coordinates, and Dask's chunks."""

    sizes: dict[Any, int]
    coords: Any
    chunks: Mapping[Any, Any]

    def with_classes(self, dim: Any, count: int) -> "_Rows":
        """Return the entries of a model, whose classes are one more dimension in one chunk."""
        return _Rows(self.sizes | {dim: count}, self.coords, {**self.chunks, dim: -1})

    def beside(self, values: Any, name: str) -> Any:
        """Return an argument that has a value for each row, in the order and shape of the rows."""
        if not is_xarray(values):
            self.check_index(values, name)
            return values
        variable = in_row_order(values, name, self.sizes, self.coords)
        # Cut before it is broadcast, it is never held at the size of all rows.
        chunks = {dim: self.chunks.get(dim, -1) for dim in variable.dims}
        return variable.chunk(chunks).set_dims(self.sizes).data

    def check_index(self, values: Any, name: str) -> None:
        """Refuse a pandas index that has the coordinate of the rows in another order."""
        if isinstance(values, pd.Series | pd.DataFrame) and len(self.sizes) == 1:
            (dim,) = self.sizes
            if dim in self.coords.indexes:
                refuse_shuffled(values.index, name, self.coords.indexes[dim], "proba")


def _rows_of(
    y_true: Any, models: Mapping[Any, Model], named: Mapping[Any, "ClassDimension"]
) -> _Rows:
    """Return the rows of the first xarray, as in memory, in the chunks of the first lazy one."""
    xarrays = [models[name].proba for name in named]
    lazy = [proba for proba in xarrays if is_lazy(proba.data)]
    chunks = lazy[0].variable.chunksizes if lazy else {}
    others = (model for model in models.values() if not is_xarray(model.proba))
    if is_xarray(y_true) and any(is_lazy(m.proba) or not is_constant(m.opened()) for m in others):
        # A plain array pairs with the labels by position, so their order rules.
        return _Rows(dict(y_true.sizes), y_true.coords, chunks)
    return _Rows(next(iter(named.values())).sizes, xarrays[0].coords, chunks)


class ClassDimension:
    """The dimension of an xarray's classes, unless they seem to lie along another.

    Attributes:
        names: Those of the classes.
        sizes: Those of the other dimensions.
        keywords: Those for a plain array with the classes last.
    """

    def __init__(self, proba: xr.DataArray, keywords: Keywords) -> None:
        self.dim = proba.dims[class_axis(proba, keywords.get("axis", -1), keywords.get("dim"))]
        self.sizes = {dim: size for dim, size in proba.sizes.items() if dim != self.dim}
        self.keywords: Keywords = {**keywords, "axis": -1, "dim": None}
        self.names, self._proba = class_names(proba, self.dim), proba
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
            if are_words and column_sets(self.names or (), classes):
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
        likely = [dim for dim in self.sizes if _is_called_classes(dim)]
        are_times = self.dim in proba.indexes and proba[self.dim].dtype.kind == "M"
        if not likely and (are_times or size > _MANY_CLASSES):
            named = (dim for dim in self.sizes if class_names(proba, dim))
            likely = [dim for dim in named if are_times or proba.sizes[dim] < size]
        if likely:
            dim = min(likely, key=proba.sizes.__getitem__)
            raise ValueError(
                f"the classes of proba seem to lie along {dim!r}, and not along its last dimension:"
                " pass " + keyword("dim", dim) + ", or else " + keyword("dim", self.dim)
            )


def _takes_the_last(keywords: Keywords) -> bool:
    return keywords.get("dim") is None and "axis" not in keywords


def _is_called_classes(dim: Any) -> bool:
    return any(word in str(dim).casefold() for word in ("class", "categor"))
