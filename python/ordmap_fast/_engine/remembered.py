"""Reading columns as a calibration's were read when it was fitted."""

from collections.abc import Sequence
from typing import Any

from .._backends.plan import THRESHOLD_KINDS
from .._errors import keyword
from .._intake.names import (
    are_names,
    check_same_thresholds,
    classes_agreed,
    counts_columns,
    numbers_of,
)
from .._intake.scale import Scale
from .keywords import Calibrated

_SOURCE = "the calibration"


def remembered_columns(
    calibration: Calibrated, names: list[Any] | None, kind: str, labels: Sequence[Any] | None
) -> list[Any] | None:
    """Return the class of each column if the calibration knows their names, and else None."""
    if not (calibration.names and are_names(names)):
        return None
    if kind in THRESHOLD_KINDS:
        check_same_thresholds(names, calibration.names, _SOURCE)
        return None
    known = _class_of_each_name(calibration)
    return classes_agreed(names, known, labels, _SOURCE) if known else None


def check_order_is_known(calibration: Calibrated, scale: Scale, names: list[Any] | None) -> None:
    """Refuse to go by position or by number where that meant other classes at the fit."""
    as_read = [scale.classes[slot] for slot in scale.slots]
    as_fitted = _by_same_numbers(calibration, names or [])
    if as_fitted is None and (scale.by_position or (names and counts_columns(names))):
        as_fitted = list(calibration.columns or as_read)
    if as_fitted not in (None, as_read):
        raise ValueError(
            "the calibration was fitted on columns in another order than its classes: pass "
            + keyword("columns", as_fitted)
            + " if these are too, or else "
            + keyword("columns", as_read)
        )


def _class_of_each_name(calibration: Calibrated) -> dict[str, Any]:
    """Return nothing for a calibration that was fitted on unnamed columns, or on thresholds."""
    names = calibration.names or ()
    held = calibration.columns or calibration.classes or range(calibration.class_count)
    return dict(zip(names, held, strict=True)) if len(names) == len(held) else {}


def _by_same_numbers(calibration: Calibrated, names: list[Any]) -> list[Any] | None:
    """Return the class that each name's number had at the fit, if the numbers are the same."""
    known = _class_of_each_name(calibration)
    numbers, known_numbers = numbers_of(names), numbers_of(list(known))
    if numbers is None or known_numbers is None or set(numbers) != set(known_numbers):
        return None
    class_of = dict(zip(known_numbers, known.values(), strict=True))
    return [class_of[number] for number in numbers]
