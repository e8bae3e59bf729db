"""Least-squares rising fits of one row, by pooling adjacent violators."""

import numpy as np

from .row import jitable

FIT_LINES = 7
VALUES, SUMS, SIZES, RISE, UP, FALL, DOWN = range(FIT_LINES)
"""The lines of `Row.fits`."""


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
