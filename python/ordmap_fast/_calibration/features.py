"""The map from a row of probabilities to a calibrated row."""

from collections.abc import Sequence

import numpy as np

FEATURE_COUNT = 5


def features(p: np.ndarray, floor: float) -> tuple[np.ndarray, ...]:
    """Return what the map weighs: five arrays shaped like `p`, whose rows sum to 1."""
    k = np.arange(p.shape[1])
    below, above = p.cumsum(axis=1), p[:, ::-1].cumsum(axis=1)[:, ::-1]
    mean = (p * k).cumsum(axis=1)[:, -1:]
    # CRPS(p, k + 1) = CRPS(p, k) + 2 F_k - 1, and a softmax does not see where that starts.
    rise = 2 * below - 1
    return (
        np.log(p + floor),
        np.log(p + 0.01),
        rise - rise.cumsum(axis=1),
        np.log((below + floor) * (above + floor)),
        (k - mean) ** 2 / -k[-1],
    )


def mapped(p: np.ndarray, parameters: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return the calibrated rows. `parameters` are the floor, the weights and the offsets."""
    floor, weights, offsets = np.split(np.asarray(parameters), [1, 1 + FEATURE_COUNT])
    z = sum((w * f for w, f in zip(weights, features(p, floor[0]), strict=True)), offsets)
    mass = np.exp(z - z.max(axis=1, keepdims=True))
    return mass / mass.cumsum(axis=1)[:, -1:]
