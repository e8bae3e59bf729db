"""Each figure from its definition, sharing no code with the package, and inputs to try."""

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import expit, logit, softmax


def assert_close(found, expected, dtype):
    """Check the agreement that the package promises for input of `dtype`."""
    tolerance = 1e-5 if np.dtype(dtype) == np.float32 else 1e-12
    np.testing.assert_allclose(found, np.asarray(expected, float), tolerance, tolerance)


def normalised(x):
    x = np.asarray(x, np.longdouble)
    return x / x.sum(axis=1, keepdims=True)


def quantile_of_votes(votes, numerator=1, denominator=2):
    reached = votes.cumsum(axis=1) * denominator >= votes.sum(axis=1, keepdims=True) * numerator
    return reached.argmax(axis=1)


def crps(y, x):
    p = normalised(x)
    return ((p.cumsum(axis=1) - (y[:, None] <= np.arange(p.shape[1])))[:, :-1] ** 2).sum(axis=1)


def is_unimodal(row):
    steps = np.sign(np.diff(row))
    steps = steps[steps != 0]
    return bool((np.diff(steps) <= 0).all())


def nearest_unimodal(x):
    """Return each row's nearest unimodal distribution and its distance, by trying every split."""
    projections = []
    for p in normalised(x).astype(float):
        fits = [
            np.concatenate([_isotonic(p[:split], True), _isotonic(p[split:], False)])
            for split in range(len(p) + 1)
        ]
        distances = np.linalg.norm(fits - p, axis=1)
        projections.append(fits[np.argmax(distances <= distances.min() + 1e-13)])
    return np.array(projections), np.linalg.norm(projections - normalised(x), axis=1)


def _isotonic(values, rising):
    return isotonic_regression(values, increasing=rising).x if len(values) else values


def mixed_rows(classes, count, dtype, seed=0):
    """Return rows that are uniform, sparse, sharply peaked, nearly unimodal and one-hot in turn."""
    rng = np.random.default_rng([seed, classes])
    hump = -(((np.arange(classes) - rng.uniform(0, classes, (count, 1))) * 4 / classes) ** 2)
    shapes = [
        rng.dirichlet(np.ones(classes), count),
        rng.dirichlet(np.full(classes, 0.1), count),
        softmax(rng.normal(0, 30, (count, classes)), axis=1),
        softmax(hump + rng.normal(0, 0.1, hump.shape), axis=1),
        softmax(hump, axis=1),
        np.eye(1, classes)[0][
            (np.arange(classes) + rng.integers(0, classes, (count, 1))) % classes
        ],
    ]
    return np.array(shapes)[np.arange(count) % len(shapes), np.arange(count)].astype(dtype)


def layouts(x):
    """Yield the same numbers in C order, in Fortran order, and as views with gaps or reversed."""
    yield np.ascontiguousarray(x)
    yield np.asfortranarray(x)
    yield np.pad(x, ((0, 0), (1, 2)), constant_values=np.nan)[:, 1:-2]
    yield np.repeat(x, 2, axis=1)[:, ::2]
    yield x[::-1].copy()[::-1]
    yield x[:, ::-1].copy()[:, ::-1]


def as_kind(p, kind):
    """Return the model output of this kind that stands for positive probabilities `p`."""
    below, at_least = p.cumsum(axis=1)[:, :-1], p[:, ::-1].cumsum(axis=1)[:, ::-1]
    return {
        "proba": lambda: p,
        "weights": lambda: p * 250,
        "logits": lambda: np.log(p) + 3,
        "cdf": lambda: below,
        "survival": lambda: at_least[:, 1:],
        "coral": lambda: np.log(at_least[:, 1:] / below),
        "corn": lambda: logit(at_least[:, 1:] / at_least[:, :-1]),
    }[kind]()


def from_kind(x, kind):
    """Return the probabilities that `x` stands for."""
    x = x.astype(np.longdouble)
    if kind in ("proba", "weights", "logits"):
        return normalised(np.exp(x) if kind == "logits" else x)
    above = {
        "cdf": lambda: 1 - x,
        "survival": lambda: x,
        "coral": lambda: expit(x),
        "corn": lambda: expit(x).cumprod(axis=1),
    }[kind]()
    return -np.diff(above, axis=1, prepend=1, append=0)
