"""Refusing arguments that pair by position, but whose rows are or may be in different orders."""

from itertools import product
from typing import Any

from .matrix import Matrix
from .queries import refuse_query
from .xarray import is_xarray


def arguments_of(matrix: Matrix) -> dict[str, Any]:
    """Return, by name, the containers that later arguments for the same rows must agree with."""
    return vars(matrix).setdefault("arguments", {})


def check_row_order(values: Any, name: str, earlier: dict[str, Any]) -> None:
    """Compare `values` with each `earlier` argument for the same rows, and add it to them.

    Labels and weights can disagree with each other where the predictions are a plain array.
    """
    for other_name, other in earlier.items():
        refuse_query(other, other_name)
        if is_xarray(values) and is_xarray(other):
            _refuse_rearranged(values, name, other, other_name)
        elif (own := _index_of(values)) is not None and (index := _index_of(other)) is not None:
            refuse_shuffled(own, name, index, other_name)
    if is_xarray(values) or _index_of(values) is not None:
        earlier[name] = values


def refuse_shuffled(own: Any, name: str, other: Any, other_name: str) -> None:
    """Refuse two pandas indexes that hold the same rows in different orders."""
    if len(own) != len(other) or own.equals(other):
        return
    if own.nlevels != other.nlevels:  # As after a groupby, which puts its keys before the index.
        levels = (map(index.get_level_values, range(index.nlevels)) for index in (own, other))
        same = [a.equals(b) for a, b in product(*levels) if a.is_unique and a.isin(b).all()]
        if same and not any(same):
            raise ValueError(
                f"{name} and {other_name} have a level of their indexes in different orders: drop"
                f" the other levels, or pass {name}.to_numpy() to pair rows by position"
            )
    elif own.isin(other).all():
        raise ValueError(
            f"{name} and {other_name} have the same index in different orders: pass"
            f" {name}.loc[{other_name}.index] to pair rows by index, or {name}.to_numpy() by"
            " position"
        )


def _index_of(values: Any) -> Any:
    """Return the index of a pandas series or frame, or of an xarray of one dimension."""
    if is_xarray(values):
        return values.indexes.get(values.dims[0]) if values.ndim == 1 else None
    index = getattr(values, "index", None)
    return index if hasattr(index, "nlevels") else None


def _refuse_rearranged(values: Any, name: str, other: Any, other_name: str) -> None:
    """Refuse two xarrays with the same dimensions or coordinates in different orders."""
    transposed = values.dims != other.dims and set(values.dims) == set(other.dims)
    shared = [dim for dim in values.dims if dim in values.indexes and dim in other.indexes]
    indexes = [(values.indexes[dim], other.indexes[dim]) for dim in shared]
    if transposed or any(not a.equals(b) and a.isin(b).all() for a, b in indexes):
        raise ValueError(
            f"{name} and {other_name} have their dimensions or coordinates in different orders:"
            f" pass {name}.reindex_like({other_name}).transpose(*{other_name}.dims) to pair rows"
            f" by name, or {name}.values by position"
        )
