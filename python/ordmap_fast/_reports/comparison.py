"""Delgado's paired test of the median against the mode."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from .._engine.options import Keywords
from .._engine.summary import SummarySweep
from .._errors import RowError
from .._intake import is_lazy
from .._intake.column import factorize, is_missing
from ..extras import needs_extra
from .report import Report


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
    def from_reports(cls, reports: Mapping[Any, Report]) -> "RuleComparison":
        """Run the test on one labelled `Report` for each group."""
        errors = _Errors()
        for group, report in reports.items():
            if report.mode is None or report.ord_map is None:
                raise ValueError(f"the report of group {group!r} has no labels to compare with")
            size = report.mode.confusion.sum()
            errors[group] = (size, report.mode.absolute_error, report.ord_map.absolute_error)
        return _compare(errors)


def compare_rules(
    y_true: Any, proba: Any, groups: Any, **keywords: Unpack[Keywords]
) -> RuleComparison:
    """Test whether the median's error is below the mode's across groups, such as folds.

    This is the test of Delgado (2025, section 5.3). As in R, it is exact for fewer than 50
    groups without zero or tied differences, and else the corrected normal approximation.
    It needs SciPy. Dask input gives a delayed result. See `Keywords`.

    >>> compare_rules([1, 1, 0], [[0.4, 0.3, 0.3]] * 3, groups=["a", "b", "b"]).mae_mode
    array([1. , 0.5])
    """
    if y_true is None:
        raise TypeError("y_true is None, but comparing the rules needs labels")
    if groups is None:
        raise TypeError("groups is None, but the test needs each row's group, such as its fold")
    if is_lazy(proba):
        from .._lazy import reduce_blocks

        return reduce_blocks(_group_errors, y_true, proba, groups, keywords, "groups", _compare)
    return _compare(_group_errors(y_true, proba, groups, **keywords))


class _Errors(dict[Any, Any]):
    """Each group's (size, error sum of the mode, error sum of the median)."""

    def absorb(self, other: Mapping[Any, Any]) -> "_Errors":
        for group, sums in other.items():
            self[group] = self.get(group, 0) + sums
        return self

    def __add__(self, other: "_Errors") -> "_Errors":
        return _Errors(self).absorb(other)


def _group_errors(y_true: Any, proba: Any, groups: Any, **keywords: Unpack[Keywords]) -> _Errors:
    sweep = SummarySweep(y_true, proba, keywords)
    column = sweep.column(groups, "groups")

    def reduce(start: int, stop: int) -> dict[Any, np.ndarray]:
        rows, kept = sweep.summarise(start, stop)
        codes, names = factorize(column.read(start, stop))
        codes = codes[kept]
        absent = np.array([*map(is_missing, names), True])[codes]
        if absent.any():
            row = int(np.arange(start, stop)[kept][absent.argmax()])
            raise RowError(row, "the group is missing", "groups")
        terms = (None, abs(rows.mode - rows.label), abs(rows.ord_map - rows.label))
        sums = [np.bincount(codes, term, len(names)) for term in terms]
        return dict(zip(names, np.transpose(sums), strict=True))

    errors = _Errors()
    for piece in sweep.map(reduce):
        errors.absorb(piece)
    return errors


def _compare(errors: _Errors) -> RuleComparison:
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
