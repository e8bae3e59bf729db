"""Summaries and calibrations pickle as one public name, a version and a plain state.

A pickle thus names no private module, and code can move without a migration. The state is the
class's fields, without their leading underscores. To change those, raise `VERSION` and have
`restore` bring the earlier states up to date.
"""

import copyreg
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from .._calibration.calibration import Calibration
from .._calibration.trial import CalibrationTrial
from .._reports.confusion import RuleReport
from .._reports.differences import Difference, Differences, ModelComparison
from .._reports.groups import Reports
from .._reports.profile import Gains, Profile, Row
from .._reports.reliability import Curve, Reliability
from .._reports.report import Report
from .._reports.rules import RuleComparison
from .._reports.tables import Dense, Entries, Sparse
from .._reports.totals import PostponedTotals, Totals
from .._tables.scan import Overview

VERSION = 1

_CLASSES: dict[str, Any] = {
    "Calibration": Calibration,
    "CalibrationTrial": CalibrationTrial,
    "ModelComparison": ModelComparison,
    "Overview": Overview,
    "Profile": Profile,
    "Reliability": Reliability,
    "Report": Report,
    "Reports": Reports,
    "RuleComparison": RuleComparison,
    "RuleReport": RuleReport,
    # What those hold, or hand out.
    "Curve": Curve,
    "Dense": Dense,
    "Difference": Difference,
    "Differences": Differences,
    "Entries": Entries,
    "Gains": Gains,
    "Row": Row,
    "Sparse": Sparse,
    "Totals": Totals,
}


def restore(name: str, version: int, state: Mapping[str, Any]) -> Any:
    """Return the summary or calibration that was pickled with this state. `pickle` calls this."""
    if version > VERSION or name not in _CLASSES:
        raise ValueError(
            f"this {name} was pickled in version {version} of the format, and this ordmap_fast"
            f" reads up to version {VERSION}: upgrade ordmap_fast"
        )
    attributes = _attributes(_CLASSES[name])
    return _CLASSES[name](**{attributes[key]: value for key, value in state.items()})


def _attributes(stored: Any) -> dict[str, str]:
    """Return the attribute that each key of a class's state stands for."""
    names = [field.name for field in fields(stored)] if is_dataclass(stored) else stored._fields
    return {name.lstrip("_"): name for name in names}


def _register(name: str, stored: type) -> None:
    attributes = _attributes(stored)

    def reduce(value: Any) -> Any:
        state = {key: getattr(value, attribute) for key, attribute in attributes.items()}
        return restore, (name, VERSION, state)

    copyreg.pickle(stored, reduce)


restore.__module__ = "ordmap_fast"
for _name, _class in _CLASSES.items():
    _register(_name, _class)
_register("Totals", PostponedTotals)
