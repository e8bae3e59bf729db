"""Refusing folds whose predictions would mislead a calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Fold = tuple[NDArray[np.intp], NDArray[np.intp]]

_RARE = 0.01  # A class with no larger share of the rows cannot move a calibration much.
_LARGEST_SHORTFALL = 0.15
_CURE = (
    ", so a calibration would correct faults that the final model does not have. Leave cv=None for"
    " stratified folds, or use StratifiedGroupKFold to keep groups together. Or fit the estimator"
    " yourself, wrap it in FrozenEstimator, and calibrate on other rows"
)


def check_folds(folds: list[Fold], indices: NDArray[np.intp], scale: NDArray[Any]) -> None:
    """Refuse folds that test the classes which they do not train on, as blocks of sorted labels do.

    `indices` are the rows' positions on `scale`. A class of one row is passed over, since no
    split can have it on both sides.
    """
    rows, counts = len(indices), np.bincount(indices, minlength=len(scale))
    can_be_split = counts > 1
    share_of_others = (counts[can_be_split] - 1) / (rows - 1)
    shortfall = 0.0
    for number, (train, test) in enumerate(folds):
        trained = np.bincount(indices[train], minlength=len(scale))
        tested = np.bincount(indices[test], minlength=len(scale))
        lacking = can_be_split & (trained == 0) & (tested > _RARE * rows)
        if lacking.any():
            label = scale[lacking].tolist()[0]
            raise ValueError(f"fold {number} of cv lacks the class {label!r} in training" + _CURE)
        # In random folds, a tested row's class is as common in training as among all other rows.
        relative_share = trained[can_be_split] / trained.sum() / share_of_others
        shortfall += tested[can_be_split] @ (1 - relative_share)
    # The shortfall of random folds has a standard deviation of at most about sqrt(2 K) rows.
    if shortfall > max(_LARGEST_SHORTFALL * rows, 3 * len(scale)):
        raise ValueError(
            "the folds of cv train on too few rows of the classes that they test, as when the rows"
            " are sorted by label" + _CURE
        )
