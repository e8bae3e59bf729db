"""What calibrating does where the rows tell little: rare classes, sure models, wrong labels."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

import ordmap_fast as om
from bench.calibration.simulated import tempered
from bench.timing import markdown

# A model gives the true probabilities of so many random rows.
Model = Callable[[np.random.Generator, int], np.ndarray]
METHODS = {"Ordinal scaling": "ordinal", "Temperature": "temperature"}


def events(rate: float, separation: float, rng: np.random.Generator, rows: int) -> np.ndarray:
    """Return the posterior of an event, from a normal signal that it shifts by `separation`."""
    signal = separation * (rng.random(rows) < rate) + rng.normal(size=rows)
    logit = np.log(rate / (1 - rate)) + separation * signal - separation**2 / 2
    return np.column_stack([expit(-logit), expit(logit)])


def bells(class_count: int, width: float, rng: np.random.Generator, rows: int) -> np.ndarray:
    """Return a bell around a random class, with a standard deviation of `width` classes."""
    distances = np.arange(class_count) - rng.integers(class_count, size=(rows, 1))
    return softmax(-((distances / width) ** 2) / 2, axis=1)


def signals(class_count: int, error: float, rng: np.random.Generator, rows: int) -> np.ndarray:
    """Return the posterior of a class that is measured with a normal error of this size."""
    measured = rng.integers(class_count, size=(rows, 1)) + rng.normal(0, error, (rows, 1))
    return softmax(-(((np.arange(class_count) - measured) / error) ** 2) / 2, axis=1)


def flat(class_count: int, rng: np.random.Generator, rows: int) -> np.ndarray:
    """Return rows that are uniform over all distributions, and so tell little."""
    return rng.dirichlet(np.ones(class_count), rows)


class Case(NamedTuple):
    """`draws` sets of `rows` to calibrate on, with logits `sharpness` times the true ones.

    The share `noise` of all labels, old and new, is then replaced by a random class.
    """

    truth: Model
    rows: int
    test_rows: int
    draws: int = 200
    sharpness: float = 1
    noise: float = 0


CASES = {
    "Right: events at 0.01%": Case(partial(events, 1e-4, 5), 1_000_000, 2_000_000, draws=10),
    "Right: events at 0.1%": Case(partial(events, 1e-3, 5), 200, 200_000),
    "Right: events at 1%": Case(partial(events, 0.01, 5), 200, 50_000),
    "Right: events at 1%, hard to foresee": Case(partial(events, 0.01, 2), 200, 50_000),
    "Right: 99.9% accurate, K = 2": Case(partial(events, 0.5, 6.2), 200, 50_000),
    "Right: 99.9% accurate, K = 10": Case(partial(bells, 10, 0.257), 200, 2_000),
    "Right: bells, K = 5": Case(partial(bells, 5, 1), 20, 2_000),
    "Right: bells, K = 100": Case(partial(bells, 100, 2), 20, 1_000),
    "Right: nearly flat, K = 100": Case(partial(flat, 100), 20, 1_000),
    "Too shy: events at 0.01%": Case(partial(events, 1e-4, 5), 1_000_000, 2_000_000, 10, 1 / 3),
    "Too sure: events at 1%": Case(partial(events, 0.01, 4), 200, 50_000, sharpness=3),
    "Too sure: bells, K = 5": Case(partial(bells, 5, 1), 20, 2_000, sharpness=3),
    "1% random labels: 98% accurate, K = 5": Case(
        partial(signals, 5, 0.21), 2_000, 20_000, noise=0.01
    ),
    "1% random labels: 98% accurate, K = 5, few rows": Case(
        partial(signals, 5, 0.21), 200, 20_000, noise=0.01
    ),
    "5% random labels: 98% accurate, K = 5": Case(
        partial(signals, 5, 0.21), 2_000, 20_000, noise=0.05
    ),
    "1% random labels: 99.9% accurate, K = 2": Case(
        partial(events, 0.5, 6.2), 2_000, 50_000, noise=0.01
    ),
}


def changes(case: Case, method: str) -> np.ndarray:
    """Return the change in the expected CRPS of new rows, in %, for each draw."""
    rng = np.random.default_rng(0)

    def labels_at_most(truth: np.ndarray) -> np.ndarray:
        return ((1 - case.noise) * truth + case.noise / truth.shape[1]).cumsum(axis=1)

    truth = case.truth(rng, case.test_rows)
    new, at_most = tempered(truth, case.sharpness), labels_at_most(truth)

    def expected_crps(proba: np.ndarray) -> float:
        return ((proba.cumsum(axis=1) - at_most) ** 2 + at_most * (1 - at_most)).sum()

    after = []
    for _ in range(case.draws):
        held_out = case.truth(rng, case.rows)
        y = (labels_at_most(held_out)[:, :-1] < rng.random((case.rows, 1))).sum(axis=1)
        calibration = om.calibrate(y, tempered(held_out, case.sharpness), method)
        after.append(expected_crps(om.to_proba(new, calibration=calibration)))
    return 100 * (np.array(after) / expected_crps(new) - 1)


def table() -> str:
    lines = []
    for name, case in CASES.items():
        found = [changes(case, method) for method in METHODS.values()]
        cells = [f"{own.mean():+.1f} / {own.max():+.1f}" for own in found]
        lines.append([name, f"{case.rows:,}", str(case.draws), *cells])
    return markdown(["Change in CRPS, %: mean / worst draw", "Rows", "Draws", *METHODS], lines)
