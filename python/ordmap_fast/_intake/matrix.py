"""What every container of predictions looks like to the engine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from .._backends.plan import Source
from .._errors import RowError
from .scale import Scale, implied_width

FLOAT32, FLOAT64 = np.dtype(np.float32), np.dtype(np.float64)
_NARROW = ("bfloat16", "float16", "float32")  # The coarsest first.

Packer = Callable[[np.ndarray, Any, Scale | None, bool], Any]
"""Puts a result into a data frame library's container. The arguments are those of `wrap`."""


class Matrix(ABC):
    """Rows of numbers.

    Attributes:
        shape: The shape of the rows, without the class axis.
        width: The number of columns.
        width_known: False where the rows do not show it: `settle` then sets `width`.
        dtype: float32 or float64: what `read` gives, and the type of scores.
        float_type: The name of the coarsest float type that any number was given in.
        in_place: Whether `read` copies nothing.
        cuts: The rows at which the memory is broken. No `read` may cross one.
        names: A frame's column names.
        index: A pandas index.
        dims: The names of an xarray's dimensions, without that of the classes.
        coords: An xarray's coordinates.
        pack: Makes the container of a result; None for a NumPy array.
        result_order: The memory order in which `wrap` takes a matrix without a copy.
    """

    shape: tuple[int, ...]
    width: int
    width_known = True
    dtype: np.dtype
    float_type: str
    in_place: bool
    cuts: Sequence[int] = ()
    names: list[Any] | None = None
    index: Any = None
    dims: tuple[Any, ...] = ()
    coords: Any = None
    pack: Packer | None = None
    result_order: Literal["C", "F"] = "C"

    @abstractmethod
    def read(self, start: int, stop: int) -> Source:
        """Return rows start..stop, with NaN for anything missing."""

    @abstractmethod
    def buffers(self) -> list[np.ndarray]:
        """Return the input's memory, which an output must not overlap."""

    def settle(self, classes: Any, columns: Any, declared: Any, kind: str) -> None:
        """Take the width from the keywords and the labels' declared order."""
        self.width = implied_width(classes, columns, declared, kind)

    @property
    def has_categories(self) -> bool:
        """Whether `wrap` can turn class indices into labels."""
        return self.pack is not None

    def wrap(self, result: np.ndarray, names: Any, scale: Scale | None, nullable: bool) -> Any:
        """Return a result, one row for each of ours, in the input's kind of container.

        `names` head the columns of a matrix. With `scale`, the result holds its class indices,
        and -1 for a missing row if `nullable`.
        """
        if self.pack is not None:
            return self.pack(result, names, scale, nullable)
        if len(self.shape) == 1:
            return result
        return result.reshape(self.shape + result.shape[1:])[()]

    def _choose_type(self, *dtypes: np.dtype) -> None:
        self.dtype, self.float_type = _float_type(*dtypes)


@lru_cache
def _float_type(*dtypes: np.dtype) -> tuple[np.dtype, str]:
    """Return the type to read these in, and the name of the coarsest float type among them."""
    for dtype in dtypes:
        # Another library's float, as of 8 bits, may have the kind of NumPy's own.
        is_own = dtype.kind in "biu" or np.issubdtype(dtype, np.floating)
        if not is_own and not is_bfloat16(dtype):
            raise TypeError(f"proba must hold real numbers, not {dtype}")
    names = {"bfloat16" if is_bfloat16(dtype) else dtype.name for dtype in dtypes}
    coarsest = next((name for name in _NARROW if name in names), "float64")
    return FLOAT32 if names and names.issubset(_NARROW) else FLOAT64, coarsest


def rounding_error(width: int) -> float:
    """Return how far rounding to two decimals may take a row's total from 1."""
    return min(0.005 * width, 0.05)


def without_axis(matrix: Matrix, axis: int) -> Matrix:
    """Return a matrix whose container leaves no choice of the class axis."""
    if axis not in (-1, len(matrix.shape)):
        raise ValueError(f"the classes of a frame are its columns, so axis cannot be {axis!r}")
    return matrix


def ragged(row: int, length: int, width: int) -> RowError:
    """Return the error for a list of the wrong length."""
    return RowError(row, f"has length {length}, but the first row has length {width}")


def not_numbers(name: Any, dtype: Any) -> TypeError:
    """Return the error for a frame's column of text or the like."""
    return TypeError(
        f"column {name!r} of proba must hold real numbers, not {dtype}:"
        " select the columns of the classes"
    )


def is_bfloat16(dtype: np.dtype) -> bool:
    """Return whether `dtype` is that of ml_dtypes, or our stand-in for a tensor's bits."""
    return dtype.kind == "V" and "bfloat16" in (dtype.name, *(dtype.names or ()))
