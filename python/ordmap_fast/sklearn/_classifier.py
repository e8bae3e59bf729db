"""Ord-MAP decisions for any probabilistic classifier."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ordmap_fast as om
from ordmap_fast.extras import needs_extra
from ordmap_fast.sklearn._estimator import OrdinalClassifier, positions
from ordmap_fast.sklearn._wrapped import Codes, needs_codes, pass_scale_on, scale_within

with needs_extra("sklearn"):
    from sklearn import clone, get_config
    from sklearn.base import MetaEstimatorMixin
    from sklearn.frozen import FrozenEstimator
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
        indices = self._learn_scale(y, also_seen=known, inherited=scale_within(estimator))
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        if get_config()["enable_metadata_routing"]:
            params = metadata_routing.process_routing(self, "fit", **params).estimator.fit
        declared = self.scale_ if self._scale_is_declared else None
        coded = not frozen and needs_codes(estimator, self.scale_, self._scale_is_declared)
        if coded:
            seen, y = np.unique(self.scale_[indices], return_inverse=True)
            codes = Codes(seen, self.scale_)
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
