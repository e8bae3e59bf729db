"""Ordinal likelihoods as PyTorch layers that return log-probabilities, and losses for them."""

from ordmap_fast.extras import needs_extra

with needs_extra("torch"):
    from ._likelihoods import (
        AUL,
        CL,
        CUB,
        LIKELIHOODS,
        ML,
        POCL,
        POUL,
        UL,
        Binomial,
        Likelihood,
        Poisson,
        make_likelihood,
    )
    from ._losses import crps_loss, unimodality_penalty

__all__ = [
    "AUL",
    "CL",
    "CUB",
    "LIKELIHOODS",
    "ML",
    "POCL",
    "POUL",
    "UL",
    "Binomial",
    "Likelihood",
    "Poisson",
    "crps_loss",
    "make_likelihood",
    "unimodality_penalty",
]
