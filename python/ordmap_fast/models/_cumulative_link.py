"""Cumulative link models: ordinal regression by maximum likelihood."""

import warnings
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ordmap_fast.extras import needs_extra
from ordmap_fast.models._link_likelihood import Block, LinkLikelihood, blocks_by_class
from ordmap_fast.models._links import LINKS, Floats
from ordmap_fast.models._thresholds import STRUCTURES, basis_and_start, fitted_span
from ordmap_fast.sklearn._estimator import OrdinalClassifier

with needs_extra("sklearn"):
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.utils import Tags, check_array, check_consistent_length, check_scalar
    from sklearn.utils.validation import validate_data

_MAX_CLASSES = 4096
# A direction whose spread is a smaller share of the predictors' size has under five good digits.
_COLLINEAR = 1e-11


class CumulativeLinkModel(OrdinalClassifier):
    """P(Y <= j | x) = F(thresholds_[j] - x @ coef_), fitted by unpenalised maximum likelihood.

    The model, signs and names are those of `clm` in the R package ordinal (Christensen).
    Predictors need no scaling, and may be collinear.

    Parameters
    ----------
    link : {"logit", "probit", "loglog", "cloglog", "cauchit"}
        The distribution F. "logit" is the proportional odds model.
    thresholds : {"flexible", "symmetric", "symmetric2", "equidistant"}
        Unrestricted, symmetric about a fitted centre, symmetric about 0, or evenly spaced.
    classes : sequence, optional
        The scale, lowest first. By default the categories of an ordered `y`, or else the distinct
        numbers in `y`.
    loss : {"absolute", "squared", "zero_one"} or array of shape (K, K)
        What `predict` minimises. A matrix is `loss[true, predicted]`, in the order of the scale.
    max_iter : int
        The most Newton steps to take.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        A positive coefficient moves probability to higher classes.
    thresholds_ : ndarray of shape (K - 1,)
    log_likelihood_ : float
        The sum over the training rows, each times its weight.
    converged_ : bool
        False after a `ConvergenceWarning`, which says whether the classes are separated.
    n_iter_ : int
    scale_, classes_ : ndarray of shape (K,)
        The classes lowest first, and sorted. The columns of `predict_proba` are `classes_`.

    Examples
    --------
    The odds of "good" rise from 1:3 to 3:1, so the coefficient is ln 9.

    >>> X, y = [[0], [0], [1], [1]], ["poor", "good", "poor", "good"]
    >>> model = CumulativeLinkModel(classes=["poor", "good"]).fit(X, y, sample_weight=[3, 1, 1, 3])
    >>> np.exp(model.coef_).round(6)
    array([9.])
    """

    def __init__(
        self,
        link: str = "logit",
        thresholds: str = "flexible",
        classes: ArrayLike | None = None,
        loss: str | ArrayLike = "absolute",
        max_iter: int = 200,
    ) -> None:
        self.link = link
        self.thresholds = thresholds
        self.classes = classes
        self.loss = loss
        self.max_iter = max_iter

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Maximise the likelihood. A weight of w counts as w copies of the row."""
        self._check_parameters()
        # A refit that fails must not leave the old coefficients beside the new scale.
        self.__dict__.pop("coef_", None)
        design = validate_data(self, X, dtype=np.float64)
        indices = self._learn_scale(y)
        n_classes = len(self.scale_)
        if n_classes > _MAX_CLASSES:
            raise ValueError(f"the scale has {n_classes} classes; the limit is {_MAX_CLASSES}")
        weights = _checked_weights(sample_weight, len(design))
        check_consistent_length(design, indices, weights)
        total = weights.sum()
        weights = weights / total
        shares = np.bincount(indices, weights, n_classes).astype(np.float64)
        if np.count_nonzero(shares) < 2:
            raise ValueError("the rows that carry weight are all of 1 class: a fit needs 2 or more")

        link, span = LINKS[self.link], fitted_span(self.thresholds, shares > 0)
        basis, start = basis_and_start(self.thresholds, shares[span], link)
        blocks = blocks_by_class(design, indices - span.start, weights)
        # Thresholds tied to 0 cannot absorb a shift of the predictors.
        blocks, origin, to_coef = _whiten(blocks, centre=self.thresholds != "symmetric2")
        likelihood = LinkLikelihood(link, basis, blocks)
        point, self.n_iter_, self.converged_ = likelihood.maximise(
            np.r_[start, np.zeros(to_coef.shape[1])], self.max_iter
        )

        thresholds, slopes = likelihood.split(point)
        self.coef_ = to_coef @ slopes
        self.thresholds_ = np.pad(
            thresholds + origin @ self.coef_,
            (span.start, n_classes - span.stop),
            constant_values=(-np.inf, np.inf),
        )
        self.log_likelihood_ = float(total) * likelihood.value(likelihood.intervals(point))
        self._fitted_link = self.link
        if not self.converged_:
            warnings.warn(self._diagnosis(likelihood), ConvergenceWarning, stacklevel=2)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # The checks' three blobs do not lie along a line.
        return tags

    def _proba_on_scale(self, X: ArrayLike) -> Floats:
        latent = validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_
        edges = np.r_[-np.inf, self.thresholds_, np.inf] - latent[:, None]
        return np.exp(LINKS[self._fitted_link].log_mass(edges[:, :-1], edges[:, 1:]))

    def _check_parameters(self) -> None:
        for name, choices in [("link", tuple(LINKS)), ("thresholds", STRUCTURES)]:
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")
        check_scalar(self.max_iter, "max_iter", Integral, min_val=1)

    def _diagnosis(self, likelihood: LinkLikelihood) -> str:
        if likelihood.is_separated():
            return (
                "the classes are separated, so the likelihood has no finite maximum: some"
                " coefficients or thresholds are arbitrarily large and some probabilities are"
                " near 0 or 1. Look for a predictor that gives the class away, a rare category"
                " or classes without rows"
            )
        cure = "raise max_iter" if self.n_iter_ == self.max_iter else "look for extreme values in X"
        return f"the fit did not converge in {self.n_iter_} steps: {cure}"


def _checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(
        sample_weight,
        ensure_2d=False,
        dtype=np.float64,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.ndim != 1:
        raise ValueError(f"sample_weight needs one number a row, but has shape {weights.shape}")
    if not weights.any():
        raise ValueError("every sample_weight is zero")
    return weights


def _whiten(blocks: list[Block], centre: bool) -> tuple[list[Block], Floats, Floats]:
    """Uncorrelated predictors of unit size, `(X - origin) @ to_coef`, with `origin` and `to_coef`.

    Columns are measured against their largest value, which sets their rounding error, and the
    directions that hold nothing but that error are left out.
    """
    size = np.max([np.abs(block.X).max(axis=0) for block in blocks], axis=0)
    size[size == 0] = 1
    origin = np.zeros_like(size)
    if centre:
        # Going through a row of X makes a constant column exactly 0.
        row = blocks[0].X[0]
        origin = row + sum(weights @ (X - row) for _, X, weights in blocks)
    triangles = [np.linalg.qr((X - origin) * np.sqrt(w)[:, None], mode="r") for _, X, w in blocks]
    _, spreads, axes = np.linalg.svd(np.vstack(triangles) / size, full_matrices=False)
    kept = spreads > _COLLINEAR
    to_coef = axes[kept].T / spreads[kept] / size[:, None]
    return [Block(k, (X - origin) @ to_coef, w) for k, X, w in blocks], origin, to_coef
