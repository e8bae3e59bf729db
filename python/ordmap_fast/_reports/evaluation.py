"""Every figure of a batch of predictions, in one pass."""

from typing import Any, Unpack

import numpy as np

from .._engine.options import Keywords
from .._engine.statistic import check_table_size
from .._engine.summary import Summary, SummarySweep
from .._errors import RowError
from .._intake import Column, is_lazy
from .confusion import RuleReport
from .report import Report, Sums


def evaluate(
    y_true: Any, proba: Any, sample_weight: Any = None, **keywords: Unpack[Keywords]
) -> Report:
    """Return the `Report` of a batch: mean scores, unimodality, and how both rules fare.

    The data is read once and nothing is kept per row. With ``y_true=None`` the report has the
    part that needs no labels. Dask input gives a delayed report. See `Keywords`.

    >>> report = evaluate([1, 2], [[0.4, 0.3, 0.3], [0.1, 0.2, 0.7]])
    >>> report.ord_map.mae, report.mode.mae
    (0.0, 0.5)
    """
    if is_lazy(proba):
        from .._lazy import reduce_blocks

        return reduce_blocks(evaluate, y_true, proba, sample_weight, keywords)

    sweep = SummarySweep(y_true, proba, keywords)
    class_count = sweep.scale.size
    labelled = y_true is not None
    if labelled:
        check_table_size(class_count, "a confusion matrix")
    weights = None if sample_weight is None else sweep.column(sample_weight, "sample_weight")

    def reduce(start: int, stop: int) -> tuple[int, Sums, list[tuple[Any, Any]]]:
        rows, kept = sweep.summarise(start, stop)
        weight = None if weights is None else read_weights(weights, start, stop, kept)
        piece_sums = _sum_rows(rows, weight, labelled)
        cells = _count_cells(rows, weight, class_count) if labelled else []
        return len(rows.mode), piece_sums, cells

    n, sums = 0, np.zeros(len(Sums._fields))
    count_type = np.int64 if weights is None else np.float64
    tables = [np.zeros((class_count, class_count), count_type) for _ in range(2 * labelled)]
    for scored, piece_sums, cells in sweep.map(reduce):
        n += scored
        sums += piece_sums
        for table, (where, counts) in zip(tables, cells, strict=True):
            table.reshape(-1)[where] += counts
    median, mode = map(RuleReport, tables) if labelled else (None, None)
    classes = tuple(sweep.scale.classes)
    return Report(n, sweep.size - n, classes, median, mode, Sums(*sums.tolist()))


def read_weights(column: Column, start: int, stop: int, kept: np.ndarray | slice) -> np.ndarray:
    """Return the weights of the `kept` rows of a piece, refusing any that cannot be one."""
    weight = column.numbers(start, stop)[kept]
    if weight.size and not (weight.min() >= 0 and weight.max() < np.inf):
        row = int(np.argmin((weight >= 0) & (weight < np.inf)))
        cause = f"{weight[row]} is not a finite, non-negative weight"
        raise RowError(int(np.arange(start, stop)[kept][row]), cause, "sample_weight")
    return weight


def _sum_rows(rows: Summary, weight: np.ndarray | None, labelled: bool) -> Sums:
    differ = rows.ord_map != rows.mode
    figures = [rows.unimodal, rows.deviation]
    if labelled:
        figures += [rows.crps, rows.brier, rows.log_loss]
    if weight is None:
        sums = (np.einsum("i->", figure) for figure in figures)
        return Sums(len(differ), int(np.count_nonzero(differ)), *sums)
    if labelled:
        rows.log_loss[weight == 0] = 0  # An infinite loss of no weight must not give NaN.
    return Sums(weight.sum(), *(np.einsum("i,i", weight, figure) for figure in [differ, *figures]))


def _count_cells(rows: Summary, weight: np.ndarray | None, classes: int) -> list[tuple[Any, Any]]:
    """Return where to add to each rule's flat confusion matrix, and what. This spends `rows`."""
    label, median, mode = rows.label, rows.ord_map, rows.mode
    label *= classes
    median += label
    if 8 * classes**3 <= len(label):  # One count of (label, median, mode) then serves both rules.
        median *= classes
        median += mode
        triples = label.view(np.int64)
        np.copyto(triples, median, "unsafe")
        cube = np.bincount(triples, weight, classes**3).reshape(classes, classes, classes)
        return [(slice(None), cube.sum(axis=other).reshape(-1)) for other in (2, 1)]
    mode += label
    return [_count(cells.astype(np.intp), weight, classes**2) for cells in (median, mode)]


def _count(cells: np.ndarray, weight: np.ndarray | None, size: int) -> tuple[Any, np.ndarray]:
    if size <= max(len(cells), 1024):
        return slice(None), np.bincount(cells, weight, size)
    used, cells = np.unique(cells, return_inverse=True)
    return used, np.bincount(cells, weight)
