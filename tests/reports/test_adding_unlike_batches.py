"""A sum of reports keeps what only one of them has, whichever comes first."""

import numpy as np
import pytest

import ordmap_fast as om


def test_rows_that_only_one_batch_leaves_out_are_counted():
    plain = om.evaluate([0], [[0.5, 0.5]])
    rows = [1, 9, 0], [[0, 1], [0, 1], [np.nan, 1]]
    lenient = om.evaluate(*rows, ignore_label=9, nan_policy="propagate")
    for total in plain + lenient, lenient + plain:
        assert (total.n, total.dropped, total.ignored, total.crps) == (2, 1, 1, 0.125)


@pytest.mark.parametrize("weighted", [(False, False), (False, True), (True, False), (True, True)])
def test_confusion_tables_that_are_mostly_empty_add_up(weighted):
    rng, classes, groups, rows = np.random.default_rng(0), 30, 40, 200
    expected, reports = np.zeros((groups, classes, classes)), []
    for has_weights in weighted:
        keys = rng.integers(groups, size=rows)
        y, decided = rng.integers(classes, size=(2, rows))
        weights = rng.integers(1, 9, rows) if has_weights else None
        np.add.at(expected, (keys, y, decided), weights if has_weights else 1)
        reports.append(om.evaluate(y, np.eye(classes)[decided], weights, by=keys))
    total = reports[0] + reports[1]
    np.testing.assert_array_equal([total[g].ord_map.confusion for g in range(groups)], expected)
    np.testing.assert_array_equal(total.total.ord_map.confusion, expected.sum(axis=0))
