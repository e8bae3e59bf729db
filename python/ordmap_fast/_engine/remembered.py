"""Reading columns as a calibration's were read when it was fitted."""

from collections.abc import Sequence
from typing import Any

from .._backends.plan import THRESHOLD_KINDS
from .._errors import keyword
from .._intake.names import are_names, check_same_thresholds, classes_agreed, counts_columns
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
    held = calibration.columns or calibration.classes or range(calibration.class_count)
    if len(held) != len(calibration.names):  # It was fitted on thresholds.
        return None
    return classes_agreed(names, dict(zip(calibration.names, held, strict=True)), labels, _SOURCE)


def check_order_is_known(calibration: Calibrated, scale: Scale, names: list[Any] | None) -> None:
    """Refuse to go by position where the calibration was fitted on columns out of order."""
    if calibration.columns and (scale.by_position or (names and counts_columns(names))):
        raise ValueError(
            "the calibration was fitted on columns in another order than its classes: pass "
            + keyword("columns", list(calibration.columns))
            + " if these are too, or else "
            + keyword("columns", [scale.classes[slot] for slot in scale.slots])
        )
