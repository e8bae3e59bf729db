"""Yamasaki's training protocol, run on all members of a `NetworkStack` at once."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from tqdm.auto import trange

import ordmap_fast as om
from ordmap_fast.torch import unimodality_penalty

from ._network_stack import NetworkStack

EPOCHS = 300
BATCH_SIZE = 16
MIXTURE_RATES = tuple(step / 20 for step in range(1, 20))

# Each row's error, from classes and log-probabilities. A loss is met with its own best decision.
CRITERIA: dict[str, Callable[[NDArray[Any], NDArray[Any]], NDArray[Any]]] = {
    "nll": lambda y, x: om.log_loss(y, x, kind="logits"),
    "mze": lambda y, x: om.mode(x, kind="logits") != y,
    "mae": lambda y, x: abs(om.ord_map(x, kind="logits") - y),
    "mse": lambda y, x: (om.bayes_decision(x, "squared", kind="logits") - y) ** 2,
}


@dataclass(frozen=True)
class Selection:
    """Every member as it was after the first epoch with its least validation error."""

    networks: NetworkStack
    errors: NDArray[np.float64]
    """The validation errors, of shape (epochs, members)."""


def learning_rate(epoch: int, epochs: int) -> float:
    """Rises from 1e-4 to 1e-2."""
    return 10 ** (2 * epoch / epochs - 4)


@torch.enable_grad()
def train(
    networks: NetworkStack,
    features: Tensor,
    classes: Tensor,
    training_rows: Tensor,
    validation_rows: Tensor,
    seeds: Sequence[int],
    *,
    criteria: Sequence[str] = ("nll",),
    penalties: Sequence[float] = (),
    margin: float = 0.0,
    epochs: int = EPOCHS,
    batch_size: int = BATCH_SIZE,
    device: str | torch.device = "cpu",
    progress: bool = False,
) -> dict[str, Selection]:
    """Minimise the negative log-likelihood by Adam, and choose an epoch by each criterion.

    Member m learns from `training_rows[m]` of `features` and `classes`, shuffled by `seeds[m]`,
    with the unimodality penalty weighted by `penalties[m]`. The members' losses are added and Adam
    treats each weight by itself, so every member learns what it would learn alone.

    `networks` is moved to `device`, where the selected networks lie too.
    """
    networks.to(device)
    validation_classes = classes[validation_rows].cpu().numpy()
    validation_features = features[validation_rows].to(device)
    features, classes = features.to(device), classes.to(device)
    optimizer = torch.optim.Adam(networks.parameters(), fused=True)
    shufflers = [np.random.default_rng(seed) for seed in seeds]
    penalty_weights = features.new_tensor(penalties)[:, None]
    selections = {
        name: Selection(copy.deepcopy(networks), np.full((epochs, len(seeds)), np.inf))
        for name in criteria
    }
    current = _weights(networks)
    kept = {name: _weights(selection.networks) for name, selection in selections.items()}

    for epoch in trange(epochs, disable=not progress, desc="Training", unit="epoch"):
        optimizer.param_groups[0]["lr"] = learning_rate(epoch, epochs)
        order = np.stack([rng.permutation(training_rows.shape[1]) for rng in shufflers])
        shuffled = training_rows.gather(1, torch.from_numpy(order)).to(device)
        for rows in shuffled.split(batch_size, dim=1):
            log_proba, target = networks(features[rows]), classes[rows]
            losses = -log_proba.gather(-1, target[..., None])[..., 0]
            if any(penalties):
                violations = unimodality_penalty(log_proba, target, margin=margin, reduction="none")
                losses = losses + penalty_weights * violations
            optimizer.zero_grad()
            (losses.sum() / rows.shape[1]).backward()
            optimizer.step()

        predicted = networks.log_proba(validation_features)
        if np.isnan(predicted).any():
            raise ValueError(f"training overflowed in epoch {epoch}: is a penalty too large?")
        for name, selection in selections.items():
            errors = selection.errors
            errors[epoch] = CRITERIA[name](validation_classes, predicted).mean(-1, dtype=float)
            improved = np.flatnonzero(errors[: epoch + 1].argmin(0) == epoch)
            members = torch.from_numpy(improved).to(device)
            for best, now in zip(kept[name], current, strict=True):
                best.index_copy_(0, members, now.index_select(0, members))
    return selections


def _weights(networks: NetworkStack) -> list[Tensor]:
    """Views of the parameters, which follow the training."""
    return [parameter.detach() for parameter in networks.parameters()]
