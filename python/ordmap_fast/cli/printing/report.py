"""What `ordmap evaluate` prints."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import ordmap_fast as om
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.printing.figures import DECISIONS, FIGURES, RULES, SHARE
from ordmap_fast.text import Line, listing, table, visible

MOST_GROUPS, WORST_GROUPS = 50, 10
MOST_CLASSES = 12
SMALL_SHARE = 0.01
"""Of the CRPS. A smaller miscalibration shows in enough rows, but is not worth a cure."""


def as_text(
    found: om.Overview,
    data: om.Scan,
    kind: str,
    calibration: om.Calibration | None,
    written: Path | None,
) -> str:
    report, groups, test = found.report, found.groups, found.paired_test
    heading = f"{rows_and_scale(report)}\n{text.roles(data, kind)}"
    sections = [heading, table([*_figures(report), *_classes(report)])]
    if found.reliability:
        sections.append(_verdict(found.reliability, calibration))
    if groups and len(groups) <= MOST_GROUPS:
        sections.append(_groups(groups.by, groups))
    elif groups:
        chosen = "largest" if report.crps is None else "worst by CRPS"
        rest = f"{visible(str(written))} has them all" if written else "-o FILE writes them all"
        caption = f"Of {len(groups):,} groups, the {WORST_GROUPS} {chosen} ({rest}):"
        sections.append(f"{caption}\n{_groups(groups.by, groups.worst(WORST_GROUPS))}")
    if test:
        wins = int((test.mae_ord_map < test.mae_mode).sum())
        sections.append(
            f"The median's MAE is lower in {wins} of {len(test.groups)} groups:"
            f" p = {test.p_value:.3g} (one-sided paired Wilcoxon test)."
        )
    return "\n\n".join(sections)


def as_json(found: om.Overview) -> Iterator[str]:
    """In pieces, since the confusion matrices of all groups may not fit in memory."""
    yield text.as_json(found.report.to_dict()).removesuffix("}")
    if found.reliability:
        yield f', "reliability": {text.as_json(found.reliability.to_dict())}'
    if groups := found.groups:
        yield f', "by": {text.as_json(groups.by if groups.by[1:] else groups.by[0])}, "groups": ['
        for place, (key, report) in enumerate(groups.items()):
            yield (", " if place else "") + text.as_json({"group": key, **report.to_dict()})
        yield "]"
    if test := found.paired_test:
        errors = {"mae_ord_map": test.mae_ord_map.tolist(), "mae_mode": test.mae_mode.tolist()}
        fields = {"groups": test.groups, **errors, "p_value": test.p_value}
        yield f', "paired_test": {text.as_json(fields)}'
    yield "}\n"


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


def _figures(report: om.Report) -> Iterator[Line]:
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


def _classes(report: om.Report) -> Iterator[Line]:
    if len(report.classes) <= MOST_CLASSES:
        yield from [("",), ("Classes", "mean p", "median")]
        for label, *shares in zip(
            report.classes, report.mean_proba, report.decision_shares, strict=True
        ):
            yield f"  {text.name(label)}", *(format(share, SHARE) for share in shares)


def _groups(by: tuple[str, ...], shown: Mapping[Any, om.Report]) -> str:
    flats = {key: report.to_dict(flat=True) for key, report in shown.items()}
    columns = {
        prefix + figure.name: (f"{figure.heading} {rule}".strip(), figure)
        for figure in FIGURES
        for rule, prefix in (RULES if figure.section == DECISIONS else {"": ""}).items()
        if figure.heading and prefix + figure.name in next(iter(flats.values()))
    }
    lines = [(*map(text.name, by), "rows", *(title for title, _ in columns.values()))]
    for key, flat in flats.items():
        cells = (figure.shown(flat[name]) for name, (_, figure) in columns.items())
        lines.append((*map(text.name, key if by[1:] else [key]), f"{flat['n']:,}", *cells))
    return table(lines, gap=2, left=len(by))
