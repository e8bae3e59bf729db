"""What `ordmap calibrate` prints."""

from ordmap_fast.cli.calibrating import FOLDS, Fitted
from ordmap_fast.cli.errors import visible
from ordmap_fast.cli.predictions import Predictions
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.printing.figures import BY_NAME, FIGURES, RULES
from ordmap_fast.cli.printing.report import rows_and_scale

COMPARED = {"crps": "", "brier": "", "log_loss": "", "mae": RULES["median"]}


def as_text(found: Fitted, predictions: Predictions) -> str:
    _, *fit = map(visible, str(found.calibration).splitlines())
    heading = [rows_and_scale(found.whole), predictions.roles]
    if found.before.n < found.whole.n:
        heading.append(f"All rows were checked, and a sample of {found.before.n:,} was used.")
    return "\n".join([*heading, "", *fit, "", _on_unseen_rows(found)])


def _on_unseen_rows(found: Fitted) -> str:
    if isinstance(found.after, str):
        return f"No rows could be held out to measure the gain: {visible(found.after)}"
    before, after = found.before.to_dict(flat=True), found.after.to_dict(flat=True)
    lines: list[text.Line] = [(f"On unseen rows ({FOLDS} folds)", "before", "after", "change")]
    for name, prefix in COMPARED.items():
        figure, old, new = BY_NAME[name], before[prefix + name], after[prefix + name]
        change = figure.shown(new / old - 1, "+.1%") if old else "-"
        lines.append((f"  {figure.title}", figure.shown(old), figure.shown(new), change))
    if intervals := [f for f in FIGURES if f.name in after and f.name not in before]:
        lines += [("",), (intervals[0].section,)]
        lines += [(f"  {f.title}", "", f.shown(after[f.name])) for f in intervals]
    return text.table(lines)
