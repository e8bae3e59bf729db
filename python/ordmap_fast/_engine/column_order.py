"""Letting the labels overrule an order of the columns that nothing else confirms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._errors import brief, keyword
from .._intake.names import are_names
from .sweep import Sweep

_FEWEST_ROWS = 25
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

    def judge(self, labels: np.ndarray, proba: np.ndarray) -> None:
        """Raise a ValueError if the labels go far better with sorted columns."""
        if _fits_far_better(labels, proba, self.columns):
            raise ValueError(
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

    def judge(self, labels: np.ndarray, proba: np.ndarray) -> None:
        """Raise a ValueError if the labels go far better with the columns in another order."""
        order = _by_mean_label(labels, proba)
        if (np.diff(order) < 0).any() and _fits_far_better(labels, proba, order):
            taken = [self.names[column] for column in np.argsort(self.slots)]
            raise ValueError(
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


def _by_mean_label(labels: np.ndarray, proba: np.ndarray) -> np.ndarray:
    """Return the columns by the mean label under each, which rises even in a biased model.

    A column without mass keeps its place.
    """
    mass = proba.sum(axis=0)
    order, with_mass = np.arange(len(mass)), np.flatnonzero(mass > 0)
    means = np.einsum("r,rc->c", labels, proba)[with_mass] / mass[with_mass]
    # Rounding must not order the columns of a constant forecast.
    order[with_mass] = with_mass[np.argsort(means.round(9), kind="stable")]
    return order


def _fits_far_better(labels: np.ndarray, proba: np.ndarray, order: np.ndarray) -> bool:
    """Return whether the columns in that order have a far lower CRPS, beyond chance.

    They must also beat the class shares, which a weak or constant model does in no order.
    """
    as_given, reordered = _crps(labels, proba), _crps(labels, proba[:, order])
    if reordered.sum() >= _FAR_BETTER * as_given.sum():
        return False
    rows = _independent_rows(labels, proba[:, order])
    if len(rows) < _FEWEST_ROWS:
        return False
    shares = np.bincount(labels[rows], minlength=len(order)) / len(rows)
    gain, skill = as_given - reordered, _crps(labels, shares[None]) - reordered
    return _is_positive(gain[rows], _BEYOND_CHANCE) and _is_positive(skill[rows], _HAS_SKILL)


def _crps(labels: np.ndarray, proba: np.ndarray) -> np.ndarray:
    reached = np.arange(proba.shape[1]) >= labels[:, None]
    return ((proba.cumsum(axis=1) - reached) ** 2).sum(axis=1)


def _is_positive(values: np.ndarray, standard_errors: float) -> bool:
    return bool(values.mean() > standard_errors * values.std(ddof=1) / np.sqrt(len(values)))


def _independent_rows(labels: np.ndarray, proba: np.ndarray) -> np.ndarray:
    """Return the rows, with only one for a forecast that always has the same label.

    Such rows may be copies of each other, unless the forecasts are simply right.
    """
    if (proba.argmax(axis=1) == labels).mean() >= _NEARLY_PERFECT:
        return np.arange(len(labels))
    _, firsts, forecast = np.unique(proba, axis=0, return_index=True, return_inverse=True)
    forecast = forecast.reshape(-1)
    has_other_labels = np.bincount(forecast, labels != labels[firsts][forecast]) > 0
    kept = has_other_labels[forecast]
    kept[firsts] = True
    return np.flatnonzero(kept)
