"""What the dimensions and coordinates of an xarray say of its classes and its rows."""

from typing import Any

import numpy as np

from .arrays import as_axis
from .matrix import Matrix


def is_xarray(values: Any) -> bool:
    """Return whether `values` is a `DataArray`, without importing xarray."""
    return hasattr(type(values), "dims") and hasattr(type(values), "indexes")


def class_axis(proba: Any, axis: int, dim: Any) -> int:
    """Return the axis of the classes, which `dim` names if it is given."""
    if dim is not None:
        if not is_xarray(proba):
            raise TypeError("dim names a dimension of an xarray: for other input pass axis")
        if dim not in proba.dims:
            raise ValueError(f"dim must be one of the dimensions {proba.dims}, not {dim!r}")
        if axis != -1 and proba.dims[as_axis(axis, proba.ndim)] != dim:
            raise ValueError(f"axis {axis} is not the dimension {dim!r}: pass only one of them")
        axis = proba.dims.index(dim)
    return as_axis(axis, proba.ndim)


def class_names(proba: Any, dim: Any) -> list[Any] | None:
    """Return the index of `dim`, or without one a coordinate of text along it."""
    if dim in proba.indexes:
        return proba.indexes[dim].tolist()
    along = (own.values.tolist() for own in proba.coords.values() if own.dims == (dim,))
    return next((own for own in along if set(map(type, own)) == {str}), None)


def describe(matrix: Matrix, proba: Any, axis: int) -> None:
    """Note on `matrix` what the dimensions and coordinates of `proba` say."""
    classes, indexes = proba.dims[axis], proba.indexes
    matrix.dims, matrix.coords = tuple(d for d in proba.dims if d != classes), proba.coords
    matrix.names = class_names(proba, classes)
    if len(matrix.dims) == 1:
        matrix.index = indexes.get(matrix.dims[0])


def aligned(values: Any, name: str, matrix: Matrix) -> Any:
    """Return a value for each row of `matrix`: a view, unless a coordinate is shuffled."""
    if matrix.coords is None:  # A frame checks the coordinate as it checks the index of a series.
        has_index = matrix.index is not None and values.ndim == 1 and values.indexes
        return values.to_series() if has_index else values
    sizes = dict(zip(matrix.dims, matrix.shape, strict=True))
    return in_row_order(values, name, sizes, matrix.coords).set_dims(sizes).values


def in_row_order(values: Any, name: str, sizes: dict[Any, int], coords: Any) -> Any:
    """Return the `Variable` of `values`, with its entries in the order of the rows' `coords`."""

    def refusal(cause: str) -> ValueError:
        return ValueError(f"{name} {cause}, or pass {name}.values to pair rows by position")

    for dim, size in values.sizes.items():
        if dim not in sizes and size == 1:
            values = values.squeeze(dim, drop=True)
        elif dim not in sizes:
            raise refusal(
                f"has the dimension {dim!r}, but the rows of proba have {(*sizes,)}: rename it"
            )
        elif dim in values.indexes and dim in coords.indexes:
            order = _order(values.indexes[dim], coords.indexes[dim])
            if order is None:
                raise refusal(f"and proba differ in the coordinate {dim!r}: select the same")
            values = values.isel({dim: order})
        elif size != sizes[dim]:
            raise ValueError(f"{name} has {size} entries along {dim!r}, and proba {sizes[dim]}")
    for key, own in values.coords.items():
        if own.ndim and key not in values.indexes and key in coords:
            other = coords[key].variable
            if other.dims and not own.variable.broadcast_equals(other):
                raise refusal(f"and proba differ in the coordinate {key!r}: make it their index")
    return values.variable


def _order(own: Any, wanted: Any) -> slice | np.ndarray | None:
    """Return what takes an index to the order of another, or None if their entries differ."""
    for view in (slice(None), slice(None, None, -1)):
        if own[view].equals(wanted):
            return view
    if not own.is_unique or own.nlevels != wanted.nlevels:
        return None
    order = own.get_indexer(wanted)
    return order if np.array_equal(np.unique(order), np.arange(len(own))) else None
