"""The statistic behind reports: all of a row's figures at once."""

import math
from typing import Any, NamedTuple

import numpy as np

from .options import Keywords, parse_options
from .statistic import Statistic
from .sweep import Sweep


class Summary(NamedTuple):
    """The figures of some rows, as float64, in the order in which every backend writes them."""

    ord_map: np.ndarray
    mode: np.ndarray
    unimodal: np.ndarray
    deviation: np.ndarray
    label: np.ndarray = np.empty(0)
    crps: np.ndarray = np.empty(0)
    brier: np.ndarray = np.empty(0)
    log_loss: np.ndarray = np.empty(0)

    @classmethod
    def of(cls, sweep: Sweep, start: int, stop: int) -> tuple["Summary", np.ndarray | slice]:
        """Return the figures of the rows in start..stop that are not missing, and which those are."""
        figures = np.empty((sweep.plan.outputs, stop - start))
        sweep.run(start, stop, figures.T)
        if sweep.plan.propagate and not (kept := ~np.isnan(figures[0])).all():
            return cls(*figures.compress(kept, axis=1)), kept
        return cls(*figures), slice(None)


def _parameters(class_count: int) -> np.ndarray:
    """Return the log loss's ceiling, then the CRPS's threshold weights."""
    return np.concatenate([[math.inf], np.ones(class_count - 1)])


_LABELLED = Statistic("summary", "score", _parameters, list(Summary._fields), labelled=True)
_UNLABELLED = Statistic("shape_summary", "score", axis=list(Summary._fields[:4]))


def summary_sweep(y_true: Any, proba: Any, keywords: Keywords) -> Sweep:
    """Return the sweep whose pieces `Summary.of` reads."""
    options = parse_options(keywords)
    if options.out is not None:
        raise TypeError("out is for results with a value for each row, which a summary has not")
    return Sweep(_UNLABELLED if y_true is None else _LABELLED, proba, y_true, options)
