"""A softmax regression with a quadratic penalty, by damped Newton steps."""

from typing import NamedTuple

import numpy as np

from .._errors import keyword

MOST_STEPS = 100


class Optimum(NamedTuple):
    """A fit.

    Attributes:
        parameters: The weights w, and then any offsets b.
        likelihoods: The probability that it gives to each row's label.
        freedom: How many of the parameters the rows decide, rather than the penalty.
    """

    parameters: np.ndarray
    likelihoods: np.ndarray
    freedom: float


def minimise(x: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray) -> Optimum:
    """Return the fit of softmax_k(w . x_k + b_k) with the least penalised log loss.

    Args:
        x: Features by classes by rows. With the rows last, sums over a few classes are fast.
        labels: Each row's class index.
        weights: How much each row counts against the penalty.
        prior: The precision of a normal prior on (w, b), centred on (1, 0, 0, ...). If it
            covers w alone, there are no offsets b.
    """
    size, rows = len(x), np.arange(len(labels))
    has_offsets = len(prior) > size
    centre = np.eye(1, len(prior))[0]
    seen = x[:, labels, rows] @ weights
    if has_offsets:
        seen = np.concatenate([seen, np.bincount(labels, weights, x.shape[1])])

    def evaluate(theta: np.ndarray) -> tuple[float, np.ndarray]:
        z = np.tensordot(theta[:size], x, 1)
        if has_offsets:
            z += theta[size:, None]
        z -= z.max(axis=0)
        p = np.exp(np.maximum(z, -200))  # Subnormal numbers would slow the products below.
        total = p.sum(axis=0)
        penalty = (theta - centre) @ prior @ (theta - centre) / 2
        return weights @ (np.log(total) - z[labels, rows]) + penalty, p / total

    def derivatives(p: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean = np.einsum("fkn,kn->fn", x, p)
        mass, centred = p * weights, x - mean[:, None]
        weighted = centred * mass
        expected, hessian = mean @ weights, weighted.reshape(size, -1) @ centred.reshape(size, -1).T
        if has_offsets:
            counts, cross = mass.sum(axis=1), weighted.sum(axis=2)
            expected = np.concatenate([expected, counts])
            hessian = np.block([[hessian, cross], [cross.T, np.diag(counts) - mass @ p.T]])
        return expected - seen, hessian

    # Start from the model's own rows, unless even ones are better: the loss of a model that is far
    # too sure shows no curvature.
    theta = min(centre, np.zeros(len(prior)), key=lambda start: evaluate(start)[0])
    loss, p = evaluate(theta)
    for _ in range(MOST_STEPS):
        gradient, hessian = derivatives(p)
        gradient += prior @ (theta - centre)
        step = np.linalg.solve(hessian + prior, gradient)
        gain = gradient @ step
        if abs(gain) <= 1e-10 * (1 + loss):
            freedom = np.linalg.solve(hessian + prior, hessian).trace()
            return Optimum(theta - step, p[labels, rows], float(freedom))
        for length in 0.5 ** np.arange(40):
            new_loss, p = evaluate(theta - length * step)
            if new_loss <= loss - 1e-4 * length * gain:
                break
        else:
            break
        theta, loss = theta - length * step, new_loss
    raise RuntimeError(
        "the calibration did not converge: to leave the probabilities alone, pass "
        + keyword("method", None)
    )
