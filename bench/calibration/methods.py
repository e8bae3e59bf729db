"""Each method learns from (y, proba), and returns its probabilities or sets for the rows `new`."""

import numpy as np
from mapie.classification import SplitConformalClassifier
from model_diagnostics.scoring import SquaredError, decompose
from probmetrics.calibrators import SMSCalibrator
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

import ordmap_fast as om

COVERAGE = 0.9
PARTS = ["miscalibration", "discrimination", "uncertainty"]


def ours(y, proba, new, method="ordinal"):
    return om.to_proba(new, calibration=om.calibrate(y, proba, method))


def our_sets(y, proba, new, method="ordinal"):
    ends = om.interval(new, calibration=om.calibrate(y, proba, method, COVERAGE))
    classes = np.arange(new.shape[1])
    return (ends[:, :1] <= classes) & (classes <= ends[:, 1:])


class Given(ClassifierMixin, BaseEstimator):
    """A model whose input is its prediction, for the rivals that must be handed a model."""

    def fit(self, proba, y=None):
        self.classes_ = np.arange(proba.shape[1])
        return self

    def predict_proba(self, proba):
        return proba

    def predict(self, proba):
        return proba.argmax(axis=1)


def fit_temperature(y, proba):
    # One fold of all the rows spares scikit-learn a cross-validation that a frozen model ignores.
    model, rows = FrozenEstimator(Given().fit(proba)), np.arange(len(y))
    return CalibratedClassifierCV(model, method="temperature", cv=[(rows, rows)]).fit(proba, y)


def temperature(y, proba, new):
    return fit_temperature(y, proba).predict_proba(new)


def matrix_scaling(y, proba, new):
    """probmetrics' structured matrix scaling, spared exact zeros by the floor that we use."""

    def floored(p):
        return (p + 1e-6) / (p + 1e-6).sum(axis=1, keepdims=True)

    return SMSCalibrator().fit(floored(proba), y).predict_proba(floored(new))


def fit_lac(y, proba):
    mapie = SplitConformalClassifier(Given().fit(proba), COVERAGE, "lac", prefit=True)
    return mapie.conformalize(proba, y)


def lac_sets(y, proba, new):
    return fit_lac(y, proba).predict_set(new)[1][:, :, 0]


def our_parts(y, proba, **keywords):
    found = om.reliability(y, proba, **keywords)
    return np.array([getattr(found, part) for part in PARTS])


def their_parts(y, proba):
    """model-diagnostics' decomposition of the Brier score, summed over the thresholds."""
    # Unrounded, equal sums of votes would differ in their last bit, and be fitted apart.
    forecasts = proba.cumsum(axis=1).round(12).T[:-1]
    return sum(
        decompose(1.0 * (y <= k), forecast, scoring_function=SquaredError())[PARTS].to_numpy()[0]
        for k, forecast in enumerate(forecasts)
    )
