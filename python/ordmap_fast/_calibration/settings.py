"""What a call of `calibrate` asks for."""

from __future__ import annotations

from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .._engine.keywords import Keywords


class Settings(NamedTuple):
    """The arguments of `calibrate`, with one seed for all batches.

    `from_logits` says that the probabilities are a softmax, so that their zeros are only underflow.
    """

    method: str | None
    coverage: float | None
    miss_distance: float | None
    seed: int
    from_logits: bool

    @classmethod
    def of(
        cls,
        method: str | None,
        coverage: float | None,
        miss_distance: float | None,
        random_state: Any,
        keywords: Keywords,
    ) -> Settings:
        """Refuse the keywords that make no sense in a fit, and settle the seed."""
        for name in ("calibration", "values"):
            if keywords.get(name) is not None:
                raise TypeError(
                    f"calibrate takes no {name}: it fits the model's own output, in steps"
                )
        rng = np.random.default_rng(random_state)
        seed = random_state if isinstance(random_state, Integral) else rng.integers(2**63)
        return cls(method, coverage, miss_distance, int(seed), keywords.get("kind") == "logits")

    @property
    def for_fit(self) -> dict[str, Any]:
        """The same, as the keywords of `fit`."""
        settings = self._asdict()
        settings["random_state"] = settings.pop("seed")
        return settings
