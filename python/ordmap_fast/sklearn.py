"""Ord-MAP decisions and the CRPS for any probabilistic classifier in scikit-learn."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ordmap_fast as om
from ordmap_fast._estimator import OrdinalClassifier, declared_scale, numeric_scale, positions
from ordmap_fast._extras import needs_extra

with needs_extra("sklearn"):
    from sklearn import clone, get_config
    from sklearn.base import MetaEstimatorMixin
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import get_scorer, get_scorer_names
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.utils import Tags, get_tags, metadata_routing
    from sklearn.utils.validation import check_is_fitted, column_or_1d

__all__ = ["OrdMAPClassifier", "make_crps_scorer"]

# These number the labels that they find 0..M-1, in sorted order, before their parts see them.
_RENUMBERING = (
    BaggingClassifier,
    CalibratedClassifierCV,
    LogisticRegressionCV,
    StackingClassifier,
    VotingClassifier,
)
# The parts of these do not learn from our labels: they are fitted already, or learn yes or no.
_SEALED = (FrozenEstimator, OneVsRestClassifier)
_FITTED_PARTS = ("best_estimator_", "calibrated_classifiers_", "estimators_", "estimator_")
_GRIDS = ("param_grid", "param_distributions")
_KEYED_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy")
_ONE_LABEL = ("constant", "pos_label")


class OrdMAPClassifier(MetaEstimatorMixin, OrdinalClassifier):
    """Make a classifier predict the median of its probabilities instead of their mode.

    The median has the least expected absolute error (Delgado, 2025, Theorem 1).

    Parameters
    ----------
    estimator : classifier with `predict_proba`
        A clone of it is fitted, on the labels as given where it can take them, and else on their
        positions in `columns_`. Models and scorers of this package inside it get the declared
        scale. Wrap a fitted one in `FrozenEstimator`.
    classes : sequence, optional
        The scale, lowest first. By default the one declared to `estimator`, or the categories of
        an ordered `y`, or else the distinct numbers in `y`. A class that the estimator never saw
        has probability 0.
    loss : {"absolute", "squared", "zero_one"} or array of shape (K, K)
        What `predict` minimises. A matrix is `loss[true, predicted]`, in the order of the scale.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator.
    columns_ : ndarray
        The class of each column of `estimator_.predict_proba`.
    scale_, classes_ : ndarray of shape (K,)
        The classes lowest first, and sorted. The columns of `predict_proba` are `classes_`.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> X, y = [[0]] * 7, ["low"] * 3 + ["medium"] * 2 + ["high"] * 2
    >>> model = OrdMAPClassifier(DummyClassifier(), classes=["low", "medium", "high"]).fit(X, y)
    >>> model.predict([[0]]).tolist(), model.estimator_.predict([[0]]).tolist()
    (['medium'], ['low'])
    """

    # The weights are the wrapped estimator's to request.
    __metadata_request__fit: ClassVar = {"sample_weight": metadata_routing.UNUSED}

    def __init__(
        self, estimator: Any, classes: ArrayLike | None = None, loss: str | ArrayLike = "absolute"
    ) -> None:
        self.estimator = estimator
        self.classes = classes
        self.loss = loss

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Fit the estimator, which also gets `sample_weight` and `params`."""
        # A refit that fails must not leave the old estimator beside the new scale.
        self.__dict__.pop("estimator_", None)
        estimator = clone(self.estimator)
        frozen = isinstance(estimator, FrozenEstimator)
        if frozen:
            check_is_fitted(estimator)
        known = estimator.classes_ if frozen else None
        indices = self._learn_scale(y, also_seen=known, inherited=_scale_within(estimator))
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            params = metadata_routing.process_routing(self, "fit", **params).estimator.fit
        declared = self.scale_ if self._scale_is_declared else None
        coded = not frozen and _needs_codes(estimator, self.scale_, self._scale_is_declared)
        if coded:
            seen, y = np.unique(self.scale_[indices], return_inverse=True)
            codes = _Codes(seen, self.scale_)
            codes.rewrite(estimator, declared)
            params = {name: codes.fit_parameter(name, value) for name, value in params.items()}
        elif declared is not None:
            narrow = _without_empty_classes(estimator)
            for part in _ordinal_parts(estimator):
                if part.classes is None:
                    part.classes = declared[np.unique(indices)] if part in narrow else declared
        estimator.fit(X, y, **params)
        # Checked after the fit, since a search or a stack may not know before it.
        if not hasattr(estimator, "predict_proba"):
            raise TypeError(
                f"{estimator!r} has no predict_proba: CalibratedClassifierCV can give it one"
            )
        columns = np.asarray(estimator.classes_)
        self.columns_ = codes.labels[columns] if coded else columns
        positions(self.columns_, self.scale_, "the estimator's classes_")
        self.estimator_ = estimator
        return self

    def _proba_on_scale(self, X: ArrayLike) -> NDArray[np.floating]:
        proba = np.asarray(self.estimator_.predict_proba(X))
        return om.to_proba(proba, classes=self.scale_, columns=self.columns_)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> metadata_routing.MetadataRouter:
        """Route what `fit` is given to the wrapped estimator."""
        mapping = metadata_routing.MethodMapping().add(caller="fit", callee="fit")
        router = metadata_routing.MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), input_tags=get_tags(self.estimator).input_tags)


@dataclass(eq=False)
class _CRPSScorer:
    """`make_scorer` hides `classes_` from its metric, which then cannot tell the columns apart."""

    classes: ArrayLike | None

    def __call__(
        self, estimator: Any, X: ArrayLike, y_true: ArrayLike, sample_weight: Any = None
    ) -> float:
        classes = _scale_within(estimator) if self.classes is None else self.classes
        labels, scale = column_or_1d(y_true), declared_scale(y_true, classes)
        if scale is None:
            scale = numeric_scale(labels, also_seen=estimator.classes_)
        proba = np.asarray(estimator.predict_proba(X))
        report = om.evaluate(
            labels, proba, sample_weight=sample_weight, classes=scale, columns=estimator.classes_
        )
        return -cast(float, report.crps)

    def get_metadata_routing(self) -> metadata_routing.MetadataRequest:
        request = metadata_routing.MetadataRequest(owner="make_crps_scorer")
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        """A weighted search asks this of every scorer in a dictionary, unless routing is on."""
        return True


def make_crps_scorer(classes: ArrayLike | None = None) -> _CRPSScorer:
    """A `scoring=` argument that gives minus the mean CRPS, so that greater is better.

    Parameters
    ----------
    classes : sequence, optional
        The scale, lowest first. By default the one declared to an estimator of this package, or
        the categories of an ordered `y`, or else the numbers in the training and test labels.

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> model = DummyClassifier().fit([[0]] * 4, ["low", "high", "high", "high"])
    >>> make_crps_scorer(["low", "medium", "high"])(model, [[0]], ["high"])
    -0.125
    """
    return _CRPSScorer(declared_scale(None, classes))


class _Codes:
    """Numbers that stand for labels, in everything that a wrapped estimator is told.

    The classes that have rows are 0..M-1 in sorted order, so an ensemble's own renumbering changes
    nothing. The other classes follow.
    """

    def __init__(self, seen: NDArray[Any], scale: NDArray[Any]) -> None:
        self.seen, self.labels = seen, np.concatenate([seen, np.setdiff1d(scale, seen)])

    def rewrite(self, estimator: Any, declared: NDArray[Any] | None) -> None:
        """Put codes for the labels in the parameters of a clone and of everything in it."""
        for part in _parts(estimator, _SEALED):
            if hasattr(part, "set_params"):
                for name, value in part.get_params(deep=False).items():
                    if (coded := self._parameter(name, value)) is not value:
                        part.set_params(**{name: coded})
        narrow = _without_empty_classes(estimator)
        for part in _ordinal_parts(estimator):
            scale = declared_scale(None, declared if part.classes is None else part.classes)
            if scale is not None:
                order = positions(scale, self.labels, "a wrapped estimator's classes")
                part.classes = order[order < len(self.seen)] if part in narrow else order

    def fit_parameter(self, name: str, value: Any) -> Any:
        """Validation labels must be numbered as the training labels are."""
        if value is None:
            return None
        if name.endswith("eval_set"):
            return [(X, positions(column_or_1d(y), self.seen, name)) for X, y in value]
        if name.endswith("eval_y") and isinstance(value, tuple):
            return tuple(self.fit_parameter(name, y) for y in value)
        if name.endswith(("eval_y", "y_val")):
            return positions(column_or_1d(value), self.labels, name)
        if name.endswith("eval_class_weight"):
            return [self._parameter("class_weight", weights) for weights in value]
        return value

    def _parameter(self, path: str, value: Any) -> Any:
        name = path.rpartition("__")[2]
        if name in _KEYED_BY_LABEL and isinstance(value, dict):
            pairs = zip(self._of(list(value), path), value.values(), strict=True)
            return {code: amount for code, amount in pairs if code < len(self.seen)}
        if name in _ONE_LABEL and value is not None:
            return self._of([value], path)[0]
        if name in _GRIDS and isinstance(value, list | tuple):
            return [self._parameter(path, grid) for grid in value]
        if name in _GRIDS and isinstance(value, dict):
            return value | {
                key: [self._parameter(key, candidate) for candidate in candidates]
                for key, candidates in value.items()
                if isinstance(candidates, list | tuple | np.ndarray)
            }
        return value

    def _of(self, labels: list[Any], name: str) -> list[int]:
        return positions(np.fromiter(labels, object), self.labels, name).tolist()


def _needs_codes(estimator: Any, scale: NDArray[Any], declared: bool) -> bool:
    """Whether the labels as given would be refused, or be renumbered away from their scale.

    XGBoost takes only 0..M-1 as labels, and scikit-learn refuses fractions and intervals.
    """
    parts = list(_parts(estimator))
    if any(base.__module__.startswith("xgboost.") for p in parts for base in type(p).__mro__):
        return True
    ensembles = [part for part in _parts(estimator, _SEALED) if isinstance(part, _RENUMBERING)]
    if declared and _ordinal_parts(ensembles):
        return True
    unusual = scale.dtype.kind == "O" or (scale.dtype.kind == "f" and (scale % 1).any())
    models = [part for part in parts if isinstance(part, OrdinalClassifier)]
    return bool(unusual) and _scale_within(models) is None


def _parts(value: Any, sealed: tuple[type, ...] = (), fitted: bool = False) -> Iterator[Any]:
    """The estimators and CRPS scorers in `value` at every depth, a search's candidates included.

    The types in `sealed` are left out, with all that they hold. With `fitted`, the fitted copies
    that an estimator keeps come before the parameters that they were cloned from.
    """
    inner: Any = ()
    if isinstance(value, (type, *sealed)):
        return
    if isinstance(value, _CRPSScorer):
        yield value
    elif hasattr(value, "get_params"):
        yield value
        copies = [getattr(value, name, None) for name in _FITTED_PARTS if fitted]
        inner = [*copies, *value.get_params(deep=False).values()]
    elif isinstance(value, dict):
        inner = value.values()
    elif isinstance(value, list | tuple):
        inner = value
    elif fitted:
        inner = [value.estimator] if hasattr(value, "estimator") else ()  # A calibrated pair.
    for each in inner:
        yield from _parts(each, sealed, fitted)


def _ordinal_parts(estimator: Any) -> list[OrdinalClassifier | _CRPSScorer]:
    """What has yet to see the labels in a fit of `estimator`, and needs their order."""
    return [p for p in _parts(estimator, _SEALED) if isinstance(p, OrdinalClassifier | _CRPSScorer)]


def _without_empty_classes(estimator: Any) -> list[OrdinalClassifier]:
    """The models whose probabilities go to an ensemble or a metric that takes no spare column."""
    takers = [
        part
        for part in _parts(estimator, _SEALED)
        if isinstance(part, _RENUMBERING) or _reads_columns(getattr(part, "scoring", None))
    ]
    return [part for part in _ordinal_parts(takers) if isinstance(part, OrdinalClassifier)]


def _reads_columns(scoring: Any) -> bool:
    """Whether `scoring` holds one of scikit-learn's metrics of probabilities, such as log loss."""
    if isinstance(scoring, dict | list | tuple | set):
        return any(map(_reads_columns, scoring.values() if isinstance(scoring, dict) else scoring))
    scorer = get_scorer(scoring) if scoring in get_scorer_names() else scoring
    return getattr(scorer, "_response_method", "predict") != "predict"


def _scale_within(estimator: Any) -> ArrayLike | None:
    """The scale declared to this estimator, or to one inside a pipeline, search or ensemble."""
    for part in _parts(estimator, fitted=True):
        if isinstance(part, OrdinalClassifier) and getattr(part, "_scale_is_declared", False):
            return part.scale_
        if isinstance(part, OrdinalClassifier | _CRPSScorer) and part.classes is not None:
            return part.classes
    return None
