"""What every estimator gets from the base class."""

import pickle
import subprocess
import sys

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import check_classifiers_train, parametrize_with_checks

from ordmap_fast.models import CumulativeLinkModel
from ordmap_fast.sklearn import OrdMAPClassifier

LEVELS = ["low", "medium", "high"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(150, 2))
Y = np.digitize(X[:, 0] + RNG.logistic(size=150), [-0.5, 0.5])
LABELS = np.array(LEVELS)[Y]
ORDERED = pd.Categorical(LABELS, LEVELS, ordered=True)
GRADES = pd.Categorical.from_codes(Y, [*"abcd"], ordered=True)


def wrapped(**parameters):
    return OrdMAPClassifier(LogisticRegression(tol=1e-10), **parameters)


each_estimator = pytest.mark.parametrize("make", [wrapped, CumulativeLinkModel])


def cannot_be_met(estimator):
    return {
        "check_classifiers_classes": "its string labels have no order",
        "check_classifiers_train": "it wants predict to be the mode, not the median",
    }


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks([wrapped(), CumulativeLinkModel()], expected_failed_checks=cannot_be_met)
def test_scikit_learns_estimator_checks_pass(estimator, check):
    check(estimator)


@each_estimator
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_training_check_passes_when_the_loss_asks_for_the_mode(make):
    check_classifiers_train("by the mode", make(loss="zero_one"))


def test_declared_classes_may_be_fractions():
    stars = np.array([0.5, 1.0, 1.5])
    model = CumulativeLinkModel(classes=stars).fit(X, stars[Y])
    assert_array_equal(model.predict(X), stars[CumulativeLinkModel().fit(X, Y).predict(X)])


@each_estimator
@given(st.permutations(["a", "b", "c"]) | st.permutations([-1, 2, 30]))
def test_declared_labels_give_the_results_of_their_indices(make, classes):
    scale = np.array(classes)
    plain, model = make().fit(X, Y), make(classes=classes).fit(X, scale[Y])
    assert_array_equal(model.predict(X), scale[plain.predict(X)])
    assert model.classes_.tolist() == sorted(classes)
    columns = [classes.index(label) for label in sorted(classes)]
    assert_allclose(model.predict_proba(X), plain.predict_proba(X)[:, columns], atol=1e-6)


@each_estimator
@pytest.mark.parametrize("scoring", ["neg_log_loss", "roc_auc_ovr", "accuracy"])
def test_scikit_learns_metrics_are_right_for_string_labels(make, scoring):
    score = get_scorer(scoring)
    expected = score(make().fit(X, Y), X, Y)
    assert score(make(classes=LEVELS).fit(X, LABELS), X, LABELS) == pytest.approx(expected)


@each_estimator
@pytest.mark.filterwarnings("ignore:A column-vector y")
@pytest.mark.parametrize(
    "container",
    [
        lambda y: y,
        pd.Series,
        lambda y: pd.DataFrame({"y": y}),
        lambda y: dd.from_pandas(pd.Series(y), 2),
        lambda y: pl.Series(list(y), dtype=pl.Enum(y.categories)),
        lambda y: pl.DataFrame({"y": pl.Series(list(y), dtype=pl.Enum(y.categories))}),
        pa.array,
        lambda y: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(y))),
        lambda y: pa.chunked_array([pa.array(y[:70]), pa.array(y[70:])]),
        lambda y: pa.table({"y": pa.array(y)}),
    ],
)
def test_an_ordered_column_declares_a_sorted_scale_and_any_other_needs_classes(make, container):
    assert make().fit(X, container(GRADES)).scale_.tolist() == [*"abcd"]
    with pytest.raises(ValueError, match=r"pass classes=\['low', 'medium', 'high'\]"):
        make().fit(X, container(ORDERED))
    decisions = make(classes=LEVELS).fit(X, container(ORDERED)).predict(X)
    assert_array_equal(decisions, np.array(LEVELS)[make().fit(X, Y).predict(X)])


def test_polars_labels_need_no_pyarrow():
    code = """
import sys; sys.modules["pyarrow"] = None
import polars as pl
from ordmap_fast.models import CumulativeLinkModel
y = pl.Series(["a", "b"], dtype=pl.Enum(["a", "b", "c"]))
print(*CumulativeLinkModel().fit([[0], [0]], y).scale_)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == [*"abc"]


@each_estimator
@pytest.mark.parametrize(
    "y",
    [
        LABELS,
        LABELS.tolist(),
        pd.Series(LABELS),
        Y.astype(str),
        pd.Categorical(LABELS),
        pl.Series(LABELS, dtype=pl.Categorical),
        pa.array(LABELS).dictionary_encode(),
        pa.chunked_array(
            [pa.array(GRADES[:70]), pa.array(GRADES[70:].reorder_categories([*"dcba"]))]
        ),
    ],
)
def test_labels_without_an_order_are_refused(make, y):
    with pytest.raises(ValueError, match=r"pass classes=\[lowest"):
        make().fit(X, y)


@each_estimator
def test_numbers_keep_their_own_order_in_an_unordered_categorical(make):
    assert make().fit(X, pd.Categorical(Y, [2, 0, 1])).scale_.tolist() == [0, 1, 2]


@each_estimator
@pytest.mark.parametrize(
    ("parameters", "y", "error", "message"),
    [
        ({"classes": ["low", "high"]}, LABELS, ValueError, "'medium', which is not one of"),
        ({"classes": LEVELS}, [None, *LABELS[1:]], ValueError, "None, which is not one of"),
        ({"classes": [*LEVELS, "low"]}, LABELS, ValueError, "duplicate 'low'"),
        ({"classes": set(LEVELS)}, LABELS, TypeError, "in order"),
        ({"classes": "012"}, Y, TypeError, "in order"),
        ({"classes": [0, 1, "2+"]}, Y, TypeError, "all text or all numbers"),
        ({"loss": "hinge"}, Y, ValueError, "loss"),
        ({"loss": np.eye(2)}, Y, ValueError, "loss"),
        ({}, np.r_[np.nan, Y[1:]], ValueError, "NaN"),
        ({}, X[:, 0], ValueError, "continuous"),
        ({}, 1 + Y / 2, ValueError, r"half stars.*pass classes=\[lowest"),
        ({}, np.array(pd.interval_range(0, 3))[Y], ValueError, r"pass classes=\[lowest"),
        ({"classes": [(0, 1), (1, 2)]}, Y, TypeError, "all text or all numbers"),
    ],
)
def test_a_bad_scale_or_loss_is_refused_by_fit(make, parameters, y, error, message):
    with pytest.raises(error, match=message):
        make(**parameters).fit(X, y)


@each_estimator
def test_labels_renumbered_by_scikit_learn_are_refused_with_the_cure(make):
    with pytest.raises(ValueError, match="cross_val_predict"):
        cross_val_predict(make(classes=LEVELS), X, ORDERED, method="predict_proba")
    with pytest.raises(ValueError, match="wrap the ensemble"):
        BaggingClassifier(make(classes=LEVELS), 2).fit(X, ORDERED)


@each_estimator
def test_a_class_without_rows_keeps_its_column_and_its_place(make):
    X, y = np.zeros((10, 1)), ["low"] * 6 + ["high"] * 4
    model = make(classes=LEVELS).fit(X, y)
    assert model.classes_.tolist() == ["high", "low", "medium"]
    assert_allclose(model.predict_proba(X[:1]), [[0.4, 0.6, 0]], atol=1e-6)
    assert model.predict(X[:1]) == "low"
    assert model.set_params(loss="squared").predict(X[:1]) == "medium"


@each_estimator
def test_a_loss_matrix_is_in_the_order_of_the_scale(make):
    missing_high_is_dear = [[0, 1, 1], [1, 0, 1], [100, 100, 0]]
    model = make(classes=LEVELS, loss=missing_high_is_dear).fit(X, LABELS)
    assert model.predict([[0, 0]]) == "high"


@each_estimator
def test_a_model_pickles_and_needs_a_fit(make):
    model = make(classes=LEVELS)
    with pytest.raises(NotFittedError):
        model.predict(X)
    model.fit(X, LABELS)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


@each_estimator
def test_a_failed_refit_does_not_pair_the_new_scale_with_the_old_model(make):
    model = make().fit(X, Y)
    with pytest.raises(ValueError, match="inconsistent"):
        model.fit(X, Y[1:] + 1)
    with pytest.raises(NotFittedError):
        model.predict(X)


@pytest.mark.parametrize("dtype", [np.int8, np.float32])
def test_decisions_have_the_type_of_an_array_of_classes(dtype):
    model = CumulativeLinkModel(classes=np.array([2, 1, 0], dtype))
    model.fit(RNG.normal(size=(30, 1)), np.arange(30) % 3)
    assert model.predict([[0.0]]).dtype == dtype


@pytest.mark.parametrize(
    "make",
    [
        wrapped,
        CumulativeLinkModel,
        lambda classes, loss: OrdMAPClassifier(
            BaggingClassifier(CumulativeLinkModel(loss=loss), 1, bootstrap=False), classes, loss
        ),
    ],
)
def test_a_loss_frame_goes_by_its_names(make):
    loss = pd.DataFrame([[0, 1, 1], [1, 0, 1], [100, 100, 0]], LEVELS, LEVELS)
    model = make(classes=LEVELS, loss=loss.loc[sorted(LEVELS), sorted(LEVELS)]).fit(X, LABELS)
    assert model.predict([[0, 0]]) == "high"
