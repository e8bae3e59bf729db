"""Differentiable losses that know the order of the classes."""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import one_hot

Reduction = Literal["mean", "sum", "none"]

_FLOAT32_ROUNDING = 2e-6


def crps_loss(
    log_proba: Tensor, target: Tensor, *, normalize: bool = False, reduction: Reduction = "mean"
) -> Tensor:
    """The CRPS of the softmax: the sum over the K - 1 thresholds of (F_j - 1{y <= j})^2.

    `log_proba` holds log-probabilities or logits, shape (..., K), and `target` class indices,
    shape (...). `normalize` divides by K - 1. Probabilities are an error, except in compiled or
    traced code, which cannot look at them.

    >>> crps_loss(torch.tensor([[0.125, 0.25, 0.5, 0.125]]).log(), torch.tensor([2]))
    tensor(0.1719)
    """
    proba, reached = _forecast_and_outcome(log_proba, target)
    squares = (proba.cumsum(-1)[..., :-1] - reached).square()
    return _reduce(squares.mean(-1) if normalize else squares.sum(-1), reduction)


def unimodality_penalty(
    log_proba: Tensor, target: Tensor, *, margin: float = 0.0, reduction: Reduction = "mean"
) -> Tensor:
    """How far each row is from rising up to its target class and falling after it.

    The sum of max(0, margin + p_k - p_(k+1)) over k < y and of max(0, margin + p_(k+1) - p_k) over
    k >= y (Albuquerque and others, 2021). The arguments are those of `crps_loss`.

    >>> unimodality_penalty(torch.tensor([[0.3, 0.1, 0.6]]).log(), torch.tensor([2]))
    tensor(0.2000)
    """
    if not margin >= 0:
        raise ValueError(f"margin must be at least 0, not {margin}")
    proba, reached = _forecast_and_outcome(log_proba, target)
    wrong_way = proba.diff() * (2 * reached - 1)
    return _reduce((margin + wrong_way).relu().sum(-1), reduction)


def _forecast_and_outcome(log_proba: Tensor, target: Tensor) -> tuple[Tensor, Tensor]:
    """The probabilities, and 1{y <= j} for each threshold j."""
    if log_proba.ndim == 0 or log_proba.shape[-1] < 2 or target.shape != log_proba.shape[:-1]:
        raise ValueError(
            "log_proba must have shape (..., K) with K >= 2 and target shape (...), not"
            f" {tuple(log_proba.shape)} and {tuple(target.shape)}"
        )
    if target.is_floating_point():
        raise TypeError(f"target must hold integer class indices, not {target.dtype}")
    if _holds_probabilities(log_proba):
        raise ValueError(
            "every row of log_proba is non-negative and sums to 1, as probabilities do, but this"
            " loss takes a softmax: pass the logits, or proba.log(). If they are logits, pass"
            " log_proba.log_softmax(-1)"
        )
    proba = log_proba.softmax(-1, dtype=torch.promote_types(log_proba.dtype, torch.float32))
    # one_hot refuses an index off the scale.
    return proba, one_hot(target.long(), proba.shape[-1]).cumsum(-1)[..., :-1]


def _holds_probabilities(log_proba: Tensor) -> bool:
    """Whether every row is a distribution, and logits could hardly be so by chance."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing():
        return False
    if log_proba.is_cuda and torch.cuda.is_current_stream_capturing():
        return False
    dtype = log_proba.dtype if log_proba.is_floating_point() else torch.float32
    tolerance = max(torch.finfo(dtype).eps, _FLOAT32_ROUNDING)
    # A row of logits sums to 1 about once in 1 / tolerance, so 16 bits need several rows.
    if tolerance ** log_proba.shape[:-1].numel() > _FLOAT32_ROUNDING:
        return False
    rows = log_proba.detach()
    try:
        if rows.min() < 0:
            return False
        return bool(((rows.float().sum(-1) - 1).abs() <= tolerance).all())
    except RuntimeError:  # Under vmap and on the meta device there are no values to look at.
        return False


def _reduce(losses: Tensor, reduction: Reduction) -> Tensor:
    match reduction:
        case "mean":
            return losses.mean()
        case "sum":
            return losses.sum()
        case "none":
            return losses
    raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
