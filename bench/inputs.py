"""Predictions to time."""

import numpy as np
from scipy.special import softmax

DATA = ("uniform", "nearly unimodal", "one-hot", "sharp softmax", "10% missing")

# Far more rows than a branch predictor can learn; larger inputs repeat them.
_DISTINCT_ENTRIES = 2_000_000


def predictions(rows, classes, dtype="float64", data="uniform"):
    """Return labels and a C-order matrix of probabilities."""
    rng = np.random.default_rng([rows, classes])
    count = min(rows, _DISTINCT_ENTRIES // classes)
    if data == "nearly unimodal":
        distance = (np.arange(classes) - rng.uniform(0, classes, (count, 1))) * 4 / classes
        p = softmax(rng.normal(-(distance**2), 0.2), axis=1)
    elif data == "one-hot":
        p = np.arange(classes) == rng.integers(0, classes, (count, 1))
    elif data == "sharp softmax":
        p = softmax(rng.normal(0, 30, (count, classes)), axis=1)
    else:
        p = rng.dirichlet(np.ones(classes), count)
    if data == "10% missing":
        p[rng.random(count) < 0.1] = np.nan
    return rng.integers(0, classes, rows), np.resize(p.astype(dtype), (rows, classes))


def rows_in(megabytes, classes, dtype):
    return -(-int(megabytes * 1e6) // (classes * np.dtype(dtype).itemsize))
