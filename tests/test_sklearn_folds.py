"""A calibration is never fitted on folds that do not train on the classes which they test."""

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedGroupKFold

from ordmap_fast.sklearn import OrdMAPClassifier

Y = np.repeat([0, 1, 2], 60)
X = Y[:, None] + np.random.default_rng(0).normal(0, 0.3, (180, 1))
CENTRES = [[0], [1], [2]]


@pytest.mark.parametrize("keywords", [{"calibration": "ordinal"}, {"coverage": 0.9}])
@pytest.mark.parametrize(
    ("folds", "cause"),
    [(3, "fold 0 of cv lacks the class 0"), (5, "too few rows of the classes that they test")],
)
def test_blocks_of_sorted_labels_are_refused(keywords, folds, cause):
    with pytest.raises(ValueError, match=cause):
        OrdMAPClassifier(LogisticRegression(), cv=KFold(folds), **keywords).fit(X, Y)


def test_a_small_class_that_lies_in_one_fold_is_refused():
    labels = np.where(np.arange(180) < 175, np.arange(180) % 2, 2)
    with pytest.raises(ValueError, match="fold 2 of cv lacks the class 2"):
        OrdMAPClassifier(DummyClassifier(), calibration="ordinal", cv=KFold(3)).fit(X, labels)


def test_each_cure_gives_the_right_decisions():
    grouped = list(StratifiedGroupKFold(3).split(X, Y, np.arange(180) // 10))
    for cv in (None, grouped):
        model = OrdMAPClassifier(LogisticRegression(), calibration="ordinal", cv=cv).fit(X, Y)
        assert model.predict(CENTRES).tolist() == [0, 1, 2]
    frozen = FrozenEstimator(LogisticRegression().fit(X[::2], Y[::2]))
    model = OrdMAPClassifier(frozen, calibration="ordinal").fit(X[1::2], Y[1::2])
    assert model.predict(CENTRES).tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "cv", [LeaveOneOut(), *(KFold(k, shuffle=True, random_state=k) for k in (2, 3, 5))]
)
def test_random_folds_of_few_rows_are_taken(cv):
    model = OrdMAPClassifier(LogisticRegression(), coverage=0.8, cv=cv).fit(X[::6], Y[::6])
    assert model.predict(CENTRES).tolist() == [0, 1, 2]
