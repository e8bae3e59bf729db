"""The bins of a threshold's forecast P(Y <= k): even in the middle, and finer towards 0 and 1.

The kernels add rows to even bins only. So each row goes into several grids: one over all forecasts,
and at each end finer ones, each of which stands in for the outermost bins of the one before. A grid
at the upper end measures P(Y > k). The bins that count are then joined into one table.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._backends.plan import Axis
from .tables import Dense

EVEN_BINS = 1024
_REPLACED, _ZOOM = 4, 64  # A finer grid parts this many bins, each into so many.
_FINE_BINS = _REPLACED * _ZOOM
# The edges lie just beside the round numbers, so that rounding does not part equal forecasts.
_EVEN_SCALE = EVEN_BINS * (1 + 1e-6)
_LOW_SCALE = _EVEN_SCALE * _ZOOM
_HIGH_SCALE = _FINE_BINS / (1 - (EVEN_BINS - _REPLACED) / _EVEN_SCALE)


class Grid(NamedTuple):
    """Even bins. A row is in bin ``ceil(probability * scale)``, so a probability of 0 has its own.

    Attributes:
        side: Whether that probability is P(Y <= k), the "forecast", or its "complement".
        first, last: The bins that count. One more takes all the rows beyond them.
    """

    side: str
    scale: float
    first: int
    last: int

    def axis(self, threshold: int) -> Axis:
        """Return the axis of a tally with these bins."""
        return Axis((self.side, threshold), self.last + 2, self.scale)

    @property
    def bins(self) -> np.ndarray:
        """The bins that count, by rising forecast."""
        bins = np.arange(self.first, self.last + 1)
        return bins if self.side == "forecast" else bins[::-1]

    @property
    def upper_edges(self) -> np.ndarray:
        """The highest forecast in each of those."""
        if self.side == "forecast":
            return self.bins / self.scale
        return 1 - (self.bins - 1) / self.scale


GRIDS = (
    Grid("forecast", _LOW_SCALE * _ZOOM, 0, _FINE_BINS),
    Grid("forecast", _LOW_SCALE, _REPLACED + 1, _FINE_BINS),
    Grid("forecast", _EVEN_SCALE, _REPLACED + 1, EVEN_BINS - _REPLACED),
    Grid("complement", _HIGH_SCALE, _REPLACED + 1, _FINE_BINS),
    Grid("complement", _HIGH_SCALE * _ZOOM, 0, _FINE_BINS),
)
UPPER_EDGES = np.concatenate([grid.upper_edges for grid in GRIDS])


def joined(tables: Sequence[Dense]) -> Dense:
    """Return the one table of a threshold, from that of each grid."""

    def sums(name: str) -> np.ndarray:
        parts = [table[name][:, grid.bins] for table, grid in zip(tables, GRIDS, strict=True)]
        return np.concatenate(parts, axis=1)

    return Dense({name: sums(name) for name in tables[0].sums})
