"""Each statistic, as a function of a block of rows."""

import numpy as np

from ..plan import SPLIT_TIE, Step
from .isotonic import rising_fit, rising_prefixes
from .kinds import Block


def probabilities(block: Block, step: Step) -> np.ndarray:
    return block.proba


shares = probabilities


def _mean(block: Block, values: np.ndarray) -> np.ndarray:
    return _row_sums(block.mass * values)[:, None] / block.total


def mean(block: Block, step: Step) -> np.ndarray:
    return _mean(block, step.parameters)


def variance(block: Block, step: Step) -> np.ndarray:
    return _mean(block, (step.parameters - mean(block, step)) ** 2)


def _from_top(block: Block) -> np.ndarray:
    return block.mass[:, ::-1].cumsum(axis=1)


def exceedance(block: Block, step: Step) -> np.ndarray:
    least = step.parameters.astype(int)
    return np.where(least, np.minimum(_from_top(block)[:, -1 - least] / block.total, 1), 1)


def _classes_before(block: Block, running_sum: np.ndarray, level: float) -> np.ndarray:
    return (running_sum[:, :-1] < block.total * max(level - block.tie, level / 2)).sum(axis=1)


def quantile(block: Block, step: Step) -> np.ndarray:
    return np.column_stack([_classes_before(block, block.cumulative, q) for q in step.parameters])


def interval(block: Block, step: Step) -> np.ndarray:
    above = _classes_before(block, _from_top(block), step.parameters[0])
    return np.column_stack([quantile(block, step), block.mass.shape[1] - 1 - above])


def interval_fit(block: Block, step: Step) -> np.ndarray:
    lower, upper = np.hsplit(interval(block, step), 2)
    outside = np.maximum(lower - block.label, block.label - upper).clip(0)
    return np.hstack([outside == 0, upper - lower + 1, outside])


def mode(block: Block, step: Step) -> np.ndarray:
    return (block.mass >= block.mass.max(axis=1, keepdims=True) - block.slack).argmax(axis=1)


def rules(block: Block, step: Step) -> np.ndarray:
    median, peak = _classes_before(block, block.cumulative, 0.5), mode(block, step)
    return np.column_stack([median, peak, median != peak])


def median_gain(block: Block, step: Step) -> np.ndarray:
    median, peak, _ = np.hsplit(rules(block, step), 3)
    classes = np.arange(block.mass.shape[1])
    gains = abs(peak - classes) - abs(median - classes)
    return np.hstack([_mean(block, gains), np.take_along_axis(gains, block.label, axis=1)])


def nearest_to_mean(block: Block, step: Step) -> np.ndarray:
    middles = (step.parameters[:-1] + step.parameters[1:]) / 2
    return np.searchsorted(middles, mean(block, step) * (1 - block.tie))


def risk(block: Block, step: Step) -> np.ndarray:
    # Unlike BLAS, einsum adds in an order that does not depend on a row's place in the block.
    loss = step.parameters.reshape(block.mass.shape[1], -1)
    return np.einsum("ij,jk->ik", np.ascontiguousarray(block.proba), loss)


def least_risk(block: Block, step: Step) -> np.ndarray:
    risks = risk(block, step)
    return (risks <= risks.min(axis=1, keepdims=True) * (1 + block.tie)).argmax(axis=1)


def zero_one_risk(block: Block, step: Step) -> np.ndarray:
    return 1 - block.proba


def absolute_risk(block: Block, step: Step) -> np.ndarray:
    def from_below(p: np.ndarray, gaps: np.ndarray) -> np.ndarray:
        return np.pad(p[:, :-1].cumsum(axis=1) * gaps, ((0, 0), (1, 0))).cumsum(axis=1)

    p, gaps = block.proba, np.diff(step.parameters)
    return from_below(p, gaps) + from_below(p[:, ::-1], gaps[::-1])[:, ::-1]


def squared_risk(block: Block, step: Step) -> np.ndarray:
    return (step.parameters - mean(block, step)) ** 2 + variance(block, step)


def label(block: Block, step: Step) -> np.ndarray:
    return block.label


def cumulative(block: Block, step: Step) -> np.ndarray:
    return block.cumulative[:, :-1] / block.total


def stretched_cumulative(block: Block, step: Step) -> np.ndarray:
    """A sum of ramps. The parameters are their count, then each one's start, slope and rise."""
    forecast = cumulative(block, step)
    stretched = np.zeros_like(forecast)
    for start, slope, rise in step.parameters[1:].reshape(-1, 3):
        stretched += ((forecast - start) * slope).clip(0, rise)
    return stretched


def label_cumulative(block: Block, step: Step) -> np.ndarray:
    return block.label <= np.arange(block.mass.shape[1] - 1)


def crps(block: Block, step: Step) -> np.ndarray:
    errors = cumulative(block, step) - label_cumulative(block, step)
    return _row_sums(step.parameters * errors**2)


def pit(block: Block, step: Step) -> np.ndarray:
    own = np.take_along_axis(block.mass, block.label, axis=1)
    below = np.take_along_axis(block.cumulative, block.label - 1, axis=1) * (block.label > 0)
    past = block.total * (np.arange(1, step.outputs) / step.outputs) - below
    return np.diff(np.where(past >= own, 1, np.fmax(past / own, 0)), prepend=0, append=1)


def brier(block: Block, step: Step) -> np.ndarray:
    return _row_sums((block.proba - (block.label == np.arange(block.mass.shape[1]))) ** 2)


def log_loss(block: Block, step: Step) -> np.ndarray:
    return np.clip(np.log(block.total) - block.log_label_mass(), 0, step.parameters[0])


def entropy(block: Block, step: Step) -> np.ndarray:
    p = block.proba
    return 0 - _row_sums(p * np.log(np.where(p > 0, p, 1))) * step.parameters[0]


def is_unimodal(block: Block, step: Step) -> np.ndarray:
    before = np.maximum.accumulate(block.mass, axis=1)
    after = np.maximum.accumulate(block.mass[:, ::-1], axis=1)[:, ::-1]
    return ~(block.mass + block.slack < np.minimum(before, after)).any(axis=1)


def _splits(p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distance of rising on the first s classes and falling after, and the levels."""
    rise, up = rising_prefixes(p)
    fall, down = rising_prefixes(p[:, ::-1])
    return np.sqrt(up + down[:, ::-1]), rise, fall


def unimodality_deviation(block: Block, step: Step) -> np.ndarray:
    bent = ~is_unimodal(block, step)
    deviation = np.zeros(len(bent))
    if bent.any():
        deviation[bent] = _splits(block.proba[bent])[0].min(axis=1)
    return deviation


def project_unimodal(block: Block, step: Step) -> np.ndarray:
    p = block.proba
    bent = ~is_unimodal(block, step)
    if bent.any():
        distance, rise, fall = _splits(p[bent])
        split = (distance <= distance.min(axis=1, keepdims=True) + SPLIT_TIE).argmax(axis=1)
        rising = np.arange(block.mass.shape[1]) < split[:, None]
        left = rising_fit(np.where(rising, rise, np.inf))
        right = rising_fit(np.where(rising[:, ::-1], np.inf, fall))[:, ::-1]
        p[bent] = np.where(rising, left, right)
    return p


def _row_sums(terms: np.ndarray) -> np.ndarray:
    """Add from left to right: the order of `sum` would depend on the shape of the block."""
    return terms.cumsum(axis=1)[:, -1]
