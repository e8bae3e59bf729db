"""A model inside a tool that renumbers the labels is fitted in the right order, or not at all."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ordmap_fast.models import CumulativeLinkModel
from ordmap_fast.sklearn import OrdMAPClassifier

LEVELS = ["low", "medium", "high"]
SORTED = [2, 0, 1]  # Where high, low and medium are on the scale.
RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 1))
Y = np.digitize(X[:, 0] + RNG.logistic(size=90), [-0.7, 0.7])
LABELS = np.array(LEVELS)[Y]
ORDERED = pd.Series(pd.Categorical(LABELS, LEVELS, ordered=True))
OTHERS = [(f"other {number}", DummyClassifier()) for number in range(6)]

ENSEMBLES = {
    "voting": lambda model: VotingClassifier([*OTHERS, ("m", model)], voting="soft"),
    "bagging": lambda model: BaggingClassifier(model, 2, random_state=0),
    "stacking": lambda model: StackingClassifier([("m", model)], LogisticRegression(tol=1e-10)),
    "top of a stack": lambda model: StackingClassifier([("m", LogisticRegression())], model),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False),
    "nested": lambda model: VotingClassifier(
        [("m", BaggingClassifier(model, 2, random_state=0))], voting="soft"
    ),
}
MEMBERS = {
    "model": CumulativeLinkModel(),
    "wrapper": OrdMAPClassifier(LogisticRegression()),
    "pipeline": make_pipeline(StandardScaler(), CumulativeLinkModel()),
}
each_ensemble = pytest.mark.parametrize("ensemble", ENSEMBLES.values(), ids=ENSEMBLES)
LOST = r"\['high', 'low', 'medium'\] have lost their order.*wrap the ensemble"


@each_ensemble
@pytest.mark.parametrize("member", MEMBERS.values(), ids=MEMBERS)
@pytest.mark.parametrize("labels", [LABELS, ORDERED], ids=["text", "ordered"])
def test_a_member_without_classes_refuses_renumbered_text(ensemble, member, labels):
    with pytest.raises(ValueError, match=LOST):
        ensemble(member).fit(X, labels)


@each_ensemble
def test_wrapping_the_ensemble_gives_the_fit_of_the_indices(ensemble):
    expected = ensemble(CumulativeLinkModel()).fit(X, Y).predict_proba(X)
    model = OrdMAPClassifier(ensemble(CumulativeLinkModel()), LEVELS).fit(X, ORDERED)
    assert_allclose(model.predict_proba(X), expected[:, SORTED], atol=1e-5)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_cross_val_predict_is_refused_only_where_it_renumbers(n_jobs):
    with pytest.raises(ValueError, match=LOST):
        cross_val_predict(CumulativeLinkModel(), X, ORDERED, method="predict_proba", n_jobs=n_jobs)
    decisions = cross_val_predict(CumulativeLinkModel(classes=LEVELS), X, LABELS)
    assert list(decisions) == [LEVELS[k] for k in cross_val_predict(CumulativeLinkModel(), X, Y)]


@pytest.mark.parametrize("name", ["voting", "bagging", "stacking"])
def test_members_that_are_fitted_in_other_processes_refuse_too(name):
    with pytest.raises(ValueError, match=LOST):
        ENSEMBLES[name](CumulativeLinkModel()).set_params(n_jobs=2).fit(X, LABELS)


def test_declared_numbers_refuse_to_be_closed_up_around_a_class_without_rows():
    model, labels = CumulativeLinkModel(classes=range(4)), np.array([0, 2, 3])[Y]
    with pytest.raises(ValueError, match=r"\[0, 2, 3\] have lost their order"):
        cross_val_predict(model, X, labels, method="predict_proba")


@each_ensemble
def test_numbers_keep_their_order_when_they_are_renumbered(ensemble):
    found, expected = (ensemble(CumulativeLinkModel()).fit(X, y) for y in (10 * Y + 1, Y))
    assert_allclose(found.predict_proba(X), expected.predict_proba(X))


def test_a_member_that_needs_no_order_or_has_it_in_numbers_is_taken():
    def probabilities(member, labels):
        return VotingClassifier([("m", member)], voting="soft").fit(X, labels).predict_proba(X)

    binary = OneVsRestClassifier(CumulativeLinkModel())
    assert_allclose(probabilities(binary, LABELS), probabilities(binary, Y)[:, SORTED])
    expected = probabilities(CumulativeLinkModel(), Y)[:, SORTED]
    assert_allclose(probabilities(CumulativeLinkModel(classes=[1, 2, 0]), LABELS), expected)


def test_the_labels_of_one_fit_do_not_count_against_the_next():
    voting = ENSEMBLES["voting"](CumulativeLinkModel())
    with pytest.raises(ValueError, match=LOST):
        voting.fit(X, LABELS)
    assert clone(voting).fit(X, Y).classes_.tolist() == [0, 1, 2]
    assert voting.fit(X, Y).classes_.tolist() == [0, 1, 2]
