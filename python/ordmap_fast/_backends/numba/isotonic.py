"""Least-squares rising fits of rows, by pooling adjacent violators."""

import numpy as np

from .tile import filled, from_end, jitable

FIT_LINES = 7
VALUES, SUMS, SIZES, RISE, UP, FALL, DOWN = range(FIT_LINES)
"""The lines of `Tile.fits`."""


@jitable
def fit_prefixes(fits: np.ndarray, count: int, level: int, error: int) -> None:
    """Fit every prefix of ``fits[VALUES, :count]`` in linear time (Stout, 2008).

    ``fits[level, s]`` becomes the last value of the fit of the first s values, and
    ``fits[error, s]`` its squared error.
    """
    fits[level, 0] = -np.inf
    fits[error, 0] = squares = 0.0
    for j in range(count):
        mean = total = fits[VALUES, j]
        size, before = 1.0, np.uint64(j)
        while fits[level, before] > mean:
            other = fits[SIZES, before]
            share = 1 / (size + other)
            squares += (fits[level, before] - mean) ** 2 * (size * other * share)
            total += fits[SUMS, before]
            size += other
            mean = total * share
            before -= np.uint64(other)
        fits[SUMS, j + 1], fits[SIZES, j + 1] = total, size
        fits[level, j + 1], fits[error, j + 1] = mean, squares


@jitable
def prefix_errors(
    values: np.ndarray, backward: bool, rows: int, errors: np.ndarray, spare: np.ndarray
) -> None:
    """Give ``errors[s]`` the squared error of each row's fit of its first (or last) s `values`.

    The last pool of a fit is the ending with the highest mean. Trying each takes quadratic time,
    but no branch, so it goes along the lines of a tile.
    """
    mean, squares, highest = spare[0], spare[1], spare[2]
    filled(errors[0], 0.0)
    for s in range(1, len(values) + 1):
        best = filled(errors[s], 0.0)
        filled(mean, 0.0)
        filled(squares, 0.0)
        filled(highest, -np.inf)
        for pooled in range(s):
            start, share = from_end(pooled, s), 1 / (pooled + 1)
            line, before = (
                values[from_end(start, len(values)) if backward else start],
                errors[start],
            )
            for r in range(rows):
                gap = line[r] - mean[r]
                mean[r] += gap * share
                squares[r] += gap * gap * (1 - share)
            for r in range(rows):
                higher = np.float64(mean[r] > highest[r])  # LLVM would branch on a condition.
                best[r] = higher * (before[r] + squares[r]) + (1 - higher) * best[r]
                highest[r] = max(highest[r], mean[r])
