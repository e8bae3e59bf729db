"""The scale of a scikit-learn estimator: where its order comes from, and deciding on it."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ordmap_fast as om
from ordmap_fast.extras import needs_extra
from ordmap_fast.sklearn._renumbering import CURE, refuse_lost_order, replaced_labels

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets, type_of_target
    from sklearn.utils.validation import assert_all_finite, check_is_fitted, column_or_1d

_ASK_FOR_ORDER = "pass classes=[lowest, ..., highest]"


class OrdinalClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier whose classes have an order.

    A subclass has a parameter `classes` and may have `loss`. Its `fit` calls `_learn_scale`, and
    it implements `_proba_on_scale`; it never sees a label or a sorted column.

    Attributes
    ----------
    scale_ : ndarray of shape (K,)
        The classes, lowest first, including declared ones that no training row has.
    classes_ : ndarray of shape (K,)
        The same classes sorted, as scikit-learn's metrics assume: the columns of `predict_proba`.
    """

    classes: ArrayLike | None
    loss: str | ArrayLike = "absolute"

    def __sklearn_clone__(self) -> Self:
        """Tell the clone, until its fit, of any labels that the caller has replaced by numbers."""
        clone = super().__sklearn_clone__()
        if replaced := replaced_labels() or getattr(self, "_replaced_labels", None):
            clone._replaced_labels = replaced
        return clone

    def _learn_scale(
        self, y: ArrayLike, also_seen: ArrayLike | None = None, inherited: ArrayLike | None = None
    ) -> NDArray[np.intp]:
        """Set `scale_` and `classes_`, and return each row's position on the scale.

        Pass `y` as the caller gave it: `validate_data` would strip a categorical of its order.
        `inherited` is a scale declared elsewhere, which stands in for a `classes` of None.
        """
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        classes = inherited if self.classes is None else self.classes
        labels = column_or_1d(y, warn=True)
        scale, declared = declared_scale(y, classes), True
        if scale is None:
            scale, declared = numeric_scale(labels, also_seen), False
        if classes is None and (scale != np.sort(scale)).any():
            raise ValueError(
                f"the order of y is not the sorted one: pass classes={scale.tolist()}."
                " scikit-learn's tools do not all keep the order of a categorical"
            )
        if len(scale) < 2:
            raise ValueError(f"a scale needs 2 classes or more, but has {len(scale)} class(es)")
        indices = positions(labels, scale, "y")
        if replaced := self.__dict__.pop("_replaced_labels", None):
            refuse_lost_order(replaced, scale, declared)
        # An unusable loss is refused now, not by `predict` after the training.
        om.bayes_decision(np.ones((1, len(scale))), loss_on(scale, self.loss), kind="weights")
        self.scale_, self.classes_, self._scale_is_declared = scale, np.sort(scale), declared
        return indices

    @abstractmethod
    def _proba_on_scale(self, X: ArrayLike) -> NDArray[np.floating]:
        """Check `X` and return (n, K) probabilities whose columns are `scale_`."""

    def predict_proba(self, X: ArrayLike) -> NDArray[np.floating]:
        """Class probabilities. The columns are `classes_`, which is sorted, not `scale_`."""
        check_is_fitted(self)
        return self._proba_on_scale(X)[:, np.argsort(self.scale_)]

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of least expected `loss`: by default the median, which is Ord-MAP."""
        check_is_fitted(self)
        loss = loss_on(self.scale_, self.loss)
        return self.scale_[om.bayes_decision(self._proba_on_scale(X), loss)]


class OrdinalScorer:
    """A scorer that needs the order of the classes, and takes it from `classes` if that is set."""

    classes: ArrayLike | None


def declared_scale(y: Any, classes: Any) -> NDArray[Any] | None:
    """The scale that `classes` or else the type of `y` states, or None if neither does."""
    labels = om.declared_classes(y, classes)
    if labels is None:
        return None
    if len({isinstance(label, str) for label in labels}) > 1 or np.ndim(labels) != 1:
        raise TypeError(f"scikit-learn needs classes that are all text or all numbers: {labels}")
    given = np.asarray(classes) if hasattr(classes, "__array__") else np.array(labels)
    return np.array(labels, given.dtype if given.dtype.kind in "iuf" else None)


def loss_on(scale: NDArray[Any], loss: Any) -> Any:
    """The loss, with a frame's rows and columns put in the order of the scale by their names."""
    if not hasattr(loss, "columns"):
        return loss
    return om.expected_loss(np.eye(len(scale)), loss, classes=scale)


def numeric_scale(labels: NDArray[Any], also_seen: ArrayLike | None = None) -> NDArray[Any]:
    """The distinct labels in rising order. Only numbers carry an order of their own."""
    if any(isinstance(label, str | bytes) for label in labels[:1]):
        raise ValueError(f"labels such as {str(labels[0])!r} have no order: {_ASK_FOR_ORDER}")
    assert_all_finite(labels, input_name="y")
    if (kind := type_of_target(labels)) not in ("binary", "multiclass"):
        # scikit-learn's estimator checks look for the first three words.
        raise ValueError(
            f"Unknown label type: {kind}. Only an array of whole numbers is a scale by itself."
            f" For half stars or other labels, {_ASK_FOR_ORDER}"
        )
    check_classification_targets(labels)  # It warns if nearly every row is a class of its own.
    if also_seen is None:
        return np.unique(labels)
    return np.union1d(labels, numeric_scale(np.ravel(also_seen)))


def positions(labels: NDArray[Any], scale: NDArray[Any], name: str) -> NDArray[np.intp]:
    """Where each label stands on the scale."""
    position = {label: index for index, label in enumerate(scale.tolist())}
    try:
        return np.array([position[label] for label in labels.tolist()], dtype=np.intp)
    except KeyError as error:
        (label,) = error.args
        message = f"{name} holds {label!r}, which is not one of the classes {scale.tolist()}"
        if name == "y" and label in range(len(scale)):
            message += f". {CURE}"
        raise ValueError(message) from None
