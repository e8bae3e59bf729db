"""From each kind of model output to non-negative class masses."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..plan import NEGATIVE_FLOOR, Plan, Reading
from .isotonic import rising_fit, rising_prefixes


class Block(NamedTuple):
    """Rows ready for a statistic.

    Attributes:
        mass: The class probabilities, times `total`.
        cumulative: Its running sum.
        label: The true class, as a column.
        log_label_mass: Gives the logarithm of its mass, even where the mass itself underflows.
        tie, slack: As in the plan.
    """

    mass: np.ndarray
    cumulative: np.ndarray
    label: np.ndarray
    log_label_mass: Callable[[], np.ndarray]
    tie: float
    slack: float

    @property
    def total(self) -> np.ndarray:
        """Each row's mass, as a column."""
        return self.cumulative[:, -1:]

    @property
    def proba(self) -> np.ndarray:
        """The class probabilities."""
        return self.mass / self.total


def read_block(x: np.ndarray, y: np.ndarray, plan: Plan) -> tuple[Block, np.ndarray, np.ndarray]:
    """Return the rows' masses, which rows are missing, and which are invalid."""
    reading, kind = plan.reading, plan.reading.kind
    x = _in_scale_order(np.asarray(x, np.float64, order="F"), reading)
    mass = _MASSES[kind](x, reading)
    label = np.maximum(y, 0)[:, None]
    moved = np.zeros(mass.shape, bool)
    if reading.repair and kind in ("cdf", "survival", "coral"):
        moved = _repair(mass)
    valid = (x.min(axis=1) >= 0) if kind == "weights" else mass.min(axis=1) >= NEGATIVE_FLOOR
    mass = np.maximum(mass, 0)
    cumulative = np.cumsum(mass, axis=1)
    total, missing = cumulative[:, -1], np.isnan(x).any(axis=1)
    if not reading.by_threshold:
        missing |= x.max(axis=1) == -np.inf if kind == "logits" else valid & (total == 0)
    valid &= (total > 0) & (total < np.inf)
    if kind == "proba" or (kind == "cdf" and x.shape[1] == reading.class_count):
        valid &= abs(total - 1) <= reading.tolerance

    def log_label_mass() -> np.ndarray:
        plain = np.log(np.take_along_axis(mass, label, axis=1))
        if kind not in _LOG_LABEL_MASSES:
            return plain
        repaired = np.take_along_axis(moved, label, axis=1)
        return np.where(repaired, plain, _LOG_LABEL_MASSES[kind](x, label))

    block = Block(mass, cumulative, label, log_label_mass, reading.tie, plan.slack)
    return block, missing, ~valid & ~missing


def _in_scale_order(x: np.ndarray, reading: Reading) -> np.ndarray:
    if reading.by_threshold or reading.slots == range(reading.class_count):
        return x
    absent = -np.inf if reading.kind == "logits" else 0.0
    ordered = np.full((len(x), reading.class_count), absent, order="F")
    ordered[:, reading.slots] = x
    return ordered


def _weights(x: np.ndarray, reading: Reading) -> np.ndarray:
    # A power of two changes no decision, and keeps sums and squares in range.
    return np.ldexp(x, -np.frexp(x.max(axis=1, keepdims=True))[1])


def _cdf(x: np.ndarray, reading: Reading) -> np.ndarray:
    return np.diff(_between(0, x, 1), axis=1)[:, : reading.class_count]


def _survival(x: np.ndarray, reading: Reading) -> np.ndarray:
    above = _between(1, x, 0)
    return above[:, :-1] - above[:, 1:]


def _coral(x: np.ndarray, reading: Reading) -> np.ndarray:
    # Subtracting in the tail that is small keeps the digits of a small probability.
    lower_tail = _between(np.inf, x, -np.inf)[:, 1:] > 0
    return np.where(lower_tail, _cdf(_sigmoid(-x), reading), _survival(_sigmoid(x), reading))


def _corn(x: np.ndarray, reading: Reading) -> np.ndarray:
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
    """Give rows whose cumulative values cross, yet stay in range, their fit.

    Returns which masses moved. A class whose two thresholds stay keeps its mass, with all digits.
    """
    cumulative = np.cumsum(mass, axis=1)
    total = cumulative[:, -1:]
    in_range = (cumulative >= NEGATIVE_FLOOR) & (cumulative <= total - NEGATIVE_FLOOR)
    crossed = (mass.min(axis=1) < NEGATIVE_FLOOR) & in_range.all(axis=1)
    fit = rising_fit(rising_prefixes(cumulative[crossed, :-1])[0])
    edges = np.zeros((len(mass), mass.shape[1] + 1), bool)
    edges[crossed, 1:-1] = fit != cumulative[crossed, :-1]
    moved = edges[:, :-1] | edges[:, 1:]
    mass[moved] = np.diff(fit, axis=1, prepend=0, append=total[crossed])[moved[crossed]]
    return moved
