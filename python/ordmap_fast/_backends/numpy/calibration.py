"""A calibration's map: the softmax of a weighted sum of features, plus each class's offset."""

from collections.abc import Sequence

import numpy as np

from .kinds import Block

FEATURE_COUNT = 5


def features(p: np.ndarray, floor: float) -> list[np.ndarray]:
    """Return the features of each row and class. What a row's classes share is left out."""
    classes = np.arange(p.shape[1])
    at_most, at_least = p.cumsum(axis=1), p[:, ::-1].cumsum(axis=1)[:, ::-1]
    steps = 2 * at_most - 1  # What the CRPS gains when the label moves up from this class.
    mean = (p * classes).cumsum(axis=1)[:, -1:]
    return [
        np.log(p + floor),
        np.log(p + 0.01),
        steps - steps.cumsum(axis=1),
        np.log((at_most + floor) * (at_least + floor)),
        -((classes - mean) ** 2) / classes[-1],
    ]


def mapped_logits(p: np.ndarray, numbers: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return logits that peak at 0. `numbers` are the floor, the weights and the offsets."""
    floor, weights, offsets = np.split(np.asarray(numbers), [1, 1 + FEATURE_COUNT])
    logits = offsets + sum(map(np.multiply, weights, features(p, floor[0])))
    return logits - logits.max(axis=1, keepdims=True)


def mapped(p: np.ndarray, numbers: Sequence[float] | np.ndarray) -> np.ndarray:
    """Return the probabilities after the map."""
    mass = np.exp(mapped_logits(p, numbers))
    return mass / mass.cumsum(axis=1)[:, -1:]


def calibrated(block: Block, numbers: np.ndarray) -> Block:
    """Return the rows after the map."""
    logits = mapped_logits(block.proba, numbers)
    mass = np.exp(logits)
    return block._replace(
        mass=mass,
        cumulative=mass.cumsum(axis=1),
        log_label_mass=lambda: np.take_along_axis(logits, block.label, axis=1),
    )
