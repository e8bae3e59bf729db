"""The fit of `ordmap calibrate`: on a random sample of the rows, and tried on parts of it."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

import ordmap_fast as om
from ordmap_fast.cli.errors import Failure, as_flags, in_options
from ordmap_fast.cli.inputs import Batch
from ordmap_fast.cli.predictions import Predictions, of_columns

FOLDS = 5


class Settings(NamedTuple):
    """The arguments of `om.calibrate` after the data."""

    method: Any
    coverage: float | None
    miss_distance: float | None
    random_state: int


class Fitted(NamedTuple):
    calibration: om.Calibration
    whole: om.Report
    """Of the input as it is."""
    before: om.Report
    """Of the sample."""
    after: om.Report | str
    """Of the sample, each row under a fit that did not see it; or why there is none."""


def calibrate_all(predictions: Predictions, settings: Settings) -> Fitted:
    whole, sample = _sampled(predictions, settings)
    keywords = predictions.keywords

    def fitted(rows: pa.Table) -> om.Calibration:
        y_true, proba, weights = of_columns(rows)
        in_steps: Any = keywords | {"values": None}
        return om.calibrate(y_true, proba, *settings, sample_weight=weights, **in_steps)

    def evaluated(rows: pa.Table, calibration: om.Calibration | None) -> om.Report:
        own: Any = keywords | {"calibration": calibration}
        return om.evaluate(*of_columns(rows), **own)

    with in_options(predictions.inputs.parts[0].path):
        calibration, before = fitted(sample), evaluated(sample, None)
    folds = np.random.default_rng(settings.random_state).permutation(len(sample)) % FOLDS
    after: Any
    try:
        after = sum(
            evaluated(sample.filter(folds == fold), fitted(sample.filter(folds != fold)))
            for fold in range(min(FOLDS, len(sample)))
        )
    except ValueError as error:  # Four fifths of the rows may be too few.
        after = as_flags(error)
    return Fitted(calibration, whole, before, after)


def _sampled(predictions: Predictions, settings: Settings) -> tuple[om.Report, pa.Table]:
    """Each row draws a lot, and those with the lowest are kept, in the order of the input."""
    rng, limit = np.random.default_rng([settings.random_state, 1]), 1.0
    path = predictions.inputs.parts[0].path
    whole: Any = 0
    kept: list[pa.Table] = []
    with predictions.inputs.mapped(partial(_checked, predictions), predictions.request) as batches:
        for report, rows in batches:
            whole += report
            with in_options(path):
                most = om.calibration_rows(
                    len(report.classes), settings.coverage, settings.miss_distance
                )
            lots = rng.random(len(rows))
            kept.append(rows.append_column("lot", [lots]).filter(lots < limit))
            if sum(map(len, kept)) > 1.5 * most:
                kept = [_lowest(kept, most)]
                limit = kept[0]["lot"].to_numpy().max()
    if not any(map(len, kept)):
        raise Failure(f"{path}: there are no rows to calibrate on")
    return whole, _lowest(kept, most).combine_chunks()


def _checked(predictions: Predictions, batch: Batch) -> tuple[om.Report, pa.Table]:
    """The report, which checks every row, and the rows that count."""
    with predictions.locating(batch):
        rows = pa.table(predictions.arguments(batch).as_columns())
        y_true, proba, weights = of_columns(rows)
        report = om.evaluate(y_true, proba, weights, **predictions.keywords)
        counts = np.full(len(rows), True) if weights is None else weights.to_numpy() != 0
        if report.n < len(rows):
            counts &= ~np.isnan(om.crps(y_true, proba, **predictions.keywords))
    return report, rows if counts.all() else rows.filter(counts)


def _lowest(parts: list[pa.Table], count: int) -> pa.Table:
    rows = pa.concat_tables([part for part in parts if len(part)], promote_options="permissive")
    lots = rows["lot"].to_numpy()
    return rows if len(rows) <= count else rows.filter(lots < np.partition(lots, count)[count])
