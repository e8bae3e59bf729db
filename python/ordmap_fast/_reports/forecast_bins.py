"""The bins of a threshold's forecast P(Y <= k): even in the middle, and finer towards 0 and 1.

The kernels add rows to even bins only. So the forecast is first stretched, by a ramp for each run
of bins that have one width.
"""

import numpy as np

from .._backends.plan import Axis, Step
from .._backends.statistics import STRETCHED_CUMULATIVE

EVEN_BINS = 1024
# At each end, this many bins are each parted into so many, and then the outermost of those again.
_PARTED, _ZOOM = 4, 64
_FINE_BINS = _PARTED * _ZOOM
# The edges lie just beside the round numbers, so that rounding does not part equal forecasts.
_WIDTH = 1 / (EVEN_BINS * (1 + 1e-6))
_LOW_END, _HIGH_END = _PARTED * _WIDTH, 1 - (EVEN_BINS - _PARTED) * _WIDTH

# Where each run starts, and its bins. Forecasts of 0 come before the first; the last is for 1.
_STARTS, _BINS = np.transpose(
    [
        (0, _FINE_BINS),
        (_LOW_END / _ZOOM, _FINE_BINS - _PARTED),
        (_LOW_END, EVEN_BINS - 2 * _PARTED),
        (1 - _HIGH_END, _FINE_BINS - _PARTED),
        (1 - _HIGH_END / _ZOOM, _FINE_BINS),
        (1 - 1e-12, 1),
    ]
)
_SLOPES = _BINS / np.diff(_STARTS, append=1)
COUNT = 1 + int(_BINS.sum())
# A table's axis rounds its result up only if it has a scale other than 1. Halving is exact.
_AXIS_SCALE = 2


def step(thresholds: range) -> Step:
    """Return the step that stretches each threshold's forecast for its `axis`."""
    ramps = np.column_stack([_STARTS, _SLOPES / _AXIS_SCALE, _BINS / _AXIS_SCALE])
    return Step(STRETCHED_CUMULATIVE, [len(ramps), *ramps.flat], thresholds, name="stretched")


def axis(threshold: int) -> Axis:
    """Return the axis of a tally with a threshold's bins."""
    return Axis(("stretched", threshold), COUNT, _AXIS_SCALE)


def places(forecasts: np.ndarray) -> np.ndarray:
    """Return the bin of each forecast."""
    ramps = ((forecasts[:, None] - _STARTS) * _SLOPES).clip(0, _BINS)
    return np.ceil(ramps.sum(axis=1)).astype(np.intp)
