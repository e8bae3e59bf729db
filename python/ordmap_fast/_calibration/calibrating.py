"""From predictions in any container to a `Calibration`, by way of a sample that adds."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal, Unpack

from .._engine.keywords import Keywords, with_keywords
from .._reports.summarising import summarised
from .._rows.calling import required
from .calibration import Calibration
from .fitting import fit
from .sample import Sample, sample_of
from .settings import Settings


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
    settings = Settings.of(method, coverage, miss_distance, random_state, keywords)
    return summarised(
        partial(_sample_of_block, settings),
        required(y_true, "calibrate"),
        proba,
        {"sample_weight": sample_weight},
        keywords,
        finish=partial(calibration_of, settings=settings),
    )


def calibration_of(sample: Sample, settings: Settings) -> Calibration:
    """Return the calibration that the sample of a whole input gives."""
    fitted = fit(
        sample.rows.labels,
        sample.rows.proba,
        sample.corrected_weights,
        classes=sample.classes,
        **settings.for_fit,
    )
    fitted_on = None if fitted.tail is None else sample.form
    return replace(fitted, fitted_on=fitted_on, **sample.remembered)


def _sample_of_block(
    settings: Settings, y_true: Any, proba: Any, columns: dict[str, Any], keywords: Keywords
) -> Sample:
    return sample_of(y_true, proba, columns["sample_weight"], keywords, settings)
