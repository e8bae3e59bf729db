"""Every figure of a batch of predictions, in one pass."""

from __future__ import annotations

from functools import partial
from typing import Any, Unpack, overload

from .._backends import statistics
from .._backends.plan import Axis, Plan, Step, Term
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, check_table_size
from .._intake import as_column
from .._intake.frames import library_of
from .._rows.scores import brier_step, crps_step, log_loss_step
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


def add_confusion_tallies(plan: Plan, labelled: bool) -> None:
    """Ask for each rule's confusion matrix; without labels, for the one line of the median's."""
    class_count = plan.reading.class_count
    true_class = Axis("label", class_count) if labelled else Axis("kept", size=1, scale=0)
    for rule in RULES if labelled else ["ord_map"]:
        plan.add_tally(rule, {"weight": Term()}, true_class, Axis(rule, class_count))


def _report(context: Context, labelled: bool, weighted: bool) -> Plan:
    deviation = Step(statistics.UNIMODALITY_DEVIATION)
    shares = context.step_by_class(statistics.SHARES)
    unimodal = Step(statistics.IS_UNIMODAL)
    rules = Step(statistics.RULES)
    # In these orders the C++ is unrolled: the long chains of arithmetic start first.
    if labelled:
        check_table_size(context.size, "a confusion matrix")
        crps, brier = crps_step(context), brier_step(context)
        averaged = [log_loss_step(context), deviation, shares, crps, brier, unimodal]
        steps = [*averaged, rules, Step(statistics.LABEL)]
    else:
        averaged = [deviation, shares, unimodal]
        steps = [*averaged, rules]

    terms = {step.name: Term(step.name) for step in averaged}
    terms |= row_counts(context)
    terms["disagreement"] = Term("disagreement")
    if labelled:
        terms["weight²"] = Term(power=2)
        terms["weight² crps"] = Term("crps", power=2)
        terms["weight² crps²"] = Term("crps", "crps", power=2)
    if context.calibration is not None and context.calibration.tail is not None:
        steps.append(Step(statistics.INTERVAL_FIT, context.calibration.tail))
        fields = statistics.INTERVAL_FIT.fields if labelled else ["interval_width"]
        terms |= {field: Term(field) for field in fields}

    plan = context.plan(steps, weighted)
    plan.add_tally("rows", terms)
    add_confusion_tallies(plan, labelled)
    return plan
