"""What `ordmap compare` prints."""

import math
from collections.abc import Sequence

import ordmap_fast as om
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.printing.figures import BY_NAME, SHARE
from ordmap_fast.cli.printing.report import rows_and_scale
from ordmap_fast.text import Line, table


def as_text(comparison: om.ModelComparison, scans: Sequence[om.Scan], kinds: Sequence[str]) -> str:
    clusters = comparison.cluster_count
    units = "rows" if clusters is None else text.counted(clusters, "cluster")
    heading = [
        rows_and_scale(comparison),
        *(
            f"{text.name(name)}: the {text.probabilities(data, kind)}"
            for name, data, kind in zip(comparison, scans, kinds, strict=True)
        ),
        f"Paired t-tests on the {units}. Lower scores are better.",
    ]
    interval = f"{100 * comparison.level:g}% interval"
    lines: list[Line] = []
    for score in comparison[comparison.baseline]._fields:
        figure = BY_NAME[score]
        lines += [("",), (figure.title, "mean", "difference", interval, "p", "skill")]
        for name, scores in comparison.items():
            own = getattr(scores, score)
            cells = [
                figure.shown(own.difference, "+.4f"),
                "-" if math.isnan(own.low) else f"{own.low:+.4f} to {own.high:+.4f}",
                figure.shown(own.p_value, ".2g"),
                figure.shown(own.skill, SHARE),
                "better" if own.high < 0 else "worse" if own.low > 0 else "",
            ]
            cells *= name != comparison.baseline
            lines.append((f"  {text.name(name)}", figure.shown(own.mean), *cells))
    if any(math.isinf(scores.log_loss.mean) for scores in comparison.values()):
        note = "A true class has probability 0: bound its log loss with --eps, such as 1e-15."
        return "\n".join([*heading, table(lines), "", note])
    return "\n".join([*heading, table(lines)])
