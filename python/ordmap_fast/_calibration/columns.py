"""What a calibration remembers of the columns that it was fitted on."""

from typing import Any

from .._engine.sweep import Sweep
from .._intake.names import are_default, are_names, speak_for_themselves
from .._intake.spelling import text_of


def remembered(sweep: Sweep) -> dict[str, Any]:
    """Return the fields of a `Calibration` that describe the input of `sweep`."""
    scale = sweep.setup.scale
    columns = None
    if not sweep.setup.plan.reading.by_threshold and list(scale.slots) != list(range(scale.size)):
        columns = tuple(scale.classes[slot] for slot in scale.slots)
    names = sweep.matrix.names
    if not are_names(names) or are_default(names):
        return {"columns": columns, "names": None}
    as_named = columns is None and sweep.keywords.get("columns") is None
    if as_named and speak_for_themselves(names, scale.classes if scale.named else None):
        return {"columns": None, "names": None}  # Any later call reads them the same way.
    return {"columns": columns, "names": tuple(map(text_of, names))}
