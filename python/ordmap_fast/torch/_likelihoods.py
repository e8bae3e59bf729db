"""The likelihood models of Yamasaki (2025): a network's outputs in, log-probabilities out.

Every parameter and buffer has one axis, which lines up with the class axis. A layer whose tensors
are given leading axes therefore acts as many layers at once.
"""

import math
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid, pad

# Thresholds that met would give the class between them a log-probability of -inf.
_SMALLEST_GAP = 1e-12


class Likelihood(nn.Module):
    """Base class: maps outputs of shape (..., in_features) to log-probabilities (..., n_classes).

    Half-precision outputs are widened to float32, because their squares overflow.
    """

    def __init__(self, n_classes: int) -> None:
        super().__init__()
        self.n_classes = operator.index(n_classes)
        if self.n_classes < 2:
            raise ValueError(f"n_classes must be at least 2, not {n_classes}")

    @property
    def in_features(self) -> int:
        """How many outputs the network must have."""
        return 1

    def forward(self, outputs: Tensor) -> Tensor:
        if outputs.shape[-1:] != (self.in_features,):
            raise ValueError(
                f"{type(self).__name__} with {self.n_classes} classes takes outputs of shape"
                f" (..., {self.in_features}), not {tuple(outputs.shape)}"
            )
        return self._log_proba(outputs.to(torch.promote_types(outputs.dtype, torch.float32)))

    def _log_proba(self, g: Tensor) -> Tensor:
        raise NotImplementedError

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, n_classes={self.n_classes}"


class ML(Likelihood):
    """Multinomial logit: softmax(g). It ignores the order of the classes."""

    @property
    def in_features(self) -> int:
        return self.n_classes

    def _log_proba(self, g: Tensor) -> Tensor:
        return g.log_softmax(-1)


class UL(Likelihood):
    """Unimodal likelihood: softmax(-c^2), where c_1 = g_1 and c_k = c_(k-1) + g_k^2.

    Every result is unimodal, and every positive unimodal distribution is a result.

    >>> UL(3)(torch.tensor([-1.0, 1.0, 1.0])).exp()
    tensor([0.2119, 0.5761, 0.2119])
    """

    @property
    def in_features(self) -> int:
        return self.n_classes

    def _log_proba(self, g: Tensor) -> Tensor:
        return _unimodal(_ascending(g))


class AUL(Likelihood):
    """Approximately unimodal likelihood: (1 - r) UL(first K outputs) + r ML(last K outputs).

    The unimodality deviation of a result is at most sqrt(2) r, for the `mixture_rate` r.
    """

    mixture_rate: Tensor

    def __init__(self, n_classes: int, mixture_rate: float) -> None:
        super().__init__(n_classes)
        if not 0 <= mixture_rate <= 1:
            raise ValueError(f"mixture_rate must be between 0 and 1, not {mixture_rate}")
        self.register_buffer("mixture_rate", torch.tensor([float(mixture_rate)]))

    @property
    def in_features(self) -> int:
        return 2 * self.n_classes

    def _log_proba(self, g: Tensor) -> Tensor:
        unimodal, free = g.chunk(2, -1)
        r = self.mixture_rate.to(g)
        return torch.logaddexp(
            (-r).log1p() + _unimodal(_ascending(unimodal)), r.log() + free.log_softmax(-1)
        )


class CL(Likelihood):
    """Cumulative logits: P(Y <= k) = sigmoid(c_k), with K - 1 thresholds c ordered as in `UL`."""

    @property
    def in_features(self) -> int:
        return self.n_classes - 1

    def _log_proba(self, g: Tensor) -> Tensor:
        return _cumulative_logit(g[..., :1], g[..., 1:].square())


class POCL(Likelihood):
    """Proportional odds: P(Y <= k) = sigmoid(b_k - g), with learned ascending offsets b.

    They start at the K - 1 `offsets`: by default, where g = 0 makes all classes equally likely.

    >>> POCL(3, offsets=[0, 1])(torch.tensor([0.0])).exp().detach()
    tensor([0.5000, 0.2311, 0.2689])
    """

    def __init__(self, n_classes: int, offsets: Sequence[float] | None = None) -> None:
        super().__init__(n_classes)
        if offsets is None:
            offsets = [math.log(k / (n_classes - k)) for k in range(1, n_classes)]
        self.steps = _steps_to(offsets, n_classes - 1)

    def _log_proba(self, g: Tensor) -> Tensor:
        steps = self.steps.to(g)
        return _cumulative_logit(steps[..., :1] - g, steps[..., 1:].square())


class POUL(Likelihood):
    """Proportional-odds UL: softmax(-(b_k - g)^2), with learned ascending offsets b.

    They start at the K `offsets`: by default, evenly spaced from -1 to 1.
    """

    def __init__(self, n_classes: int, offsets: Sequence[float] | None = None) -> None:
        super().__init__(n_classes)
        if offsets is None:
            offsets = [2 * k / (n_classes - 1) - 1 for k in range(n_classes)]
        self.steps = _steps_to(offsets, n_classes)

    def _log_proba(self, g: Tensor) -> Tensor:
        return _unimodal(_ascending(self.steps.to(g)) - g)


class _Counting(Likelihood):
    """A law of counts k = 0..K-1 with p_k proportional to (w_k exp(k g))^(1 / scale)."""

    log_scale: Tensor

    def __init__(self, n_classes: int, scale: float = 1.0, learn_scale: bool = False) -> None:
        super().__init__(n_classes)
        if not 0 < scale < math.inf:
            raise ValueError(f"scale must be positive and finite, not {scale}")
        log_scale = torch.tensor([math.log(scale)])
        if learn_scale:
            self.log_scale = nn.Parameter(log_scale)
        else:
            self.register_buffer("log_scale", log_scale)

    def _log_weights(self, k: Tensor) -> Tensor:
        raise NotImplementedError

    def _log_proba(self, g: Tensor) -> Tensor:
        k = torch.arange(self.n_classes, dtype=g.dtype, device=g.device)
        return ((self._log_weights(k) + k * g) / self.log_scale.to(g).exp()).log_softmax(-1)


class Binomial(_Counting):
    """Successes in K - 1 trials, each with probability sigmoid(g) (da Costa and others, 2005).

    Log-probabilities are divided by `scale` and normalised again (Beckham and Pal, 2017);
    `learn_scale` makes the scale a parameter.
    """

    def _log_weights(self, k: Tensor) -> Tensor:
        return -(k + 1).lgamma() - (self.n_classes - k).lgamma()


class Poisson(_Counting):
    """A Poisson count of rate exp(g), given that it is below K. Scaled as `Binomial` is."""

    def _log_weights(self, k: Tensor) -> Tensor:
        return -(k + 1).lgamma()


class CUB(Likelihood):
    """w Binomial(g) + (1 - w) / K (Iannario and Piccolo, 2011). w is learned, from `weight`.

    One w serves all rows: given its own w for each row, a network tends to stall with one end of
    the scale explained as noise.
    """

    def __init__(self, n_classes: int, weight: float = 0.9) -> None:
        super().__init__(n_classes)
        if not 0 < weight < 1:
            raise ValueError(f"weight must be above 0 and below 1, not {weight}")
        self.binomial = Binomial(n_classes)
        self.logit_weight = nn.Parameter(torch.tensor([math.log(weight / (1 - weight))]))

    def _log_proba(self, g: Tensor) -> Tensor:
        logit = self.logit_weight.to(g)
        return torch.logaddexp(
            logsigmoid(logit) + self.binomial(g), logsigmoid(-logit) - math.log(self.n_classes)
        )


LIKELIHOODS: dict[str, type[Likelihood]] = {
    layer.__name__.lower(): layer for layer in (ML, UL, AUL, CL, POCL, POUL, Binomial, Poisson, CUB)
}


def make_likelihood(name: str, n_classes: int, **options: Any) -> Likelihood:
    """The layer of a lower-case name; `options` go to its class.

    >>> make_likelihood("aul", 5, mixture_rate=0.2)
    AUL(in_features=10, n_classes=5)
    """
    if name not in LIKELIHOODS:
        raise ValueError(f"likelihood must be one of {', '.join(LIKELIHOODS)}, not {name!r}")
    return LIKELIHOODS[name](n_classes, **options)


def _ascending(steps: Tensor) -> Tensor:
    return torch.cat([steps[..., :1], steps[..., 1:].square()], -1).cumsum(-1)


def _steps_to(offsets: Sequence[float], count: int) -> nn.Parameter:
    """The parameter that `_ascending` maps to the offsets."""
    values = torch.as_tensor(offsets, dtype=torch.float64, device="cpu")
    # A gap of 0 has no gradient, so equal offsets would never part.
    if not (values.shape == (count,) and values.isfinite().all() and (values.diff() > 0).all()):
        raise ValueError(
            f"offsets must be {count} finite numbers, each above the one before, not {offsets}"
        )
    return nn.Parameter(torch.tensor([values[0].item(), *values.diff().sqrt().tolist()]))


def _unimodal(ascending: Tensor) -> Tensor:
    return (-ascending.square()).log_softmax(-1)


def _cumulative_logit(first: Tensor, gaps: Tensor) -> Tensor:
    """Uses sigmoid(b) - sigmoid(a) = sigmoid(b) sigmoid(-a) (1 - exp(a - b)): nothing cancels."""
    gaps = gaps + _SMALLEST_GAP
    thresholds = first + pad(gaps, (1, 0)).cumsum(-1)
    log_proba = (
        pad(logsigmoid(thresholds), (0, 1))
        + pad(logsigmoid(-thresholds), (1, 0))
        + pad((-(-gaps).expm1()).log(), (1, 1))
    )
    # Large thresholds are rounded while their gaps are not, which moves the total off 1.
    return log_proba.log_softmax(-1)
