"""The declaration of each statistic. Every backend has a function of its name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

_MASSES = ("proba", "weights", "logits")
_PRODUCTS = (*_MASSES, "coral", "corn")
_ALL = (*_PRODUCTS, "cdf", "survival")  # A tie would feel the rounding of their differences.


@dataclass(frozen=True, eq=False)
class Statistic:
    """A function of each row.

    Attributes:
        name: That of its function in every backend.
        result: A class, a float or a bool.
        labelled: Whether it reads the true class.
        takes_log: Whether it needs the logarithm of that class's mass, even if the mass underflows.
        fields: The names of its results, if it has a few of different meanings.
        single: For each kind, the most classes at which float32 arithmetic keeps scores within
            1e-5 and decisions the same. Other kinds take float64.
        single_with: Whether that also holds for these parameters.
        cost: Roughly the nanoseconds that an entry takes beyond reading, given K and the outputs.
    """

    name: str
    result: Literal["decision", "score", "flag"] = "score"
    labelled: bool = False
    takes_log: bool = False
    fields: tuple[str, ...] = ()
    single: Mapping[str, int] = field(default_factory=dict)
    single_with: Callable[[np.ndarray], bool] = lambda _: True
    cost: Callable[[int, int], float] = lambda classes, outputs: 0


def _up_to(classes: int, kinds: tuple[str, ...]) -> dict[str, int]:
    # Every factor of CORN's product is rounded.
    return {kind: min(classes, 32) if kind == "corn" else classes for kind in kinds}


def _small(factors: np.ndarray) -> bool:
    """Parameters multiply the rounding too, and tiny ones would underflow."""
    return 1e-20 <= factors.max() <= 1.5


def _even(values: np.ndarray) -> bool:
    """Values that cannot cancel, and whose gaps keep their digits."""
    return values.min() >= 0 and 1e-10 <= values.max() <= min(
        128 * abs(np.diff(values)).min(), 1e15
    )


def _fit_cost(classes: int, _: int) -> float:
    return min(0.03 * classes, 4)


# Beyond 256 classes too many rows come near the level and are added up again, though for logits
# that still costs less than exp in float64. A mass that underflows could reach a tiny level.
_RANKS = {"proba": 256, "weights": 256, "logits": 65_536, "corn": 128}
QUANTILE = Statistic(
    "quantile",
    "decision",
    single=_RANKS,
    single_with=lambda levels: levels.min() >= 1e-30,
    cost=lambda _, levels: 0.04 * (levels - 1),
)
INTERVAL = Statistic("interval", "decision", single=_RANKS, single_with=QUANTILE.single_with)
MODE = Statistic("mode", "decision", single=_up_to(65_536, _MASSES))
NEAREST_TO_MEAN = Statistic("nearest_to_mean", "decision")
LEAST_RISK = Statistic("least_risk", "decision", cost=lambda classes, _: 0.02 * classes)

RISK = Statistic(
    "risk",
    single=_up_to(64, (*_MASSES, "corn")),
    single_with=lambda loss: loss.min() >= 0 and loss.max() < 1e20,
    cost=LEAST_RISK.cost,
)
ZERO_ONE_RISK = Statistic("zero_one_risk", single=_up_to(1024, _PRODUCTS))
ABSOLUTE_RISK = Statistic("absolute_risk", single=_up_to(64, _PRODUCTS), single_with=_even)
SQUARED_RISK = Statistic("squared_risk")

PROBABILITIES = Statistic("probabilities", single=_up_to(1024, _ALL))
MEAN = Statistic("mean", single=_up_to(128, _MASSES), single_with=_even)
VARIANCE = Statistic("variance", single=_up_to(128, _MASSES), single_with=_even)
EXCEEDANCE = Statistic("exceedance", single=_up_to(128, ("proba",)))

CRPS = Statistic("crps", labelled=True, single=_up_to(128, _ALL), single_with=_small)
BRIER = Statistic("brier", labelled=True, single=_up_to(128, _ALL))
LOG_LOSS = Statistic(
    "log_loss", labelled=True, takes_log=True, single=_up_to(1024, ("proba", "logits"))
)
ENTROPY = Statistic("entropy", single=_up_to(128, _ALL), single_with=_small, cost=lambda *_: 0.2)

IS_UNIMODAL = Statistic("is_unimodal", "flag", single=_up_to(128, ("proba",)))
UNIMODALITY_DEVIATION = Statistic("unimodality_deviation", single=_up_to(128, _ALL), cost=_fit_cost)
PROJECT_UNIMODAL = Statistic("project_unimodal", cost=_fit_cost)

# These serve summaries.
LABEL = Statistic("label", labelled=True, single=_up_to(65_536, _ALL))
SHARES = Statistic("shares", single=PROBABILITIES.single)
RULES = Statistic("rules", fields=("ord_map", "mode", "disagreement"), single=_up_to(256, _MASSES))
MEDIAN_GAIN = Statistic("median_gain", fields=("expected_gain", "gain"), single=_up_to(64, _MASSES))
INTERVAL_FIT = Statistic(
    "interval_fit",
    labelled=True,
    fields=("coverage", "interval_width", "miss_distance"),
    single=_RANKS,
    single_with=QUANTILE.single_with,
)
CUMULATIVE = Statistic("cumulative")
STRETCHED_CUMULATIVE = Statistic("stretched_cumulative")
LABEL_CUMULATIVE = Statistic("label_cumulative", labelled=True)
PIT = Statistic("pit", labelled=True)
