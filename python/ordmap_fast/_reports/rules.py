"""Delgado's paired test of the median against the mode."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from .._backends.plan import Plan, Step
from .._backends.statistics import LABEL, RULES
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .._engine.sweep import Sweep
from .._errors import RowError
from .._intake import open_column
from .._intake.column import factorize, is_missing
from .._rows.calling import required
from ..extras import needs_extra
from .adding import add_up, row_counts, summary_sweep
from .confusion import RuleReport
from .evaluation import add_confusion_tallies
from .keys import listed
from .report import Report
from .summarising import summarised
from .totals import Totals


@dataclass(frozen=True, eq=False)
class RuleComparison:
    """Each group's mean absolute error under both rules, and the paired test across groups.

    Attributes:
        groups: The groups that have rows, sorted where they can be.
        mae_mode: The mode's error in each.
        mae_ord_map: The median's error in each.
        p_value: Of the one-sided Wilcoxon signed-rank test that the mode's error is greater.
    """

    groups: tuple[Any, ...]
    mae_mode: np.ndarray
    mae_ord_map: np.ndarray
    p_value: float

    @classmethod
    def from_reports(cls, reports: Mapping[Any, Report]) -> RuleComparison:
        """Run the test on one labelled `Report` for each group."""
        errors = {}
        for group, report in reports.items():
            if report.mode is None or report.ord_map is None:
                raise ValueError(f"the report of group {group!r} has no labels to compare with")
            size = report.mode._weight[0]
            errors[group] = (size, report.mode.absolute_error, report.ord_map.absolute_error)
        return _compare(errors)


@with_keywords
def compare_rules(
    y_true: Any, proba: Any, groups: Any, **keywords: Unpack[Keywords]
) -> RuleComparison:
    """Test whether the median's error is below the mode's across groups, such as folds.

    This is the test of Delgado (2025, section 5.3). As in R before version 4.6, it is exact for
    fewer than 50 groups without zero or tied differences, and else the corrected normal
    approximation. It needs SciPy. Dask input gives a delayed result.

    >>> compare_rules([1, 1, 0], [[0.4, 0.3, 0.3]] * 3, groups=["a", "b", "b"]).mae_mode
    array([1. , 0.5])
    """
    required(y_true, "comparing the rules")
    if groups is None:
        raise TypeError("groups is None, but the test needs each row's group, such as its fold")
    return summarised(_totals, y_true, proba, {"groups": groups}, keywords, _of_totals)


def _confusions(context: Context, labelled: bool, weighted: bool) -> Plan:
    plan = context.plan([Step(RULES), Step(LABEL)], weighted)
    plan.add_tally("rows", row_counts(context))
    add_confusion_tallies(plan, labelled)
    return plan


def _totals(y_true: Any, proba: Any, columns: Any, keywords: Keywords) -> Totals:
    sweep = summary_sweep(_confusions, y_true, proba, None, keywords)
    totals = add_up(sweep, None, columns, "groups")
    keys = listed(totals.keys["groups"])
    if None in keys and totals["kept"][keys.index(None)]:
        raise RowError(
            _first_without_group(sweep, columns["groups"]), "the group is missing", "groups"
        )
    return totals


def _first_without_group(sweep: Sweep, groups: Any) -> int:
    codes, keys = factorize(open_column(groups, "groups", sweep.matrix).read(0, sweep.size))
    _, labels = outs = sweep.new_outs(sweep.size)
    sweep.fill_all(outs)
    return int((np.array([*map(is_missing, keys), True])[codes] & (labels >= 0)).argmax())


def _of_totals(totals: Totals) -> RuleComparison:
    rules = (RuleReport(totals.tables[rule], totals.values) for rule in ("mode", "ord_map"))
    sums = np.transpose([totals["kept"], *(rule._sum(rule._distance) for rule in rules)])
    return _compare(dict(zip(listed(totals.keys["groups"]), sums.tolist(), strict=True)))


def _compare(errors: Mapping[Any, Any]) -> RuleComparison:
    """Test each group's size, sum of the mode's errors, and sum of the median's."""
    with needs_extra("stats"):
        from scipy.stats import wilcoxon

    groups = [group for group in errors if errors[group][0]]
    if len(groups) < 2:
        raise ValueError(
            f"comparing the rules needs at least 2 groups with rows, not {len(groups)}"
        )
    with suppress(TypeError):
        groups = sorted(groups)
    size, mode, median = np.array([errors[group] for group in groups], dtype=float).T
    gain = (mode - median) / size  # Subtracting the sums first keeps true ties tied.
    exact = len(gain) < 50 and gain.all() and len(np.unique(abs(gain))) == len(gain)
    method = "exact" if exact else "approx"
    p_value = 1.0
    if gain.any():
        p_value = wilcoxon(gain, alternative="greater", correction=True, method=method).pvalue
    return RuleComparison(tuple(groups), mode / size, median / size, float(p_value))
