"""Judging the whole input, for mix-ups that leave every row valid and show only in many rows.

An ordinary call runs `judge` once, after its sweep, so that a bad row is reported first. Input
that comes in batches gets the same verdict from the sum of their `Evidence`.
"""

from __future__ import annotations

from dataclasses import dataclass

from .column_order import OrderInDoubt, check_order, looks_right, order_in_doubt
from .sample import Sample, completed, runs_of
from .sweep import Sweep
from .wrong_kinds import WrongKind, rows_showing, wrong_kinds

_MANY_ROWS = 10


@dataclass(slots=True)
class Evidence:
    """What consecutive rows show. ``a + b`` is the evidence of the rows of `a` and then of `b`.

    Attributes:
        suspicions: The mix-ups of `kind` that no row rules out, and how many rows show each.
        order: The doubt about the order of the columns, if there is one.
        sample: The labelled rows that are to settle that doubt.
    """

    suspicions: dict[WrongKind, int]
    order: OrderInDoubt | None
    sample: Sample | None

    def __add__(self, later: Evidence) -> Evidence:
        suspicions = {
            mix_up: rows + later.suspicions[mix_up]
            for mix_up, rows in self.suspicions.items()
            if mix_up in later.suspicions
        }
        if self.sample is None or later.sample is None:
            return Evidence(suspicions, None, None)
        return Evidence(suspicions, self.order, self.sample + later.sample)

    def judge(self) -> None:
        """Raise a ValueError if these rows, taken as the whole input, show a mix-up."""
        for mix_up, rows in self.suspicions.items():
            if rows >= _MANY_ROWS:
                raise ValueError(mix_up.message())
        if self.order is not None and self.sample is not None:
            check_order(self.order, self.sample)


def evidence(sweep: Sweep, first_row: int = 0) -> Evidence | None:
    """Return what the rows of `sweep` show, or None if no check applies to such a call.

    `first_row` is the position of its first row in the whole input. Its rows must be valid.
    """
    mix_ups, order = wrong_kinds(sweep), order_in_doubt(sweep)
    if not mix_ups and order is None:
        return None
    suspicions = rows_showing(mix_ups, sweep)
    if order is None:
        return Evidence(suspicions, None, None)
    runs = runs_of(sweep, first_row)
    # A batch cannot stop here: the runs of the other batches may leave the doubt open.
    if sweep.excerpt is None and looks_right(order, runs):
        return Evidence(suspicions, None, None)
    return Evidence(suspicions, order, completed(runs, sweep, first_row))


def judge(sweep: Sweep) -> None:
    """Raise a ValueError if the input shows a mix-up. For a batch, only leave the evidence."""
    excerpt = sweep.excerpt
    if excerpt is not None:
        excerpt.evidence = excerpt.evidence or evidence(sweep, excerpt.first_row)
    elif sweep.size >= _MANY_ROWS and (found := evidence(sweep)):
        found.judge()
