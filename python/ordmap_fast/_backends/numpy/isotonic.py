"""Least-squares rising fits, by pooling adjacent violators in all rows at once."""

import numpy as np


def rising_prefixes(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Fit every prefix of each row in linear time (Stout, 2008).

    Returns `level[:, j]`, the last value of the fit of ``x[:, :j + 1]``, and `error[:, s]`, the
    squared error of the fit of ``x[:, :s]``.
    """
    rows, width = x.shape
    # Entry s of each describes the last block of the fit of the first s values.
    sums = np.concatenate([np.full(rows, -np.inf), x.T.reshape(-1)])
    sizes = np.ones(len(sums), np.intp)
    error = np.zeros(len(sums))
    for s in range(1, width + 1):
        error[s * rows : (s + 1) * rows] = error[(s - 1) * rows : s * rows]
        block = np.arange(s * rows, (s + 1) * rows)
        while block.size:
            before = block - sizes[block] * rows
            gap = sums[before] / sizes[before] - sums[block] / sizes[block]
            pools = np.flatnonzero(gap > 0)
            block, before, gap = block[pools], before[pools], gap[pools]
            own, other = sizes[block], sizes[before]
            error[block] += gap**2 * (own * other / (own + other))
            sums[block] += sums[before]
            sizes[block] = own + other
    level = (sums / sizes).reshape(width + 1, rows)
    return level[1:].T, error.reshape(width + 1, rows).T


def rising_fit(level: np.ndarray) -> np.ndarray:
    """Return the fit of the whole row: each later value only ever pulls earlier ones down."""
    return np.minimum.accumulate(level[:, ::-1], axis=1)[:, ::-1]
