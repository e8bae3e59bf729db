"""What `ordmap evaluate` prints."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import ordmap_fast as om
from ordmap_fast.cli.errors import listing, visible
from ordmap_fast.cli.evaluation import Evaluation
from ordmap_fast.cli.groups import Groups
from ordmap_fast.cli.predictions import Predictions
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.printing.figures import DECISIONS, FIGURES, RULES, SHARE

MOST_GROUPS, WORST_GROUPS = 50, 10
MOST_CLASSES = 12
SMALL_SHARE = 0.01
"""Of the CRPS. A smaller miscalibration shows in enough rows, but is not worth a cure."""


def as_text(
    evaluation: Evaluation,
    predictions: Predictions,
    test: om.RuleComparison | None,
    written: Path | None,
) -> str:
    report, groups = evaluation.overall, evaluation.groups
    heading = f"{rows_and_scale(report)}\n{predictions.roles}"
    sections = [heading, text.table([*_figures(report), *_classes(report)])]
    if evaluation.reliability:
        sections.append(_verdict(evaluation.reliability, predictions.keywords["calibration"]))
    if groups and len(groups.reports) <= MOST_GROUPS:
        sections.append(_groups(groups, groups.in_order()))
    elif groups:
        chosen = "largest" if report.crps is None else "worst by CRPS"
        rest = f"{visible(str(written))} has them all" if written else "-o FILE writes them all"
        caption = f"Of {len(groups.reports):,} groups, the {WORST_GROUPS} {chosen} ({rest}):"
        sections.append(f"{caption}\n{_groups(groups, groups.worst(WORST_GROUPS))}")
    if test:
        wins = int((test.mae_ord_map < test.mae_mode).sum())
        sections.append(
            f"The median's MAE is lower in {wins} of {len(test.groups)} groups:"
            f" p = {test.p_value:.3g} (one-sided paired Wilcoxon test)."
        )
    return "\n\n".join(sections)


def as_json(evaluation: Evaluation, test: om.RuleComparison | None) -> Iterator[str]:
    """In pieces, since the confusion matrices of all groups may not fit in memory."""
    yield text.as_json(evaluation.overall.to_dict()).removesuffix("}")
    if evaluation.reliability:
        yield f', "reliability": {text.as_json(evaluation.reliability.to_dict())}'
    if groups := evaluation.groups:
        yield f', "by": {text.as_json(_bare(groups.reports.by))}, "groups": ['
        for place, (key, report) in enumerate(groups.in_order()):
            yield ", " * bool(place) + text.as_json({"group": _bare(key), **report.to_dict()})
        yield "]"
    if test:
        errors = {"mae_ord_map": test.mae_ord_map.tolist(), "mae_mode": test.mae_mode.tolist()}
        fields = {"groups": list(map(_bare, test.groups)), **errors, "p_value": test.p_value}
        yield f', "paired_test": {text.as_json(fields)}'
    yield "}\n"


def _bare(values: tuple[Any, ...]) -> Any:
    return values if values[1:] else values[0]


def rows_and_scale(report: om.Report | om.ModelComparison) -> str:
    reasons = {"left out for missing values": report.dropped, "ignored": report.ignored}
    others = ", ".join(f"{count:,} more {reason}" for reason, count in reasons.items() if count)
    rows = text.counted(report.n, "row") + f" ({others})" * bool(others)
    scale = listing(list(map(text.name, report.classes)), MOST_CLASSES, " < ")
    return f"{rows}, {len(report.classes):,} classes: {scale}"


def _verdict(reliability: om.Reliability, calibration: om.Calibration | None) -> str:
    amounts = f"{reliability.miscalibration:.2g} in CRPS, against {reliability.noise:.2g} by chance"
    if not reliability.beyond_noise:
        return f"Miscalibration is within noise: {amounts}."
    share = reliability.miscalibration / reliability.crps
    if share < SMALL_SHARE:
        return f"Miscalibration is beyond noise, but small: {amounts}, or {share:.1%} of the CRPS."
    cure = "Calibrate on newer rows." if calibration else "Try ordmap calibrate."
    return f"Miscalibration is beyond noise: {amounts}. {cure}"


def _figures(report: om.Report) -> Iterator[text.Line]:
    flat = report.to_dict(flat=True)
    known = [f for f in FIGURES if f.name in flat or RULES["mode"] + f.name in flat]
    for place, (section, figures) in enumerate(groupby(known, lambda figure: figure.section)):
        yield from [("",)] * bool(place)
        yield (section, *RULES, "better") if section == DECISIONS else (section,)
        for figure in figures:
            if section == DECISIONS:
                values = {rule: flat[prefix + figure.name] for rule, prefix in RULES.items()}
                cells = [*map(figure.shown, values.values()), figure.better(values)]
            else:
                cells = [figure.shown(flat[figure.name])]
            yield f"  {figure.title}", *cells


def _classes(report: om.Report) -> Iterator[text.Line]:
    if len(report.classes) <= MOST_CLASSES:
        yield from [("",), ("Classes", "mean p", "median")]
        for label, *shares in zip(
            report.classes, report.mean_proba, report.decision_shares, strict=True
        ):
            yield f"  {text.name(label)}", *(format(share, SHARE) for share in shares)


def _groups(groups: Groups, shown: Iterable[tuple[Any, om.Report]]) -> str:
    by, flats = groups.reports.by, {key: report.to_dict(flat=True) for key, report in shown}
    columns = {
        prefix + figure.name: (f"{figure.heading} {rule}".strip(), figure)
        for figure in FIGURES
        for rule, prefix in (RULES if figure.section == DECISIONS else {"": ""}).items()
        if figure.heading and prefix + figure.name in next(iter(flats.values()))
    }
    lines = [(*map(text.name, by), "rows", *(title for title, _ in columns.values()))]
    for key, flat in flats.items():
        cells = (figure.shown(flat[name]) for name, (_, figure) in columns.items())
        lines.append((*map(text.name, key), f"{flat['n']:,}", *cells))
    return text.table(lines, gap=2, left=len(by))
