"""What a calibration remembers of the columns that it was fitted on."""

from typing import Any

from .._engine.sweep import Sweep


def remembered(sweep: Sweep) -> dict[str, Any]:
    """Return the fields of a `Calibration` that describe the input of `sweep`."""
    scale = sweep.setup.scale
    in_order = list(scale.slots) == list(range(scale.size))
    if in_order or sweep.setup.plan.reading.by_threshold:
        return {"columns": None}
    return {"columns": tuple(scale.classes[slot] for slot in scale.slots)}
