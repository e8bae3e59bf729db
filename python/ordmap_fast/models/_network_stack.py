"""Many small networks of one shape, evaluated together by batched matrix products."""

import copy
from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ordmap_fast.torch import Likelihood

HIDDEN_LAYER_SIZES = (100, 100, 100)
_INITIAL_SPREAD = 0.1
# Members times rows in one pass, so that a layer's activations stay in cache.
_ROWS_PER_PASS = 2048


class NetworkStack(nn.Module):
    """Independent sigmoid networks, the members, each ending in a likelihood layer of one type.

    The first axis of every parameter and buffer runs over the members. A member's initial weights
    depend on its seed alone. With `n_trunks` above 1, separate networks share out the outputs.
    """

    def __init__(
        self,
        n_features: int,
        likelihoods: Sequence[Likelihood],
        seeds: Sequence[int],
        hidden_layer_sizes: Sequence[int] = HIDDEN_LAYER_SIZES,
        n_trunks: int = 1,
    ) -> None:
        super().__init__()
        generators = [torch.Generator().manual_seed(seed) for seed in seeds]
        sizes = (n_features, *hidden_layer_sizes, likelihoods[0].in_features // n_trunks)
        self.trunks = nn.ModuleList(_Trunk(sizes, generators) for _ in range(n_trunks))
        self.likelihood = copy.deepcopy(likelihoods[0])
        states = [layer.state_dict() for layer in likelihoods]
        for name, tensor in self.likelihood.state_dict(keep_vars=True).items():
            tensor.data = torch.stack([state[name] for state in states])[:, None]
        self.float()

    def forward(self, features: Tensor) -> Tensor:
        """Features (members, rows, d) to log-probabilities (members, rows, K)."""
        return self.likelihood(torch.cat([trunk(features) for trunk in self.trunks], -1))

    @torch.no_grad()
    def log_proba(self, features: Tensor) -> NDArray[np.floating]:
        """`forward` without gradients, for any number of rows, copied to the host."""
        blocks = features.split(max(_ROWS_PER_PASS // len(features), 128), dim=1)
        return torch.cat([self(block) for block in blocks], dim=1).cpu().numpy()

    def member(self, index: int) -> Self:
        """A stack that holds a copy of one member."""
        # deepcopy takes what its memo holds, so the other members are never copied.
        memo = {}
        for tensor in self.state_dict(keep_vars=True).values():
            part = tensor.detach()[index, None].clone()
            memo[id(tensor)] = nn.Parameter(part) if isinstance(tensor, nn.Parameter) else part
        return copy.deepcopy(self, memo)


class _Trunk(nn.Module):
    def __init__(self, sizes: Sequence[int], generators: Sequence[torch.Generator]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(_Linear(*shape, generators) for shape in pairwise(sizes))

    def forward(self, x: Tensor) -> Tensor:
        *hidden, last = self.layers
        for layer in hidden:
            x = layer(x).sigmoid_()
        return last(x)


class _Linear(nn.Module):
    def __init__(self, n_in: int, n_out: int, generators: Sequence[torch.Generator]) -> None:
        super().__init__()
        self.weight = _initial((n_in, n_out), generators)
        self.bias = _initial((1, n_out), generators)

    def forward(self, x: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, x, self.weight)


def _initial(shape: tuple[int, int], generators: Sequence[torch.Generator]) -> nn.Parameter:
    draws = [torch.randn(shape, generator=g, dtype=torch.float32) for g in generators]
    return nn.Parameter(_INITIAL_SPREAD * torch.stack(draws))
