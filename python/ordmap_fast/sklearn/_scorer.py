"""The CRPS as a `scoring=` argument."""

from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike

import ordmap_fast as om
from ordmap_fast.extras import needs_extra
from ordmap_fast.sklearn._estimator import OrdinalScorer, declared_scale, numeric_scale
from ordmap_fast.sklearn._wrapped import scale_within

with needs_extra("sklearn"):
    from sklearn import get_config
    from sklearn.utils import metadata_routing
    from sklearn.utils.validation import column_or_1d


@dataclass(eq=False)
class _CRPSScorer(OrdinalScorer):
    """`make_scorer` hides `classes_` from its metric, which then cannot tell the columns apart."""

    classes: ArrayLike | None
    weight_request: bool | str | None = True

    def __call__(
        self, estimator: Any, X: ArrayLike, y_true: ArrayLike, sample_weight: Any = None
    ) -> float:
        classes = scale_within(estimator) if self.classes is None else self.classes
        labels, scale = column_or_1d(y_true), declared_scale(y_true, classes)
        if scale is None:
            scale = numeric_scale(labels, also_seen=estimator.classes_)
        proba = np.asarray(estimator.predict_proba(X))
        report = om.evaluate(
            labels, proba, sample_weight=sample_weight, classes=scale, columns=estimator.classes_
        )
        return -cast(float, report.crps)

    def set_score_request(self, *, sample_weight: bool | str | None) -> Self:
        """Say whether routing is to bring `sample_weight`, or under which name it is passed."""
        if not get_config()["enable_metadata_routing"]:
            raise RuntimeError(
                "set_score_request needs sklearn.set_config(enable_metadata_routing=True)"
            )
        self.weight_request = sample_weight
        return self

    def get_metadata_routing(self) -> metadata_routing.MetadataRequest:
        request = metadata_routing.MetadataRequest(owner="make_crps_scorer")
        request.score.add_request(param="sample_weight", alias=self.weight_request)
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
