"""Letting the labels overrule an order of the columns that nothing else confirms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import brief, keyword
from .._intake.names import are_names
from .sample import Sample
from .sweep import Sweep

_FEWEST_ROWS = 25
_VARIED_ROWS = 100  # With so many outside the commonest class, a far better order would show.
_BEYOND_CHANCE = 5  # Standard errors: a model without skill gets there once in three million.
_HAS_SKILL = 3  # Standard errors by which the other order must beat a constant forecast.
_FAR_BETTER = 0.8  # The other order must have less than this share of the CRPS.
_NEARLY_PERFECT = 0.95


@dataclass(frozen=True)
class MayBeSorted:
    """Unnamed columns beside `classes`, which a model may have sorted, as scikit-learn does.

    Attributes:
        classes: The scale.
        columns: The column that each class would then have.
    """

    classes: list[Any]
    columns: np.ndarray

    def other_order(self, sample: Sample, weights: np.ndarray) -> np.ndarray:
        """Return the column that each class may have instead."""
        return self.columns

    def message(self, order: np.ndarray) -> str:
        return (
            "the labels go far better with columns in sorted order than with"
            f" {brief(self.classes)}. If they are sorted, as scikit-learn's are, pass "
            + keyword("columns", sorted(self.classes))
            + "; if not, "
            + keyword("columns", self.classes)
        )


@dataclass(frozen=True)
class MayBeInAnyOrder:
    """Columns that are named by words, where there is no scale to say what those mean.

    Attributes:
        names: Those of the columns.
        slots: The class that each column is taken to hold.
    """

    names: list[Any]
    slots: list[int]

    def other_order(self, sample: Sample, weights: np.ndarray) -> np.ndarray:
        """Return the columns by the mean label under each, which rises even in a biased model.

        A column without mass keeps its place.
        """
        mass = np.einsum("r,rc->c", weights, sample.proba)
        order, with_mass = np.arange(len(mass)), np.flatnonzero(mass > 0)
        sums = np.einsum("r,rc->c", weights * sample.labels, sample.proba)
        means = sums[with_mass] / mass[with_mass]
        # Rounding must not order the columns of a constant forecast.
        order[with_mass] = with_mass[np.argsort(means.round(9), kind="stable")]
        return order

    def message(self, order: np.ndarray) -> str:
        taken = [self.names[column] for column in np.argsort(self.slots)]
        return (
            "the labels go far better with the columns in the order"
            f" {brief([taken[place] for place in order])} than {brief(taken)}. If that is the"
            " scale, pass the class of each column, "
            + keyword("columns", np.argsort(order)[self.slots].tolist())
            + "; if not, "
            + keyword("columns", self.slots)
        )


OrderInDoubt = MayBeSorted | MayBeInAnyOrder


def order_in_doubt(sweep: Sweep) -> OrderInDoubt | None:
    """Return what the labels of a call could show of the order of its columns, if anything.

    Plain arrays with index labels are never in doubt: an untrained network looks like swapped
    columns.
    """
    scale = sweep.setup.scale
    if sweep.labels is None or not scale.by_position:
        return None
    if not scale.named:
        names = sweep.matrix.names
        return MayBeInAnyOrder(names, list(scale.slots)) if are_names(names) else None
    columns = scale.sorted_columns
    return None if columns is None else MayBeSorted(list(scale.classes), columns)


def looks_right(doubt: OrderInDoubt, runs: Sample) -> bool:
    """Return whether the runs of the whole input dispel the doubt, so that no more need be read.

    They do if the other order is not far better. Where they hold little but one class, they say
    little of the other columns, and it must be far worse.
    """
    labels, proba = runs.labels, runs.proba
    if len(labels) < _FEWEST_ROWS:
        return False
    order = doubt.other_order(runs, np.ones(len(labels)))
    are_varied = len(labels) - np.bincount(labels).max() >= _VARIED_ROWS
    if (np.diff(order) > 0).all():
        return bool(are_varied)
    as_given, reordered = _crps(labels, proba).sum(), _crps(labels, proba[:, order]).sum()
    if are_varied:
        return bool(reordered >= _FAR_BETTER * as_given)
    return bool(as_given < _FAR_BETTER * reordered)


def check_order(doubt: OrderInDoubt, sample: Sample) -> None:
    """Raise a ValueError if the labels go far better with the columns in another order."""
    if len(sample.labels) < _FEWEST_ROWS or looks_right(doubt, sample.runs()):
        return
    class_weights = sample.class_weights()
    order = doubt.other_order(sample, class_weights[sample.labels])
    if _fits_far_better(sample, class_weights, order):
        raise ValueError(doubt.message(order))


def _fits_far_better(sample: Sample, class_weights: np.ndarray, order: np.ndarray) -> bool:
    """Return whether the columns in that order have a far lower CRPS, beyond chance.

    They must also beat the class shares, which a weak or constant model does in no order.
    """
    labels, weights = sample.labels, class_weights[sample.labels]
    given, other = sample.proba, sample.proba[:, order]
    if (weights * _crps(labels, other)).sum() >= _FAR_BETTER * (
        weights * _crps(labels, given)
    ).sum():
        return False
    rows = _independent_rows(labels, other, weights)
    if len(rows) < _FEWEST_ROWS:
        return False
    labels = labels[rows]
    as_given = _crps(labels, _within_sample(given[rows], class_weights))
    reordered = _crps(labels, _within_sample(other[rows], class_weights))
    shares = np.bincount(labels, minlength=len(order)) / len(labels)
    gain, skill = as_given - reordered, _crps(labels, shares[None]) - reordered
    return _is_positive(gain, _BEYOND_CHANCE) and _is_positive(skill, _HAS_SKILL)


def _within_sample(proba: np.ndarray, class_weights: np.ndarray) -> np.ndarray:
    """Return the forecasts for rows that are known to be in the sample, by Bayes' rule.

    A rare class is commoner there. To weigh the rows instead would leave a test to the luck of a
    few heavy ones.
    """
    mass = proba / class_weights
    return mass / mass.sum(axis=1, keepdims=True)


def _crps(labels: np.ndarray, proba: np.ndarray) -> np.ndarray:
    reached = np.arange(proba.shape[1]) >= labels[:, None]
    return ((proba.cumsum(axis=1) - reached) ** 2).sum(axis=1)


def _is_positive(values: np.ndarray, standard_errors: float) -> bool:
    return bool(values.mean() > standard_errors * values.std(ddof=1) / np.sqrt(len(values)))


def _independent_rows(labels: np.ndarray, proba: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the rows, with only one for a forecast that always has the same label.

    Such rows may be copies of each other, unless the forecasts are simply right.
    """
    if np.average(proba.argmax(axis=1) == labels, weights=weights) >= _NEARLY_PERFECT:
        return np.arange(len(labels))
    _, firsts, forecast = np.unique(proba, axis=0, return_index=True, return_inverse=True)
    forecast = forecast.reshape(-1)
    has_other_labels = np.bincount(forecast, labels != labels[firsts][forecast]) > 0
    kept = has_other_labels[forecast]
    kept[firsts] = True
    return np.flatnonzero(kept)
