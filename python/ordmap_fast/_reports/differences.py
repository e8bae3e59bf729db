"""How models differ from a baseline: paired t-tests, read off sums of the rows' differences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..extras import needs_extra
from .summary import Line, Summary, cell, scale_text
from .totals import Totals, ratio, standard_error


class Difference(NamedTuple):
    """One score of a model against the baseline's. Lower is better for every score.

    Where no row differs, the interval is 0 to 0 and `p_value` is 1. An infinite log loss makes
    `difference` infinite, or NaN if both models have one, and the interval and `p_value` NaN.
    Those are NaN too for fewer than two rows or clusters.

    Attributes:
        mean: The model's own mean score.
        difference: That, less the baseline's.
        low: The lower end of the confidence interval of the difference.
        high: Its upper end.
        p_value: Of the two-sided paired t-test that the difference is 0.
        skill: One minus the model's mean over the baseline's.
        standard_error: That of the difference.
    """

    mean: float
    difference: float
    low: float
    high: float
    p_value: float
    skill: float
    standard_error: float


class Differences(NamedTuple):
    """A model's `Difference` in each score. `mae` is the absolute error of `ord_map`."""

    crps: Difference
    brier: Difference
    log_loss: Difference
    mae: Difference


@dataclass(frozen=True, eq=False, repr=False)
class ModelComparison(Summary, Mapping[Any, Differences]):
    """What `compare_models` found: the `Differences` of each model, the baseline first.

    ``a + b`` is the comparison on both batches, and a cluster may have rows in both.
    """

    _totals: Totals
    _clusters: Totals | None
    _names: tuple[Any, ...]
    level: float
    eps: float

    @property
    def baseline(self) -> Any:
        """The name of the first model."""
        return self._names[0]

    @property
    def classes(self) -> tuple[Any, ...]:
        """The scale, lowest first."""
        return self._totals.classes

    @property
    def n(self) -> int:
        """The rows on which all models were scored."""
        return int(self._totals["kept"][0])

    @property
    def dropped(self) -> int:
        """The rows left out because the label or any model's prediction is missing."""
        return int(self._totals["dropped"][0])

    @property
    def ignored(self) -> int:
        """The rows left out for their `ignore_label`."""
        return int(self._totals["ignored"][0])

    @property
    def cluster_count(self) -> int | None:
        """The clusters that have any weight, or None if the rows are taken as independent."""
        return None if self._clusters is None else int(np.count_nonzero(self._clusters["weight"]))

    def to_dict(self) -> dict[str, Any]:
        """Return every field as plain Python values, with each model's under "models"."""
        names = ("baseline", "level", "n", "dropped", "ignored", "cluster_count")
        models = {
            name: {score: found._asdict() for score, found in own._asdict().items()}
            for name, own in self.items()
        }
        figures = {name: getattr(self, name) for name in names}
        return {"classes": list(self.classes), **figures, "models": models}

    def _standard_error(self) -> tuple[float, np.ndarray]:
        """Return the count of independent units, and the error of each model's differences."""
        weight, total = self._totals["weight"][0], self._totals["difference"][0]
        if self._clusters is None:
            count = self._totals["weighed"][0]
            squares = ("weight²", "weight² difference", "weight² difference²")
            return count, standard_error(
                count, weight, total, *(self._totals[name][0] for name in squares)
            )
        count, mean = self.cluster_count or 0, ratio(total, weight)
        residuals = self._clusters["difference"] - self._clusters["weight"][:, None, None] * mean
        shares = ratio(residuals, weight)
        return count, np.sqrt(np.einsum("gms,gms->ms", shares, shares) * ratio(count, count - 1))

    @cached_property
    def _found(self) -> dict[Any, Differences]:
        with needs_extra("stats"):
            from scipy.special import stdtr, stdtrit

        with np.errstate(all="ignore"):
            count, error = self._standard_error()
            weight, none = self._totals["weight"][0], np.zeros(len(Differences._fields))
            mean = ratio(self._totals["score"][0], weight)
            difference = ratio(np.vstack([none, self._totals["difference"][0]]), weight)
            error = np.vstack([none if count > 1 else none + np.nan, error])
            reach = stdtrit(count - 1, (1 + self.level) / 2) * error
            t = np.where((difference == 0) & (error == 0), 0, abs(difference) / error)
            skill = np.where(difference == 0, 0, 1 - mean / mean[0])
            ends, p_value = (difference - reach, difference + reach), 2 * stdtr(count - 1, -t)
        figures = np.stack([mean, difference, *ends, p_value, skill, error], axis=-1).tolist()
        found = (Differences(*map(Difference._make, own)) for own in figures)
        return dict(zip(self._names, found, strict=True))

    def __getitem__(self, name: Any) -> Differences:
        return self._found[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __add__(self, other: "ModelComparison") -> "ModelComparison":
        if not isinstance(other, ModelComparison):
            return NotImplemented
        for name, own, others in (
            ("models", list(self), list(other)),
            ("level", self.level, other.level),
            ("eps", self.eps, other.eps),
        ):
            if own != others:
                raise ValueError(f"cannot add comparisons of different {name}: {own} and {others}")
        if (self._clusters is None) != (other._clusters is None):
            raise ValueError("cannot add a comparison with clusters to one without")
        with np.errstate(invalid="ignore"):  # Infinite differences of both signs.
            totals = self._totals + other._totals
            clusters = self._clusters and other._clusters and self._clusters + other._clusters
        return replace(self, _totals=totals, _clusters=clusters)

    def _caption(self) -> str:
        rows = f"{self.n:,} rows"
        rows += "" if self._clusters is None else f" in {self.cluster_count:,} clusters"
        left_out = {"dropped": self.dropped, "ignored": self.ignored}
        rows += "".join(f", {count:,} {why}" for why, count in left_out.items() if count)
        return f"{rows}; {100 * self.level:g}% intervals; classes: {scale_text(self.classes)}"

    def _lines(self) -> list[Line]:
        lines: list[Line] = []
        for score in Differences._fields:
            shown = Difference._fields[:-1]
            lines += [("",), (score, *shown)]
            for place, (name, own) in enumerate(self.items()):
                figures = getattr(own, score)[: len(shown) if place else 1]
                lines.append((f"  {name}", *map(cell, figures)))
        return lines[1:]
