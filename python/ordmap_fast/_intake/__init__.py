"""Turning any container into typed rows that a backend can read, in place where possible."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from .arrays import ArrayColumn, ArrayMatrix, array_column
from .column import Column
from .device import DeviceColumn, DeviceMatrix, place_of
from .matrix import Matrix, without_axis
from .mismatch import mismatch
from .objects import object_matrix
from .queries import is_query, refuse_query
from .row_order import arguments_of, check_row_order
from .tracing import refuse_traced
from .xarray import aligned, class_axis, is_xarray

__all__ = [
    "Column",
    "Matrix",
    "as_column",
    "is_lazy",
    "library_of_type",
    "open_column",
    "open_matrix",
]

_WRAPPERS = {("polars", "Expr"): "expression", ("xarray", "DataArray"): "xarray"}


def is_lazy(values: Any) -> bool:
    """Return whether `values` is a Dask array, frame or series."""
    return library_of_type(type(values)) == "dask"  # type: ignore[arg-type]


@lru_cache
def library_of_type(container: type) -> str | None:
    """Return whose container this is, without importing anything."""
    for base in container.__mro__:
        if base.__module__.startswith(("dask.array", "dask.dataframe")):
            return "dask"
        package = base.__module__.partition(".")[0]
        if package == "pandas" and hasattr(container, "__array__"):
            return package
        if package == "polars" and base.__name__ in ("DataFrame", "Series"):
            return package
        if (package, base.__name__) in _WRAPPERS:
            return _WRAPPERS[package, base.__name__]
    if hasattr(container, "ndim"):  # An array may speak Arrow too, but as one flat column.
        return None
    speaks_arrow = any(hasattr(container, f"__arrow_c_{form}__") for form in ("stream", "array"))
    return "arrow" if speaks_arrow else None


@lru_cache
def _opener(container: type, role: str) -> Callable[..., Any] | None:
    """Return `pandas_matrix`, `arrow_column` or the like, importing its module on first use."""
    library = library_of_type(container)
    if library == "expression":
        raise TypeError(
            "a Polars expression serves only as proba and y_true together, in a function of each"
            " row: collect the query, and pass its columns"
        )
    if library in (None, "xarray"):
        return None
    return getattr(import_module(f"{__name__}.{library}"), f"{library}_{role}")


def open_matrix(proba: Any, axis: int, dim: Any = None) -> Matrix:
    """Open the predictions."""
    if dim is not None:
        axis = class_axis(proba, axis, dim)
    if type(proba) is np.ndarray and proba.ndim > 1 and proba.dtype.kind != "O":
        return ArrayMatrix(proba, axis)
    if type(proba) is list and proba and library_of_type(type(proba[0])) == "expression":  # type: ignore[arg-type]
        raise TypeError("proba must be one Polars expression, not a list: pass pl.struct(proba)")
    opener = _opener(type(proba), "matrix")  # type: ignore[arg-type]
    if opener is None:
        refuse_traced(proba, "proba")
        place = place_of(proba)
        return DeviceMatrix(proba, axis, place) if place else object_matrix(proba, axis)
    matrix = without_axis(opener(proba), axis)
    if is_query(proba):  # It may be read, but no other argument may pair with it.
        arguments_of(matrix)["proba"] = proba
    return matrix


def as_column(values: Any, name: str, index: Any = None) -> Column:
    """Open labels, weights or groups, whose rows are to pair with a pandas `index` if given."""
    if is_lazy(values):
        raise TypeError(f"{name} is a Dask collection, but proba is not: compute {name} first")
    opener = _opener(type(values), "column")  # type: ignore[arg-type]
    refuse_query(values, name)
    refuse_traced(values, name)
    if opener is None and type(values) is not np.ndarray and (place := place_of(values)):
        return DeviceColumn(values, name, place)
    return array_column(values, name) if opener is None else opener(values, name, index)


def open_column(values: Any, name: str, matrix: Matrix) -> Column:
    """Open an argument that has one value for each row of `matrix`."""
    column: Column
    if type(values) is np.ndarray:
        column = ArrayColumn(values, name)
    else:
        values = aligned(values, name, matrix) if is_xarray(values) else values
        column = as_column(values, name, matrix.index)
    if type(values) is not np.ndarray or hasattr(matrix, "arguments"):
        check_row_order(values, name, arguments_of(matrix))
    if column.shape == matrix.shape or column.shape == (*matrix.shape, 1):
        return column
    raise mismatch(column, matrix)
