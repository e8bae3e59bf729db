"""Whether probabilities mean what they say: the CORP decomposition of the CRPS, and the PIT."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np

from .._backends import statistics
from .._backends.plan import Plan, Step, Term
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .._rows.calling import required
from .._rows.scores import crps_step
from . import forecast_bins
from .adding import add_up, row_counts, summary_sweep
from .summarising import summarised
from .summary import Line, Summary, cell, scale_text
from .tables import Dense
from .totals import Totals, keeps_digits, ratio

PIT_BINS = 20
MOST_CLASSES = 1024  # Each threshold's table takes 65 kB, for every thread or partition.
FALSE_ALARMS = 0.05
_SIMULATED_BINS = 400_000
_FIGURES = ("crps", "miscalibration", "discrimination", "uncertainty", "noise")


@with_keywords
def reliability(
    y_true: Any, proba: Any, sample_weight: Any = None, **keywords: Unpack[Keywords]
) -> Reliability:
    """Return the `Reliability` of a batch: CRPS = miscalibration - discrimination + uncertainty.

    This is the CORP decomposition (Dimitriadis, Gneiting and Jordan, 2021), summed over the
    thresholds: at each, an isotonic fit of 1{y <= k} on P(Y <= k) in about 2,000 bins, which are
    finest near 0 and 1. The data is read once. Dask input gives a delayed result.

    >>> found = reliability([0, 1] * 50, [[0.75, 0.25]] * 100)
    >>> found.crps, found.miscalibration, found.uncertainty, found.beyond_noise
    (0.3125, 0.0625, 0.25, True)
    """
    columns = {"sample_weight": sample_weight}
    return summarised(_reliability, required(y_true, "reliability"), proba, columns, keywords)


class Curve(NamedTuple):
    """One threshold's reliability, at each bin that has rows.

    Attributes:
        forecast: The bin's mean P(Y <= k).
        observed: The isotonic fit of how often y <= k.
        share: The bin's share of the rows.
    """

    forecast: np.ndarray
    observed: np.ndarray
    share: np.ndarray


class _Bins(NamedTuple):
    """Those of a threshold that have rows. `rows` is how many equal ones would tell as much."""

    forecast: np.ndarray
    frequency: np.ndarray
    share: np.ndarray
    rows: np.ndarray

    def miscalibration(self, frequencies: np.ndarray) -> np.ndarray:
        """Return what an isotonic fit takes off the Brier score, for each line of frequencies."""
        fit = _isotonic(frequencies, self.share)
        return ((self.forecast - frequencies) ** 2 - (fit - frequencies) ** 2) @ self.share


@dataclass(frozen=True, eq=False, repr=False)
class Reliability(Summary):
    """What `reliability` found. ``a + b`` is that of both batches. Figures of no rows are NaN."""

    _totals: Totals

    def __post_init__(self) -> None:
        # Pickles are opened by way of this constructor.
        object.__setattr__(self, "_totals", _in_todays_bins(self._totals))

    @property
    def classes(self) -> tuple[Any, ...]:
        """The scale, lowest first."""
        return self._totals.classes

    @property
    def n(self) -> int:
        """The rows scored."""
        return int(self._totals["kept"][0])

    @property
    def crps(self) -> float:
        """The mean CRPS."""
        return float(self._mean("crps"))

    @property
    def miscalibration(self) -> float:
        """The part of the CRPS that rising corrections, fitted to these very rows, remove."""
        return self.crps - self._corrected

    @property
    def discrimination(self) -> float:
        """How much better than the observed class shares the forecasts are once so corrected."""
        return self.uncertainty - self._corrected

    @cached_property
    def uncertainty(self) -> float:
        """The CRPS of always forecasting the observed class shares."""
        rates = np.array([bins.frequency @ bins.share for bins in self._bins]).clip(0, 1)
        return self._summed(rates * (1 - rates))

    @property
    def noise(self) -> float:
        """The mean miscalibration of as many perfect forecasts, by a seeded simulation."""
        return self._summed([draws.mean() for draws in self._perfect])

    @cached_property
    def beyond_noise(self) -> bool:
        """Whether chance cannot explain the miscalibration of independent rows.

        Perfect forecasts raise this alarm less than one time in 20.
        """
        # The thresholds share their labels, which the tables do not record. But however they
        # depend on each other, a quantile of their sum is at most the sum of their tails' means.
        tails = [draws[-round(FALSE_ALARMS * len(draws)) :].mean() for draws in self._perfect]
        seen = [bins.miscalibration(bins.frequency) for bins in self._bins]
        rounding = 1e-9 * self._summed(tails) + 1e-20 * float(self._gaps.sum())
        return self._summed(seen) > self._summed(tails) + rounding

    @cached_property
    def curves(self) -> tuple[Curve, ...]:
        """The curve of "at most this class", for each class but the highest."""
        return tuple(Curve(f, _isotonic(seen, share), share) for f, seen, share, _ in self._bins)

    @property
    def pit(self) -> np.ndarray:
        """The shares in 20 equal bins, of rows spread evenly from P(Y < y) to P(Y <= y).

        They are level for calibrated forecasts, and high at both ends for overconfident ones.
        """
        return self._mean("pit")

    def to_dict(self, flat: bool = False) -> dict[str, Any]:
        """Return all but the curves as plain Python values; if `flat`, only the numbers."""
        numbers = {name: getattr(self, name) for name in ("n", *_FIGURES, "beyond_noise")}
        if flat:
            return numbers
        return {"classes": list(self.classes), **numbers, "pit": self.pit.tolist()}

    def __add__(self, other: Reliability) -> Reliability:
        if not isinstance(other, Reliability):
            return NotImplemented
        return Reliability(self._totals + other._totals)

    def _mean(self, name: str) -> np.ndarray:
        return ratio(self._totals[name][0], self._totals["weight"][0])

    @property
    def _gaps(self) -> np.ndarray:
        return np.diff(self._totals.values or range(len(self.classes)))

    def _summed(self, by_threshold: Any) -> float:
        return float(self._gaps @ by_threshold) if self._totals["weight"][0] else np.nan

    @cached_property
    def _bins(self) -> list[_Bins]:
        found = []
        for k in range(len(self.classes) - 1):
            table = self._totals.dense(f"threshold {k}")
            weight, square, *sums = (table[name][table["weight"] > 0] for name in _terms(k))
            forecast, frequency = (np.array(sums) / weight).clip(0, 1)
            rows = np.fmin(np.rint(weight * ratio(weight, square)).clip(1), self.n)
            found.append(_Bins(forecast, frequency, weight / weight.sum(), rows.astype(np.int64)))
        return found

    @cached_property
    def _corrected(self) -> float:
        """The CRPS after the fits. Leaving the forecasts alone, or flat, are rising fits too."""
        scores = [(fit * (1 - fit)) @ share for _, fit, share in self.curves]
        return min(self._summed(scores), self.crps, self.uncertainty)

    @cached_property
    def _perfect(self) -> list[np.ndarray]:
        """Each threshold's sorted miscalibrations, for labels drawn from its own forecasts."""
        if not keeps_digits(self._totals.dense("threshold 0")["weight²"].sum()):
            return [np.array([np.nan])] * len(self._bins)
        rng, size = np.random.default_rng(0), sum(len(bins.rows) for bins in self._bins)
        count = round(1 / FALSE_ALARMS)
        count *= min(1 + _SIMULATED_BINS // (1 + count * size), 50)
        found = []
        for bins in self._bins:
            events = rng.binomial(bins.rows, bins.forecast, (count, len(bins.rows)))
            found.append(np.sort(bins.miscalibration(events / bins.rows)))
        return found

    def _caption(self) -> str:
        return f"classes: {scale_text(self.classes)}"

    def _lines(self) -> list[Line]:
        lines = [(name, cell(getattr(self, name))) for name in ("n", *_FIGURES)]
        return [*lines, ("beyond_noise", str(self.beyond_noise))]


def _isotonic(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rising least-squares fit of each line, pooling all violators at once."""
    if not values.size:
        return values
    starts, level = np.arange(values.size), values.ravel()
    first, weights = starts % len(weights) == 0, np.broadcast_to(weights, values.shape).ravel()
    while not (opens := first | (np.diff(level, prepend=0) > 0)).all():
        at = np.flatnonzero(opens)
        sums, weights = np.add.reduceat(level * weights, at), np.add.reduceat(weights, at)
        starts, first, level = starts[at], first[at], sums / weights
    return np.repeat(level, np.diff(starts, append=values.size)).reshape(values.shape)


def _terms(threshold: int) -> dict[str, Term]:
    forecast, event = (Term((name, threshold)) for name in ("forecast", "event"))
    return {"weight": Term(), "weight²": Term(power=2), "forecast": forecast, "event": event}


def _tables(context: Context, _: bool, weighted: bool) -> Plan:
    if context.size > MOST_CLASSES:
        raise ValueError(
            f"reliability allows at most {MOST_CLASSES:,} classes, not {context.size:,}:"
            " merge neighbouring ones"
        )
    thresholds = range(context.size - 1)
    steps = [
        crps_step(context),
        Step(statistics.PIT, entries=range(PIT_BINS)),
        Step(statistics.CUMULATIVE, entries=thresholds, name="forecast"),
        forecast_bins.step(thresholds),
        Step(statistics.LABEL_CUMULATIVE, entries=thresholds, name="event"),
    ]
    plan = context.plan(steps, weighted)
    plan.add_tally("rows", row_counts(context) | {"crps": Term("crps"), "pit": Term("pit")})
    for k in thresholds:
        plan.add_tally(f"threshold {k}", _terms(k), forecast_bins.axis(k))
    return plan


def _reliability(y_true: Any, proba: Any, columns: Any, keywords: Keywords) -> Reliability:
    weights = columns["sample_weight"]
    return Reliability(add_up(summary_sweep(_tables, y_true, proba, weights, keywords), weights))


def _in_todays_bins(totals: Totals) -> Totals:
    """Migrate the totals of release 0.3.0, which had the even bins alone, and one each for 0 and 1.

    Each of its bins moves whole to the bin of its mean forecast, so that no figure changes.
    """
    if totals.dense("threshold 0")["weight"].shape[1] != forecast_bins.EVEN_BINS + 2:
        return totals
    tables, count = dict(totals.tables), forecast_bins.COUNT
    for k in range(len(totals.classes) - 1):
        old = totals.dense(f"threshold {k}")
        places = forecast_bins.places(np.nan_to_num(ratio(old["forecast"][0], old["weight"][0])))
        places[-1] = count - 1  # The bin of 1 also took forecasts within a millionth of it.
        sums = {name: np.bincount(places, old[name][0], count)[None] for name in old.sums}
        tables[f"threshold {k}"] = Dense(sums)
    return replace(totals, tables=tables)
