"""The summary of a batch of predictions."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .confusion import METRICS, RuleReport, ratio

_FIGURES = (
    "crps",
    "crps_skill",
    "brier",
    "log_loss",
    "unimodality_rate",
    "mean_unimodality_deviation",
    "disagreement",
)


class Sums(NamedTuple):
    """Weighted sums over the rows scored."""

    weight: float = 0.0
    disagreement: float = 0.0
    unimodal: float = 0.0
    deviation: float = 0.0
    crps: float = 0.0
    brier: float = 0.0
    log_loss: float = 0.0


@dataclass(frozen=True, repr=False)
class Report:
    """What `evaluate` found. ``a + b`` is the report of both batches, and `sum` works too.

    Figures that need labels are None without them. Means over no rows are NaN.

    Attributes:
        n: The rows scored.
        dropped: The rows left out under ``nan_policy="propagate"``.
        classes: The scale, lowest first.
        ord_map: How the median's decisions fared.
        mode: How the mode's decisions fared.
    """

    n: int
    dropped: int
    classes: tuple[Any, ...]
    ord_map: RuleReport | None
    mode: RuleReport | None
    _sums: Sums

    @property
    def crps(self) -> float | None:
        """The mean CRPS."""
        return self._mean_score(self._sums.crps)

    @property
    def crps_skill(self) -> float | None:
        """One minus the CRPS over that of always forecasting the observed class shares."""
        if self.ord_map is None:
            return None
        below = np.cumsum(self.ord_map.confusion.sum(axis=1))
        shares = below / (below[-1] or 1)
        return 1 - ratio(self._mean(self._sums.crps), (shares * (1 - shares)).sum())

    @property
    def brier(self) -> float | None:
        """The mean Brier score."""
        return self._mean_score(self._sums.brier)

    @property
    def log_loss(self) -> float | None:
        """The mean log loss."""
        return self._mean_score(self._sums.log_loss)

    @property
    def unimodality_rate(self) -> float:
        """The share of unimodal rows: Yamasaki's UR."""
        return self._mean(self._sums.unimodal)

    @property
    def mean_unimodality_deviation(self) -> float:
        """The mean distance to the nearest unimodal distribution: Yamasaki's MUD."""
        return self._mean(self._sums.deviation)

    @property
    def disagreement(self) -> float:
        """The share of rows where the median is not the mode."""
        return self._mean(self._sums.disagreement)

    def _mean(self, total: float) -> float:
        return ratio(total, self._sums.weight)

    def _mean_score(self, total: float) -> float | None:
        return None if self.ord_map is None else self._mean(total)

    def to_dict(self) -> dict[str, Any]:
        """Return every field as plain Python values."""
        return {
            "n": self.n,
            "dropped": self.dropped,
            "classes": list(self.classes),
            **{name: getattr(self, name) for name in _FIGURES},
            "ord_map": self.ord_map and self.ord_map.to_dict(),
            "mode": self.mode and self.mode.to_dict(),
        }

    def __add__(self, other: "Report") -> "Report":
        if not isinstance(other, Report):
            return NotImplemented
        if self.classes != other.classes:
            raise ValueError(
                f"cannot add reports of different scales: {self._scale()} and {other._scale()}"
            )
        if (self.ord_map is None) != (other.ord_map is None):
            raise ValueError("cannot add a report with labels to one without")
        return Report(
            self.n + other.n,
            self.dropped + other.dropped,
            self.classes,
            self.ord_map and other.ord_map and self.ord_map + other.ord_map,
            self.mode and other.mode and self.mode + other.mode,
            Sums(*(a + b for a, b in zip(self._sums, other._sums, strict=True))),
        )

    def __radd__(self, other: int) -> "Report":
        return self if other == 0 else NotImplemented

    def _scale(self) -> str:
        names = [str(label) for label in self.classes]
        return " < ".join(names if len(names) <= 12 else [*names[:3], "...", *names[-2:]])

    def _table(self) -> list[tuple[str, ...]]:
        rows: list[tuple[str, ...]] = [("n", f"{self.n:,}"), ("dropped", f"{self.dropped:,}")]
        figures = {name: getattr(self, name) for name in _FIGURES}
        rows += [(name, f"{value:.4f}") for name, value in figures.items() if value is not None]
        if self.ord_map is not None:
            rules = (self.ord_map, self.mode)
            rows += [("",), ("", "ord_map", "mode")]
            rows += [(m, *(f"{getattr(rule, m):.4f}" for rule in rules)) for m in METRICS]
        return rows

    def __repr__(self) -> str:
        lines = [
            f"{name:<26}{''.join(f' {cell:>11}' for cell in cells)}".rstrip()
            for name, *cells in self._table()
        ]
        return "\n".join([f"classes: {self._scale()}", *lines])

    def _repr_html_(self) -> str:
        from html import escape

        rows = "".join(
            f"<tr><th>{name}</th>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"
            for name, *cells in self._table()
        )
        # The two classes keep MathJax from reading a label's dollar signs as a formula.
        caption = f'<caption class="tex2jax_ignore mathjax_ignore">{escape(self._scale())}'
        return f"<table>{caption}</caption>{rows}</table>"
