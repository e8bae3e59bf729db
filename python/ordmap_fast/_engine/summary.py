"""The statistic behind reports: all of a row's figures at once."""

import math
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from .options import Keywords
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


def _parameters(class_count: int) -> np.ndarray:
    """Return the log loss's ceiling, then the CRPS's threshold weights."""
    return np.concatenate([[math.inf], np.ones(class_count - 1)])


_LABELLED = Statistic("summary", "score", _parameters, list(Summary._fields), labelled=True)
_UNLABELLED = Statistic("shape_summary", "score", axis=list(Summary._fields[:4]))


class SummarySweep(Sweep):
    """A sweep whose pieces are summarised, and then forgotten."""

    def __init__(self, y_true: Any, proba: Any, keywords: Keywords) -> None:
        if keywords.get("out") is not None:
            raise TypeError("out is for results with a value for each row, which a summary has not")
        super().__init__(_UNLABELLED if y_true is None else _LABELLED, proba, y_true, keywords)
        self._rooms: dict[int, np.ndarray] = {}

    def summarise(self, start: int, stop: int) -> tuple[Summary, np.ndarray | slice]:
        """Return the figures of the rows in start..stop that are not missing, and which those are.

        The caller may change them. They last until this thread's next piece, which takes the same
        memory: fresh pages would cost more than the arithmetic.
        """
        room = self._rooms.get(get_ident())
        if room is None or room.shape[1] < stop - start:
            # The padding keeps the figures out of each other's cache sets.
            room = self._rooms[get_ident()] = np.empty((self.plan.outputs, stop - start + 72))
        figures = room[:, : stop - start]
        self.run(start, stop, figures.T)
        if self.plan.propagate and not (kept := ~np.isnan(figures[0])).all():
            return Summary(*figures.compress(kept, axis=1)), kept
        return Summary(*figures), slice(None)
