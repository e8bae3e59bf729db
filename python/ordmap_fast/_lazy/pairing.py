"""Cutting labels, weights, groups and other models where the predictions are cut."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from operator import itemgetter
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._intake import as_column, is_lazy
from .._intake.column import Factor
from .._intake.declared import order_of
from .._intake.row_order import check_row_order, refuse_shuffled
from .._intake.xarray import is_xarray
from .blocks import ONE_FRAME_CURE, Argument, ArrayBlocks, Blocks, FrameBlocks, is_numbered

_SHUFFLE = re.compile(r"(?:(?:disk|task|simple|p2p)shuffle|hashjoinp2p)-\w+")


def split(probas: Mapping[str, Any], columns: Mapping[str, Any]) -> Blocks:
    """Cut all arguments where the first Dask collection among `probas` is cut.

    Each of `probas` is an array with the classes last, a frame, or a Dask series of lists.
    """
    others = {**columns, **probas}
    earlier: dict[str, Any] = {}
    for name, values in others.items():
        if not is_lazy(values):
            check_row_order(values, name, earlier)
    lead = next(name for name, proba in probas.items() if is_lazy(proba))
    proba = others.pop(lead)
    beside = {Argument(name, name in probas): values for name, values in others.items()}
    return (_split_frame if is_frame(proba) else _split_array)(lead, proba, beside)


def _split_array(lead: str, proba: da.Array, beside: Mapping[Argument, Any]) -> ArrayBlocks:
    plain = {argument: _as_array(values, argument, lead) for argument, values in beside.items()}
    for argument, array in plain.items():
        if _shuffles(array) != _shuffles(proba):
            raise _unordered(argument.name, lead)
    if not all(_pair_blindly(array, proba) for array in plain.values()):
        proba = _measured(proba)
    arrays, arguments = [proba], [Argument(lead, is_model=True)]
    for argument, values in beside.items():
        array, restore = plain[argument], _restoring(argument, values)
        if not _pair_blindly(array, proba):
            array = _recut(array, argument, proba.chunks[:-1])
        if array.ndim < proba.ndim:
            array, restore = array[..., None], [itemgetter((..., 0)), *restore]
        arrays.append(array)
        arguments.append(argument._replace(restore=restore))
    return ArrayBlocks(arrays, arguments)


def _split_frame(lead: str, proba: Any, beside: Mapping[Argument, Any]) -> FrameBlocks:
    arguments = [Argument(lead, is_model=True)]
    foreign = [each.name for each, values in beside.items() if not _of_one_frame(values, proba)]
    if not foreign:
        return FrameBlocks([proba, *beside.values()], [*arguments, *beside], None)
    _refuse_unordered(proba, lead, foreign[0])
    # Dask joins small Parquet files by the columns that a query needs. This settles the cuts.
    proba = proba.optimize()
    sizes = tuple(proba.map_partitions(len).compute())
    frames = [proba]
    for argument, values in beside.items():
        frames.append(_beside_frame(values, argument, lead, proba, sizes))
        arguments.append(argument._replace(restore=_restoring(argument, values)))
    return FrameBlocks(frames, arguments, foreign[0])


def _restoring(argument: Argument, values: Any) -> list[Callable[[Any], Any]]:
    """Return what gives a block of `values` the meaning that it lost by being cut as an array.

    A model's names, and the order of the labels, are in the binding.
    """
    if argument.is_model:
        return [np.asarray]
    order = None if argument.name == "y_true" else order_of(values)
    return [partial(_in_categories, order)] if order else []


def _in_categories(order: list[Any], block: Any) -> Any:
    import pandas as pd

    found, known = pd.Categorical(block), set(order)
    later = [category for category in found.categories if category not in known]
    return found.set_categories([*order, *later], ordered=True)


def is_frame(values: Any) -> bool:
    """Return whether this is a Dask frame or series."""
    return is_lazy(values) and not isinstance(values, da.Array)


def _of_one_frame(values: Any, proba: Any) -> bool:
    from dask.dataframe.api import are_co_aligned

    return is_frame(values) and are_co_aligned(values.expr, proba.expr)


def has_fixed_order(frame: Any) -> bool:
    """Rows keep the order of their source for as long as none leaves its partition."""
    from dask.dataframe.api import are_co_aligned

    return bool(are_co_aligned(*frame.expr.walk()))


def _refuse_unordered(frame: Any, name: str, other: str) -> None:
    if not has_fixed_order(frame):
        raise _unordered(name, other)


def _shuffles(array: Any) -> set[str]:
    """Return the shuffles of frames that an array went through. Only its tasks' names tell.

    Each array taken from a merged frame runs a shuffle of its own, with an order of its own.
    """
    layers = array.dask.layers.values() if is_lazy(array) else ()
    keys = (key for layer in layers if layer.is_materialized() for key in layer)
    names = {key[0] if isinstance(key, tuple) else key for key in keys}
    return set(_SHUFFLE.findall(" ".join(map(str, names))))


def _unordered(name: str, other: str) -> ValueError:
    return ValueError(
        f"{name} cannot be paired with {other} by position: rows have moved between partitions, as"
        f" in a merge, and Dask may then order them differently each time. {ONE_FRAME_CURE}"
    )


def _as_array(values: Any, argument: Argument, lead: str) -> Any:
    if isinstance(values, da.Array):
        return values
    if is_lazy(values):
        _refuse_unordered(values, argument.name, lead)
        if values.ndim == 2 and [dtype.kind for dtype in values.dtypes] == ["O"]:
            values = values[values.columns[0]]  # Such as one column of lists.
        return values.map_partitions(_exact_array, meta=_exact_array(values._meta))
    if argument.is_model:
        return np.asarray(values)
    column = as_column(values, argument.name)
    piece = column.read(0, math.prod(column.shape))
    if isinstance(piece, Factor):
        piece = np.fromiter([*piece.values, None], object)[piece.codes]
    return piece.reshape(column.shape)


def _exact_array(partition: Any) -> np.ndarray:
    """NumPy would turn nullable integers into floats, in just those partitions that lack one."""
    dtype: Any = getattr(partition, "dtype", None)
    if hasattr(dtype, "na_value") and dtype.kind in "iub":
        return partition.to_numpy(object, na_value=None)
    return np.asarray(partition)


def _is_measured(array: Any) -> bool:
    return not any(map(math.isnan, array.shape))


def _measured(array: Any) -> Any:
    return array if _is_measured(array) else array.copy().compute_chunk_sizes()


def _pair_blindly(array: Any, proba: da.Array) -> bool:
    """Return whether both have blocks of unknown sizes, as many as if from one frame."""
    unknown = not (_is_measured(array) or _is_measured(proba))
    return unknown and array.numblocks in (proba.numblocks[:-1], proba.numblocks)


def _recut(array: Any, argument: Argument, chunks: tuple[tuple[int, ...], ...]) -> da.Array:
    """Return the array with its rows in these `chunks`."""
    array, shape = _measured(array), tuple(map(sum, chunks))
    if argument.is_model and array.shape[:-1] == shape:
        chunks = (*chunks, array.shape[-1:])
    elif array.shape == (*shape, 1):
        array = array[..., 0]
    elif array.shape != shape or (argument.is_model and array.dtype != object):
        raise ValueError(
            f"{argument.name} has shape {array.shape}, but needs one"
            f" {'row' if argument.is_model else 'value'} for each row of proba: shape {shape}"
        )
    return array.rechunk(chunks) if is_lazy(array) else da.from_array(array, chunks, name=False)


def _beside_frame(
    values: Any, argument: Argument, lead: str, proba: Any, sizes: tuple[int, ...]
) -> Any:
    """Return a series or frame with partitions of these sizes."""

    def cut(values: Any, argument: Argument) -> Any:
        array = _recut(_as_array(values, argument, lead), argument, (sizes,))
        with dask.config.set({"dataframe.convert-string": False}):  # Labels need not be text.
            return array.to_dask_dataframe().reset_index(drop=True)

    if is_xarray(values):  # Its coordinate is checked as the index of a series is.
        values = values.to_series() if values.ndim == 1 and values.indexes else values.data
    rows = cut(values, argument)
    if not hasattr(values, "loc"):
        return rows
    if not is_lazy(values) and is_numbered(values.index):
        # Numbers pair with any index by position, unless it holds those numbers in another order.
        if proba.index.dtype.kind in "iuf":
            refuse_shuffled(values.index, argument.name, proba.index.compute(), lead)
        return rows
    # The index travels along, to be checked against that of each partition.
    index = cut(values.index, argument._replace(is_model=False))
    return rows.map_partitions(_on_index, index, meta=rows._meta, enforce_metadata=False)


def _on_index(rows: Any, index: Any) -> Any:
    return rows.set_axis(index.infer_objects())
