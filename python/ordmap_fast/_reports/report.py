"""The summary of a batch of predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .confusion import RuleReport
from .summary import Line, Summary, cell, figure, scale_text
from .totals import Totals, ratio, standard_error

RULES = ("ord_map", "mode")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Summary):
    """What `evaluate` found. ``a + b`` is the report of both batches, and `sum` works too.

    Figures that need labels are None without them. Means over no rows are NaN.
    """

    _totals: Totals

    @property
    def classes(self) -> tuple[Any, ...]:
        """The scale, lowest first."""
        return self._totals.classes

    @figure[int]
    def n(self) -> np.ndarray:
        """The rows scored."""
        return self._totals["kept"].astype(np.int64)

    @figure[int]
    def dropped(self) -> np.ndarray:
        """The rows left out under ``nan_policy="propagate"``."""
        return self._totals["dropped"].astype(np.int64)

    @figure[int]
    def ignored(self) -> np.ndarray:
        """The rows left out for their `ignore_label`."""
        return self._totals["ignored"].astype(np.int64)

    @figure[float | None]
    def crps(self) -> np.ndarray | None:
        """The mean CRPS."""
        return self._mean("crps")

    @figure[float | None]
    def crps_standard_error(self) -> np.ndarray | None:
        """The standard error of that mean, if the rows are independent."""
        sums = ("weighed", "weight", "crps", "weight²", "weight² crps", "weight² crps²")
        return standard_error(*(self._totals[s] for s in sums)) if self._labelled else None

    @figure[float | None]
    def crps_skill(self) -> np.ndarray | None:
        """One minus the CRPS over that of always forecasting the observed class shares."""
        if self.ord_map is None:
            return None
        below = np.cumsum(self.ord_map._by_class(0), axis=1)
        shares = ratio(below[:, :-1], below[:, -1:])
        reference = (shares * (1 - shares)) @ np.diff(self.ord_map._positions)
        return 1 - ratio(self._mean("crps"), reference)

    @figure[float | None]
    def brier(self) -> np.ndarray | None:
        """The mean Brier score."""
        return self._mean("brier")

    @figure[float | None]
    def log_loss(self) -> np.ndarray | None:
        """The mean log loss."""
        return self._mean("log_loss")

    @figure[float | None]
    def coverage(self) -> np.ndarray | None:
        """The share of labels within `interval`, under a calibration with a guarantee."""
        return self._mean("coverage")

    @figure[float | None]
    def interval_width(self) -> np.ndarray | None:
        """The mean number of classes in those intervals. It needs no labels."""
        return self._mean("interval_width")

    @figure[float | None]
    def miss_distance(self) -> np.ndarray | None:
        """The mean number of steps by which a label lies outside them."""
        return self._mean("miss_distance")

    @figure[float]
    def unimodality_rate(self) -> np.ndarray | None:
        """The share of unimodal rows: Yamasaki's UR."""
        return self._mean("is_unimodal")

    @figure[float]
    def mean_unimodality_deviation(self) -> np.ndarray | None:
        """The mean distance to the nearest unimodal distribution: Yamasaki's MUD."""
        return self._mean("unimodality_deviation")

    @figure[float]
    def disagreement(self) -> np.ndarray | None:
        """The share of rows where the median is not the mode."""
        return self._mean("disagreement")

    @figure[np.ndarray]
    def mean_proba(self) -> np.ndarray:
        """Each class's mean probability."""
        return ratio(self._totals["shares"], self._totals["weight"][:, None])

    @figure[np.ndarray]
    def decision_shares(self) -> np.ndarray:
        """The share of rows whose median is each class."""
        decided = (self.ord_map or self._rule("ord_map"))._by_class(1)
        return ratio(decided, self._totals["weight"][:, None])

    @cached_property
    def ord_map(self) -> RuleReport | None:
        """How the median's decisions fared."""
        return self._rule("ord_map") if self._labelled else None

    @cached_property
    def mode(self) -> RuleReport | None:
        """How the mode's decisions fared."""
        return self._rule("mode") if self._labelled else None

    @property
    def _labelled(self) -> bool:
        return "crps" in self._totals

    def _rule(self, name: str) -> RuleReport:
        return RuleReport(self._totals.tables[name], self._totals.values, self._totals.weighted)

    def _mean(self, name: str) -> np.ndarray | None:
        return ratio(self._totals[name], self._totals["weight"]) if name in self._totals else None

    def _flat_columns(self) -> dict[str, np.ndarray]:
        """Return every number that each group has, under a name of its own."""
        names = list(map(str, self.classes))
        names = names if len(set(names)) == len(names) else list(map(repr, self.classes))
        columns: dict[str, np.ndarray] = {}
        by_class: dict[str, np.ndarray] = {}
        for name, values in self._columns().items():
            if values is not None and values.ndim > 1:
                by_class |= {f"{name}_{label}": values[:, k] for k, label in enumerate(names)}
            elif values is not None:
                columns[name] = values
        for rule in RULES if self._labelled else ():
            columns |= {f"{rule}_{n}": v for n, v in getattr(self, rule)._columns().items()}
        return columns | by_class

    def _dicts(self, groups: Any) -> list[dict[str, Any]]:
        """Return `to_dict` of each of these groups."""

        def rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
            lists = [
                [None] * len(groups) if v is None else v[groups].tolist() for v in columns.values()
            ]
            return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]

        dicts = [{"classes": list(self.classes)} | own for own in rows(self._columns())]
        for name in RULES:
            rule = getattr(self, name)
            own = rule and rows(rule._columns())
            matrices = rule and rule._matrices(groups).tolist()
            for place, each in enumerate(dicts):
                each[name] = rule and own[place] | {"confusion": matrices[place]}
        return dicts

    def to_dict(self, flat: bool = False) -> dict[str, Any]:
        """Return every field as plain Python values; if `flat`, only numbers, as loggers want."""
        if flat:
            return {name: values[0].item() for name, values in self._flat_columns().items()}
        return self._dicts([0])[0]

    def __add__(self, other: "Report") -> "Report":
        if not isinstance(other, Report):
            return NotImplemented
        for term, what in [("crps", "labels"), ("interval_width", "intervals")]:
            if (term in self._totals) != (term in other._totals):
                raise ValueError(f"cannot add a report with {what} to one without")
        return Report(self._totals + other._totals)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Report):
            return NotImplemented
        own, others = self.to_dict(flat=True), other.to_dict(flat=True)
        return (
            (self.classes, self.ord_map, self.mode) == (other.classes, other.ord_map, other.mode)
            and own.keys() == others.keys()
            and np.array_equal([*own.values()], [*others.values()], equal_nan=True)
        )

    def __hash__(self) -> int:
        return hash((self.n, self.classes))

    def _caption(self) -> str:
        return f"classes: {scale_text(self.classes)}"

    def _lines(self) -> list[Line]:
        figures = {name: getattr(self, name) for name in self._columns()}
        lines: list[Line] = [(n, cell(x)) for n, x in figures.items() if isinstance(x, int | float)]
        if self.ord_map and self.mode:
            rules = (self.ord_map, self.mode)
            lines += [("",), ("", *RULES)]
            lines += [(m, *(cell(getattr(r, m)) for r in rules)) for m in self.mode._columns()]
        return lines
