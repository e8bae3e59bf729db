"""Adding a block's results to a table."""

import numpy as np


def tally(
    axes: np.ndarray,
    terms: np.ndarray,
    results: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `cells`, and add to `sums` unless that is empty."""
    for row in range(len(cells)):
        cells[row] = groups[row]
    for a in range(len(axes)):
        values, scale, size = results[int(axes[a, 0])], axes[a, 1], int(axes[a, 2])
        for row in range(len(cells)):
            place = min(max(np.ceil(values[row] * scale), 0), size - 1)
            cells[row] = cells[row] * size + int(place)
    if not len(sums):
        for row in range(len(cells)):
            cells[row] = cells[row] if results[terms[0, 1], row] > 0 else -1
        return
    for row in range(len(cells)):
        cell, weight = sums[np.uint64(cells[row])], weights[row] if len(weights) else 1.0
        for t in range(len(terms)):
            term = results[np.uint32(terms[t, 1]), row]
            if terms[t, 2] >= 0:
                term *= results[np.uint32(terms[t, 2]), row]
            cell[t] += term * (weight if terms[t, 0] else 1) * (weight if terms[t, 0] > 1 else 1)
