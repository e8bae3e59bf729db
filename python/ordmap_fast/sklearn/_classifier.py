"""Ord-MAP decisions for any probabilistic classifier."""

from dataclasses import replace
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ordmap_fast as om
from ordmap_fast.extras import needs_extra
from ordmap_fast.sklearn._estimator import OrdinalClassifier, positions
from ordmap_fast.sklearn._folds import check_folds
from ordmap_fast.sklearn._wrapped import Codes, needs_codes, pass_scale_on, scale_within

with needs_extra("sklearn"):
    from sklearn import clone, get_config
    from sklearn.base import MetaEstimatorMixin
    from sklearn.frozen import FrozenEstimator
    from sklearn.model_selection import check_cv, cross_val_predict
    from sklearn.utils import Tags, get_tags, metadata_routing
    from sklearn.utils.validation import check_is_fitted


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
        an ordered `y` if they are in sorted order, or else the distinct numbers in `y`. A class
        that the estimator never saw has probability 0.
    loss : {"absolute", "squared", "zero_one"} or array of shape (K, K)
        What `predict` minimises. A matrix is `loss[true, predicted]`, in the order of the scale;
        a pandas frame goes by its names.
    calibration : {"ordinal", "temperature"}, optional
        Correct the probabilities by this method of `ordmap_fast.calibrate`, fitted on out-of-fold
        predictions. A `FrozenEstimator` is not refitted: give `fit` rows that it has not seen.
    coverage : float, optional
        How often `predict_interval` is to hold the true class. That is guaranteed for a frozen
        estimator. Otherwise it is measured on the folds' models, and the final one may differ.
    cv : int, splitter or iterable of splits, default 5 stratified folds
        The folds for `calibration` and `coverage`. Each row must be tested exactly once, and the
        folds must train on the classes that they test.

    Attributes
    ----------
    estimator_ : classifier
        The fitted estimator.
    columns_ : ndarray
        The class of each column of `estimator_.predict_proba`.
    calibration_ : ordmap_fast.Calibration or None
        What is applied to the estimator's probabilities.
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
        self,
        estimator: Any,
        classes: ArrayLike | None = None,
        loss: str | ArrayLike = "absolute",
        calibration: Literal["ordinal", "temperature"] | None = None,
        coverage: float | None = None,
        cv: Any = None,
    ) -> None:
        self.estimator = estimator
        self.classes = classes
        self.loss = loss
        self.calibration = calibration
        self.coverage = coverage
        self.cv = cv

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickles of release 0.2.0 lack these.
        added = ["calibration", "coverage", "cv"] + ["calibration_"] * ("estimator_" in state)
        super().__setstate__(dict.fromkeys(added) | state)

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
        indices = self._learn_scale(y, also_seen=known, inherited=scale_within(estimator))
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        calibration = self._calibrated(X, indices, params)
        if get_config()["enable_metadata_routing"]:
            params = metadata_routing.process_routing(self, "fit", **params).estimator.fit
        declared = self.scale_ if self._scale_is_declared else None
        coded = not frozen and needs_codes(estimator, self.scale_, self._scale_is_declared)
        if coded:
            codes = Codes(estimator, self.scale_, indices)
            y = positions(self.scale_, codes.labels, "classes")[indices]
            codes.rewrite(estimator, declared)
            params = {name: codes.fit_parameter(name, value) for name, value in params.items()}
        elif declared is not None:
            pass_scale_on(estimator, declared, indices)
        estimator.fit(X, y, **params)
        # Checked after the fit, since a search or a stack may not know before it.
        if not hasattr(estimator, "predict_proba"):
            raise TypeError(
                f"{estimator!r} has no predict_proba: CalibratedClassifierCV can give it one"
            )
        columns = np.asarray(estimator.classes_)
        self.columns_ = codes.labels[columns] if coded else columns
        positions(self.columns_, self.scale_, "the estimator's classes_")
        self.estimator_, self.calibration_ = estimator, calibration
        return self

    def _calibrated(
        self, X: ArrayLike, indices: NDArray[np.intp], params: dict[str, Any]
    ) -> om.Calibration | None:
        """Fit a calibration on what models predict for rows that they have not seen."""
        if self.calibration is None and self.coverage is None:
            return None
        if self.calibration not in ("ordinal", "temperature", None):
            raise ValueError(
                f"calibration must be 'ordinal', 'temperature' or None, not {self.calibration!r}"
            )
        y, model = self.scale_[indices], _FoldModel(self.estimator, self.scale_, cv=self.cv)
        if isinstance(self.estimator, FrozenEstimator):
            proba = model.fit(X, y).predict(X)
        else:
            groups = {}
            if get_config()["enable_metadata_routing"]:
                groups = metadata_routing.process_routing(self, "fit", **params).splitter.split
            # Stratifying needs whole numbers, which the classes may not be.
            folds = list(check_cv(self.cv, indices, classifier=True).split(X, indices, **groups))
            check_folds(folds, indices, self.scale_)
            proba = cross_val_predict(model, X, y, cv=folds, params=params)
        return om.calibrate(
            y,
            proba,
            self.calibration,
            self.coverage,
            sample_weight=params.get("sample_weight"),
            classes=self.scale_,
            columns=self.classes_,
        )

    def predict_interval(self, X: ArrayLike, coverage: float | None = None) -> NDArray[Any]:
        """Each row's lowest and highest plausible class, with shape (n, 2).

        `coverage` is for a model that was fitted without one, and is only as good as its
        probabilities.
        """
        check_is_fitted(self)
        ends = om.interval(self._uncalibrated(X), coverage, **self._keywords)
        return ends.astype(self.scale_.dtype, copy=False)

    def _proba_on_scale(self, X: ArrayLike) -> NDArray[np.floating]:
        proba = self._uncalibrated(X)
        return proba if self.calibration_ is None else om.to_proba(proba, **self._keywords)

    @property
    def _keywords(self) -> om.Keywords:
        return {"classes": self.scale_, "columns": self.scale_, "calibration": self.calibration_}

    def _uncalibrated(self, X: ArrayLike) -> NDArray[np.floating]:
        proba = np.asarray(self.estimator_.predict_proba(X))
        return om.to_proba(proba, classes=self.scale_, columns=self.columns_)

    @property
    def n_features_in_(self) -> int:
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        return self.estimator_.feature_names_in_

    def get_metadata_routing(self) -> metadata_routing.MetadataRouter:
        """Route what `fit` is given to the wrapped estimator, and to the splitter."""
        fit = metadata_routing.MethodMapping().add(caller="fit", callee="fit")
        split = metadata_routing.MethodMapping().add(caller="fit", callee="split")
        router = metadata_routing.MetadataRouter(owner=type(self).__name__).add_self_request(self)
        router.add(splitter=self.cv, method_mapping=split)
        return router.add(estimator=self.estimator, method_mapping=fit)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        return replace(super().__sklearn_tags__(), input_tags=get_tags(self.estimator).input_tags)


class _FoldModel(OrdMAPClassifier):
    """Asked for `predict_proba`, `cross_val_predict` would renumber the labels."""

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        return self.predict_proba(X)
