"""A calibration's map, whose features the NumPy backend defines."""

import numpy as np

from .elementary import log
from .kinds import softmax
from .tile import Settings, Tile, filled, from_end, jitable


@jitable
def calibrate(tile: Tile, plan: Settings, numbers: np.ndarray, _: np.ndarray) -> None:
    p, at_least, logit, floor = tile.mass, tile.cumulative, tile.spare[0], numbers[0]
    power, blunt, closeness, tails, width = (
        numbers[1],
        numbers[2],
        numbers[3],
        numbers[4],
        numbers[5],
    )
    tail, mean = filled(tile.spare[1], 0.0), filled(tile.spare[2], 0.0)
    for i in range(plan.classes):
        k = from_end(i, plan.classes)
        for r in range(tile.rows):
            p[k, r] = share = p[k, r] / tile.total[r]
            at_least[k, r] = tail[r] = tail[r] + share
            mean[r] += share * k
    at_most, crps = filled(tile.spare[3], 0.0), filled(tile.spare[4], 0.0)
    for k in range(plan.classes):
        offset = numbers[6 + k]
        for r in range(tile.rows):
            at_most[r] += p[k, r]
            logit[r] = offset + power * log(p[k, r] + floor) - closeness * crps[r]
        for r in range(tile.rows if blunt else 0):
            logit[r] += blunt * log(p[k, r] + 0.01)
        for r in range(tile.rows if tails else 0):
            logit[r] += tails * log((at_most[r] + floor) * (at_least[k, r] + floor))
        for r in range(tile.rows):
            p[k, r] = logit[r] - width / (plan.classes - 1) * (k - mean[r]) ** 2
            crps[r] += 2 * at_most[r] - 1
    softmax(tile, tile.spare[1])
