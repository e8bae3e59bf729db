"""The ordinal forest before and after calibration, which the paper does not ask."""

from collections import defaultdict

import numpy as np

import ordmap_fast as om

from .ordinal_forest import ordinal_forest_votes
from .procedures import generator, p_values


def before_and_after(task, protocol, seed):
    """Each fold is scored by a forest that saw eight others, and a calibration from the ninth."""
    X, size, folds = task.codes(), protocol.ordinal_forest(task.name), np.unique(task.folds)
    nbest, reports = protocol.nbests[len(protocol.nbests) // 2], defaultdict(dict)
    for fold, spare in zip(folds, np.roll(folds, 1), strict=True):
        test, held = task.folds == fold, task.folds == spare
        train, rng = ~(test | held), generator("calibrated forest", task, fold, seed)
        (votes,) = ordinal_forest_votes(
            X[train], task.y[train], X, task.n_classes, [nbest], size, rng
        ).values()
        fitted = om.calibrate(task.y[held], votes[held], kind="weights")
        for name, calibration in {"as it is": None, "calibrated": fitted}.items():
            reports[name][fold] = om.evaluate(
                task.y[test], votes[test], kind="weights", calibration=calibration
            )
    return {(task.name, name): _figures(by_fold) for name, by_fold in reports.items()}


def _figures(reports):
    total = sum(reports.values())
    errors = {"crps": total.crps, "mae_mode": total.mode.mae, "mae_ord_map": total.ord_map.mae}
    return errors | {"disagreement": total.disagreement} | p_values(reports)
