"""Pickles of releases 0.2.0 and 0.3.0: where they look for classes, and their migration."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from .._calibration.calibration import Calibration
from .._reports import profile
from .._reports.confusion import RuleReport
from .._reports.differences import Difference, Differences, ModelComparison
from .._reports.groups import Reports
from .._reports.reliability import Curve, Reliability
from .._reports.report import Report
from .._reports.rules import RuleComparison
from .._reports.tables import Dense, Entries, Sparse
from .._reports.totals import Totals

_SUMS = (
    "weight",
    "disagreement",
    "is_unimodal",
    "unimodality_deviation",
    "crps",
    "brier",
    "log_loss",
)


class _Sums(tuple):
    def __new__(cls, *sums: float) -> Any:
        return sums


def _rule_report(confusion: np.ndarray) -> RuleReport:
    matrix = np.asarray(confusion)
    return RuleReport(Dense({"weight": matrix[None].astype(float)}), None, matrix.dtype.kind == "f")


class _Report:
    """What it did not add up is NaN, unless there was nothing to add."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        size, median, mode = len(state["classes"]), state["ord_map"], state["mode"]
        sums = dict(zip(_SUMS, state["_sums"][: 7 if median else 4], strict=False))
        unknown = np.nan if sums["weight"] else 0.0
        sums |= {"kept": state["n"], "dropped": state["dropped"], "shares": [unknown] * size}
        tables = {"ord_map": Dense({"weight": np.full((1, 1, size), unknown)})}
        if median:
            sums["weight² crps²"] = unknown
            tables = {"ord_map": median._table, "mode": mode._table}
        rows = Dense({name: np.array([value], float) for name, value in sums.items()})
        weighted = bool(median and median._weighted)
        _become(self, Report(Totals({"rows": rows} | tables, state["classes"], None, weighted)))


class _Profile:
    def __setstate__(self, state: dict[str, Any]) -> None:
        tables = {
            "deviations": Dense({"weight": state["deviation_weights"][None]}),
            "entropies": Dense(
                dict(zip(profile.GAINS, state["entropy_sums"][:, None], strict=True))
            ),
        }
        totals = Totals(tables, state["classes"])
        _become(self, profile.Profile(totals, state["labelled"], state["_farthest"]))


def _become(stored: Any, current: Any) -> None:
    stored.__dict__.update(vars(current))
    stored.__class__ = type(current)


_MODULES: dict[str, dict[str, Any]] = {
    # Release 0.2.0
    "_comparison": {"RuleComparison": RuleComparison},
    "_confusion": {"RuleReport": _rule_report},
    "_report": {"Report": _Report, "Sums": _Sums},
    "plot._profile": {"Profile": _Profile, "Row": profile.Row},
    # Release 0.3.0
    "_calibration.calibration": {"Calibration": Calibration},
    "_reports.confusion": {"RuleReport": RuleReport},
    "_reports.differences": {
        "Difference": Difference,
        "Differences": Differences,
        "ModelComparison": ModelComparison,
    },
    "_reports.groups": {"Reports": Reports},
    "_reports.profile": {"Gains": profile.Gains, "Profile": profile.Profile, "Row": profile.Row},
    "_reports.reliability": {"Curve": Curve, "Reliability": Reliability},
    "_reports.report": {"Report": Report},
    "_reports.rules": {"RuleComparison": RuleComparison},
    "_reports.tables": {"Dense": Dense, "Entries": Entries, "Sparse": Sparse},
    "_reports.totals": {"Totals": Totals},
}


def install() -> None:
    """Put each class where a pickle looks for it, in a stand-in for any module that is gone."""
    for name, classes in _MODULES.items():
        module = ModuleType(f"ordmap_fast.{name}")
        vars(sys.modules.setdefault(module.__name__, module)).update(classes)
