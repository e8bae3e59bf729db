"""What `ordmap calibrate` prints."""

import ordmap_fast as om
from ordmap_fast.cli.errors import as_flags
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.printing.figures import BY_NAME, FIGURES, RULES
from ordmap_fast.cli.printing.report import rows_and_scale
from ordmap_fast.text import Line, table, visible

COMPARED = {"crps": "", "brier": "", "log_loss": "", "mae": RULES["median"]}


def as_text(found: om.CalibrationTrial, data: om.Scan, kind: str) -> str:
    _, *fit = map(visible, str(found.calibration).splitlines())
    heading = [rows_and_scale(found.whole), text.roles(data, kind)]
    if found.before.n < found.whole.n:
        heading.append(f"All rows were checked, and a sample of {found.before.n:,} was used.")
    return "\n".join([*heading, "", *fit, "", _on_unseen_rows(found)])


def _on_unseen_rows(found: om.CalibrationTrial) -> str:
    if isinstance(found.after, str):
        return f"No rows could be held out to measure the gain: {visible(as_flags(found.after))}"
    before, after = found.before.to_dict(flat=True), found.after.to_dict(flat=True)
    lines: list[Line] = [(f"On unseen rows ({found.folds} folds)", "before", "after", "change")]
    for name, prefix in COMPARED.items():
        figure, old, new = BY_NAME[name], before[prefix + name], after[prefix + name]
        change = figure.shown(new / old - 1, "+.1%") if old else "-"
        lines.append((f"  {figure.title}", figure.shown(old), figure.shown(new), change))
    if intervals := [f for f in FIGURES if f.name in after and f.name not in before]:
        lines += [("",), (intervals[0].section,)]
        lines += [(f"  {f.title}", "", f.shown(after[f.name])) for f in intervals]
    return table(lines)
