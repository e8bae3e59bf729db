"""Ordinal models with scikit-learn's interface, which predict by Ord-MAP."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ordmap_fast.models._cumulative_link import CumulativeLinkModel
    from ordmap_fast.models._network import LikelihoodNetwork

__all__ = ["CumulativeLinkModel", "LikelihoodNetwork"]

# Imported on first use, so that only the network needs torch.
_MODULES = {"CumulativeLinkModel": "._cumulative_link", "LikelihoodNetwork": "._network"}


def __getattr__(name: str) -> type:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
