"""A call that repeats an earlier one reuses its setup, and must still see what has changed."""

import numpy as np
import pandas as pd
import pytest

import ordmap_fast as om

P = np.array([[0.5, 0.25, 0.25], [0.25, 0.25, 0.5]])


def thrice(function, *arguments, **keywords):
    first, *later = (function(*arguments, **keywords) for _ in range(3))
    for result in later:
        assert type(result) is type(first)
        np.testing.assert_array_equal(result, first, strict=True)
    return first


def test_equal_labels_of_another_type_come_back_in_their_own(backend):
    for classes in [0, 1, 2], [0.0, 1.0, 2.0], np.array([0, 1, 2]), ("0", "1", "2"):
        decided = thrice(om.ord_map, P, classes=classes)
        np.testing.assert_array_equal(decided, np.array(classes)[:2], strict=True)


@pytest.mark.parametrize("container", [list, np.array])
def test_labels_changed_in_place_are_read_again(backend, container):
    classes, columns = container(["a", "b", "c"]), container(["a", "b", "c"])
    assert thrice(om.mode, P, classes=classes, columns=columns).tolist() == ["a", "c"]
    columns[0], columns[2] = "c", "a"
    assert thrice(om.mode, P, classes=classes, columns=columns).tolist() == ["c", "a"]


def test_a_changed_result_does_not_change_the_next(backend):
    thrice(om.ord_map, P, classes=["a", "b", "c"])
    om.ord_map(P, classes=["a", "b", "c"])[:] = "x"
    assert om.ord_map(P, classes=["a", "b", "c"]).tolist() == ["a", "b"]


def test_a_single_row_gives_a_scalar(backend):
    assert thrice(om.ord_map, P[1]).shape == ()
    assert thrice(om.ord_map, P[1], classes=["a", "b", "c"]) == "b"
    assert thrice(om.to_proba, P[1] * 4, kind="weights").tolist() == [0.25, 0.25, 0.5]


@pytest.mark.parametrize("dtype", ["int64", ">i8", "uint8", "float32", "U1", object])
def test_labels_of_any_type_meet_the_same_scale(backend, dtype):
    classes = ["3", "1", "2"] if dtype == "U1" else [3, 1, 2]
    scores = thrice(om.crps, np.array([3, 2]).astype(dtype), P, classes=classes)
    assert scores.tolist() == [0.3125, 0.3125]


def test_a_bad_row_is_named_however_often_good_ones_came(backend):
    thrice(om.crps, np.array([1, 2]), P, classes=[1, 2, 3])
    with pytest.raises(om.RowError, match="row 1"):
        om.crps(np.array([1, 4]), P, classes=[1, 2, 3])
    with pytest.raises(om.RowError, match="row 0"):
        om.crps(np.array([1, 2]), P * 2, classes=[1, 2, 3])


def test_missing_rows_give_null_labels_each_time(backend):
    x = np.vstack([P, np.full(3, np.nan)])
    decided = thrice(om.ord_map, x, classes=["a", "b", "c"], nan_policy="propagate")
    assert decided.tolist() == ["a", "b", None]


def test_an_array_does_not_inherit_from_a_frame_or_a_declared_order(backend):
    assert thrice(om.mode, pd.DataFrame(P, columns=[2, 1, 0])).tolist() == [2, 0]
    assert thrice(om.mode, P).tolist() == [0, 2]
    falling = pd.Categorical([2, 0], [2, 1, 0], ordered=True)
    assert thrice(om.crps, falling, P, columns=[2, 1, 0]).tolist() == [0.3125, 0.3125]
    assert thrice(om.crps, np.array([2, 0]), P).tolist() == [0.8125, 0.8125]


def test_mixed_float_types_do_not_loosen_later_ties(backend):
    row = np.array([[0.5 - 1e-7, 0.5 + 1e-7]])
    mixed = pd.DataFrame({0: row[:, 0], 1: row[:, 1].astype(np.float32)})
    assert thrice(om.ord_map, mixed).tolist() == [0]
    assert thrice(om.ord_map, pd.DataFrame(row)).tolist() == [1]


def test_axis_and_out_are_heeded_each_time(backend):
    square = np.array([[0.1, 0.9], [0.9, 0.1]]) * [[1], [20]]
    assert thrice(om.mode, square, kind="weights").tolist() == [1, 0]
    assert thrice(om.mode, square, kind="weights", axis=0).tolist() == [1, 1]
    for _ in range(3):
        out = np.empty(2, np.int8)
        assert om.mode(square, kind="weights", out=out) is out
        assert out.tolist() == [1, 0]


@pytest.mark.parametrize("container", [list, np.array])
def test_parameters_changed_in_place_are_read_again(backend, container):
    y, levels, weights = np.array([0, 2]), container([0.25, 0.75]), container([1.0, 0.0])
    loss = container([[0, 1, 1], [1, 0, 1], [1, 1, 0]])
    assert thrice(om.quantile, P, levels).tolist() == [[0, 1], [0, 2]]
    assert thrice(om.crps, y, P, threshold_weights=weights).tolist() == [0.25, 0.0625]
    assert thrice(om.bayes_decision, P, loss).tolist() == [0, 2]
    levels[0], weights[0], loss[2][0] = 0.5, 2, 9
    assert thrice(om.quantile, P, levels).tolist() == [[0, 1], [1, 2]]
    assert thrice(om.crps, y, P, True, weights).tolist() == [0.25, 0.0625]
    assert thrice(om.crps, y, P, False, weights).tolist() == [0.5, 0.125]
    assert thrice(om.bayes_decision, P, loss).tolist() == [1, 2]
