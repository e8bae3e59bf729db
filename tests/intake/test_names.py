"""What names say of the columns is used or refused, and each cure that is named works."""

import ast
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import ordmap_fast as om

L = ["low", "medium", "high"]


def one_row(names, row):
    return pd.DataFrame([row], columns=names)


def cures(call, *arguments, **keywords):
    """Return the keywords, with their values, that the call's error advises."""
    with pytest.raises(ValueError, match="pass") as caught:
        call(*arguments, **keywords)
    return [dict([part]) for part in caught.value.args[0].parts if not isinstance(part, str)]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["increase_prob", "decrease_prob", "stable_prob"], ["decrease", "stable", "increase"]),
        (["high.risk", "low.risk", "medium.risk"], ["low risk", "medium risk", "high risk"]),
        (["HighRisk", "LowRisk", "MediumRisk"], ["low risk", "medium risk", "high risk"]),
        (pd.MultiIndex.from_product([["value"], sorted(L)]), L),
        (["p_very_high", "p_low", "p_high"], ["low", "high", "very high"]),
        (["p_A+", "p_A-", "p_A"], ["A-", "A", "A+"]),
        (["p_A", "p_a", "p_b"], ["a", "b", "A"]),
        (["p_1", "p_-1", "p_0"], [-1, 0, 1]),
        (["p_03", "p_01", "p_02"], [1.0, 2.0, 3.0]),
        (["p_15", "p_1", "p_1_5"], [1, 1.5, 15]),
        (["v1.10", "v1.1", "v1.9"], ["1.1", "1.9", "1.10"]),
    ],
)
def test_a_class_with_the_same_text_around_it_is_matched(names, classes):
    frame = one_row(names, [0.7, 0.1, 0.2])
    assert om.ord_map(frame, classes=classes).tolist() == classes[2:]
    assert om.crps(classes[2:], frame, classes=classes).item() == pytest.approx(0.10)


def test_the_classes_in_order_may_come_in_other_words():
    frame = one_row(["1 star", "2 stars", "3 stars"], [0, 1, 0])
    assert om.mode(frame, classes=[1, 2, 3]).tolist() == [2]
    assert om.mode(frame, **cures(om.mode, frame)[1]).tolist() == [1]


def test_names_numbered_from_zero_are_taken_by_number():
    frame = pd.DataFrame(np.eye(11)).add_prefix("p").sort_index(axis=1)
    assert om.evaluate(range(11), frame).ord_map.mae == 0


@pytest.mark.parametrize("names", [[3, 4, 5, 6], ["p_3", "p_4", "p_5", "p_6"], [4, 3, 5, 6]])
def test_names_numbered_from_anything_else_get_both_cures(names):
    frame = one_row(names, [0, 0, 1, 0])
    assert [om.ord_map(frame, **cure).item() for cure in cures(om.ord_map, frame)] == [5, 2]
    assert om.entropy(frame).item() == 0


def test_labels_from_one_do_not_pass_for_indices():
    frame = pd.DataFrame(np.eye(5)[:4], columns=range(1, 6))
    cure, _ = cures(om.evaluate, [1, 2, 3, 4], frame)
    assert om.evaluate([1, 2, 3, 4], frame, **cure).ord_map.mae == 0


def test_an_id_before_numbered_columns_is_not_a_class():
    with pytest.raises(ValueError, match="not numbered 0 to 2"):
        om.mode(one_row(["id", "l0", "l1"], [9, 0, 1]), kind="logits")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_default_names_do_not_show_which_class_is_absent(frame):
    labels = [0, 1, 3, 4]
    with pytest.raises(ValueError, match="4 columns, but there are 5 classes: pass columns="):
        om.evaluate(labels, frame(np.eye(4)), classes=range(5))
    assert om.evaluate(labels, frame(np.eye(4)), classes=range(5), columns=labels).crps == 0


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, pl.DataFrame])
def test_an_unsorted_order_from_the_labels_alone_asks_for_columns(container):
    y, proba = pd.Categorical(sorted(L), L, ordered=True), container(np.eye(3))
    maes = [om.evaluate(y, proba, **cure).ord_map.mae for cure in cures(om.evaluate, y, proba)]
    assert maes == pytest.approx([0, 4 / 3])


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["1.75", "10", "2"], None),
        (["1.75", "10", "2"], list("abcd")),
        (["le_a", "le_c", "le_b"], list("abcd")),
    ],
)
def test_cumulative_columns_out_of_order_get_the_right_one(names, classes):
    frame = one_row(names, [0.25, 0.75, 0.5])
    with pytest.raises(ValueError, match="lowest first") as caught:
        om.to_proba(frame, kind="cdf", classes=classes, repair=True)
    order = ast.literal_eval(re.search(r"\[.*\]", str(caught.value))[0])
    assert_array_equal(om.to_proba(frame[order], kind="cdf", classes=classes), [[0.25] * 4])


@pytest.mark.parametrize("names", [[0, 1], ["le_2", "le_1"]])
def test_thresholds_follow_a_scale_that_falls(names):
    assert om.mode(one_row(names, [0.7, 0.9]), kind="cdf", classes=[2, 1, 0]).tolist() == [2]


def test_the_most_names_that_there_can_be_are_matched():
    names = [f"p_{index}" for index in reversed(range(65_536))]
    assert om.mode(pd.DataFrame(np.eye(1, 65_536), columns=names)).tolist() == [65_535]


@pytest.mark.parametrize(
    "convert",
    [
        pa.Table.from_pandas,
        lambda frame: pa.Table.from_pandas(frame.rename_axis("id")).to_reader(),
        lambda frame: pl.from_arrow(pa.Table.from_pandas(frame)),
        lambda frame: pytest.importorskip("narwhals").from_native(frame),
    ],
)
def test_a_stored_pandas_index_is_not_a_class(convert):
    frame = pd.DataFrame(np.eye(3), [20, 50, 10], list("abc"))
    assert list(np.asarray(om.mode(convert(frame), kind="logits"))) == [0, 1, 2]


@pytest.mark.parametrize(
    "wrap", [lambda tensors: tensors, lambda tensors: pa.table({"p": tensors})]
)
def test_the_last_axis_of_an_arrow_tensor_has_the_classes(wrap):
    picks = np.array([[2, 0], [1, 2]])
    logits = np.eye(3)[picks]
    permuted = pa.fixed_shape_tensor(pa.float64(), [3, 2], permutation=[1, 0])
    stored = pa.array(logits.swapaxes(1, 2).reshape(2, 6).tolist(), permuted.storage_type)
    for tensors in (
        pa.FixedShapeTensorArray.from_numpy_ndarray(logits),
        permuted.wrap_array(stored),
    ):
        assert_array_equal(om.mode(wrap(tensors), kind="logits"), picks)


@pytest.mark.parametrize("device", [11, 13])
def test_pinned_and_managed_memory_is_read_from_the_host(device):
    class Tensor:
        def __dlpack__(self, **options):
            return np.eye(2).__dlpack__(**options)

        def __dlpack_device__(self):
            return device, 0

    assert om.mode(Tensor()).tolist() == [0, 1]
