"""Dask arrays and frames: the local function, run lazily on each block of rows."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from ._engine.options import Keywords, parse_options
from ._engine.statistic import Statistic
from ._errors import RowError
from ._extras import needs_extra
from ._intake import as_column, is_lazy
from ._intake.column import Factor

with needs_extra("dask"):
    import dask
    import dask.array as da

_FAN_IN = 8


def map_blocks(
    per_row: Callable[..., Any], statistic: Statistic, proba: Any, keywords: Keywords, y_true: Any
) -> Any:
    """Return the statistic of every row, as a Dask collection with the blocks of `proba`."""
    blocks = _split(proba, {"y_true": y_true}, keywords)
    work = partial(_score, per_row, statistic, blocks.keywords)
    return blocks.map(work, statistic.name)


def reduce_blocks(
    summarize: Callable[..., Any],
    y_true: Any,
    proba: Any,
    third: Any,
    keywords: Keywords,
    third_name: str = "sample_weight",
    finish: Callable[[Any], Any] | None = None,
) -> Any:
    """Return the delayed sum of ``summarize(y_true, proba, third)`` over blocks, as a tree.

    Each summary travels as the one entry of an array, which Dask takes for a block.
    """
    blocks = _split(proba, {"y_true": y_true, third_name: third}, keywords)
    parts = blocks.summaries(partial(_summarize, summarize, blocks.keywords))
    add = dask.delayed(_add, pure=True)
    while len(parts) > 1:
        parts = [add(*parts[i : i + _FAN_IN]) for i in range(0, len(parts), _FAN_IN)]
    total = dask.delayed(_unbox, pure=True)(parts[0])
    return total if finish is None else dask.delayed(finish, pure=True)(total)


def _score(per_row: Any, statistic: Statistic, keywords: Keywords, proba: Any, y_true: Any) -> Any:
    return per_row(statistic, proba, keywords, y_true)


def _summarize(summarize: Any, keywords: Keywords, proba: Any, y_true: Any, third: Any) -> Any:
    return np.fromiter([summarize(y_true, proba, third, **keywords)], object)


def _add(*boxes: Any) -> np.ndarray:
    return reduce(operator.add, map(np.ravel, boxes))


def _unbox(box: Any) -> Any:
    return np.ravel(box)[0]


def _split(proba: Any, columns: dict[str, Any], keywords: Keywords) -> "_Array | _Frame":
    """Cut the arguments that have a value for each row where `proba` is cut."""
    options = parse_options(keywords)
    if options.out is not None:
        raise TypeError("out cannot be filled lazily: store the Dask result instead")
    # Dask already runs a block on each core. The order is kept here because NumPy would lose it.
    keywords = {**keywords, "threads": options.threads or 1}
    if options.classes is None:
        keywords["classes"] = _declared_order(columns["y_true"], proba)
    if _is_frame(proba):
        paired = [_beside_frame(values, name, proba) for name, values in columns.items()]
        return _Frame(proba, paired, keywords)
    proba = da.moveaxis(proba, options.axis, -1).rechunk({-1: -1})
    keywords["axis"] = -1
    paired = [_as_array(values, name) for name, values in columns.items()]
    if any(c is not None and not _pair_blindly(c, proba) for c in paired):
        proba = _measured(proba)
    for position, (name, column) in enumerate(zip(columns, paired, strict=True)):
        if column is not None:
            if not _pair_blindly(column, proba):
                column = _recut(column, name, proba.chunks[:-1])
            paired[position] = column[..., None]
    return _Array(proba, paired, keywords)


@dataclass
class _Array:
    """An array whose last axis holds whole rows, and columns with a last axis of length 1."""

    proba: Any
    columns: list[Any]
    keywords: Keywords

    def map(self, work: Callable[..., Any], name: str) -> Any:
        sample = self._sample(work)
        result = self._apply(work, name, sample.dtype, (*self.proba.chunks[:-1], sample.shape[1:]))
        return result if sample.ndim == 2 else result[..., 0]

    def summaries(self, work: Callable[..., Any]) -> list[Any]:
        self._sample(work)
        chunks = tuple((1,) * count for count in self.proba.numblocks)
        return list(self._apply(work, "summarize", object, chunks).to_delayed().flat)

    def _sample(self, work: Callable[..., Any]) -> np.ndarray:
        """Run on no rows, which checks the keywords now and shows the type of the result."""
        return work(np.empty((0, self.proba.shape[-1]), self.proba.dtype), *_blank(self.columns))

    def _apply(self, work: Callable[..., Any], name: str, dtype: Any, chunks: Any) -> Any:
        return da.map_blocks(
            _on_block,
            self.proba,
            *self.columns,
            work=work,
            token=name,
            chunks=(*chunks[:-1], chunks[-1] or (1,)),
            meta=np.empty((0,) * self.proba.ndim, dtype),
        )


def _on_block(proba: Any, *columns: Any, work: Callable[..., Any], block_id: Any = None) -> Any:
    # The extra first axis makes even a lone row's result an array.
    columns = tuple(None if column is None else column[None, ..., 0] for column in columns)
    block = block_id[0] if len(block_id) <= 2 else block_id[:-1]
    result = _blaming(block, work, proba[None], *columns)
    return result.reshape(result.shape[1:] + (1,) * (proba.ndim + 1 - result.ndim))


@dataclass
class _Frame:
    """A frame, or a series of lists, and series with as many partitions."""

    proba: Any
    columns: list[Any]
    keywords: Keywords

    def map(self, work: Callable[..., Any], name: str) -> Any:
        return self._apply(work, name, self._sample(work))

    def summaries(self, work: Callable[..., Any]) -> list[Any]:
        self._sample(work)
        return self._apply(work, "summarize", (None, object)).to_delayed()

    def _sample(self, work: Callable[..., Any]) -> Any:
        return work(self.proba._meta, *_blank(self.columns))

    def _apply(self, work: Callable[..., Any], name: str, meta: Any) -> Any:
        return self.proba.map_partitions(
            _on_partition,
            *self.columns,
            work=work,
            token=name,
            meta=meta,
            enforce_metadata=False,
        )


def _on_partition(
    proba: Any, *columns: Any, work: Callable[..., Any], partition_info: Any = None
) -> Any:
    def checked() -> Any:
        for column in columns:
            if column is not None:
                _refuse_other_rows(column.index, proba.index)
        return work(proba, *columns)

    return _blaming(partition_info["number"], checked)


def _refuse_other_rows(own: Any, other: Any) -> None:
    """A shuffle moves rows between partitions, where the local check of the index is blind."""
    if len(own) == len(other) and not (own.equals(other) or any(map(_is_numbered, (own, other)))):
        raise ValueError(
            "proba and a series beside it have different indexes: take both from one frame, or"
            " pair rows by position with the series' .values"
        )


def _is_numbered(index: Any) -> bool:
    """Return whether the index only counts the rows, and so says nothing of which they are."""
    return index.dtype.kind == "i" and np.array_equal(index, np.arange(len(index)))


def _blaming(block: Any, work: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return work(*arguments)
    except RowError as error:
        raise RowError(error.row, error.cause, error.argument, error.column, block) from None
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"block {block}: {error}") from error


def _blank(columns: list[Any]) -> list[Any]:
    return [None if column is None else np.empty(0, np.intp) for column in columns]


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
    chunks = (tuple(proba.map_partitions(len).compute()),)
    series = _as_series(_recut(column, name, chunks))
    if not hasattr(values, "loc") or (not is_lazy(values) and _is_numbered(values.index)):
        return series
    # The index travels along, to be checked against that of each partition.
    index = _as_series(_recut(_as_array(values.index, name), name, chunks))
    return series.map_partitions(_on_index, index, meta=series._meta, enforce_metadata=False)


def _as_series(column: Any) -> Any:
    with dask.config.set({"dataframe.convert-string": False}):  # Labels need not be text.
        return column.to_dask_dataframe().reset_index(drop=True)


def _on_index(series: Any, index: Any) -> Any:
    return series.set_axis(index.infer_objects())
