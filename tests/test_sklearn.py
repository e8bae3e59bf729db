import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.frozen import FrozenEstimator
from sklearn.impute import IterativeImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    StratifiedKFold,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import ordmap_fast as om
from ordmap_fast.models import CumulativeLinkModel
from ordmap_fast.sklearn import OrdMAPClassifier, make_crps_scorer

LEVELS = ["low", "medium", "high"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = np.digitize(X[:, 0] + RNG.logistic(size=200), [-0.5, 0.5])
LABELS = np.array(LEVELS)[Y]
WEIGHTS = RNG.integers(1, 9, 200)


def by_definition(y, proba):
    return ((proba.cumsum(axis=1) - (y[:, None] <= np.arange(proba.shape[1]))) ** 2).sum(axis=1)


@given(st.lists(st.integers(0, 11), min_size=1, max_size=30))
def test_the_decision_is_the_lower_median_of_the_votes(votes):
    scale = [f"grade {k}" for k in range(12)]
    rows = np.zeros((len(votes), 1))
    model = OrdMAPClassifier(KNeighborsClassifier(len(votes)), scale)
    model.fit(rows, [scale[k] for k in votes])
    assert model.predict([[0]]) == scale[sorted(votes)[(len(votes) - 1) // 2]]


def test_float32_probabilities_keep_their_ties():
    class Narrow(DummyClassifier):
        def predict_proba(self, X):
            return np.float32([[0.02, 0.48, 0.5]])

    assert OrdMAPClassifier(Narrow()).fit(X, Y).predict(X[:1]) == 1


def test_a_frozen_estimator_is_not_refitted_and_brings_its_classes():
    fitted = DummyClassifier().fit(X[:7], [1, 1, 1, 2, 2, 3, 3])
    model = OrdMAPClassifier(FrozenEstimator(fitted)).fit(X[:2], [3, 3])
    assert model.scale_.tolist() == [1, 2, 3]
    assert model.predict(X[:1]) == 2


def test_a_frozen_estimator_must_be_fitted_and_on_the_scale():
    with pytest.raises(NotFittedError):
        OrdMAPClassifier(FrozenEstimator(DummyClassifier())).fit(X, Y)
    on_indices = FrozenEstimator(DummyClassifier().fit(X, Y))
    with pytest.raises(ValueError, match="classes_ holds 0, which is not one of"):
        OrdMAPClassifier(on_indices, LEVELS).fit(X, LABELS)


def test_an_estimator_without_probabilities_is_refused():
    with pytest.raises(TypeError, match="no predict_proba"):
        OrdMAPClassifier(LinearSVC()).fit(X, Y)


@pytest.mark.parametrize(
    "container", [sparse.csr_array, lambda X: pd.DataFrame(X, columns=[*"ab"])]
)
def test_the_estimator_gets_the_data_labels_and_weights_as_given(container):
    inner, data = LogisticRegression(class_weight={"high": 3}), container(X)
    model = OrdMAPClassifier(inner, LEVELS).fit(data, LABELS, sample_weight=WEIGHTS)
    expected = inner.fit(data, LABELS, sample_weight=WEIGHTS).predict_proba(data)
    assert_allclose(model.predict_proba(data), expected)


def test_lightgbm_agrees_wrapped_frozen_and_by_its_raw_scores():
    booster = LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1)
    model = OrdMAPClassifier(booster, LEVELS).fit(X, LABELS)
    booster.fit(X, LABELS)
    high, low, medium = booster.predict_proba(X).T
    expected = np.select([low >= 0.5, low + medium >= 0.5, high > 0.5], LEVELS, "")
    assert_array_equal(model.predict(X), expected)
    frozen = OrdMAPClassifier(FrozenEstimator(booster), LEVELS).fit(X, LABELS)
    assert_array_equal(frozen.predict(X), expected)
    raw = booster.predict(X, raw_score=True)
    decided = om.ord_map(raw, kind="logits", classes=LEVELS, columns=booster.classes_)
    assert_array_equal(decided, expected)


@pytest.mark.parametrize("scale", [LEVELS, [1, 2, 3], [2, 0, 1]])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_xgboost_takes_any_labels_a_missing_class_and_an_eval_set(scale, in_pipeline):
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, n_jobs=1)
    rows, is_high, labels = X[Y != 1], Y[Y != 1] == 2, np.array(scale)[Y[Y != 1]]
    inner, prefix = (make_pipeline(booster), "xgbclassifier__") if in_pipeline else (booster, "")
    params = {f"{prefix}eval_set": [(rows, labels)], f"{prefix}verbose": False}
    model = OrdMAPClassifier(inner, scale).fit(rows, labels, **params)

    booster.fit(rows, is_high, eval_set=[(rows, is_high)], verbose=False)
    proba = pd.DataFrame(model.predict_proba(X), columns=model.classes_)[scale]
    assert_allclose(proba, np.insert(booster.predict_proba(X), 1, 0, axis=1), atol=1e-6)
    fitted = model.estimator_[-1] if in_pipeline else model.estimator_
    ours, expected = (b.evals_result()["validation_0"]["logloss"] for b in (fitted, booster))
    assert_allclose(ours, expected, atol=1e-6)


@pytest.mark.parametrize("scale", [[1.5, 1.0, 0.5], pd.interval_range(0, 3)])
def test_fractions_and_intervals_serve_as_classes(scale):
    y = pd.Categorical.from_codes(Y, scale, ordered=True)
    model = OrdMAPClassifier(LogisticRegression(), scale).fit(X, y)
    plain = OrdMAPClassifier(LogisticRegression()).fit(X, Y)
    assert model.predict(X).tolist() == [scale[k] for k in plain.predict(X)]
    assert make_crps_scorer()(model, X, y) == pytest.approx(make_crps_scorer()(plain, X, Y))


@pytest.mark.parametrize("scale", [LEVELS, [2, 0, 1], [1.5, 0.5, 1.0]])
def test_the_scale_declared_to_the_wrapped_estimator_is_kept(scale):
    labels = np.array(scale)[Y]
    inner = make_pipeline(StandardScaler(), CumulativeLinkModel(classes=scale)).fit(X, labels)
    for estimator in (inner, FrozenEstimator(inner)):
        assert_array_equal(OrdMAPClassifier(estimator).fit(X, labels).predict(X), inner.predict(X))


def on_scale(model, scale):
    return model.predict_proba(X)[:, [model.classes_.tolist().index(label) for label in scale]]


PASSING_ON = {
    "alone": lambda model: model,
    "pipeline": lambda model: make_pipeline(StandardScaler(), model),
    "search": lambda model: GridSearchCV(model, {}, cv=2),
    "candidate": lambda model: GridSearchCV(
        make_pipeline(DummyClassifier()), {"dummyclassifier": [model]}, cv=2
    ),
    "wrapped": OrdMAPClassifier,
}
RENUMBERING = {
    "voting": lambda model: VotingClassifier([("m", model)], voting="soft"),
    "bagging": lambda model: BaggingClassifier(model, 2, random_state=0),
    "stacking": lambda model: StackingClassifier([("m", model)], LogisticRegression(tol=1e-10)),
    "calibrated": lambda model: CalibratedClassifierCV(model, cv=2, ensemble=False),
}
WRAPPERS = PASSING_ON | RENUMBERING
SCALES = [LEVELS, [1, 2, 0], [1.5, 0.5, 1.0]]


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("wrap", WRAPPERS.values(), ids=WRAPPERS)
def test_a_wrapped_ordinal_model_gets_the_declared_scale(wrap, scale):
    inner = CumulativeLinkModel()
    model = OrdMAPClassifier(wrap(inner), scale).fit(X, np.array(scale)[Y])
    assert inner.classes is None
    expected = wrap(CumulativeLinkModel()).fit(X, Y).predict_proba(X)
    assert_allclose(on_scale(model, scale), expected, atol=1e-5)


@pytest.mark.parametrize("scale", [range(4), [*"dbca"], [2, 0.5, 1, 1.5]])
@pytest.mark.parametrize("wrap", PASSING_ON.values(), ids=PASSING_ON)
def test_a_wrapped_ordinal_model_keeps_a_class_without_rows(wrap, scale):
    places = np.array([0, 2, 3])[Y]
    model = OrdMAPClassifier(wrap(CumulativeLinkModel(thresholds="equidistant")), scale)
    model.fit(X, np.array(scale)[places])
    expected = CumulativeLinkModel(thresholds="equidistant", classes=range(4)).fit(X, places)
    assert_allclose(on_scale(model, scale), expected.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("scale", [range(4), [*"dbca"]])
@pytest.mark.parametrize("wrap", RENUMBERING.values(), ids=RENUMBERING)
def test_a_wrapped_ensemble_gives_a_class_without_rows_no_probability(wrap, scale):
    model = OrdMAPClassifier(wrap(CumulativeLinkModel(classes=scale)))
    model.fit(X, np.array(scale)[[0, 2, 3]][Y])
    expected = wrap(CumulativeLinkModel()).fit(X, Y).predict_proba(X)
    assert_allclose(on_scale(model, scale), np.insert(expected, 1, 0, axis=1), atol=1e-5)


@pytest.mark.parametrize("scale", [[3, 1, 0, 2], [2, 0.5, 1, 1.5]])
@pytest.mark.parametrize("scoring", ["neg_log_loss", {"score": "roc_auc_ovr"}])
def test_a_wrapped_search_by_scikit_learns_metric_survives_a_class_without_rows(scoring, scale):
    search = GridSearchCV(CumulativeLinkModel(), {}, scoring=scoring, refit="score", cv=2)
    model = OrdMAPClassifier(search, scale).fit(X, np.array(scale)[[0, 2, 3]][Y])
    assert model.estimator_.best_score_ == pytest.approx(search.fit(X, Y).best_score_)


def test_one_against_the_rest_is_not_given_the_scale():
    inner = OneVsRestClassifier(CumulativeLinkModel())
    model = OrdMAPClassifier(inner, LEVELS).fit(X, LABELS)
    assert_allclose(model.predict_proba(X), inner.fit(X, LABELS).predict_proba(X))


def test_a_frozen_part_is_not_changed():
    fitted = CumulativeLinkModel().fit(X, Y)
    OrdMAPClassifier(CalibratedClassifierCV(FrozenEstimator(fitted)), [2, 1, 0]).fit(X, Y)
    assert fitted.classes is None


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("told", ["wrapper", "scorer"])
def test_a_wrapped_search_scores_on_the_declared_scale(scale, told):
    def search(classes):
        return GridSearchCV(LogisticRegression(), {}, scoring=make_crps_scorer(classes), cv=2)

    own, outer = (scale, None) if told == "scorer" else (None, scale)
    model = OrdMAPClassifier(search(own), outer).fit(X, np.array(scale)[Y])
    assert model.scale_.tolist() == scale
    assert model.estimator_.best_score_ == pytest.approx(search(None).fit(X, Y).best_score_)


@pytest.mark.parametrize(
    "make",
    [
        lambda weights: LogisticRegression(class_weight=weights),
        lambda weights: make_pipeline(StandardScaler(), LogisticRegression(class_weight=weights)),
        lambda weights: GridSearchCV(LogisticRegression(), [{"class_weight": [weights]}], cv=2),
        lambda weights: LGBMClassifier(n_estimators=2, class_weight=weights, verbose=-1, n_jobs=1),
    ],
)
def test_class_weights_follow_labels_that_are_numbered(make):
    weights = {1: 10, 0.5: 3}
    model = OrdMAPClassifier(make(weights), [0.5, 1, 1.5, 2]).fit(X, 1 + Y / 2)
    assert_allclose(model.predict_proba(X)[:, 1:], make({0: 10}).fit(X, Y).predict_proba(X))
    assert weights == {1: 10, 0.5: 3}


def test_a_label_in_a_parameter_is_numbered_or_refused():
    stars = [1, 1.5, 2]
    model = OrdMAPClassifier(DummyClassifier(strategy="constant", constant=1), stars)
    assert model.fit(X, 1 + Y / 2).predict(X[:1]) == 1
    with pytest.raises(ValueError, match="class_weight holds 0, which is not one of"):
        OrdMAPClassifier(LogisticRegression(class_weight={0: 10}), stars).fit(X, 1 + Y / 2)


@pytest.mark.parametrize("dummy", [DummyRegressor, DummyClassifier])
@pytest.mark.parametrize("searched", [False, True])
def test_a_constant_that_fills_a_feature_is_no_label(dummy, searched):
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=2, n_jobs=1)
    rows = np.tile([[3.0, 3], [3, 1], [np.nan, 3], [2, 3]], (10, 1))
    inner = make_pipeline(IterativeImputer(dummy(strategy="constant", constant=3)), booster)
    if searched:
        inner = GridSearchCV(inner, {"iterativeimputer__estimator__constant": [3]}, cv=2)
    fitted = OrdMAPClassifier(inner).fit(rows, 1 + np.arange(40) % 5).estimator_
    imputer = (fitted.best_estimator_ if searched else fitted)[0]
    assert imputer.transform([[np.nan, 1]]).tolist() == [[3, 1]]


def test_a_parameter_is_numbered_only_where_its_owner_takes_labels():
    class Shift(StandardScaler):
        def __init__(self, constant=2):
            super().__init__()
            self.constant = constant

    pipeline = Pipeline([("shift", Shift()), ("model", LogisticRegression())])
    grid = {"model": [DummyClassifier(strategy="constant")], "model__constant": [2]}
    search = GridSearchCV(pipeline, grid | {"shift__constant": [1.5]}, cv=2)
    model = OrdMAPClassifier(search, [0.5, 1, 1.5, 2]).fit(X, 1 + Y / 2)
    assert model.predict(X[:1]) == 2
    assert model.estimator_.estimator[0].constant == 2
    assert model.estimator_.best_estimator_[0].constant == 1.5


def test_validation_labels_are_numbered_like_the_training_labels():
    def booster_losses(y, scale):
        booster = LGBMClassifier(n_estimators=2, verbose=-1, n_jobs=1)
        params = {"eval_X": (X[:50],), "eval_y": (y[:50],), "eval_class_weight": [{scale[0]: 9}]}
        return OrdMAPClassifier(booster, scale).fit(X, y, **params).estimator_.evals_result_

    assert booster_losses(1 + Y / 2, [1, 1.5, 2]) == booster_losses(Y, [0, 1, 2])


def test_cross_validate_gives_out_of_fold_probabilities_on_the_whole_scale():
    y = pd.Series(pd.Categorical(LABELS, ["low", "mild", "medium", "high"], ordered=True))
    options = {"return_estimator": True, "return_indices": True, "scoring": make_crps_scorer()}
    folds = cross_validate(CumulativeLinkModel(classes=y.dtype), X, y, cv=2, **options)
    for model, train in zip(folds["estimator"], folds["indices"]["train"], strict=True):
        expected = CumulativeLinkModel().fit(X[train], Y[train]).predict_proba(X)
        assert_allclose(on_scale(model, y.cat.categories), np.insert(expected, 1, 0, 1), atol=1e-6)


def test_the_scorer_is_minus_the_weighted_mean_crps():
    losses = by_definition(Y, LogisticRegression().fit(X, Y).predict_proba(X))
    model, scorer = LogisticRegression().fit(X, LABELS), make_crps_scorer(LEVELS)
    assert scorer(model, X, LABELS) == pytest.approx(-losses.mean())
    assert scorer(model, X, LABELS, WEIGHTS) == pytest.approx(-np.average(losses, weights=WEIGHTS))


def test_the_scorer_keeps_a_class_that_a_fold_lacks():
    model = DummyClassifier().fit(X[:4], [0, 2, 2, 2])
    assert make_crps_scorer([0, 1, 2])(model, X[:1], [2]) == -0.125
    assert make_crps_scorer()(model, X[:2], [2, 1]) == -(0.125 + 0.625) / 2


def test_the_scorer_takes_two_classes():
    model = DummyClassifier().fit(X[:4], ["low", "high", "high", "high"])
    assert make_crps_scorer(["low", "high"])(model, X[:1], ["low"]) == -0.5625


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: make_pipeline(StandardScaler(), model),
        lambda model: GridSearchCV(model, {}),
        lambda model: CalibratedClassifierCV(model),
    ],
)
def test_the_scorer_finds_the_scale_inside_another_estimator(wrap):
    classes = np.array([2, 0, 1])
    model = wrap(OrdMAPClassifier(LogisticRegression(), classes)).fit(X, classes[Y])
    expected = -by_definition(Y, model.predict_proba(X)[:, classes]).mean()
    assert make_crps_scorer()(model, X, classes[Y]) == pytest.approx(expected)
    assert make_crps_scorer()(FrozenEstimator(model), X, classes[Y]) == pytest.approx(expected)


@pytest.mark.parametrize(
    "wrap", [*PASSING_ON.values(), lambda model: CalibratedClassifierCV(model, cv=2)]
)
def test_a_scale_learnt_from_ordered_labels_is_found_in_the_fitted_copy(wrap):
    scale = ["a", "b", "c"]
    ordered = pd.Series(pd.Categorical.from_codes(Y, scale, ordered=True))
    model, plain = wrap(CumulativeLinkModel()).fit(X, ordered), np.array(scale)[Y]
    expected = -by_definition(Y, on_scale(model, scale)).mean()
    assert make_crps_scorer()(model, X, plain) == pytest.approx(expected)
    assert OrdMAPClassifier(FrozenEstimator(model)).fit(X, plain).scale_.tolist() == scale


def test_the_scorer_reads_an_ordered_categorical_and_refuses_plain_strings():
    ordered = pd.Series(pd.Categorical(LABELS, LEVELS, ordered=True))
    options = {"scoring": make_crps_scorer(), "cv": KFold(3), "error_score": "raise"}
    expected = cross_val_score(LogisticRegression(), X, Y, **options)
    assert_allclose(cross_val_score(LogisticRegression(), X, ordered, **options), expected)
    with pytest.raises(ValueError, match="no order"):
        cross_val_score(LogisticRegression(), X, LABELS, **options)


@pytest.mark.parametrize("in_dictionary", [False, True])
@pytest.mark.parametrize(("routing", "n_jobs"), [(False, 2), (True, 1)])
def test_a_grid_search_scores_each_fold_with_its_weights(routing, n_jobs, in_dictionary):
    grid, folds = [1e-4, 1], KFold(2)

    def score(C, train, test):
        model = LogisticRegression(C=C).fit(X[train], Y[train], sample_weight=WEIGHTS[train])
        losses = by_definition(Y[test], model.predict_proba(X[test]))
        return -np.average(losses, weights=WEIGHTS[test])

    expected = [np.mean([score(C, *fold) for fold in folds.split(X)]) for C in grid]
    with config_context(enable_metadata_routing=routing):
        inner = LogisticRegression()
        if routing:
            inner.set_fit_request(sample_weight=True)
        search = GridSearchCV(
            OrdMAPClassifier(inner, LEVELS),
            {"estimator__C": grid},
            scoring={"score": make_crps_scorer()} if in_dictionary else make_crps_scorer(),
            refit=False,
            cv=folds,
            n_jobs=n_jobs,
        ).fit(X, LABELS, sample_weight=WEIGHTS)
    assert_allclose(search.cv_results_["mean_test_score"], expected)


@pytest.mark.parametrize(("asked", "weights"), [(True, WEIGHTS), ("size", WEIGHTS), (False, None)])
def test_the_scorer_gets_the_weights_that_it_requests(asked, weights):
    folds = [(np.arange(200), np.arange(200))]
    params = {"size" if asked == "size" else "sample_weight": WEIGHTS}
    with config_context(enable_metadata_routing=True):
        scorer = make_crps_scorer().set_score_request(sample_weight=asked)
        model = LogisticRegression().set_fit_request(sample_weight=asked is False)
        found = cross_validate(
            model, X, Y, scoring=scorer, cv=folds, params=params, return_estimator=True
        )
    losses = by_definition(Y, found["estimator"][0].predict_proba(X))
    assert found["test_score"][0] == pytest.approx(-np.average(losses, weights=weights))
    with pytest.raises(RuntimeError, match="enable_metadata_routing=True"):
        scorer.set_score_request(sample_weight=asked)


def test_a_member_may_give_its_classes_as_the_numbers_that_an_ensemble_makes():
    def fit(classes):
        bagging = BaggingClassifier(CumulativeLinkModel(classes=classes), 2, random_state=0)
        return OrdMAPClassifier(bagging, classes=LEVELS).fit(X, LABELS).predict_proba(X)

    assert_allclose(fit([1, 2, 0]), fit(LEVELS))


def drawn(rows, seed):
    """Five copies of one feature, on which naive Bayes is far too sure."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 1))
    return x.repeat(5, axis=1), np.digitize(2 * x[:, 0] + rng.logistic(size=rows), [-2, 0, 2])


@pytest.mark.parametrize("method", ["ordinal", "temperature"])
@pytest.mark.parametrize("scale", [LEVELS, [2.5, 1.5, 0.5], [0, 1, 2]])
@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_the_calibration_is_that_of_out_of_fold_predictions(method, scale, weights):
    held_out = np.empty((200, 3))
    for train, test in StratifiedKFold().split(X, Y):
        own = None if weights is None else weights[train]
        held_out[test] = GaussianNB().fit(X[train], Y[train], own).predict_proba(X[test])
    expected = {"calibration": om.calibrate(Y, held_out, method, 0.6, sample_weight=weights)}
    proba, scale = GaussianNB().fit(X, Y, weights).predict_proba(X), np.array(scale)

    model = OrdMAPClassifier(GaussianNB(), scale, calibration=method, coverage=0.6)
    model.fit(X, scale[Y], sample_weight=weights)
    assert_allclose(model.predict_proba(X), om.to_proba(proba, **expected)[:, scale.argsort()])
    assert_array_equal(model.predict(X), scale[om.ord_map(proba, **expected)])
    assert_array_equal(
        model.predict_interval(X), scale[om.interval(proba, **expected)], strict=True
    )


@pytest.mark.parametrize("inner", [GaussianNB(), DecisionTreeClassifier(random_state=0)])
def test_a_model_that_is_too_sure_gains_and_covers_new_rows(inner):
    (X, y), (new, truth) = drawn(2000, 0), drawn(4000, 1)
    plain = OrdMAPClassifier(inner).fit(X, y)
    model = OrdMAPClassifier(inner, calibration="ordinal", coverage=0.9).fit(X, y)
    before, after = (by_definition(truth, m.predict_proba(new)).mean() for m in (plain, model))
    assert after < 0.92 * before
    lower, upper = model.predict_interval(new).T
    assert 0.88 < ((lower <= truth) & (truth <= upper)).mean() < 0.99
    lower, upper = plain.predict_interval(new, 0.9).T
    assert ((lower <= truth) & (truth <= upper)).mean() < 0.8


def test_a_frozen_estimator_is_calibrated_on_all_the_rows_given():
    fitted = GaussianNB().fit(X[9:], LABELS[9:])
    model = OrdMAPClassifier(FrozenEstimator(fitted), LEVELS, coverage=0.9).fit(X[:9], LABELS[:9])
    keywords = {"classes": LEVELS, "columns": fitted.classes_}
    expected = om.calibrate(LABELS[:9], fitted.predict_proba(X[:9]), None, 0.9, **keywords)
    assert model.calibration_.tail == pytest.approx(expected.tail)
    assert_allclose(model.predict_proba(X), fitted.predict_proba(X))


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("classes", [None, range(6)])
def test_a_class_that_a_fold_lacks_keeps_its_place_in_the_calibration(classes):
    y = np.r_[4, Y[1:]]
    model = OrdMAPClassifier(LogisticRegression(), classes, calibration="ordinal").fit(X, y)
    assert model.calibration_.classes == tuple(classes or [0, 1, 2, 4])
    assert_allclose(model.predict_proba(X).mean(axis=0)[:3], np.bincount(y)[:3] / 200, atol=0.03)


def test_routing_brings_groups_to_the_folds_and_weights_to_the_estimator():
    groups = np.arange(200) % 7
    folds = list(GroupKFold(3).split(X, Y, groups))
    expected = OrdMAPClassifier(GaussianNB(), calibration="ordinal", cv=folds).fit(X, Y, WEIGHTS)
    with config_context(enable_metadata_routing=True):
        inner = GaussianNB().set_fit_request(sample_weight=True)
        model = OrdMAPClassifier(inner, calibration="ordinal", cv=GroupKFold(3))
        assert model.fit(X, Y, WEIGHTS, groups=groups).calibration_ == expected.calibration_


def test_what_cannot_be_calibrated_or_promised_is_refused():
    with pytest.raises(ValueError, match="calibration must be 'ordinal', 'temperature' or None"):
        OrdMAPClassifier(GaussianNB(), calibration="isotonic").fit(X, Y)
    with pytest.raises(ValueError, match="needs 999 rows, and there are 200"):
        OrdMAPClassifier(GaussianNB(), coverage=0.999).fit(X, Y)
    with pytest.raises(TypeError, match="needs coverage"):
        OrdMAPClassifier(GaussianNB()).fit(X, Y).predict_interval(X)
    with pytest.raises(ValueError, match="a guarantee of its own"):
        OrdMAPClassifier(GaussianNB(), coverage=0.9).fit(X, Y).predict_interval(X, 0.8)
    with pytest.raises(NotFittedError):
        OrdMAPClassifier(GaussianNB(), coverage=0.9).predict_interval(X)


def test_a_model_pickled_before_calibration_existed_predicts_and_refits():
    model = OrdMAPClassifier(GaussianNB(), LEVELS).fit(X, LABELS)
    added = ("calibration", "coverage", "cv", "calibration_")
    old = OrdMAPClassifier.__new__(OrdMAPClassifier)
    old.__setstate__({name: x for name, x in model.__getstate__().items() if name not in added})
    assert_array_equal(old.predict_interval(X, 0.5), model.predict_interval(X, 0.5))
    assert_array_equal(old.fit(X, LABELS).predict(X), model.predict(X))
    assert repr(old) == repr(model)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [OrdMAPClassifier(LogisticRegression(), calibration="ordinal", cv=2)],
    expected_failed_checks=lambda _: {
        "check_classifiers_classes": "its string labels have no order",
        "check_classifiers_train": "it wants predict to be the mode, not the median",
        "check_sample_weight_equivalence_on_dense_data": "weights are importance, not counts",
        "check_sample_weight_equivalence_on_sparse_data": "weights are importance, not counts",
    },
)
def test_the_estimator_checks_pass_with_a_calibration(estimator, check):
    check(estimator)
