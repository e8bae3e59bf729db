"""A row's result depends on nothing but the row: not its place, its neighbours or the threads."""

import numpy as np
import pytest

import ordmap_fast as om
from tests.kernels import oracles

ROW_COUNTS = [0, 1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 128, 129, 136, 137, 2300]

FUNCTIONS = {
    "ord_map": lambda y, x, **keywords: om.ord_map(x, **keywords),
    "mode": lambda y, x, **keywords: om.mode(x, **keywords),
    "crps": om.crps,
    "brier": om.brier,
    "entropy": lambda y, x, **keywords: om.entropy(x, **keywords),
    "deviation": lambda y, x, **keywords: om.unimodality_deviation(x, **keywords),
    "projection": lambda y, x, **keywords: om.project_unimodal(x, **keywords),
}


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return FUNCTIONS[request.param]


def labelled_rows(classes, count, dtype):
    x = oracles.mixed_rows(classes, min(count, 301), dtype)
    return np.arange(count) % classes, np.resize(x, (count, classes))


@pytest.mark.parametrize("classes", [2, 5, 16, 19, 131])
def test_any_run_of_rows_gives_the_same_bits(build, dtype, function, classes):
    y, x = labelled_rows(classes, 2400 if classes < 100 else 200, dtype)
    whole = function(y, x)
    for count in ROW_COUNTS:
        rows = slice(7, 7 + count)
        np.testing.assert_array_equal(function(y[rows], x[rows]), whole[rows])


def test_missing_and_slightly_negative_rows_leave_their_neighbours_alone(build, dtype, function):
    y, x = labelled_rows(5, 9000, dtype)
    whole = function(y, x)
    x[100, 2], x[4000] = np.nan, [-1e-7, 0, 1, 0, 0]
    found = function(y, x, nan_policy="propagate")
    np.testing.assert_array_equal(
        np.delete(found, [100, 4000], 0), np.delete(whole, [100, 4000], 0)
    )
    np.testing.assert_array_equal(found[4000], function(y[4000:4001], x[4000:4001].clip(0))[0])


def test_the_thread_count_changes_no_bit(build, dtype):
    y, x = labelled_rows(7, 300_001, dtype)
    expected = om.crps(y, x, threads=1)
    oracles.assert_close(expected, oracles.crps(y, x), dtype)
    for threads in (2, 3, 16):
        np.testing.assert_array_equal(om.crps(y, x, threads=threads), expected)


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_first_bad_row_is_the_one_named(build, dtype, threads):
    y, x = labelled_rows(5, 400_000, dtype)
    for row in 399_999, 250_000, 131_072, 99_999, 64, 63, 0:
        if row % 2:
            x[row, 1] += 0.5
        else:
            y[row] = 5
        with pytest.raises(om.RowError) as error:
            om.crps(y, x, threads=threads)
        assert error.value.row == row


@pytest.mark.parametrize("classes", [5, 19, 131])
def test_a_bad_row_is_found_wherever_the_tiles_end(build, dtype, classes):
    y, good = labelled_rows(classes, 70, dtype)
    for count in range(1, len(y)):
        for row in {0, count // 2, count - 1}:
            x = good[:count].copy()
            x[row:, 0] += 0.5
            with pytest.raises(om.RowError) as error:
                om.crps(y[:count], x)
            assert error.value.row == row


@pytest.mark.parametrize("classes", [8193, 65_536])
def test_the_longest_scales_work(build, dtype, classes):
    y, x = np.array([0, 17, classes - 1, 5, 6]), oracles.mixed_rows(classes, 5, dtype)
    oracles.assert_close(om.crps(y, x), oracles.crps(y, x), dtype)
    assert om.ord_map(np.full((3, classes), 1 / classes, dtype))[2] == (classes - 1) // 2
    ends = np.zeros((1, classes), dtype)
    ends[0, [0, -1]] = 0.5
    oracles.assert_close(
        om.unimodality_deviation(ends), 0.5 * (1 - 1 / (classes - 1)) ** 0.5, dtype
    )


@pytest.mark.parametrize("classes", [2, 5, 8, 9, 16, 19])
def test_the_order_of_the_columns_changes_no_bit(build, dtype, function, classes):
    y, x = labelled_rows(classes, 700, dtype)
    order = np.roll(np.arange(classes), 1)
    for shuffled in oracles.layouts(x[:, order]):
        np.testing.assert_array_equal(function(y, shuffled, columns=order), function(y, x))
