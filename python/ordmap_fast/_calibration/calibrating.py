"""From predictions in any container to a `Calibration`, by way of a sample that adds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np

from .._backends.statistics import LABEL, PROBABILITIES
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context, Figure, Layout, Request
from .._reports.adding import add_up, row_counts, summarised, summary_sweep
from .._rows.calling import required
from .calibration import Calibration
from .columns import remembered
from .fitting import calibration_rows, fit

_IN_FLOAT64 = replace(PROBABILITIES, single={})  # As the map and its ties will see them.


@with_keywords
def calibrate(
    y_true: Any,
    proba: Any,
    method: Literal["ordinal", "temperature"] | None = "ordinal",
    coverage: float | None = None,
    miss_distance: float | None = None,
    random_state: int | None = 0,
    *,
    sample_weight: Any = None,
    **keywords: Unpack[Keywords],
) -> Calibration:
    """Return a `Calibration`, from predictions on rows that the model was not trained on.

    `method` None leaves the probabilities alone. With `coverage`, `interval` then holds the true
    class at least that often, on average over rows that are exchangeable with these. With
    `miss_distance` instead, the true class is on average at most that many steps outside it. No row
    serves both the method and the guarantee. Dask input gives a delayed result.

    >>> sure, labels = [[0.98, 0.01, 0.01]] * 200, [0] * 100 + [1] * 60 + [2] * 40
    >>> from ordmap_fast import to_proba
    >>> to_proba(sure[0], calibration=calibrate(labels, sure)).round(1)
    array([0.5, 0.3, 0.2])
    """
    for name in ("calibration", "values"):
        if keywords.get(name) is not None:
            raise TypeError(f"calibrate takes no {name}: it fits the model's own output, in steps")
    promise = {"coverage": coverage, "miss_distance": miss_distance}
    local = partial(_sample, promise, random_state)
    settings = promise | {"method": method, "random_state": random_state}
    finish = partial(_fitted, settings | {"from_logits": keywords.get("kind") == "logits"})
    weights = {"sample_weight": sample_weight}
    return summarised(local, required(y_true, "calibrate"), proba, weights, keywords, finish)


@dataclass(frozen=True)
class _Sample:
    """Of `seen` rows the `most` of lowest lot, as (lots, class indices, weights, probabilities)."""

    rows: tuple[np.ndarray, ...]
    most: int
    seen: int
    entropy: int
    classes: tuple[Any, ...] | None
    remembered: dict[str, Any]

    def __add__(self, other: _Sample) -> _Sample:
        # Every partition draws the same lots, which would pick the same places in each.
        rng = np.random.default_rng([self.entropy, self.seen, other.seen])
        dealt = (rng.permutation(other.rows[0]), *other.rows[1:])
        return replace(self, seen=self.seen + other.seen).with_rows([self.rows, dealt])

    def with_rows(self, parts: list[tuple[np.ndarray, ...]]) -> _Sample:
        rows = tuple(map(np.concatenate, zip(*parts, strict=True)))
        if len(rows[0]) > self.most:
            kept = np.sort(np.argpartition(rows[0], self.most)[: self.most])
            rows = tuple(column[kept] for column in rows)
        return replace(self, rows=rows)


def _counts(context: Context, _: bool, weighted: bool) -> Request:
    return Request({"label": Figure(LABEL)}, {"rows": Layout(row_counts(context))}, weighted)


def _rows(_: Context) -> Request:
    return Request({"label": Figure(LABEL), "proba": Figure(_IN_FLOAT64, axis="classes")})


def _sample(
    promise: Any, seed: Any, y_true: Any, proba: Any, columns: Any, keywords: Keywords
) -> _Sample:
    given = columns["sample_weight"]
    sweep = summary_sweep(_counts, y_true, proba, given, keywords)
    count = int(add_up(sweep, given)["weighed"][0])  # This checks every row.
    sweep, weights, scale = (
        sweep.asking(_rows),
        sweep.column(given, "sample_weight"),
        sweep.setup.scale,
    )
    most = calibration_rows(scale.size, **promise)
    entropy = int(np.random.default_rng(seed).integers(2**63))

    def draw(start: int, stop: int) -> tuple[np.ndarray, ...]:
        labels, rows = outs = sweep.new_outs(stop - start, float)
        sweep.fill(start, stop, outs)
        lots = np.random.default_rng([entropy, start]).random(stop - start)
        weight = weights.numbers(start, stop) if weights else np.ones(stop - start)
        kept = (labels >= 0) & (weight > 0) & (lots * count < 1.1 * most)
        own = (lots, np.nan_to_num(labels).astype(np.intp), weight, rows)
        return own if kept.all() else tuple(column[kept] for column in own)

    none = np.empty(0), np.empty(0, np.intp), np.empty(0), np.empty((0, scale.size))
    parts: list[tuple[np.ndarray, ...]] = [none]
    sweep.each(draw, parts.append)
    classes = tuple(scale.classes) if scale.named else None
    return _Sample((), most, count, entropy, classes, remembered(sweep)).with_rows(parts)


def _fitted(settings: dict[str, Any], sample: _Sample) -> Calibration:
    _, labels, weights, proba = sample.rows
    return replace(
        fit(labels, proba, weights, classes=sample.classes, **settings), **sample.remembered
    )
