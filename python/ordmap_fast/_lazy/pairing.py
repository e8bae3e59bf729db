"""Cutting labels, weights and groups where the predictions are cut."""

import math
import re
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._backends.plan import THRESHOLD_KINDS, Step
from .._backends.statistics import PROBABILITIES
from .._engine.binding import Excerpt, bind
from .._engine.keywords import EXCERPT, Keywords, checked
from .._engine.plausibility import evidence
from .._engine.request import Context
from .._engine.sweep import Sweep
from .._intake import as_column, is_lazy, open_matrix
from .._intake.column import Factor
from .._intake.row_order import check_row_order
from .._intake.scale import resolve_scale
from .._intake.xarray import is_xarray
from . import deferred
from .blocks import ONE_FRAME_CURE, ArrayBlocks, FrameBlocks, is_numbered

_SHUFFLE = re.compile(r"(?:(?:disk|task|simple|p2p)shuffle|hashjoinp2p)-\w+")


def split(proba: Any, columns: dict[str, Any], keywords: Keywords) -> ArrayBlocks | FrameBlocks:
    """Cut the arguments that have a value for each row where `proba` is cut."""
    keywords, options = deferred(keywords), checked(keywords)
    earlier: dict[str, Any] = {}
    for name, values in columns.items():
        if not is_lazy(values):
            check_row_order(values, name, earlier)
    blocks: ArrayBlocks | FrameBlocks
    if _is_frame(proba):
        blocks = _split_frame(proba, columns, keywords)
    else:
        keywords["axis"] = -1
        blocks = _split_array(da.moveaxis(proba, options["axis"], -1), columns, keywords)
    if options["classes"] is None and (order := _declared_order(columns["y_true"])) is not None:
        # An order that only the labels declare is held to stricter rules than `classes` is.
        rows = open_matrix(blocks.no_rows, -1)
        if rows.width_known or options["kind"] not in THRESHOLD_KINDS:
            if not rows.width_known:
                rows.settle(None, options["columns"], order, options["kind"])
            resolve_scale(None, options["columns"], order, rows.names, rows.width, options["kind"])
        blocks.keywords = {**keywords, "classes": order}
    stated = (blocks.keywords.get(name) for name in ("classes", "columns", "calibration"))
    if options["kind"] in ("cdf", "survival") and all(value is None for value in stated):
        _judge_bounds(blocks)
        binding = bind(blocks.no_rows, None, blocks.keywords)
        blocks.keywords = {**blocks.keywords, EXCERPT: Excerpt(binding, 0)}  # type: ignore[misc]
    return blocks


def _judge_bounds(blocks: ArrayBlocks | FrameBlocks) -> None:
    """One block cannot show a column to be constant, so read on until one shows that it is not."""
    total = None
    for block in blocks.each():
        found = evidence(Sweep(_probabilities, (), None, block.compute(), blocks.keywords))
        if found is None or not found.suspicions:
            return
        total = found if total is None else total + found
    if total is not None:
        total.judge()


def _probabilities(context: Context) -> Step:
    return context.step_by_class(PROBABILITIES)


def _split_array(proba: Any, columns: dict[str, Any], keywords: Keywords) -> ArrayBlocks:
    proba = proba.rechunk({-1: -1})
    paired = [_as_array(values, name) for name, values in columns.items()]
    for name, column in zip(columns, paired, strict=True):
        if column is not None and _shuffles(column) != _shuffles(proba):
            raise _unordered(name, "proba")
    if any(c is not None and not _pair_blindly(c, proba) for c in paired):
        proba = _measured(proba)
    for position, (name, column) in enumerate(zip(columns, paired, strict=True)):
        if column is not None:
            if not _pair_blindly(column, proba):
                column = _recut(column, name, proba.chunks[:-1])
            paired[position] = column[..., None]
    return ArrayBlocks(proba, paired, keywords)


def _split_frame(proba: Any, columns: dict[str, Any], keywords: Keywords) -> FrameBlocks:
    if proba.ndim == 1 and proba.dtype == "string":
        raise TypeError(
            "proba is a column of text, which Dask makes of lists and dictionaries: build the frame"
            ' after dask.config.set({"dataframe.convert-string": False})'
        )
    given = {name: values for name, values in columns.items() if values is not None}
    foreign = [name for name, values in given.items() if not _of_one_frame(values, proba)]
    if not foreign:
        return FrameBlocks(proba, list(columns.values()), keywords)
    _refuse_unordered(proba, "proba", foreign[0])
    # Dask joins small Parquet files by the columns that a query needs. This settles the cuts.
    proba = proba.optimize()
    sizes = tuple(proba.map_partitions(len).compute())
    paired = {name: _beside_frame(values, name, proba, sizes) for name, values in given.items()}
    return FrameBlocks(proba, list(map(paired.get, columns)), keywords, foreign[0])


def _declared_order(y_true: Any) -> list[Any] | None:
    if not is_lazy(y_true):
        return None if y_true is None else as_column(y_true, "y_true").order
    if not (_is_frame(y_true) and y_true.ndim == 1 and y_true.dtype.name == "category"):
        return None
    # `as_known` would reorder the categories.
    first = y_true._meta if y_true.cat.known else y_true.partitions[0].compute()
    return as_column(first, "y_true").order


def _is_frame(values: Any) -> bool:
    return is_lazy(values) and not isinstance(values, da.Array)


def _of_one_frame(values: Any, proba: Any) -> bool:
    from dask.dataframe.api import are_co_aligned

    return _is_frame(values) and are_co_aligned(values.expr, proba.expr)


def _refuse_unordered(frame: Any, name: str, other: str) -> None:
    """Rows keep the order of their source for as long as none leaves its partition."""
    from dask.dataframe.api import are_co_aligned

    if not are_co_aligned(*frame.expr.walk()):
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


def _as_array(values: Any, name: str) -> Any:
    if values is None or isinstance(values, da.Array):
        return values
    if is_lazy(values):
        _refuse_unordered(values, name, "proba")
        return values.map_partitions(np.asarray, meta=np.asarray(values._meta))
    column = as_column(values, name)
    piece = column.read(0, math.prod(column.shape))
    if isinstance(piece, Factor):
        piece = np.fromiter([*piece.values, None], object)[piece.codes]
    return piece.reshape(column.shape)


def _is_measured(array: Any) -> bool:
    return not any(map(math.isnan, array.shape))


def _measured(array: Any) -> Any:
    return array if _is_measured(array) else array.copy().compute_chunk_sizes()


def _pair_blindly(column: Any, proba: Any) -> bool:
    """Return whether both have blocks of unknown sizes, as many as if from one frame."""
    unknown = not (_is_measured(column) or _is_measured(proba))
    return unknown and column.numblocks == proba.numblocks[:-1]


def _recut(column: Any, name: str, chunks: Any) -> Any:
    column, shape = _measured(column), tuple(map(sum, chunks))
    if column.shape == (*shape, 1):
        column = column[..., 0]
    if column.shape != shape:
        raise ValueError(
            f"{name} has shape {column.shape}, but needs one value for each row of proba:"
            f" shape {shape}"
        )
    return column.rechunk(chunks) if is_lazy(column) else da.from_array(column, chunks, name=False)


def _beside_frame(values: Any, name: str, proba: Any, sizes: tuple[int, ...]) -> Any:
    if is_xarray(values):  # Its coordinate is checked as the index of a series is.
        values = values.to_series() if values.ndim == 1 and values.indexes else values.data
    series = _as_series(_recut(_as_array(values, name), name, (sizes,)))
    if not hasattr(values, "loc"):
        return series
    if not is_lazy(values) and is_numbered(values.index):
        # Numbers pair with any index by position, unless it holds those numbers in another order.
        if proba.index.dtype.kind in "iuf":
            as_column(values, name, proba.index.compute())
        return series
    # The index travels along, to be checked against that of each partition.
    index = _as_series(_recut(_as_array(values.index, name), name, (sizes,)))
    return series.map_partitions(_on_index, index, meta=series._meta, enforce_metadata=False)


def _as_series(column: Any) -> Any:
    with dask.config.set({"dataframe.convert-string": False}):  # Labels need not be text.
        return column.to_dask_dataframe().reset_index(drop=True)


def _on_index(series: Any, index: Any) -> Any:
    return series.set_axis(index.infer_objects())
