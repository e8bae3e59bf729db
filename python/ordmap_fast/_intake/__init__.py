"""Turning any container into typed rows that a backend can read, in place where possible."""

from collections.abc import Callable
from functools import lru_cache
from importlib import import_module
from typing import Any

import numpy as np

from .arrays import ArrayMatrix, array_column
from .column import Column
from .device import DeviceColumn, DeviceMatrix, place_of
from .matrix import Matrix
from .mismatch import mismatch
from .objects import object_matrix
from .xarray import aligned, is_xarray

__all__ = ["Column", "Matrix", "as_column", "is_lazy", "open_column", "open_matrix"]


def is_lazy(values: Any) -> bool:
    """Return whether `values` is a Dask array, frame or series."""
    return _library(type(values)) == "dask"  # type: ignore[arg-type]


@lru_cache
def _library(container: type) -> str | None:
    """Return whose container this is, without importing anything."""
    for base in container.__mro__:
        if base.__module__.startswith(("dask.array", "dask.dataframe")):
            return "dask"
        package = base.__module__.partition(".")[0]
        if package == "pandas" and hasattr(container, "__array__"):
            return package
        if package == "polars" and base.__name__ in ("DataFrame", "Series"):
            return package
    if hasattr(container, "ndim"):  # An xarray speaks Arrow too, but as one flat column.
        return None
    speaks_arrow = any(hasattr(container, f"__arrow_c_{form}__") for form in ("stream", "array"))
    return "arrow" if speaks_arrow else None


@lru_cache
def _opener(container: type, role: str) -> Callable[..., Any] | None:
    """Return `pandas_matrix`, `arrow_column` or the like, importing its module on first use."""
    library = _library(container)
    if library is None:
        return None
    return getattr(import_module(f"{__name__}.{library}"), f"{library}_{role}")


def open_matrix(proba: Any, axis: int) -> Matrix:
    """Open the predictions."""
    if type(proba) is np.ndarray and proba.ndim > 1 and proba.dtype.kind != "O":
        return ArrayMatrix(proba, axis)
    opener = _opener(type(proba), "matrix")  # type: ignore[arg-type]
    if opener is None:
        place = place_of(proba)
        return DeviceMatrix(proba, axis, place) if place else object_matrix(proba, axis)
    matrix = opener(proba)
    if axis not in (-1, len(matrix.shape)):
        raise ValueError(f"the classes of a frame are its columns, so axis cannot be {axis!r}")
    return matrix


def as_column(values: Any, name: str, index: Any = None) -> Column:
    """Open labels, weights or groups, whose rows are to pair with a pandas `index` if given."""
    if is_lazy(values):
        raise TypeError(f"{name} is a Dask collection, but proba is not: compute {name} first")
    opener = _opener(type(values), "column")  # type: ignore[arg-type]
    if opener is None and type(values) is not np.ndarray and (place := place_of(values)):
        return DeviceColumn(values, name, place)
    return array_column(values, name) if opener is None else opener(values, name, index)


def open_column(values: Any, name: str, matrix: Matrix) -> Column:
    """Open an argument that has one value for each row of `matrix`."""
    if is_xarray(values):
        values = aligned(values, name, matrix)
    column = as_column(values, name, matrix.index)
    if column.shape == matrix.shape or column.shape == (*matrix.shape, 1):
        return column
    raise mismatch(column, matrix)
