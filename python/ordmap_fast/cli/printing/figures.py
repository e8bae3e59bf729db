"""The figures of a report, and how each is shown."""

import math
from collections.abc import Mapping
from typing import NamedTuple

SCORE, SHARE = ".4f", ".1%"
DECISIONS = "Decisions"


class Figure(NamedTuple):
    section: str
    name: str
    """In `Report.to_dict(flat=True)`, where each rule's name goes before those of DECISIONS."""
    title: str
    heading: str = ""
    """Of its column in the table of groups, if it has one."""
    form: str = SCORE
    higher_is_better: bool = False

    def shown(self, value: float, form: str = "") -> str:
        return "-" if math.isnan(value) else format(value, form or self.form)

    def better(self, values: Mapping[str, float]) -> str:
        """The name of the better of two values, if one is."""
        if math.isclose(*values.values()) or any(map(math.isnan, values.values())):
            return ""
        return (max if self.higher_is_better else min)(values, key=values.__getitem__)


FIGURES = [
    Figure(DECISIONS, "mae", "Mean absolute error (MAE)", "MAE"),
    Figure(DECISIONS, "amae", "MAE averaged over classes"),
    Figure(DECISIONS, "mse", "Mean squared error"),
    Figure(DECISIONS, "error_rate", "Error rate", form=SHARE),
    Figure(DECISIONS, "within_one", "Within one class", form=SHARE, higher_is_better=True),
    Figure(DECISIONS, "qwk", "Quadratic weighted kappa", higher_is_better=True),
    Figure("Scores", "crps", "CRPS", "CRPS"),
    Figure("Scores", "crps_standard_error", "Standard error of CRPS", "std. error"),
    Figure("Scores", "crps_skill", "CRPS skill over class shares", form=SHARE),
    Figure("Scores", "brier", "Brier score", "Brier"),
    Figure("Scores", "log_loss", "Log loss", "log loss"),
    Figure("Intervals", "coverage", "Labels inside", "covered", SHARE),
    Figure("Intervals", "interval_width", "Mean number of classes", "width", ".2f"),
    Figure("Intervals", "miss_distance", "Mean steps outside"),
    Figure("Shape", "unimodality_rate", "Unimodal rows", "unimodal", SHARE),
    Figure("Shape", "mean_unimodality_deviation", "Mean deviation from unimodality", "deviation"),
    Figure("Shape", "disagreement", "Rows where median is not mode", "differ", SHARE),
]
BY_NAME = {figure.name: figure for figure in FIGURES}
RULES = {"median": "ord_map_", "mode": "mode_"}
