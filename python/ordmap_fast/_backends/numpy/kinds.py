"""From each kind of model output to non-negative class masses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..plan import NEGATIVE_FLOOR, THRESHOLD_KINDS, Plan
from .isotonic import rising_fit, rising_prefixes


class Block(NamedTuple):
    """Rows ready for a statistic.

    Attributes:
        mass: The class probabilities, times `total`.
        cumulative: Its running sum.
        label: The true class, as a column.
        log_label_mass: Gives the logarithm of its mass, even where the mass itself underflows.
    """

    mass: np.ndarray
    cumulative: np.ndarray
    label: np.ndarray
    log_label_mass: Callable[[], np.ndarray]

    @property
    def total(self) -> np.ndarray:
        """Each row's mass, as a column."""
        return self.cumulative[:, -1:]

    @property
    def proba(self) -> np.ndarray:
        """The class probabilities."""
        return self.mass / self.total


def read_block(
    x: np.ndarray, y: np.ndarray | None, plan: Plan
) -> tuple[Block, np.ndarray, np.ndarray]:
    """Return the rows' masses, which rows are missing, and which are bad."""
    x = _in_scale_order(np.asarray(x, np.float64, order="F"), plan)
    missing = np.isnan(x).any(axis=1)
    mass = _MASSES[plan.kind](x, plan)
    repaired = np.zeros(len(x), bool)
    if plan.repair and plan.kind in ("cdf", "survival", "coral"):
        repaired = _repair(mass)
    valid = (x.min(axis=1) >= 0) if plan.kind == "weights" else mass.min(axis=1) >= NEGATIVE_FLOOR
    mass = np.maximum(mass, 0)
    cumulative = np.cumsum(mass, axis=1)
    total = cumulative[:, -1]
    valid &= (total > 0) & (total < np.inf)
    if plan.kind == "proba" or (plan.kind == "cdf" and x.shape[1] == plan.class_count):
        valid &= abs(total - 1) <= plan.tolerance
    label = (np.zeros(len(x), np.intp) if y is None else np.maximum(y, 0))[:, None]

    def log_label_mass() -> np.ndarray:
        plain = np.log(np.take_along_axis(mass, label, axis=1))
        if plan.kind not in _LOG_LABEL_MASSES:
            return plain
        return np.where(repaired[:, None], plain, _LOG_LABEL_MASSES[plan.kind](x, label))

    return Block(mass, cumulative, label, log_label_mass), missing, ~valid & ~missing


def _in_scale_order(x: np.ndarray, plan: Plan) -> np.ndarray:
    if plan.kind in THRESHOLD_KINDS or plan.slots == range(plan.class_count):
        return x
    absent = -np.inf if plan.kind == "logits" else 0.0
    ordered = np.full((len(x), plan.class_count), absent, order="F")
    ordered[:, plan.slots] = x
    return ordered


def _weights(x: np.ndarray, plan: Plan) -> np.ndarray:
    # A power of two changes no decision, and keeps sums and squares in range.
    return np.ldexp(x, -np.frexp(x.max(axis=1, keepdims=True))[1])


def _cdf(x: np.ndarray, plan: Plan) -> np.ndarray:
    return np.diff(_between(0, x, 1), axis=1)[:, : plan.class_count]


def _survival(x: np.ndarray, plan: Plan) -> np.ndarray:
    above = _between(1, x, 0)
    return above[:, :-1] - above[:, 1:]


def _coral(x: np.ndarray, plan: Plan) -> np.ndarray:
    # Subtracting in the tail that is small keeps the digits of a small probability.
    lower_tail = _between(np.inf, x, -np.inf)[:, 1:] > 0
    return np.where(lower_tail, _cdf(_sigmoid(-x), plan), _survival(_sigmoid(x), plan))


def _corn(x: np.ndarray, plan: Plan) -> np.ndarray:
    reached = _between(1, np.cumprod(_sigmoid(x), axis=1), 0)[:, :-1]
    return reached * _between(0, _sigmoid(-x), 1)[:, 1:]


_MASSES = {
    "proba": lambda x, _: x,
    "weights": _weights,
    "logits": lambda x, _: np.exp(x - x.max(axis=1, keepdims=True)),
    "cdf": _cdf,
    "survival": _survival,
    "coral": _coral,
    "corn": _corn,
}


def _log_logits(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    return np.take_along_axis(x, label, axis=1) - x.max(axis=1, keepdims=True)


def _log_coral(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    # sigmoid(a) - sigmoid(b) = sigmoid(a) sigmoid(-b) (1 - exp(b - a)), in which nothing cancels.
    framed = _between(np.inf, x, -np.inf)
    a, b = (np.take_along_axis(framed, label + step, axis=1) for step in (0, 1))
    return np.where(a > b, _log_sigmoid(a) + _log_sigmoid(-b) + np.log(-np.expm1(b - a)), -np.inf)


def _log_corn(x: np.ndarray, label: np.ndarray) -> np.ndarray:
    reached = _between(0, np.cumsum(_log_sigmoid(x), axis=1), 0)
    own = np.take_along_axis(_between(0, x, -np.inf), label + 1, axis=1)
    return np.take_along_axis(reached, label, axis=1) + _log_sigmoid(-own)


_LOG_LABEL_MASSES = {"logits": _log_logits, "coral": _log_coral, "corn": _log_corn}


def _log_sigmoid(x: np.ndarray) -> np.ndarray:
    return np.minimum(x, 0) - np.log1p(np.exp(-abs(x)))


def _sigmoid(x: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-x))


def _between(first: float, x: np.ndarray, last: float) -> np.ndarray:
    framed = np.empty((len(x), x.shape[1] + 2), order="F")
    framed[:, 0], framed[:, 1:-1], framed[:, -1] = first, x, last
    return framed


def _repair(mass: np.ndarray) -> np.ndarray:
    """Give rows whose cumulative values cross, yet stay in range, their fit, and say which."""
    cumulative = np.cumsum(mass, axis=1)
    total = cumulative[:, -1:]
    in_range = (cumulative >= NEGATIVE_FLOOR) & (cumulative <= total - NEGATIVE_FLOOR)
    crossed = (mass.min(axis=1) < NEGATIVE_FLOOR) & in_range.all(axis=1)
    fit = rising_fit(rising_prefixes(cumulative[crossed, :-1])[0])
    mass[crossed] = np.diff(fit, axis=1, prepend=0, append=total[crossed])
    return crossed
