"""Turning any container into typed rows that a backend can read, in place where possible."""

import sys
from typing import Any

import numpy as np

from .arrays import ArrayMatrix, array_column
from .column import Column
from .matrix import Matrix

__all__ = ["Column", "Matrix", "is_lazy", "open_column", "open_matrix"]


def is_lazy(values: Any) -> bool:
    """Return whether `values` is a Dask array, frame or series."""
    return type(values).__module__.startswith(("dask.array", "dask.dataframe"))


def _is_pandas(values: Any) -> bool:
    pd = sys.modules.get("pandas")
    return pd is not None and isinstance(
        values, (pd.DataFrame, pd.Series, pd.Index, pd.api.extensions.ExtensionArray)
    )


def _is_arrow(values: Any) -> bool:
    kind = type(values)
    return hasattr(kind, "__arrow_c_stream__") or hasattr(kind, "__arrow_c_array__")


def open_matrix(proba: Any, axis: int) -> Matrix:
    """Open the predictions."""
    if type(proba) is np.ndarray:
        return ArrayMatrix(proba, axis)
    matrix: Matrix
    if _is_pandas(proba):
        from .pandas import pandas_matrix

        matrix = pandas_matrix(proba)
    elif _is_arrow(proba):
        from .arrow import arrow_matrix

        matrix = arrow_matrix(proba)
    else:
        return ArrayMatrix(proba, axis)
    if axis not in (-1, len(matrix.shape)):
        raise ValueError(f"the classes of a frame are its columns, so axis cannot be {axis!r}")
    return matrix


def open_column(values: Any, name: str, matrix: Matrix) -> Column:
    """Open an argument that has one value for each row of `matrix`."""
    if is_lazy(values):
        raise TypeError(f"{name} is a Dask collection, which this call cannot take: compute it")
    column: Column
    if _is_pandas(values):
        from .pandas import pandas_column

        column = pandas_column(values, name, matrix.index)
    elif _is_arrow(values):
        from .arrow import ArrowColumn

        column = ArrowColumn(values, name)
    else:
        column = array_column(values, name)
    if column.shape == matrix.shape:
        return column
    if column.shape == (*matrix.shape, 1):
        return column
    if len(column.shape) == len(matrix.shape) == 1:
        row = min(column.shape + matrix.shape)
        raise ValueError(
            f"{name} has length {column.shape[0]}, but proba has {matrix.shape[0]} rows:"
            f" row {row} is in only one of them"
        )
    raise ValueError(
        f"{name} has shape {column.shape}, but needs one value for each row of proba:"
        f" shape {matrix.shape}"
    )
