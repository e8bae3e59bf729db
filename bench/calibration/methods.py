"""Each method learns from (y, proba), and returns its probabilities or sets for the rows `new`."""

import numpy as np
from mapie.classification import SplitConformalClassifier
from probmetrics.calibrators import SMSCalibrator
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator

from ordmap_fast._backends.numpy.calibration import mapped
from ordmap_fast._calibration import fit as calibrate

COVERAGE = 0.9


def ours(y, proba, new, method="ordinal"):
    return mapped(new, calibrate(y, proba, method=method).map)


def our_sets(y, proba, new, method="ordinal"):
    calibration = calibrate(y, proba, method=method, coverage=COVERAGE)
    p = new if method is None else mapped(new, calibration.map)
    share = max(calibration.tail - 1e-12, calibration.tail / 2)
    return np.minimum(p.cumsum(axis=1), p[:, ::-1].cumsum(axis=1)[:, ::-1]) >= share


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


def lac_sets(y, proba, new):
    mapie = SplitConformalClassifier(Given().fit(proba), COVERAGE, "lac", prefit=True)
    return mapie.conformalize(proba, y).predict_set(new)[1][:, :, 0]
