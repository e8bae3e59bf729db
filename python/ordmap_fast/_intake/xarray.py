"""Pairing an xarray of labels, weights or groups with the rows of another, by name."""

from typing import Any

import numpy as np

from .matrix import Matrix


def is_xarray(values: Any) -> bool:
    """Return whether `values` is a `DataArray`, without importing xarray."""
    return hasattr(type(values), "dims") and hasattr(type(values), "indexes")


def describe(matrix: Matrix, proba: Any, axis: int) -> None:
    """Note on `matrix` what the dimensions and coordinates of `proba` say."""
    classes, indexes = proba.dims[axis], proba.indexes
    matrix.dims, matrix.coords = tuple(d for d in proba.dims if d != classes), proba.coords
    if classes in indexes:
        matrix.names = indexes[classes].tolist()
    if len(matrix.dims) == 1:
        matrix.index = indexes.get(matrix.dims[0])


def aligned(values: Any, name: str, matrix: Matrix) -> Any:
    """Return a value for each row of `matrix`: a view, unless a coordinate is shuffled."""
    if matrix.coords is None:  # A frame checks the coordinate as it checks the index of a series.
        has_index = matrix.index is not None and values.ndim == 1 and values.indexes
        return values.to_series() if has_index else values

    def refusal(cause: str) -> ValueError:
        return ValueError(f"{name} {cause}, or pass {name}.values to pair rows by position")

    sizes = dict(zip(matrix.dims, matrix.shape, strict=True))
    for dim, size in values.sizes.items():
        if dim not in sizes and size == 1:
            values = values.squeeze(dim, drop=True)
        elif dim not in sizes:
            raise refusal(
                f"has the dimension {dim!r}, but the rows of proba have {matrix.dims}: rename it"
            )
        elif dim in values.indexes and dim in matrix.coords.indexes:
            order = _order(values.indexes[dim], matrix.coords.indexes[dim])
            if order is None:
                raise refusal(f"and proba differ in the coordinate {dim!r}: select the same")
            values = values.isel({dim: order})
        elif size != sizes[dim]:
            raise ValueError(f"{name} has {size} entries along {dim!r}, and proba {sizes[dim]}")
    for key, own in values.coords.items():
        if own.ndim and key not in values.indexes and key in matrix.coords:
            other = matrix.coords[key].variable
            if other.dims and not own.variable.broadcast_equals(other):
                raise refusal(f"and proba differ in the coordinate {key!r}: make it their index")
    return values.variable.set_dims(sizes).values


def _order(own: Any, wanted: Any) -> slice | np.ndarray | None:
    """Return what takes an index to the order of another, or None if their entries differ."""
    for view in (slice(None), slice(None, None, -1)):
        if own[view].equals(wanted):
            return view
    if not own.is_unique or own.nlevels != wanted.nlevels:
        return None
    order = own.get_indexer(wanted)
    return order if np.array_equal(np.unique(order), np.arange(len(own))) else None
