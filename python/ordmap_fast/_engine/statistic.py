"""What a public function asks a backend for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal

import numpy as np

MAX_TABLE_CLASSES = 4096
_MOST_NUMBERS_KEPT = 64 * 64


@dataclass(frozen=True, eq=False, slots=True)
class Statistic:
    """A function of each row.

    Attributes:
        name: The name of its row function in every backend.
        result: A class, a float or a bool.
        parameters: Gives the row function's numbers, from the number of classes.
        axis: What a last axis of the result runs over: the classes, or the items listed.
        labelled: Whether it reads the true class.
        reusable: Whether this object will come again, so that its kernel is worth keeping.
    """

    name: str
    result: Literal["decision", "score", "flag"]
    parameters: Callable[[int], Any] = lambda _: ()
    axis: Literal["classes"] | list[Any] | None = None
    labelled: bool = False
    reusable: bool = True

    def last_axis(self, class_count: int) -> tuple[int, ...]:
        """Return the shape of one row's result."""
        if self.axis is None:
            return ()
        return (class_count if self.axis == "classes" else len(self.axis),)

    def dtype(self, float_type: np.dtype) -> np.dtype:
        """Return the type of the result, with decisions as indices."""
        if self.result == "score":
            return float_type
        return np.dtype(np.intp if self.result == "decision" else np.bool_)


def of_numbers(build: Callable[..., Statistic], numbers: Any, *settings: Any) -> Statistic:
    """Return ``build(numbers, *settings)``: for a few plain numbers, the same object each time."""
    if type(numbers) in (np.ndarray, list, tuple):
        try:
            array = np.asarray(numbers)
            if array.size <= _MOST_NUMBERS_KEPT and array.dtype.kind in "if":
                return _of_bytes(build, array.tobytes(), array.dtype, array.shape, *settings)
        except ValueError:
            pass  # It is raised again below, in words about the numbers as they were given.
    return replace(build(numbers, *settings), reusable=False)


@lru_cache(32)
def _of_bytes(
    build: Callable[..., Statistic], data: bytes, dtype: np.dtype, shape: Any, *settings: Any
) -> Statistic:
    return build(np.frombuffer(data, dtype).reshape(shape), *settings)


def finite_numbers(value: Any, name: str) -> np.ndarray:
    """Return a parameter as float64, refusing all but finite real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"the rows of {name} do not all have the same length") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {value!r}")
    if np.ma.is_masked(value) or not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite, not {value!r}")
    return array.astype(np.float64)


def one_number(value: Any, name: str) -> float:
    """Return a parameter that must be a single real number."""
    if type(value) in (int, float):
        return value
    array = finite_numbers(value, name)
    if array.ndim:
        raise TypeError(f"{name} must be one number, not {value!r}")
    return float(array)


def check_table_size(class_count: int, table: str) -> None:
    """Refuse a scale too long for a K x K table."""
    if class_count > MAX_TABLE_CLASSES:
        raise ValueError(
            f"{table} allows at most {MAX_TABLE_CLASSES:,} classes, not {class_count:,}"
        )
