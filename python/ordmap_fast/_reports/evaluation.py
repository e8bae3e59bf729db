"""Every figure of a batch of predictions, in one pass."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack, overload

from .._backends import statistics
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, Figure, Layout, Request, Term, check_table_size
from .._intake import as_column
from .._intake.frames import library_of
from .._rows.scores import brier_figure, crps_figure, log_loss_figure
from .adding import add_up, row_counts, summary_sweep
from .groups import Reports
from .keys import key_columns
from .report import RULES, Report
from .summarising import summarised


@overload
def evaluate(
    y_true: Any,
    proba: Any,
    sample_weight: Any = None,
    by: None = None,
    **keywords: Unpack[Keywords],
) -> Report: ...
@overload
def evaluate(
    y_true: Any, proba: Any, sample_weight: Any = None, *, by: Any, **keywords: Unpack[Keywords]
) -> Reports: ...
@with_keywords
def evaluate(
    y_true: Any, proba: Any, sample_weight: Any = None, by: Any = None, **keywords: Unpack[Keywords]
) -> Report | Reports:
    """Return the `Report` of a batch: mean scores, unimodality, and how both rules fare.

    With ``y_true=None`` the report has the part that needs no labels. `by` is a key column, or a
    frame or dictionary of several, and gives `Reports`: one for each group. The data is read once.
    Dask input gives a delayed result.

    >>> report = evaluate([1, 2], [[0.4, 0.3, 0.3], [0.1, 0.2, 0.7]])
    >>> report.ord_map.mae, report.mode.mae
    (0.0, 0.5)
    >>> evaluate([1, 2], [[0.4, 0.3, 0.3], [0.1, 0.2, 0.7]], by=["a", "b"])["a"].mode.mae
    1.0
    """
    keys = {} if by is None else key_columns(by)
    columns = {"sample_weight": sample_weight} | {f"by[{n!r}]": key for n, key in keys.items()}
    local = partial(_evaluate, list(keys), library_of(by))
    return summarised(local, y_true, proba, columns, keywords)


def _evaluate(
    names: list[Any], library: Any, y_true: Any, proba: Any, columns: Any, keywords: Keywords
) -> Report | Reports:
    weights, *keys = columns.values()
    sweep = summary_sweep(_report, y_true, proba, weights, keywords)
    by, rows = dict(zip(names, keys, strict=True)), sweep.matrix.shape
    for key in keys if rows else ():
        if isinstance(key, str) or (isinstance(key, list | tuple) and len(key) != rows[0]):
            raise ValueError(
                f"by needs a key for each of the {rows[0]:,} rows of proba: pass a column itself"
                " and not its name, and several as a frame or dictionary"
            )
    totals = add_up(sweep, weights, by)
    if not by:
        return Report(totals)
    orders = {name: as_column(key, "by").order for name, key in by.items() if library_of(key)}
    declared = {name: order for name, order in orders.items() if order}
    return Reports(totals, library or library_of(proba), declared)


def rule_tables(context: Context, labelled: bool) -> dict[str, Layout]:
    """Return each rule's confusion matrix; without labels, the one line of the median's."""
    true = ("label", 1, context.size) if labelled else ("kept", 0, 1)
    rules = RULES if labelled else RULES[:1]
    return {rule: Layout({"weight": Term()}, (true, (rule, 1, context.size))) for rule in rules}


def _report(context: Context, labelled: bool, weighted: bool) -> Request:
    deviation = Figure(statistics.UNIMODALITY_DEVIATION)
    shares, unimodal = Figure(statistics.SHARES, axis="classes"), Figure(statistics.IS_UNIMODAL)
    means, others = [deviation, shares, unimodal], [Figure(statistics.RULES)]
    terms = row_counts(context) | {"disagreement": Term("disagreement")}
    if labelled:
        check_table_size(context.size, "a confusion matrix")
        # In this order the C++ is unrolled: the long chains of arithmetic start first.
        scores = crps_figure(context), brier_figure(context)
        means = [log_loss_figure(context), deviation, shares, *scores, unimodal]
        others.append(Figure(statistics.LABEL))
        terms["weight²"], terms["weight² crps"] = Term(power=2), Term("crps", power=2)
        terms["weight² crps²"] = Term("crps", "crps", power=2)
    terms = {mean.statistic.name: Term(mean.statistic.name) for mean in means} | terms
    if context.calibration is not None and context.calibration.tail is not None:
        others.append(Figure(statistics.INTERVAL_FIT, context.calibration.tail))
        fields = statistics.INTERVAL_FIT.fields if labelled else ["interval_width"]
        terms |= {field: Term(field) for field in fields}
    figures = {figure.statistic.name: figure for figure in means + others}
    return Request(figures, {"rows": Layout(terms)} | rule_tables(context, labelled), weighted)
