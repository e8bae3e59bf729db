"""Running a function on each block of an array or partition of a frame, and naming a bad one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import dask.array as da
import numpy as np

from .._engine.keywords import Keywords
from .._errors import RowError

ONE_FRAME_CURE = "Pass both as columns of one frame, merging on an id if they are in two"


@dataclass
class ArrayBlocks:
    """An array whose last axis holds whole rows, and columns with a last axis of length 1."""

    proba: Any
    columns: list[Any]
    keywords: Keywords

    def map(self, work: Callable[..., Any], name: str) -> Any:
        sample = self._sample(work)
        if isinstance(sample, dict):  # One task computes a block of every result.
            blocks = self._apply(work, name, object, (*self.proba.chunks[:-1], ()))
            metas = {key: np.empty((0,) * blocks.ndim, own.dtype) for key, own in sample.items()}
            return {k: blocks.map_blocks(itemgetter(k), meta=m)[..., 0] for k, m in metas.items()}
        result = self._apply(work, name, sample.dtype, (*self.proba.chunks[:-1], sample.shape[1:]))
        return result if sample.ndim == 2 else result[..., 0]

    def summaries(self, work: Callable[..., Any]) -> list[Any]:
        self._sample(work)
        chunks = tuple((1,) * count for count in self.proba.numblocks)
        return list(self._apply(work, "summarise", object, chunks).to_delayed().flat)

    def each(self) -> Iterable[Any]:
        return self.proba.to_delayed().flat

    @property
    def no_rows(self) -> np.ndarray:
        return np.empty((0, self.proba.shape[-1]), self.proba.dtype)

    def _sample(self, work: Callable[..., Any]) -> Any:
        """Run on no rows, which checks the keywords now and shows the type of the result."""
        return work(self.no_rows, *_blank(self.columns))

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
    if isinstance(result, dict):
        return {name: column[0, ..., None] for name, column in result.items()}
    return result.reshape(result.shape[1:] + (1,) * (proba.ndim + 1 - result.ndim))


@dataclass
class FrameBlocks:
    """A frame, or a series of lists, and series with as many partitions.

    `foreign` names an argument that is not from the frame of `proba`, if there is one.
    """

    proba: Any
    columns: list[Any]
    keywords: Keywords
    foreign: str | None = None

    def map(self, work: Callable[..., Any], name: str) -> Any:
        # Dask would put such a result beside its frame by a shuffle on an index that may repeat.
        if self.foreign and not self.proba.known_divisions and self.proba.npartitions > 1:
            raise ValueError(
                f"{self.foreign} is not from the frame of proba, whose divisions are unknown, so"
                f" Dask could put a result beside the wrong row. {ONE_FRAME_CURE};"
                " or compute both first"
            )
        return self._apply(work, name, self._sample(work))

    def summaries(self, work: Callable[..., Any]) -> list[Any]:
        self._sample(work)
        return self._apply(work, "summarise", (None, object)).to_delayed()

    def each(self) -> Iterable[Any]:
        return self.proba.to_delayed()

    @property
    def no_rows(self) -> Any:
        return self.proba._meta

    def _sample(self, work: Callable[..., Any]) -> Any:
        return work(self.no_rows, *_blank(self.columns))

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
        return work(proba, *(_on_rows(column, proba.index) for column in columns))

    return _blaming(partition_info["number"], checked)


def _on_rows(column: Any, index: Any) -> Any:
    """Return the series on `index`, unless its own says that it holds other rows."""
    if column is None or len(column) != len(index) or column.index.equals(index):
        return column
    own = column.index
    # Text of two types is unequal to pandas 2.
    if (
        _counts(own, index)
        or _counts(index, own)
        or own.astype(object).equals(index.astype(object))
    ):
        return column.set_axis(index)
    raise ValueError(f"proba and a series beside it have different indexes. {ONE_FRAME_CURE}")


def _counts(index: Any, other: Any) -> bool:
    """An index that counts the rows pairs with any other, but for the same numbers reordered."""
    return is_numbered(index) and not (other.dtype.kind == "i" and is_numbered(np.sort(other)))


def is_numbered(index: Any) -> bool:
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
