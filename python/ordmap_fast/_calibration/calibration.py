"""What a calibration holds."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from os import PathLike
from typing import Any, Self

from .._backends.numpy.calibration import FEATURE_COUNT
from .._errors import brief
from ..files import File
from .guarantee import LEAST_TAIL, Guarantee
from .rounding import FLOAT_TYPES, InputForm, check_carries_over
from .scaling import LEAST_FLOOR
from .stored_classes import from_json, to_json

METHODS = ("ordinal", "temperature", None)
_LARGEST = 1e100  # With larger numbers, a map could overflow to NaN.


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A map to better probabilities, a tail at which intervals keep a promise, or both.

    Attributes:
        classes: The labels, lowest first, or None for plain indices.
        class_count: K.
        columns: The class of each column that it was fitted on, if those were not in order.
        names: The names of those columns, where they do not spell their classes or stood out of
            order. Columns with these names are read the same way again, in whatever order.
        method: ``"ordinal"``, ``"temperature"``, or None if the probabilities are left alone.
        map: A floor, five weights and K offsets. With a temperature T, the first weight is 1/T.
        tail: Intervals hold the classes k with P(Y <= k) and P(Y >= k) both at least this.
        coverage: How often intervals are promised to hold the true class.
        miss_distance: The promised bound on its mean distance outside them, in steps.
        map_rows: How many rows served the map, or showed that none helps.
        guarantee_rows: How many other rows set the tail.
        fitted_on: The kind and the float type of those rows.
        spare_mass: How much each of their probabilities can lose without harm to the guarantee.
            Another kind or float type gets intervals only if its rounding takes no more.
    """

    classes: tuple[Any, ...] | None = None
    class_count: int
    columns: tuple[Any, ...] | None = None
    names: tuple[str, ...] | None = None
    method: str | None = None
    map: tuple[float, ...] | None = field(default=None, repr=False)
    tail: float | None = None
    coverage: float | None = None
    miss_distance: float | None = None
    map_rows: int = 0
    guarantee_rows: int = 0
    fitted_on: tuple[str, str] | None = None
    spare_mass: float | None = None

    def __post_init__(self) -> None:
        # The kernels trust these numbers, wherever they came from.
        size, classes, numbers, tail = self.class_count, self.classes, self.map, self.tail
        counts = (size - 2, self.map_rows, self.guarantee_rows)
        if not all(type(count) is int and count >= 0 for count in counts):
            raise ValueError("a calibration needs whole counts, and at least 2 classes")
        if classes is not None and not (
            type(classes) is tuple and len(classes) == len(set(classes)) == size
        ):
            raise ValueError(f"classes must be a tuple of {size} distinct labels")
        scale = set(classes or range(size))
        if self.columns is not None and not (
            type(self.columns) is tuple and {*self.columns} <= scale
        ):
            raise ValueError("columns must be a tuple of some of the classes")
        if self.names is not None and not (
            type(self.names) is tuple and all(type(name) is str for name in self.names)
        ):
            raise ValueError("names must be a tuple of text")
        if self.method not in METHODS or (self.method is None) != (numbers is None):
            raise ValueError(f"a map comes with one of the methods {METHODS[:2]}, and only so")
        if numbers is not None and not (
            type(numbers) is tuple
            and len(numbers) == 1 + FEATURE_COUNT + size
            and all(abs(number) <= _LARGEST for number in numbers)
            and numbers[0] >= LEAST_FLOOR
        ):
            raise ValueError(
                f"map must be a positive floor and {FEATURE_COUNT + size} finite numbers,"
                f" none beyond {_LARGEST:g}"
            )
        if (tail, self.coverage, self.miss_distance) != (None, None, None):
            Guarantee(self.coverage, self.miss_distance, size)
            if tail is None or not (tail == 0 or LEAST_TAIL <= tail <= 0.5):
                raise ValueError(f"tail must be from 0 to 1/2, not {tail}")
        if self.fitted_on is not None and not (
            type(self.fitted_on) is tuple
            and len(self.fitted_on) == 2
            and self.fitted_on[1] in FLOAT_TYPES
            and type(self.spare_mass) is float
        ):
            raise ValueError("fitted_on must be a kind and a float type, and come with spare_mass")

    def _check_guarantee_holds(self, kind: str, float_type: str) -> None:
        """Refuse rows whose rounding could break the guarantee. No rounding moves a tail of 0."""
        if self.tail and self.fitted_on is not None and self.spare_mass is not None:
            fitted_on, given = InputForm(*self.fitted_on), InputForm(kind, float_type)
            check_carries_over(fitted_on, given, self.spare_mass)

    def __str__(self) -> str:
        scaling, promise = "left alone", "no guarantee"
        if self.map is not None:
            scaling = f"{self.method} scaling, from {self.map_rows:,} rows"
            if self.method == "temperature" and self.map[1]:
                scaling += f" (T = {1 / self.map[1]:.3g})"
        elif self.map_rows:
            scaling += f", as no correction helped on {self.map_rows:,} rows"
        if self.coverage is not None:
            promise = f"coverage of at least {100 * self.coverage:.10g}%"
        if self.miss_distance is not None:
            promise = f"mean miss of at most {self.miss_distance:g} steps"
        if self.tail is not None:
            width = f"tail {self.tail:.3g}" if self.tail else "always the whole scale"
            promise += f", from {self.guarantee_rows:,} rows ({width})"
        return (
            f"classes        {brief(self.classes or list(range(self.class_count)))}\n"
            f"probabilities  {scaling}\n"
            f"intervals      {promise}"
        )

    def save(self, path: File) -> None:
        """Write a JSON file, whole or not at all. `path` may also be a file open for bytes."""
        from . import file  # Its imports are slow, and seldom needed.

        content = {f.name: getattr(self, f.name) for f in fields(self)}
        file.write(path, _with_classes_as(to_json, content))

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read what `save` wrote. A damaged file, or one of a newer format, is a ValueError."""
        from . import file

        content = file.read(path)
        try:
            return cls(**_with_classes_as(from_json, content))
        except (TypeError, ValueError, OverflowError) as error:
            raise file.damaged(path, str(error)) from None


def _with_classes_as(convert: Callable[[Any], Any], content: dict[str, Any]) -> dict[str, Any]:
    listing_classes = [key for key in ("classes", "columns") if type(content.get(key)) is tuple]
    return content | {key: tuple(map(convert, content[key])) for key in listing_classes}
