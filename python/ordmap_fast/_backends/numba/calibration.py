"""A calibration's map, whose features the NumPy backend defines."""

import math

import numpy as np

from .isotonic import VALUES
from .kinds import softmax
from .row import Row, jitable


@jitable
def calibrate(row: Row, numbers: np.ndarray) -> None:
    p, at_least, floor, offsets = row.mass, row.fits[VALUES], numbers[0], numbers[6:]
    total, tail, mean, at_most, crps = row.cumulative[-1], 0.0, 0.0, 0.0, 0.0
    for k in range(len(p) - 1, -1, -1):
        p[k] /= total
        at_least[k] = tail = tail + p[k]
        mean += p[k] * k
    for k in range(len(p)):
        at_most += p[k]
        logit = offsets[k] + numbers[1] * math.log(p[k] + floor) - numbers[3] * crps
        if numbers[2]:
            logit += numbers[2] * math.log(p[k] + 0.01)
        if numbers[4]:
            logit += numbers[4] * math.log((at_most + floor) * (at_least[k] + floor))
        p[k] = logit - numbers[5] * (k - mean) ** 2 / (len(p) - 1)
        crps += 2 * at_most - 1
    softmax(row)
