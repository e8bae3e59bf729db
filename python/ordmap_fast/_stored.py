"""Pickles of release 0.2.0: the names under which they look for classes, and their migration."""

import sys
from types import ModuleType
from typing import Any

import numpy as np

from ._reports import profile
from ._reports.confusion import RuleReport
from ._reports.report import Report
from ._reports.rules import RuleComparison
from ._reports.tables import Dense
from ._reports.totals import Totals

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


_MODULES: dict[str, dict[str, type]] = {
    "_comparison": {"RuleComparison": RuleComparison},
    "_confusion": {"RuleReport": RuleReport},
    "_report": {"Report": _Report, "Sums": _Sums},
    "plot._profile": {"Profile": _Profile, "Row": profile.Row},
}
for _name, _classes in _MODULES.items():
    _module = sys.modules[f"ordmap_fast.{_name}"] = ModuleType(f"ordmap_fast.{_name}")
    vars(_module).update(_classes)
