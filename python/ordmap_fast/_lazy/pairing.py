"""Cutting labels, weights and groups where the predictions are cut."""

import math
from typing import Any

import dask
import dask.array as da
import numpy as np

from .._engine.keywords import Keywords, checked
from .._intake import as_column, is_lazy
from .._intake.column import Factor
from .._intake.scale import label_list
from .blocks import ArrayBlocks, FrameBlocks, is_numbered


def split(proba: Any, columns: dict[str, Any], keywords: Keywords) -> ArrayBlocks | FrameBlocks:
    """Cut the arguments that have a value for each row where `proba` is cut."""
    options = checked(keywords)
    if options["out"] is not None:
        raise TypeError("out cannot be filled lazily: store the Dask result instead")
    # Dask already runs a block on each core. The order is kept here because NumPy would lose it.
    keywords = {**keywords, "threads": options["threads"] or 1}
    for name in ("classes", "columns"):  # The caller may change a list before it is computed.
        if (labels := keywords.get(name)) is not None:
            keywords[name] = label_list(labels, name)
    if options["classes"] is None:
        keywords["classes"] = _declared_order(columns["y_true"], proba)
    if _is_frame(proba):
        paired = [_beside_frame(values, name, proba) for name, values in columns.items()]
        return FrameBlocks(proba, paired, keywords)
    proba = da.moveaxis(proba, options["axis"], -1).rechunk({-1: -1})
    keywords["axis"] = -1
    paired = [_as_array(values, name) for name, values in columns.items()]
    if any(c is not None and not _pair_blindly(c, proba) for c in paired):
        proba = _measured(proba)
    for position, (name, column) in enumerate(zip(columns, paired, strict=True)):
        if column is not None:
            if not _pair_blindly(column, proba):
                column = _recut(column, name, proba.chunks[:-1])
            paired[position] = column[..., None]
    return ArrayBlocks(proba, paired, keywords)


def _declared_order(y_true: Any, proba: Any) -> list[Any] | None:
    if not is_lazy(y_true):
        return None if y_true is None else as_column(y_true, "y_true").order
    if not (_is_frame(y_true) and y_true.ndim == 1 and y_true.dtype.name == "category"):
        return None
    if y_true.cat.known:
        return as_column(y_true._meta, "y_true").order
    if _partitioned_alike(y_true, proba):
        return None  # Each partition brings its own.
    return as_column(y_true.partitions[0].compute(), "y_true").order  # `as_known` would reorder.


def _is_frame(values: Any) -> bool:
    return is_lazy(values) and not isinstance(values, da.Array)


def _partitioned_alike(values: Any, proba: Any) -> bool:
    return _is_frame(values) and _is_frame(proba) and values.npartitions == proba.npartitions


def _as_array(values: Any, name: str) -> Any:
    if values is None or isinstance(values, da.Array):
        return values
    if is_lazy(values):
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


def _beside_frame(values: Any, name: str, proba: Any) -> Any:
    if values is None or _partitioned_alike(values, proba):
        return values
    column = _as_array(values, name)
    if not _is_measured(column) and column.numblocks == (proba.npartitions,):
        return _as_series(column)
    numbered = hasattr(values, "loc") and not is_lazy(values) and is_numbered(values.index)
    # Numbers pair with any index by position, unless it holds those numbers in another order.
    rows = proba.index if numbered and proba.index.dtype.kind in "iuf" else None
    sizes, rows = dask.compute(proba.map_partitions(len), rows)
    chunks = (tuple(sizes),)
    if rows is not None:
        as_column(values, name, rows)
    series = _as_series(_recut(column, name, chunks))
    if numbered or not hasattr(values, "loc"):
        return series
    # The index travels along, to be checked against that of each partition.
    index = _as_series(_recut(_as_array(values.index, name), name, chunks))
    return series.map_partitions(_on_index, index, meta=series._meta, enforce_metadata=False)


def _as_series(column: Any) -> Any:
    with dask.config.set({"dataframe.convert-string": False}):  # Labels need not be text.
        return column.to_dask_dataframe().reset_index(drop=True)


def _on_index(series: Any, index: Any) -> Any:
    return series.set_axis(index.infer_objects())
