"""Adding a block's results to a table."""

import numpy as np
from numba.extending import register_jitable

from .tile import OPTIONS


@register_jitable(**OPTIONS, fastmath={"reassoc"})  # In any order, and so in vectors.
def _sum(values: np.ndarray) -> float:
    total = 0.0
    for row in range(len(values)):
        total += values[row]
    return total


def tally(
    axes: np.ndarray,
    terms: np.ndarray,
    results: np.ndarray,
    groups: np.ndarray,
    weights: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
    products: np.ndarray,
) -> None:
    """Fill `cells`, and add to `sums` unless that is empty. `products` is room for a line."""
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
    for t in range(len(terms)):
        power, values, other = terms[t, 0] if len(weights) else 0, results[terms[t, 1]], terms[t, 2]
        if power or other >= 0:
            for row in range(len(cells)):
                products[row] = values[row] * (results[other, row] if other >= 0 else 1.0)
            for _ in range(power):
                for row in range(len(cells)):
                    products[row] *= weights[row]
            values = products
        if len(sums) == 1:
            sums[0, t] += _sum(values)
        else:
            for row in range(len(cells)):
                sums[np.uint64(cells[row]), t] += values[row]
