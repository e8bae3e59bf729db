"""What `ordmap evaluate` prints."""

import json
import math
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, NamedTuple

import ordmap_fast as om
from ordmap_fast.cli.errors import listing
from ordmap_fast.cli.evaluate import Evaluation
from ordmap_fast.cli.predictions import Predictions

SCORE, SHARE = ".4f", ".1%"


class Figure(NamedTuple):
    field: str
    title: str
    form: str = SCORE
    higher_is_better: bool = False

    def of(self, report: om.Report | om.RuleReport) -> str:
        value = attrgetter(self.field)(report)
        return "-" if math.isnan(value) else format(value, self.form)


DECISIONS = [
    Figure("mae", "Mean absolute error (MAE)"),
    Figure("amae", "MAE averaged over classes"),
    Figure("mse", "Mean squared error"),
    Figure("error_rate", "Error rate", SHARE),
    Figure("within_one", "Within one class", SHARE, higher_is_better=True),
    Figure("qwk", "Quadratic weighted kappa", higher_is_better=True),
]
SCORES = [
    Figure("crps", "CRPS"),
    Figure("crps_skill", "CRPS skill over class shares", SHARE),
    Figure("brier", "Brier score"),
    Figure("log_loss", "Log loss"),
]
SHAPE = [
    Figure("unimodality_rate", "Unimodal rows", SHARE),
    Figure("mean_unimodality_deviation", "Mean deviation from unimodality"),
    Figure("disagreement", "Rows where median is not mode", SHARE),
]
GROUP_SCORES = [
    Figure("ord_map.mae", "MAE median"),
    Figure("mode.mae", "MAE mode"),
    Figure("crps", "CRPS"),
    Figure("brier", "Brier"),
    Figure("log_loss", "log loss"),
]
GROUP_SHAPE = [
    Figure("unimodality_rate", "unimodal", SHARE),
    Figure("mean_unimodality_deviation", "deviation"),
    Figure("disagreement", "differ", SHARE),
]


def as_text(
    evaluation: Evaluation, predictions: Predictions, comparison: om.RuleComparison | None
) -> str:
    report = evaluation.overall
    sections = [_heading(report, predictions), _figures(report)]
    if predictions.group is not None:
        sections.append(_groups(evaluation.groups, predictions.group))
    if comparison:
        wins = int((comparison.mae_ord_map < comparison.mae_mode).sum())
        sections.append(
            f"The median's MAE is lower in {wins} of {len(comparison.groups)} groups:"
            f" p = {comparison.p_value:.3g} (one-sided paired Wilcoxon test)."
        )
    return "\n\n".join(sections)


def as_json(
    evaluation: Evaluation, predictions: Predictions, comparison: om.RuleComparison | None
) -> str:
    result = evaluation.overall.to_dict()
    if predictions.group is not None:
        result["by"] = predictions.group
        result["groups"] = [{"group": key, **r.to_dict()} for key, r in evaluation.groups.items()]
    if comparison:
        result["paired_test"] = {
            "groups": list(comparison.groups),
            "mae_ord_map": comparison.mae_ord_map.tolist(),
            "mae_mode": comparison.mae_mode.tolist(),
            "p_value": comparison.p_value,
        }
    return json.dumps(_finite(result), allow_nan=False, default=str)


def _heading(report: om.Report, predictions: Predictions) -> str:
    dropped = f" ({report.dropped:,} more left out for missing values)" if report.dropped else ""
    scale = listing([_name(label) for label in report.classes], 12, " < ")
    kind = predictions.keywords["kind"]
    roles = {
        "probabilities" if kind == "proba" else kind: listing(predictions.proba, 12),
        "labels": predictions.label,
        "row weights": predictions.weight,
    }
    columns = ", ".join(f"{role} in {_name(name)}" for role, name in roles.items() if name)
    rows = f"{report.n:,} row{'s' * (report.n != 1)}{dropped}"
    return f"{rows}, {len(report.classes):,} classes: {scale}\n{columns[0].upper()}{columns[1:]}"


def _figures(report: om.Report) -> str:
    rows: list[Sequence[str]] = []
    if report.ord_map is not None and report.mode is not None:
        rules = {"median": report.ord_map, "mode": report.mode}
        rows += [("Decisions", *rules, "better")]
        rows += [
            (f"  {figure.title}", *map(figure.of, rules.values()), _better(figure, rules))
            for figure in DECISIONS
        ]
        rows += [("",), ("Scores",), *((f"  {f.title}", f.of(report)) for f in SCORES), ("",)]
    return _table([*rows, ("Shape",), *((f"  {f.title}", f.of(report)) for f in SHAPE)], gap=3)


def _better(figure: Figure, rules: dict[str, om.RuleReport]) -> str:
    values = {name: getattr(rule, figure.field) for name, rule in rules.items()}
    if math.isclose(*values.values()) or any(map(math.isnan, values.values())):
        return ""
    return (max if figure.higher_is_better else min)(values, key=values.__getitem__)


def _groups(groups: dict[Any, om.Report], by: str) -> str:
    labelled = any(report.ord_map is not None for report in groups.values())
    figures = GROUP_SCORES * labelled + GROUP_SHAPE
    rows = [
        (_name(key), f"{report.n:,}", *(figure.of(report) for figure in figures))
        for key, report in groups.items()
    ]
    return _table([(_name(by), "rows", *(figure.title for figure in figures)), *rows], gap=2)


def _table(rows: Sequence[Sequence[str]], gap: int) -> str:
    """The first column to the left and the others to the right. Rows may be short."""
    count = max(map(len, rows))
    first, *widths = (max(len(row[i]) for row in rows if i < len(row)) for i in range(count))
    lines = (
        name.ljust(first) + "".join(c.rjust(w + gap) for c, w in zip(cells, widths, strict=False))
        for name, *cells in rows
    )
    return "\n".join(line.rstrip() for line in lines)


def _name(key: Any) -> str:
    """A name from the file, with any line breaks and terminal codes in it spelled out."""
    if key is None:
        return "(missing)"
    return str(key) if str(key).isprintable() else repr(key)


def _finite(value: Any) -> Any:
    """Standard JSON has no NaN and no infinity: they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
