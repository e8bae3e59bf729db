"""A softmax regression with a quadratic penalty, by damped Newton steps."""

import numpy as np

from .._errors import keyword

MOST_STEPS = 100


def minimise(
    x: np.ndarray, labels: np.ndarray, weights: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Return the parameters of softmax_k(w . x_k + b_k) with the least penalised log loss.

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

    # Zero gives even rows. The model's own may be so sharp that the loss shows no curvature.
    theta = np.zeros(len(prior))
    loss, p = evaluate(theta)
    for _ in range(MOST_STEPS):
        gradient, hessian = derivatives(p)
        gradient += prior @ (theta - centre)
        step = np.linalg.solve(hessian + prior, gradient)
        gain = gradient @ step
        if abs(gain) <= 1e-10 * (1 + loss):
            return theta - step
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
