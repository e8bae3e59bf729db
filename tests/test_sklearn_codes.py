"""Labels that are numbered for a wrapped estimator are numbered in the order of the scale."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

import ordmap_fast as om
from ordmap_fast.models import CumulativeLinkModel
from ordmap_fast.sklearn import OrdMAPClassifier

LEVELS = ["low", "medium", "high"]
SORTED = [2, 0, 1]  # Where high, low and medium are on the scale.
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = np.digitize(2 * X[:, 0] + RNG.logistic(size=200), [-1, 1])
LABELS = np.array(LEVELS)[Y]
each_scale = pytest.mark.parametrize("scale", [LEVELS, [2, 0, 1], [1.5, 0.5, 1.0]])


def lightgbm():
    return LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1)


def xgboost(**parameters):
    return pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1, **parameters)


def crps(y_true, proba):
    return om.evaluate(y_true, proba).crps


def crps_by_definition(model, scale):
    proba = model.predict_proba(X)[:, [model.classes_.tolist().index(label) for label in scale]]
    return ((proba.cumsum(axis=1) - (Y[:, None] <= np.arange(3))) ** 2).sum(axis=1).mean()


@each_scale
@pytest.mark.parametrize("prefix", ["", "lgbmclassifier__"])
def test_lightgbms_metric_sees_the_order_of_the_scale(scale, prefix):
    labels = np.array(scale)[Y]
    params = {"eval_X": (X,), "eval_y": (labels,)}
    params["eval_metric"] = lambda y_true, proba: ("crps", crps(y_true, proba), False)
    model = OrdMAPClassifier(make_pipeline(lightgbm()) if prefix else lightgbm(), scale)
    model.fit(X, labels, **{prefix + name: value for name, value in params.items()})
    booster = model.estimator_[-1] if prefix else model.estimator_
    (scores,) = booster.evals_result_.values()
    assert scores["crps"][-1] == pytest.approx(crps_by_definition(model, scale))


@each_scale
def test_xgboosts_metric_sees_the_order_of_the_scale(scale):
    labels = np.array(scale)[Y]
    params = {"eval_set": [(X, labels)], "sample_weight_eval_set": [np.ones(200)], "verbose": False}

    def metric(y_true, proba, sample_weight=None):
        return crps(y_true, proba)

    model = OrdMAPClassifier(xgboost(eval_metric=metric), scale).fit(X, labels, **params)
    found = model.estimator_.evals_result()["validation_0"]["metric"][-1]
    assert found == pytest.approx(crps_by_definition(model, scale), abs=1e-5)


def test_a_wrapped_search_measures_errors_in_steps_of_the_scale():
    search = GridSearchCV(LogisticRegression(), {}, scoring="neg_mean_absolute_error", cv=2)
    scale = np.array([1.5, 0.5, 1.0])
    model = OrdMAPClassifier(search, scale).fit(X, scale[Y])
    assert model.estimator_.best_score_ == pytest.approx(search.fit(X, Y).best_score_)


@pytest.mark.parametrize("layout", ["rows", "flat", "binary"])
def test_starting_scores_stay_with_their_sorted_classes(layout):
    scores = np.random.default_rng(1).normal(size=(200, 3))
    scores = {"rows": scores, "flat": scores.ravel("F"), "binary": scores.sum(axis=1)}[layout]
    labels = np.where(Y == 2, "high", "low") if layout == "binary" else LABELS
    scale = [level for level in LEVELS if level in labels]
    model = OrdMAPClassifier(lightgbm(), scale).fit(X, labels, init_score=scores)
    expected = lightgbm().fit(X, labels, init_score=scores).predict_proba(X)
    assert_allclose(model.predict_proba(X), expected, atol=1e-6)


def test_priors_stay_with_their_sorted_classes():
    scale, bayes = np.array([1.5, 0.5, 1.0]), GaussianNB(priors=[0.7, 0.2, 0.1])
    model = OrdMAPClassifier(bayes, scale).fit(X, scale[Y])
    assert_allclose(model.predict_proba(X), bayes.fit(X, 2 * scale[Y]).predict_proba(X))


def test_a_frozen_member_of_an_ensemble_keeps_its_columns():
    fitted = LogisticRegression().fit(X, LABELS)
    members = [("frozen", FrozenEstimator(fitted)), ("ours", CumulativeLinkModel())]
    model = OrdMAPClassifier(VotingClassifier(members, voting="soft"), LEVELS).fit(X, LABELS)
    ours = CumulativeLinkModel().fit(X, Y).predict_proba(X)[:, SORTED]
    assert_allclose(model.predict_proba(X), (fitted.predict_proba(X) + ours) / 2, atol=1e-6)
