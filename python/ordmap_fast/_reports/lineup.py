"""Several models' predictions of the same rows, paired as labels are paired with one model's."""

from collections.abc import Mapping
from copy import copy
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from .._engine.binding import declared_order, excerpt_in
from .._engine.model import Model, all_rows, blaming, called, is_constant
from .._engine.request import Recipe
from .._engine.sweep import Sweep
from .._errors import brief, keyword
from .._intake import Column, Matrix, as_column, open_column
from .._intake.row_order import refuse_shuffled
from .._intake.xarray import aligned, describe, is_xarray
from .._lazy import check_dimensions
from .shared_names import SharedNames, stated_first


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
            if matrices[name].dims:
                check_dimensions(model.proba, model.keywords)
    full = {name: matrix for name, matrix in matrices.items() if not is_constant(matrix)}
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
    order = _shared_order(labels, models)
    classes = None if order else next(filter(None, brought), None)

    sweeps: dict[Any, Sweep] = {}
    names = {name: _column_names(model, matrices[name]) for name, model in models.items()}
    shared_names = SharedNames(order, list(names.values()))
    for name in stated_first(models):
        model, matrix = models[name], matrices[name]
        if model.keywords.get("classes") is None:
            model = model._replace(keywords=model.keywords | {"classes": classes})
        if name not in full:
            with blaming(name):
                row = all_rows(matrix, model.keywords, order)[0]
            model = model.as_array(np.broadcast_to(row, (*shape, len(row))), matrix.names)
        elif rows is not None and matrix.coords is not None:
            with blaming(lead):
                model = model.as_array(_on_rows(model, called(name), rows), matrix.names)
        with blaming(name):
            sweep_with = partial(Sweep, recipe, arguments, y_true, model.proba)
            sweeps[name] = shared_names.sweep(name, model, names[name], sweep_with)
            opened = {key: open_column(v, key, sweeps[name].matrix) for key, v in given.items()}
    sweeps = {name: sweeps[name] for name in models}
    indexes = {name: sweep.matrix.index for name, sweep in sweeps.items()}
    _check_indexes([*indexes.items(), (lead, rows and rows.index)])
    _check_scales(sweeps)
    return sweeps, opened


def _column_names(model: Model, matrix: Matrix) -> list[Any] | None:
    """Return the names of a model's columns. A batch may have left them in its binding."""
    excerpt = excerpt_in(model.keywords)
    return model.names or matrix.names or (None if excerpt is None else excerpt.binding.names)


def _shared_order(labels: Column, models: Mapping[Any, Model]) -> list[Any] | None:
    """Return the scale that the labels declare. A batch's were bound with the first model."""
    first, *others = (excerpt_in(model.keywords) for model in models.values())
    order = declared_order(labels, first)
    for excerpt in filter(None, others):
        excerpt.binding = excerpt.binding._replace(order=order)
    return order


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


def _check_indexes(indexes: list[tuple[Any, Any]]) -> None:
    """Refuse models whose pandas indexes show that their rows are in different orders."""
    known = [(name, index) for name, index in indexes if index is not None]
    for (name, index), (other, own) in combinations(known, 2):
        with blaming(name):
            refuse_shuffled(own, called(other), index, "proba")


def _check_scales(sweeps: Mapping[Any, Sweep]) -> None:
    (first, scale), *others = ((name, sweep.setup.scale) for name, sweep in sweeps.items())
    for name, own in others:
        if list(own.classes) != list(scale.classes):
            raise ValueError(
                f"{called(name)} has the classes {brief(own.classes)}, but {called(first)} has"
                f" {brief(scale.classes)}: pass "
                + keyword("classes")
                + ", and "
                + keyword("columns")
                + " for a model that lacks some"
            )
