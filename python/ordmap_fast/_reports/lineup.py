"""Several models' predictions of the same rows, paired as labels are paired with one model's."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from functools import partial
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from .._backends.blocks import as_matrix
from .._backends.plan import THRESHOLD_KINDS
from .._engine.keywords import Keywords
from .._engine.pieces import split
from .._engine.request import Recipe
from .._engine.setup import scale_given
from .._engine.sweep import Sweep
from .._errors import Message, RowError, brief, keyword
from .._intake import Column, Matrix, as_column, open_column, open_matrix
from .._intake.scale import resolve_scale
from .._intake.xarray import aligned, class_axis, describe, is_xarray
from .._lazy import block_reducer
from .adding import summarised
from .keys import key_columns

_OWN_KEYWORDS = ("kind", "columns", "calibration", "repair", "axis", "dim", "sum_tolerance")


class Model(NamedTuple):
    """Predictions, the keywords that say how to read them, and the names of an array's columns."""

    proba: Any
    keywords: Any
    names: list[Any] | None = None

    def opened(self) -> Matrix:
        proba = self.proba
        rank = np.ndim(proba[:1]) if isinstance(proba, list | tuple) else getattr(proba, "ndim", 0)
        # A constant forecast has one axis, whichever holds the classes of the other models.
        own = {} if rank == 1 else self.keywords
        return open_matrix(proba, own.get("axis", -1), own.get("dim"))

    def class_dimension(self) -> tuple[Any, Any]:
        """Return that of an xarray, and the xarray without its coordinates along it."""
        proba, own = self.proba, self.keywords
        dim = proba.dims[class_axis(proba, own.get("axis", -1), own.get("dim"))]
        return dim, proba.drop_vars([key for key, c in proba.coords.items() if dim in c.dims])

    def as_array(self, array: np.ndarray, names: list[Any] | None) -> "Model":
        """Return the model with other memory, whose last axis holds the columns."""
        return Model(array, self.keywords | {"axis": -1, "dim": None}, self.names or names)


def models_given(models: Any, keywords: Keywords) -> dict[Any, Model]:
    """Return each model with the keywords of the call, and over those its own."""
    if not isinstance(models, Mapping):
        raise TypeError(
            f"models must be a dictionary of names and predictions, not {type(models).__name__}"
        )
    if len(models) < 2:
        raise ValueError(f"comparing needs a baseline and another model, not {list(models)}")
    found = {}
    for name, given in models.items():
        own = dict(given) if isinstance(given, Mapping) else {"proba": given}
        if "proba" not in own or own.keys() - {"proba", *_OWN_KEYWORDS}:
            raise TypeError(
                f"{_called(name)} is a dictionary, so it needs 'proba' and may have any of"
                f" {list(_OWN_KEYWORDS)}, not {brief(list(own))}"
            )
        found[name] = Model(own.pop("proba"), {**keywords, **own})
    return found


@contextmanager
def blaming(name: Any) -> Iterator[None]:
    """Make an error say which model it is about."""
    try:
        yield
    except RowError as error:
        argument = _called(name) if error.argument == "proba" else error.argument
        raise RowError(error.row, error.cause, argument, error.column) from None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        cause = next((text for text in error.args if isinstance(text, Message)), str(error))
        raise kind(f"with {_called(name)} as proba: " + cause) from error


def _called(name: Any) -> str:
    return f"models[{name!r}]"


def lined_up(
    recipe: Recipe,
    arguments: tuple[Any, ...],
    y_true: Any,
    models: Mapping[Any, Model],
    columns: Mapping[str, Any],
) -> tuple[dict[Any, Sweep], dict[str, Column]]:
    """Return a sweep for each model and the opened `columns`, all with their rows in one order."""
    matrices = {}
    for name, model in models.items():
        with blaming(name):
            matrices[name] = model.opened()
    full = {name: matrix for name, matrix in matrices.items() if not _is_constant(matrix)}
    lead, rows = _rows(y_true, full)
    given = {"y_true": y_true} | {name: v for name, v in columns.items() if v is not None}
    if rows is not None:
        with blaming(lead):
            given = {n: aligned(v, n, rows) if is_xarray(v) else v for n, v in given.items()}
            for name, values in given.items():
                open_column(values, name, rows)
    y_true = given.pop("y_true")
    labels = as_column(y_true, "y_true")
    shape = next((matrix.shape for matrix in full.values()), labels.shape)
    shape = shape if rows is None else rows.shape
    brought = (getattr(m.keywords.get("calibration"), "classes", None) for m in models.values())
    classes = None if labels.order else next(filter(None, brought), None)

    sweeps = {}
    for name, model in models.items():
        matrix = matrices[name]
        if name not in full:
            with blaming(name):
                row = _numbers(matrix, _reading(model, classes, labels.order), labels.order)[0]
            model = model.as_array(np.broadcast_to(row, (*shape, len(row))), matrix.names)
        elif rows is not None and matrix.coords is not None:
            with blaming(lead):
                model = model.as_array(_on_rows(model, _called(name), rows), matrix.names)
        with blaming(name):
            sweeps[name] = Sweep(
                recipe, arguments, y_true, model.proba, _reading(model, classes, labels.order)
            )
            opened = {key: open_column(v, key, sweeps[name].matrix) for key, v in given.items()}
    indexes = {name: sweep.matrix.index for name, sweep in sweeps.items()}
    _check_indexes([*indexes.items(), (lead, rows and rows.index)])
    _check_scales(sweeps)
    return sweeps, opened


def _is_constant(matrix: Matrix) -> bool:
    return matrix.shape in ((), (1,))


def _numbers(matrix: Matrix, keywords: Any, declared: Any) -> np.ndarray:
    """Return a copy of all rows."""
    if not matrix.width_known:
        own = keywords.get("columns"), declared, keywords.get("kind", "proba")
        matrix.settle(scale_given(keywords, declared), *own)
    size = math.prod(matrix.shape)
    array = np.empty((size, matrix.width), matrix.dtype)
    for start, stop in split(0, size, matrix.cuts, size + 1):
        array[start:stop] = as_matrix(matrix.read(start, stop), slice(0, stop - start))
    return array


def _rows(y_true: Any, matrices: Mapping[Any, Matrix]) -> tuple[Any, Matrix | None]:
    """Return the model that xarrays are aligned with, and the dimensions of its rows."""
    named = [name for name, matrix in matrices.items() if matrix.coords is not None]
    plain = [name for name in matrices if name not in named]
    if not named:
        return None, None
    if not (plain and is_xarray(y_true)):
        return named[0], matrices[named[0]]
    rows = copy(matrices[plain[0]])  # It pairs with the labels by position, so their order rules.
    describe(rows, y_true.expand_dims("\0", -1), -1)
    rows.shape = y_true.shape
    return plain[0], rows


def _on_rows(model: Model, name: str, rows: Matrix) -> np.ndarray:
    """Align an xarray as labels are, taking its class dimension for one more of the rows'."""
    (dim, proba), cells = model.class_dimension(), copy(rows)
    cells.dims, cells.shape = (*rows.dims, dim), (*rows.shape, proba.sizes[dim])
    return aligned(proba, name, cells)


def _reading(model: Model, classes: Any, declared: Any) -> Any:
    """Return the keywords, with any calibration's classes, and what the columns' names said."""
    own = dict(model.keywords)
    if own.get("classes") is None:
        own["classes"] = classes
    if model.names:
        kind, width = own.get("kind", "proba"), model.proba.shape[-1]
        given = scale_given(own, declared)
        scale = resolve_scale(given, own.get("columns"), declared, model.names, width, kind)
        if not (scale.by_position or kind in THRESHOLD_KINDS):
            own["columns"] = [scale.classes[slot] for slot in scale.slots]
    return own


def _check_indexes(indexes: list[tuple[Any, Any]]) -> None:
    known = [(name, index) for name, index in indexes if index is not None]
    for (name, index), (other, own) in combinations(known, 2):
        import pandas as pd

        with blaming(name):
            series = pd.Series(np.broadcast_to(0, len(own)), own, copy=False)
            as_column(series, _called(other), index)


def _check_scales(sweeps: Mapping[Any, Sweep]) -> None:
    (first, scale), *others = ((name, sweep.setup.scale) for name, sweep in sweeps.items())
    for name, own in others:
        if list(own.classes) != list(scale.classes):
            raise ValueError(
                f"{_called(name)} has the classes {brief(own.classes)}, but {_called(first)} has"
                f" {brief(scale.classes)}: pass "
                + keyword("classes")
                + ", and "
                + keyword("columns")
                + " for a model that lacks some"
            )


def summarised_together(
    local: Callable[..., Any], y_true: Any, models: Mapping[Any, Model], columns: Mapping[str, Any]
) -> Any:
    """Return ``local(y_true, models, columns)``, as `summarised` does for one model.

    The first Dask model sets the blocks. The others travel beside it as labels do, by the column.
    """
    lazy = [name for name, model in models.items() if block_reducer(model.proba)]
    lead = max(lazy or list(models)[:1], key=lambda name: is_xarray(models[name].proba))
    proba, keywords, _ = models[lead]
    if not lazy:
        return summarised(lambda *_: local(y_true, models, columns), y_true, proba, {}, keywords)
    beside, parts, kept = dict(columns), {}, {}
    eager = {name: model for name, model in models.items() if name not in lazy}
    matrices = _in_memory(eager, {"y_true": y_true, **columns}, is_xarray(proba))
    for name, model in models.items():
        # The caller may change a list before it is computed.
        own = kept[name] = Model(None, deepcopy(model.keywords))
        if name in matrices and _is_constant(matrices[name]):
            kept[name] = own._replace(proba=deepcopy(model.proba))
        elif name != lead:
            pieces, names = _taken_apart(model, matrices.get(name))
            parts[name] = [f"{_called(name)}, column {k}" for k in range(len(pieces))]
            beside |= dict(zip(parts[name], pieces, strict=True))
            kept[name] = own._replace(names=names)
    return summarised(partial(_on_block, local, lead, kept, parts), y_true, proba, beside, keywords)


def _in_memory(
    models: Mapping[Any, Model], columns: Mapping[str, Any], beside_xarray: bool
) -> dict[Any, Matrix]:
    """Open the models that are not lazy, and check the indexes that Dask's blocks would lose."""
    matrices = {}
    for name, model in models.items():
        with blaming(name):
            matrix = matrices[name] = model.opened()
            if _is_constant(matrix) or (beside_xarray and matrix.coords is not None):
                continue
            if matrix.coords is not None:
                raise TypeError("an xarray has no coordinates in common with Dask: pass proba.data")
            for key, values in columns.items():
                if values is not None and not block_reducer(values):
                    open_column(values, key, matrix)
    _check_indexes([(name, matrix.index) for name, matrix in matrices.items() if not matrix.dims])
    return matrices


def _taken_apart(model: Model, matrix: Matrix | None) -> tuple[list[Any], list[Any] | None]:
    """Return the columns, and their names. A column of lists stays whole."""
    proba = model.proba
    if is_xarray(proba):
        dim, bare = model.class_dimension()
        names = proba.indexes[dim].tolist() if dim in proba.indexes else None
        return [bare.isel({dim: k}) for k in range(proba.sizes[dim])], names
    if hasattr(type(proba), "columns") or hasattr(proba, "column_names"):
        columns = key_columns(proba)
        return list(columns.values()), list(columns) if len(columns) > 1 else None
    if hasattr(proba, "loc"):
        return [proba], None
    if matrix is None:
        array = np.moveaxis(proba, model.keywords.get("axis", -1), 0)
        return [array[k] for k in range(len(array))], None
    array = _numbers(matrix, model.keywords, None)
    return [column.reshape(matrix.shape) for column in array.T], matrix.names


def _on_block(
    local: Callable[..., Any],
    lead: Any,
    models: Mapping[Any, Model],
    parts: Mapping[Any, list[str]],
    y_true: Any,
    proba: Any,
    beside: Mapping[str, Any],
    keywords: Keywords,
) -> Any:
    columns, whole = dict(beside), {}
    shared = {key: keywords.get(key) for key in ("classes", "threads")}
    for name, model in models.items():
        if name == lead:
            whole[name] = Model(proba, keywords)
            continue
        if name in parts:
            pieces = [np.asarray(columns.pop(key)) for key in parts[name]]
            lists = len(pieces) == 1 and (pieces[0].dtype == object or not pieces[0].size)
            array = pieces[0].ravel().tolist() if lists else np.moveaxis(np.stack(pieces), 0, -1)
            model = model.as_array(array, None)
        if model.keywords.get("classes") is None and shared["classes"] is not None:
            _check_declared(name, model, shared["classes"])
        whole[name] = model._replace(keywords=model.keywords | shared)
    return local(y_true, whole, columns)


def _check_declared(name: Any, model: Model, order: Any) -> None:
    """Blocks get the labels' order as `classes`, but it is held to stricter rules than those."""
    with blaming(name):
        matrix, own = model.opened(), model.keywords
        if matrix.width_known:
            names, kind = model.names or matrix.names, own.get("kind", "proba")
            resolve_scale(
                scale_given(own, order), own.get("columns"), order, names, matrix.width, kind
            )
