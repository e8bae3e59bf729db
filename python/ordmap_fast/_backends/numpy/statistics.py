"""Each statistic, as a function of a block of rows."""

import numpy as np

from ..plan import SPLIT_TIE, Plan
from .isotonic import rising_fit, rising_prefixes
from .kinds import Block


def probabilities(block: Block, plan: Plan) -> np.ndarray:
    return block.proba


def _quantile(block: Block, level: float, tie: float) -> np.ndarray:
    threshold = block.total * max(level - tie, level / 2)
    return (block.cumulative[:, :-1] < threshold).sum(axis=1)


def quantile(block: Block, plan: Plan) -> np.ndarray:
    return np.column_stack([_quantile(block, level, plan.tie) for level in plan.parameters])


def mode(block: Block, plan: Plan) -> np.ndarray:
    return (block.mass >= block.mass.max(axis=1, keepdims=True) - plan.slack).argmax(axis=1)


def _mean_class(block: Block) -> np.ndarray:
    return _row_sums(block.mass * np.arange(block.mass.shape[1]))[:, None] / block.total


def nearest_to_mean(block: Block, plan: Plan) -> np.ndarray:
    return np.ceil(_mean_class(block) * (1 - plan.tie) - 0.5)


def risk(block: Block, plan: Plan) -> np.ndarray:
    # Unlike BLAS, einsum adds in an order that does not depend on a row's place in the block.
    loss = plan.parameters.reshape(plan.class_count, -1)
    return np.einsum("ij,jk->ik", np.ascontiguousarray(block.proba), loss)


def least_risk(block: Block, plan: Plan) -> np.ndarray:
    risks = risk(block, plan)
    return (risks <= risks.min(axis=1, keepdims=True) * (1 + plan.tie)).argmax(axis=1)


def zero_one_risk(block: Block, plan: Plan) -> np.ndarray:
    return 1 - block.proba


def absolute_risk(block: Block, plan: Plan) -> np.ndarray:
    def from_below(p: np.ndarray) -> np.ndarray:
        return np.pad(p[:, :-1], ((0, 0), (1, 0))).cumsum(axis=1).cumsum(axis=1)

    p = block.proba
    return from_below(p) + from_below(p[:, ::-1])[:, ::-1]


def squared_risk(block: Block, plan: Plan) -> np.ndarray:
    squares = (np.arange(plan.class_count) - _mean_class(block)) ** 2
    return squares + _row_sums(block.proba * squares)[:, None]


def _crps(block: Block, weights: np.ndarray) -> np.ndarray:
    observed = block.label <= np.arange(len(weights))
    return _row_sums(weights * (block.cumulative[:, :-1] / block.total - observed) ** 2)


def crps(block: Block, plan: Plan) -> np.ndarray:
    return _crps(block, plan.parameters)


def brier(block: Block, plan: Plan) -> np.ndarray:
    return _row_sums((block.proba - (block.label == np.arange(plan.class_count))) ** 2)


def log_loss(block: Block, plan: Plan) -> np.ndarray:
    return np.clip(np.log(block.total) - block.log_label_mass(), 0, plan.parameters[0])


def entropy(block: Block, plan: Plan) -> np.ndarray:
    p = block.proba
    return 0 - _row_sums(p * np.log(np.where(p > 0, p, 1))) * plan.parameters[0]


def is_unimodal(block: Block, plan: Plan) -> np.ndarray:
    before = np.maximum.accumulate(block.mass, axis=1)
    after = np.maximum.accumulate(block.mass[:, ::-1], axis=1)[:, ::-1]
    return ~(block.mass + plan.slack < np.minimum(before, after)).any(axis=1)


def _splits(p: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distance of rising on the first s classes and falling after, and the levels."""
    rise, up = rising_prefixes(p)
    fall, down = rising_prefixes(p[:, ::-1])
    return np.sqrt(up + down[:, ::-1]), rise, fall


def unimodality_deviation(block: Block, plan: Plan) -> np.ndarray:
    bent = ~is_unimodal(block, plan)
    deviation = np.zeros(len(bent))
    if bent.any():
        deviation[bent] = _splits(block.proba[bent])[0].min(axis=1)
    return deviation


def project_unimodal(block: Block, plan: Plan) -> np.ndarray:
    p = block.proba
    bent = ~is_unimodal(block, plan)
    if bent.any():
        distance, rise, fall = _splits(p[bent])
        split = (distance <= distance.min(axis=1, keepdims=True) + SPLIT_TIE).argmax(axis=1)
        rising = np.arange(plan.class_count) < split[:, None]
        left = rising_fit(np.where(rising, rise, np.inf))
        right = rising_fit(np.where(rising[:, ::-1], np.inf, fall))[:, ::-1]
        p[bent] = np.where(rising, left, right)
    return p


def shape_summary(block: Block, plan: Plan) -> np.ndarray:
    figures = [f(block, plan) for f in (mode, is_unimodal, unimodality_deviation)]
    return np.column_stack([_quantile(block, 0.5, plan.tie), *figures])


def summary(block: Block, plan: Plan) -> np.ndarray:
    scores = [_crps(block, plan.parameters[1:]), brier(block, plan), log_loss(block, plan)]
    return np.column_stack([shape_summary(block, plan), block.label, *scores])


def _row_sums(terms: np.ndarray) -> np.ndarray:
    """Add from left to right: the order of `sum` would depend on the shape of the block."""
    return terms.cumsum(axis=1)[:, -1]
