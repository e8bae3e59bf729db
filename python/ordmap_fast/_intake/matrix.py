"""What every container of predictions looks like to the engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import numpy as np

from .._backends.plan import Source
from .._errors import RowError

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)


class Matrix(ABC):
    """Rows of numbers.

    Attributes:
        shape: The shape of the rows, without the class axis.
        width: The number of columns.
        width_known: False for a column of lists that holds none: the scale then sets `width`.
        dtype: float32 or float64: what `read` gives, and the type of scores.
        narrow: Whether any number was rounded to less than float64.
        in_place: Whether `read` copies nothing.
        cuts: The rows at which the memory is broken. No `read` may cross one.
        names: A frame's column names.
        index: A pandas index.
        has_categories: Whether `wrap` can turn class indices into labels.
        result_order: The memory order in which `wrap` takes a matrix without a copy.
    """

    shape: tuple[int, ...]
    width: int
    width_known = True
    dtype: np.dtype
    narrow: bool
    in_place: bool
    cuts: Sequence[int] = ()
    names: list[Any] | None = None
    index: Any = None
    has_categories = True
    result_order: Literal["C", "F"] = "C"

    @abstractmethod
    def read(self, start: int, stop: int) -> Source:
        """Return rows start..stop, with NaN for anything missing."""

    @abstractmethod
    def buffers(self) -> list[np.ndarray]:
        """Return the input's memory, which an output must not overlap."""

    @abstractmethod
    def wrap(
        self, result: np.ndarray, names: Any, labels: np.ndarray | None, nullable: bool
    ) -> Any:
        """Return a result, one row for each of ours, in the input's kind of container.

        `names` head the columns of a matrix. With `labels`, the result holds indices into them,
        and -1 for a missing row if `nullable`.
        """

    def ragged(self, row: int, length: int) -> RowError:
        """Return the error for a list of the wrong length."""
        return RowError(row, f"has {length} values, but the first row has {self.width}")

    def _choose_type(self, dtypes: Iterable[np.dtype]) -> None:
        is_narrow = set()
        for dtype in dtypes:
            if dtype.kind not in "biuf" and not is_bfloat16(dtype):
                raise TypeError(f"proba must hold real numbers, not {dtype}")
            is_narrow.add(dtype.kind in "fV" and dtype.itemsize < 8)
        self.narrow = True in is_narrow
        self.dtype = FLOAT32 if is_narrow == {True} else FLOAT64


def is_bfloat16(dtype: np.dtype) -> bool:
    """Return whether `dtype` is that of ml_dtypes, or our stand-in for a tensor's bits."""
    return dtype.kind == "V" and "bfloat16" in (dtype.name, *(dtype.names or ()))
