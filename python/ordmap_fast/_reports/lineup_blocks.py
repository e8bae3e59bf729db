"""Several models of which some are Dask collections, brought into the same blocks of rows."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np

from .._engine.keywords import Keywords
from .._engine.setup import scale_given
from .._intake import Matrix, open_column
from .._intake.scale import resolve_scale
from .._intake.xarray import is_xarray
from .._lazy import block_reducer
from .keys import key_columns
from .lineup import check_indexes
from .model import Model, all_rows, blaming, called, is_constant
from .summarising import summarised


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
        if name in matrices and is_constant(matrices[name]):
            kept[name] = own._replace(proba=deepcopy(model.proba))
        elif name != lead:
            pieces, names = _taken_apart(model, matrices.get(name))
            parts[name] = [f"{called(name)}, column {k}" for k in range(len(pieces))]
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
            if is_constant(matrix) or (beside_xarray and matrix.coords is not None):
                continue
            if matrix.coords is not None:
                raise TypeError("an xarray has no coordinates in common with Dask: pass proba.data")
            for key, values in columns.items():
                if values is not None and not block_reducer(values):
                    open_column(values, key, matrix)
    check_indexes([(name, matrix.index) for name, matrix in matrices.items() if not matrix.dims])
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
    array = all_rows(matrix, model.keywords, None)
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
