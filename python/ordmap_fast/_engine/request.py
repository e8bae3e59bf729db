"""Recipes, in which public functions say what to compute, and the checks of their arguments."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._backends.plan import Plan, Reading, Step
from .._backends.statistics import Statistic
from .._errors import brief, mention
from .._intake.frames import axis_names
from .._intake.scale import Scale
from .keywords import Calibrated

MAX_TABLE_CLASSES = 4096


@dataclass
class Context:
    """What a recipe may ask about a call.

    Attributes:
        reading: How the rows are read.
        names: Those of the input's columns, lowest class first, if it has any.
        class_entries: What a result with an entry for each class calls those entries.
        values: The keyword, checked and in scale order.
        calibration: The keyword, checked.
        leaves_out: Which of "dropped" and "ignored" can happen to a row.
        settle: Gives `scale`, or raises if the names leave in doubt which classes are meant.
    """

    reading: Reading
    names: list[Any] | None
    class_entries: Sequence[Any]
    values: np.ndarray | None
    calibration: Calibrated | None
    leaves_out: tuple[str, ...]
    settle: Callable[[], Scale]

    @cached_property
    def scale(self) -> Scale:
        return self.settle()

    @property
    def size(self) -> int:
        """K, the number of classes."""
        return self.reading.class_count

    @property
    def positions(self) -> np.ndarray:
        """Each class's distance from the lowest."""
        return np.arange(float(self.size)) if self.values is None else self.values - self.values[0]

    def step_by_class(self, statistic: Statistic, parameters: ArrayLike = ()) -> Step:
        """Return the step of a statistic that has a result for each class."""
        return Step(statistic, parameters, self.class_entries, by_class=True)

    def plan(self, steps: Iterable[Step], weighted: bool = False) -> Plan:
        """Return the plan that computes `steps` of this call's rows. It has no tallies yet."""
        calibration_map = None
        if self.calibration is not None and self.calibration.map is not None:
            calibration_map = np.array(self.calibration.map)
        return Plan(self.reading, calibration_map, tuple(steps), weighted)


Recipe = Callable[..., Plan | Step]
"""A function of a `Context` and the call's own arguments. A step stands for a plan of it alone."""


def finite_numbers(value: Any, name: str) -> np.ndarray:
    """Return an argument as float64, refusing all but finite real numbers."""
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"the rows of {name} do not all have the same length") from None
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {value!r}")
    if np.ma.is_masked(value) or not np.isfinite(array).all():
        raise ValueError(mention(name) + f" must be finite, not {value!r}")
    return array.astype(np.float64)


def one_number(value: Any, name: str) -> float:
    """Return an argument that must be a single real number."""
    array = finite_numbers(value, name)
    if array.ndim:
        raise TypeError(f"{name} must be one number, not {value!r}")
    return float(array)


def by_class(given: Any, name: str, *choices: Sequence[Any]) -> np.ndarray:
    """Return numbers in scale order. Any names that they have must be one of the `choices`."""
    names = next(iter(axis_names(given)), None)
    numbers = finite_numbers(list(given.values()) if isinstance(given, Mapping) else given, name)
    if names is None:
        return numbers
    place = {label: index for index, label in enumerate(names)}
    for classes in choices:
        if len(names) == len(classes) and place.keys() == set(classes):
            return numbers[[place[label] for label in classes]]
    if names == list(range(len(names))) and not isinstance(given, Mapping):  # A default index.
        return numbers
    raise ValueError(
        f"{name} names {brief(names)}, but the classes are {brief(choices[0])}: give it those"
        " names, or none"
    )


def class_values(given: Any, scale: Scale) -> np.ndarray:
    """Return the keyword `values`, checked and in scale order."""
    values = by_class(given, "values", scale.classes)
    if values.shape != (scale.size,) or not (np.diff(values) > 0).all():
        raise ValueError(
            mention("values") + f" must be {scale.size} rising numbers, one for each class,"
            f" not {brief(values.ravel().tolist())}"
        )
    return values


def check_table_size(class_count: int, table: str) -> None:
    """Refuse a scale too long for a K x K table."""
    if class_count > MAX_TABLE_CLASSES:
        raise ValueError(
            f"{table} allows at most {MAX_TABLE_CLASSES:,} classes, not {class_count:,}"
        )
