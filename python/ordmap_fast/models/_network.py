"""Yamasaki's likelihood models on a small network, as a scikit-learn classifier."""

from collections.abc import Sequence
from itertools import product
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

import ordmap_fast as om
from ordmap_fast.extras import needs_extra

with needs_extra("torch"):
    import torch
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MaxAbsScaler, StandardScaler
    from sklearn.utils import check_consistent_length, check_random_state, check_scalar
    from sklearn.utils.validation import column_or_1d, validate_data

from ordmap_fast.sklearn._estimator import OrdinalClassifier, positions
from ordmap_fast.torch import Likelihood, make_likelihood

from ._network_stack import HIDDEN_LAYER_SIZES, NetworkStack
from ._network_training import BATCH_SIZE, CRITERIA, EPOCHS, MIXTURE_RATES, train

# In standard deviations. Sigmoids saturate long before, and a sentinel such as 1e99 would overflow.
_LARGEST_SCORE = 1e9


class LikelihoodNetwork(OrdinalClassifier):
    """A sigmoid network under an ordinal likelihood, trained as in Yamasaki (2025).

    Predictors are standardised. Adam minimises the negative log-likelihood at a rate that rises
    from 1e-4 to 1e-2. Every pair of mixture rate and penalty is trained, all as one batched model,
    and validation rows choose the pair and the epoch.

    Parameters
    ----------
    likelihood : {"aul", "ml", "ul", "cl", "pocl", "poul", "binomial", "poisson", "cub"}
        The layer of `ordmap_fast.torch` that turns the network's outputs into probabilities.
        With few rows, try "poul" or "pocl" first: from 25 training rows they had a lower mean log
        loss on 21 data sets than "aul", "cl", "ml" and "ul".
    mixture_rate : "auto", float or sequence of floats
        For "aul": its r, or candidates for it. "auto" is 0.05, 0.1, ..., 0.95.
    classes : sequence, optional
        The scale, lowest first. Needed unless `y` is numeric, or ordered as it sorts.
    random_state : int, RandomState or None
        Decides the validation rows, the initial weights and the batches.
    penalty : float or sequence of floats
        The weight of `ordmap_fast.torch.unimodality_penalty`, or candidates for it.
    penalty_margin : float
        That penalty's margin.
    criterion : {"nll", "mze", "mae", "mse"}
        The validation error that chooses.
    validation_fraction : float
        The share of the rows held out for that choice, unless `fit` is given `X_val`.
    hidden_layer_sizes : sequence of ints
    separate_networks : bool
        For "aul": one network for each part of the mixture, instead of shared hidden layers.
    learn_scale : bool
        For "binomial" and "poisson": learn Beckham's scale.
    n_init : "auto" or int
        How many random starts each candidate gets; the validation rows choose among them too.
        "auto" is 4 for "ul", which now and then stalls at equal probabilities, and otherwise 1.
    epochs, batch_size : int
    loss : {"absolute", "zero_one", "squared"} or K x K matrix
        What `predict` minimises. The default is Ord-MAP.
    device : str or torch.device
        Where to train, such as "cuda". The fitted model lies and predicts on the CPU.
    progress : bool
        Show a progress bar.

    Attributes
    ----------
    mixture_rate_, penalty_ : float
        The chosen pair. The rate is None for likelihoods other than "aul".
    best_epoch_ : int
        The chosen epoch, counted from 0.
    candidates_ : list of (mixture rate, penalty)
        Each pair, once for every start.
    validation_errors_ : ndarray of shape (epochs, len(candidates_))
    scale_, classes_ : ndarray of shape (K,)
        The classes, lowest first; and sorted, as the columns of `predict_proba` are.

    Examples
    --------
    >>> dose = np.linspace(0, 3, 60, endpoint=False)[:, None]
    >>> model = LikelihoodNetwork("ul", epochs=100, random_state=0).fit(dose, dose[:, 0] // 1)
    >>> model.predict([[0.5], [1.5], [2.5]])
    array([0., 1., 2.])
    """

    device: str | torch.device = "cpu"  # for pickles that have none

    def __init__(
        self,
        likelihood: str = "aul",
        mixture_rate: str | float | Sequence[float] = "auto",
        classes: ArrayLike | None = None,
        random_state: int | np.random.RandomState | None = None,
        *,
        penalty: float | Sequence[float] = 0.0,
        penalty_margin: float = 0.0,
        criterion: str = "nll",
        validation_fraction: float = 0.25,
        hidden_layer_sizes: Sequence[int] = HIDDEN_LAYER_SIZES,
        separate_networks: bool = False,
        learn_scale: bool = False,
        n_init: str | int = "auto",
        epochs: int = EPOCHS,
        batch_size: int = BATCH_SIZE,
        loss: str | ArrayLike = "absolute",
        device: str | torch.device = "cpu",
        progress: bool = False,
    ) -> None:
        self.likelihood = likelihood
        self.mixture_rate = mixture_rate
        self.classes = classes
        self.random_state = random_state
        self.penalty = penalty
        self.penalty_margin = penalty_margin
        self.criterion = criterion
        self.validation_fraction = validation_fraction
        self.hidden_layer_sizes = hidden_layer_sizes
        self.separate_networks = separate_networks
        self.learn_scale = learn_scale
        self.n_init = n_init
        self.epochs = epochs
        self.batch_size = batch_size
        self.loss = loss
        self.device = device
        self.progress = progress

    @torch.inference_mode(False)
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        X_val: ArrayLike | None = None,
        y_val: ArrayLike | None = None,
    ) -> Self:
        """Train on `X` and `y`. Given `X_val` and `y_val`, no row of `X` is held out."""
        self._check_settings()
        pairs, starts = self._pairs(), self._starts()
        if (X_val is None) != (y_val is None):
            raise ValueError("X_val and y_val must be given together")
        # A refit that fails must not leave the old network beside the new scale.
        self.__dict__.pop("network_", None)
        features = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        labels_val = None if y_val is None else column_or_1d(y_val)
        classes = self._learn_scale(y, also_seen=labels_val)
        check_consistent_length(features, classes)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))

        # Dividing by the largest size first keeps the variance of huge values finite.
        self.scaler_ = make_pipeline(MaxAbsScaler(), StandardScaler()).fit(features)
        if labels_val is None:
            training, validation = _hold_out(classes, self.validation_fraction, seed)
        else:
            features_val = validate_data(self, X_val, dtype=np.float64, reset=False)
            check_consistent_length(features_val, labels_val)
            training, validation = np.split(
                np.arange(len(classes) + len(labels_val)), [len(classes)]
            )
            features = np.concatenate([features, features_val])
            classes = np.concatenate([classes, positions(labels_val, self.scale_, "y_val")])

        candidates = [pair for pair in pairs for _ in starts]
        seeds = [seed + start for _ in pairs for start in starts]
        with torch.device("cpu"):  # whatever default the caller has set
            networks = NetworkStack(
                self.n_features_in_,
                [self._layer(rate) for rate, _ in candidates],
                seeds,
                self.hidden_layer_sizes,
                n_trunks=2 if self.likelihood == "aul" and self.separate_networks else 1,
            )
        selection = train(
            networks,
            self._standardised(features).float(),
            torch.from_numpy(classes),
            torch.from_numpy(training).expand(len(seeds), -1),
            torch.from_numpy(validation).expand(len(seeds), -1),
            seeds,
            criteria=[self.criterion],
            penalties=[penalty for _, penalty in candidates],
            margin=self.penalty_margin,
            epochs=self.epochs,
            batch_size=int(self.batch_size),
            device=self.device,
            progress=self.progress,
        )[self.criterion]

        best = int(selection.errors.min(0).argmin())
        self.candidates_, self.validation_errors_ = candidates, selection.errors
        self.mixture_rate_, self.penalty_ = candidates[best]
        self.best_epoch_ = int(selection.errors[:, best].argmin())
        # In float64 a small probability does not round to 0, nor move with the batch it is in.
        self.network_ = selection.networks.member(best).cpu().double()
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _proba_on_scale(self, X: ArrayLike) -> NDArray[np.floating]:
        features = self._standardised(validate_data(self, X, dtype=np.float64, reset=False))
        return om.to_proba(self.network_.log_proba(features[None])[0], kind="logits")

    def _standardised(self, features: NDArray[np.float64]) -> torch.Tensor:
        scores = np.ascontiguousarray(self.scaler_.transform(features))
        return torch.from_numpy(scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE))

    def _layer(self, rate: float | None) -> Likelihood:
        options: dict[str, Any] = {}
        if self.likelihood == "aul":
            options["mixture_rate"] = rate
        elif self.likelihood in ("binomial", "poisson"):
            options["learn_scale"] = self.learn_scale
        return make_likelihood(self.likelihood, len(self.scale_), **options)

    def _pairs(self) -> list[tuple[float | None, float]]:
        rates: Sequence[float | None]
        if self.likelihood != "aul":
            rates = [None]
        elif isinstance(self.mixture_rate, str) and self.mixture_rate == "auto":
            rates = MIXTURE_RATES
        else:
            rates = _amounts(self.mixture_rate, "mixture_rate")
        return list(product(rates, _amounts(self.penalty, "penalty")))

    def _starts(self) -> range:
        if self.n_init == "auto":
            # At equal probabilities the gradient of "ul" vanishes to second order.
            return range(4 if self.likelihood == "ul" else 1)
        return range(check_scalar(self.n_init, "n_init", Integral, min_val=1))

    def _check_settings(self) -> None:
        if self.criterion not in CRITERIA:
            raise ValueError(
                f"criterion must be one of {', '.join(CRITERIA)}, not {self.criterion!r}"
            )
        if not (isinstance(self.validation_fraction, Real) and 0 < self.validation_fraction < 1):
            raise ValueError(
                f"validation_fraction must be between 0 and 1, not {self.validation_fraction!r}"
            )
        if np.ndim(self.hidden_layer_sizes) != 1:
            raise TypeError(f"hidden_layer_sizes must be a sequence, not {self.hidden_layer_sizes}")
        for size in self.hidden_layer_sizes:
            check_scalar(size, "hidden_layer_sizes", Integral, min_val=1)
        check_scalar(self.epochs, "epochs", Integral, min_val=1)
        check_scalar(self.batch_size, "batch_size", Integral, min_val=1)
        check_scalar(self.penalty_margin, "penalty_margin", Real, min_val=0, max_val=1)
        try:
            torch.zeros(1, device=torch.device(self.device)).cpu()
        except Exception as error:  # Its type depends on the device and on torch's build.
            raise ValueError(
                f"torch cannot compute on device={self.device!r} here: pass device='cpu'"
            ) from error


def _amounts(value: Any, name: str) -> list[float]:
    amounts = np.atleast_1d(value)
    if not (
        amounts.dtype.kind in "iuf"
        and amounts.ndim == 1
        and amounts.size
        and np.all(np.isfinite(amounts) & (amounts >= 0))
    ):
        raise ValueError(
            f"{name} must be a finite number of at least 0, or a sequence of them, not {value!r}"
        )
    return amounts.astype(float).tolist()


def _hold_out(
    classes: NDArray[np.intp], fraction: float, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Training and validation rows, the latter evenly spaced along the rows sorted by class.

    That stratifies, and unlike scikit-learn's splitters it accepts a class with a single row.
    """
    n = len(classes)
    by_class = np.lexsort((np.random.default_rng(seed).permutation(n), classes))
    count = min(max(round(fraction * n), 1), n - 1)
    held_out = ((np.arange(count) + 0.5) * n / count).astype(np.intp)
    return np.delete(by_class, held_out), by_class[held_out]
