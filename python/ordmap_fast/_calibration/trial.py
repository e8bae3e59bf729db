"""What a calibration gains on rows that its fit did not see."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._errors import message_of
from .._reports.evaluation import evaluate
from .._reports.report import Report
from .calibrating import calibration_of
from .calibration import Calibration
from .fitting import fit
from .sample import Sample
from .settings import Settings

FOLDS = 5


class CalibrationTrial(NamedTuple):
    """A calibration, and its gain by cross-validation on the sample that it was fitted on.

    Attributes:
        whole: The report of all rows, without the calibration.
        before: That of the sample.
        after: That of the sample, each row under a fit that did not see it. If the rows are too
            few for that, the reason.
        folds: How many fits there were for that.
    """

    calibration: Calibration
    whole: Report
    before: Report
    after: Report | str
    folds: int = FOLDS


def trial_of(whole: Report, sample: Sample, settings: Settings) -> CalibrationTrial:
    """Return the calibration that a sample gives, and what it gains there."""
    calibration = calibration_of(sample, settings)
    labels, proba, weights = sample.rows.labels, sample.rows.proba, sample.corrected_weights
    folds = np.random.default_rng(settings.seed).permutation(len(labels)) % FOLDS
    values = whole._totals.values

    def evaluated(rows: np.ndarray, fitted: Calibration | None) -> Report:
        found = evaluate(
            labels[rows], proba[rows], weights[rows], values=values, calibration=fitted
        )
        return Report(replace(found._totals, classes=whole.classes))

    def fitted(rows: np.ndarray) -> Calibration:
        return fit(labels[rows], proba[rows], weights[rows], **settings.for_fit)

    after: Any
    try:
        after = sum(evaluated(folds == fold, fitted(folds != fold)) for fold in np.unique(folds))
    except ValueError as error:  # Four fifths of the rows may be too few.
        after = message_of(error)
    return CalibrationTrial(calibration, whole, evaluated(folds >= 0, None), after)
