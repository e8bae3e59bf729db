"""Scoring several models on the same rows, and adding up how each row's scores differ."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any, Unpack

import numpy as np

from .._backends.plan import IGNORED, Plan, Step
from .._backends.statistics import LABEL
from .._engine.keywords import Keywords, with_keywords
from .._engine.model import Model, blaming
from .._engine.pieces import run_in_order, split
from .._engine.plausibility import judge
from .._engine.request import Context, one_number
from .._engine.sweep import Sweep
from .._errors import RowError
from .._intake import Column
from .._rows.calling import required
from .._rows.decisions import ord_map_step
from .._rows.scores import brier_step, crps_step, log_loss_step
from .adding import totals_of
from .differences import Differences, ModelComparison
from .keys import Grouping, grouped, key_columns, listed
from .lineup import lined_up
from .model import models_given
from .summarising import summarised_together
from .tables import Dense

_PIECE_ROWS = 1 << 14  # The scores of a few models then stay in cache.
_SCORES = len(Differences._fields)


@with_keywords
def compare_models(
    y_true: Any,
    models: Mapping[Any, Any],
    clusters: Any = None,
    level: float = 0.95,
    sample_weight: Any = None,
    *,
    eps: float = 0,
    **keywords: Unpack[Keywords],
) -> ModelComparison:
    """Test how each model's CRPS, Brier score, log loss and MAE differ from the first model's.

    `models` maps names to predictions of the same rows; a single row is a constant forecast.
    A model with a `kind`, `columns`, `calibration`, `repair`, `axis`, `dim` or `sum_tolerance` of
    its own is a dictionary: ``{"proba": logits, "kind": "logits"}``. A row that is left out for
    one model is left out for all.

    The test is a paired t-test on the rows, with intervals of confidence `level`. Where rows are
    not independent, such as the visits of a patient, `clusters` gives each row's unit, as one key
    column or several. `eps` is that of `log_loss`. Reading the result needs SciPy. Dask input
    gives a delayed result.

    >>> model = [[0.8, 0.2], [0.4, 0.6], [0.1, 0.9]]
    >>> crps = compare_models([0, 1, 1], {"coin": [0.5, 0.5], "model": model})["model"].crps
    >>> round(crps.difference, 2), round(crps.p_value, 2), round(crps.skill, 2)
    (-0.18, 0.06, 0.72)
    """
    required(y_true, "comparing models")
    if not 0 < one_number(level, "level") < 1:
        raise ValueError(f"level must be between 0 and 1, not {level!r}")
    keys = [] if clusters is None else list(key_columns(clusters).values())
    names = ["clusters"] if len(keys) == 1 else [f"clusters[{i}]" for i in range(len(keys))]
    columns = {"sample_weight": sample_weight, **dict(zip(names, keys, strict=True))}
    local = partial(_compare, float(level), one_number(eps, "eps"))
    return summarised_together(local, y_true, models_given(models, keywords), columns)


def _row_scores(context: Context, eps: float) -> Plan:
    scores = [crps_step(context), brier_step(context), log_loss_step(context, eps)]
    return context.plan([*scores, ord_map_step(context), Step(LABEL)])


def _compare(
    level: float, eps: float, y_true: Any, models: Mapping[Any, Model], given: Mapping[str, Any]
) -> ModelComparison:
    sweeps, columns = lined_up(_row_scores, (eps,), y_true, models, given)
    first, weights = next(iter(sweeps.values())), columns.pop("sample_weight", None)
    grouping = grouped(columns, 256 + first.size // 16) if columns else None
    lacking = _without_key(grouping) if grouping else None
    by_cluster = np.zeros((1 + (len(sweeps) - 1) * _SCORES, grouping.count if grouping else 0))

    def work(start: int, stop: int) -> tuple[dict[str, Any], Any, Any]:
        scores, kept = _scores(sweeps, start, stop)
        weight = _weights(weights, kept, start, stop)
        sums, differences = _sums(scores, weight)
        sums |= _counts(first, kept, start, stop)
        if not grouping:
            return sums, None, ()
        codes = grouping.codes.rows(slice(start, stop)).indices(grouping.count)
        if lacking is not None and (lost := lacking[codes] & (kept is None or kept)).any():
            raise RowError(start + int(lost.argmax()), "the cluster is missing", "clusters")
        return sums, codes, [1.0 if weight is None else weight, *np.concatenate(differences)]

    total, _ = _sums(np.empty((len(sweeps), _SCORES, 0)), None)

    def take(piece: tuple[dict[str, Any], Any, Any]) -> None:
        sums, codes, terms = piece
        with np.errstate(invalid="ignore"):  # Infinite differences of both signs.
            total.update({name: total.get(name, 0) + value for name, value in sums.items()})
            for table, term in zip(by_cluster, terms, strict=False):
                np.add.at(table, codes, term)

    cuts = sorted({cut for sweep in sweeps.values() for cut in sweep.cuts})
    longest = min(_PIECE_ROWS, *(sweep.longest_piece(True) for sweep in sweeps.values()))
    run_in_order(work, split(0, first.size, cuts, longest), first.threads(True), take)
    for name, sweep in sweeps.items():
        with blaming(name):
            judge(sweep)

    rows = Dense({name: np.array([value], float) for name, value in total.items()})
    weighted = weights is not None
    totals = totals_of(first, {"rows": rows}, weighted, None)
    clusters = None
    if grouping:
        differences = by_cluster[1:].T.reshape(grouping.count, len(sweeps) - 1, _SCORES)
        table = Dense({"weight": by_cluster[0], "difference": differences})
        clusters = totals_of(first, {"rows": table}, weighted, grouping)
    return ModelComparison(totals, clusters, tuple(sweeps), level, eps)


def _without_key(grouping: Grouping) -> np.ndarray | None:
    """Return which clusters have a missing key, if any has."""
    lacking = np.zeros(grouping.count, bool)
    for values in grouping.keys.values():
        if values.dtype.kind not in "biuUS":
            lacking |= np.array([key is None for key in listed(values)], bool)
    return lacking if lacking.any() else None


def _scores(sweeps: Mapping[Any, Sweep], start: int, stop: int) -> tuple[np.ndarray, Any]:
    """Return the scores by model, score and row, and which rows all models keep unless all do."""
    results = np.empty((len(sweeps), _SCORES + 1, stop - start))
    for (name, sweep), outs in zip(sweeps.items(), results, strict=True):
        with blaming(name):
            sweep.fill(start, stop, list(outs))
    context, kept = sweep.setup.context, None
    medians, labels = results[:, -2], results[:, -1]
    if context.leaves_out and not (known := (labels >= 0).all(axis=0)).all():
        results[..., np.flatnonzero(~known)], kept = 0, known
    if context.values is not None:
        results[:, -2:] = context.positions[results[:, -2:].astype(np.intp)]
    np.abs(np.subtract(medians, labels, out=medians), out=medians)
    return results[:, :-1], kept


def _weights(column: Column | None, kept: Any, start: int, stop: int) -> np.ndarray | None:
    """Return each row's weight, which is 0 if it is left out; or None if all have 1."""
    if column is None:
        return None if kept is None else kept.astype(float)
    weight = column.numbers(start, stop)
    weight = weight if kept is None else np.where(kept, weight, 0)
    if not (usable := (weight >= 0) & (weight < np.inf)).all():
        row = int(usable.argmin())
        cause = f"{weight[row]} is not a finite, non-negative weight"
        raise RowError(start + row, cause, "sample_weight")
    return weight


def _sums(scores: np.ndarray, weight: np.ndarray | None) -> tuple[dict[str, Any], np.ndarray]:
    """Return the sums of a piece, and each row's weighted differences. This changes `scores`."""
    with np.errstate(invalid="ignore"):  # Two infinite losses have no difference.
        if weight is not None:  # An infinite loss of no weight must not give NaN.
            scores[..., np.flatnonzero(weight == 0)] = 0
        own = scores.sum(axis=-1) if weight is None else np.einsum("msr,r->ms", scores, weight)
        differences = np.subtract(scores[1:], scores[0], out=scores[1:])
        if weight is not None:
            differences *= weight
        total = differences.sum(axis=-1)
        sums = {"score": own, "difference": total, "weight² difference": total}
        sums["weight² difference²"] = np.einsum("msr,msr->ms", differences, differences)
        if weight is None:
            sums |= dict.fromkeys(("weighed", "weight", "weight²"), scores.shape[-1])
        else:
            sums["weight² difference"] = np.einsum("msr,r->ms", differences, weight)
            sums["weighed"], sums["weight"] = np.count_nonzero(weight), weight.sum()
            sums["weight²"] = np.einsum("r,r", weight, weight)
    return sums, differences


def _counts(sweep: Sweep, kept: Any, start: int, stop: int) -> dict[str, int]:
    if kept is None or sweep.labels is None:
        return {"kept": stop - start}
    labels = sweep.setup.encoder.encode(sweep.labels.read(start, stop))
    ignored = int(np.count_nonzero(labels.indices(sweep.setup.scale.size) == IGNORED))
    count = int(np.count_nonzero(kept))
    return {"kept": count, "ignored": ignored, "dropped": stop - start - count - ignored}
