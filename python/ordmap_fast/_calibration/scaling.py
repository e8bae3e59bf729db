"""Ordinal and temperature scaling: each returns the numbers of one and the same map."""

import numpy as np

from .._backends.numpy.calibration import FEATURE_COUNT, features
from .._errors import keyword
from .newton import minimise

LEAST_FLOOR = 1e-300
ORDINAL_FLOOR = 1e-6
# A Newton step takes K^2 of memory and K^3 of time.
MOST_ORDINAL_CLASSES = 2_000


def ordinal_scaling(labels: np.ndarray, p: np.ndarray, weights: np.ndarray) -> list[float]:
    """Minimise the log loss + |w - (1, 0, ...)|^2 / 2 + 8 |b|^2.

    Besides the five features, w weighs u and u^2, where u runs from -1 to 1 over the classes.
    Those two are the same in every row, so they join the offsets b and widen their prior.
    """
    class_count = p.shape[1]
    if class_count > MOST_ORDINAL_CLASSES:
        raise ValueError(
            f"ordinal scaling takes up to {MOST_ORDINAL_CLASSES:,} classes, not {class_count:,}:"
            " pass " + keyword("method", "temperature")
        )
    u = np.linspace(-1, 1, class_count)
    covariance = np.eye(class_count) / 16 + np.outer(u, u) + np.outer(u**2, u**2)
    prior = np.eye(FEATURE_COUNT + class_count)
    prior[FEATURE_COUNT:, FEATURE_COUNT:] = np.linalg.inv(covariance)
    x = np.array([feature.T for feature in features(p, ORDINAL_FLOOR)])
    return [ORDINAL_FLOOR, *minimise(x, labels, weights, prior).tolist()]


def temperature_scaling(
    labels: np.ndarray, p: np.ndarray, weights: np.ndarray, from_logits: bool
) -> list[float]:
    """Minimise the log loss of softmax(ln(p + floor) / T) + (1/T - 1)^2 / 2.

    No temperature lifts an exact zero, as a forest gives. So where there are zeros, the floor lies
    a little under the least probability that the model does give. Labels that fall on a zero may
    still flatten every row for the worse: they are left out if that gives the better CRPS.
    """
    floor, choices = LEAST_FLOOR, [weights]
    if not (from_logits or p.all()):
        floor = float(np.clip(p[p > 0].min() / 10, LEAST_FLOOR, 1e-3))
        choices.append(weights * (p[np.arange(len(p)), labels] > 0))
    x = np.log(np.ascontiguousarray(p.T) + floor)

    def crps(sharpness: float) -> float:
        mass = np.exp(sharpness * (x - x.max(axis=0))).cumsum(axis=0)
        return ((mass / mass[-1] - (labels <= np.arange(len(x))[:, None])) ** 2 @ weights).sum()

    # A model that is worse than chance is flattened. A negative T would turn its rows upside down.
    fits = [max(minimise(x[None], labels, w, np.eye(1)).item(), 1e-6) for w in choices]
    return [floor, min(fits, key=crps), *[0.0] * (FEATURE_COUNT - 1 + len(x))]
