"""What names say of the columns is used or refused, and each cure that is named works."""

import ast
import re
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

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
        (["+1", "-1", "0"], [-1, 0, 1]),
        (["+1", "-1", "0"], ["-1", "0", "1"]),
        (["1", "-1", "0"], ["-1", "0", "+1"]),
        (["p0", "p-2", "p-1"], [-2, -1, 0]),
        (["p-3", "p-1", "p-2"], [1, 2, 3]),
        (["03", "01", "2.0"], ["1", "2", "3"]),
        (["p_urgent", "p_non_urgent", "p_semiurgent"], ["non-urgent", "semi-urgent", "urgent"]),
        (["p_stage_3", "p_stage_1", "p_stage_2"], ["stage-1", "stage-2", "stage-3"]),
        (["p_eleve", "p_faible", "p_modere"], ["faible", "modéré", "élevé"]),
        (["10+_prob", "8_prob", "9_prob"], ["8", "9", "10+"]),
        (["10+_prob", "8_prob", "9_prob"], [8, 9, 10]),
        (["10+_prob", "0-4_prob", "5-9_prob"], ["0-4", "5-9", "10+"]),
        (["p_4+", "p_4-", "p_4"], ["4-", "4", "4+"]),
        (["3 stars", "1 star", "2 stars"], [1, 2, 3]),
        (["3 Sterne", "1 Stern", "2 Sterne"], [1, 2, 3]),
        (["h24_1.50", "h24_0.50", "h24_1.00"], [0.5, 1, 1.5]),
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
        lambda frame: pa.Table.from_pandas(frame).to_struct_array(),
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


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["hi", "lo", "med"], L),
        (["p_hi", "p_lo", "p_mid"], L),
        (["H", "L", "M"], L),
        (sorted(L), ["L", "M", "H"]),
        (["1", "2", "3"], ["2 stars", "3 stars", "1 star"]),
        (["lo", "med", "hi"], L),
        (list("abc"), ["bad", "average", "good"]),
        (["p10", "p20", "p30"], L),
    ],
)
def test_words_that_are_not_the_classes_are_refused(names, classes):
    frame = one_row(names, [0.7, 0.1, 0.2])
    with pytest.raises(ValueError, match="pass columns="):
        om.mode(frame, classes=classes)
    assert om.mode(frame, classes=classes, columns=np.roll(classes, 1)).item() == classes[2]


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["lo", "med", "hi"], None),
        (["XL", "2XL", "3XL"], None),
        (["1", "2", "3"], ["1 star", "2 stars", "3 stars"]),
        (["0-5", "5-10", "10-20"], None),
        (["<6 months", "6-12 months", "1-2 years"], None),
    ],
)
def test_counting_names_and_words_without_a_scale_are_taken_in_order(names, classes):
    row = [0.25, 0.125, 0.625]
    assert_array_equal(om.to_proba(one_row(names, row), classes=classes), [row])


@pytest.mark.parametrize("names", [[True, False], ["TRUE", "FALSE"], ["p_true", "p_false"]])
@pytest.mark.parametrize("classes", [None, [0, 1], [False, True]])
def test_true_is_the_class_one(names, classes):
    assert om.crps([True], one_row(names, [0.75, 0.25]), classes=classes).item() == 0.0625


def test_ranges_that_were_sorted_as_text_ask_for_the_classes():
    frame = one_row(["0-5", "10-20", "5-10"], [0, 1, 0])
    with pytest.raises(ValueError, match="pass classes="):
        om.mean(frame)
    assert om.mean(frame, classes=["0-5", "5-10", "10-20"]).item() == 2


def test_the_columns_of_two_models_are_not_one_scale():
    with pytest.raises(ValueError, match="repeat a name"):
        om.mode(one_row(["p0", "p1"] * 2, [0, 1, 2, 3]), kind="logits")


@pytest.mark.parametrize(
    "row",
    [
        pd.Series([0.7, 0.1, 0.2], sorted(L)),
        namedtuple("Row", sorted(L))(0.7, 0.1, 0.2),
        xr.DataArray([0.7, 0.1, 0.2], {"grade": sorted(L)}),
    ],
)
def test_rows_in_a_list_keep_their_names(row):
    assert om.ord_map(row, classes=L) == "high"
    for rows in ([row, None], pd.Series(np.fromiter([row, None], object))):
        assert_allclose(
            om.crps(["high"] * 2, rows, classes=L, nan_policy="propagate"), [0.1, np.nan]
        )


def test_series_in_a_list_may_each_name_their_own_classes():
    votes = [pd.Series(row).value_counts() for row in (["high", "high", "low"], ["medium"])]
    assert_allclose(om.to_proba(votes, kind="weights", classes=L), [[1 / 3, 0, 2 / 3], [0, 1, 0]])
    with pytest.raises(om.RowError, match="row 1: does not name its classes"):
        om.mode([votes[0], [1, 2]], kind="weights", classes=L)


@pytest.mark.parametrize(
    ("names", "classes", "held"),
    [
        (["home_win_prob", "draw_prob", "away_win_prob"], ["A", "D", "H"], ["H", "D", "A"]),
        (["p_B", "p_B_minus", "p_B_plus"], ["B-", "B", "B+"], ["B", "B-", "B+"]),
        (["0-5", "10-20", "5-10"], L, ["low", "high", "medium"]),
        (["A", "D", "N"], ["disagree", "neutral", "agree"], ["agree", "disagree", "neutral"]),
    ],
)
def test_the_error_for_other_words_prints_the_columns_to_pass(names, classes, held):
    frame = one_row(names, [0.125, 0.25, 0.625])
    (as_they_stand,) = cures(om.mode, frame, classes=classes)
    assert om.mode(frame, classes=classes, **as_they_stand).item() == classes[2]
    assert om.mode(frame, classes=classes, columns=held).item() == held[2]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_default_names_beside_classes_that_fall_are_not_read_either_way(frame):
    row, classes = np.eye(4)[:1], [3, 2, 1, 0]
    assert om.mode(row, classes=classes).item() == 3
    found = cures(om.mode, frame(row), classes=classes)
    assert [int(om.mode(frame(row), classes=classes, **cure)[0]) for cure in found] == [0, 3]


def test_sizes_without_a_scale_are_words():
    frame = pd.DataFrame(np.eye(5), columns=["S", "M", "L", "XL", "2XL"])
    assert om.evaluate(range(5), frame).crps == 0


@pytest.mark.parametrize(
    "names",
    [
        "A1 A2 B1 B2 C1 C2",
        "p_A1 p_A2 p_B1 p_B2",
        "A2 B1 B2 C1",
        "Baa3 Baa2 Baa1 A3 A2 A1",
        "Aaa Aa1 Aa2 Aa3 A1 A2 A3",
        "down_2 down_1 flat up_1 up_2",
    ],
)
def test_grades_within_words_are_words(names):
    size = len(names.split())
    assert om.evaluate(range(size), pd.DataFrame(np.eye(size), columns=names.split())).crps == 0


@pytest.mark.parametrize(
    "names",
    [
        "p1 p2 p3 id",
        "p3 p2 p1 other",
        "x1 p0 p1 p2",
        "p1 p10 p2 top1",
        "a0 a1 b0 b1",
        "age0-5 age10-20 age5-10",
        "11-20 <10 >20",
    ],
)
def test_numbers_that_count_classes_among_other_names_are_refused(names):
    with pytest.raises(ValueError, match="not numbered 0 to"):
        om.mode(pd.DataFrame(np.eye(len(names.split())), columns=names.split()))


@pytest.mark.parametrize("classes", [None, range(3)])
@pytest.mark.parametrize("first", ["index", "prob"])
def test_columns_of_classes_beside_sorted_scores_are_refused(first, classes):
    both = {"index": [2, 1, 0], "prob": [0.7, 0.2, 0.1]}
    parts = [first, *both.keys() - {first}]
    frame = pd.DataFrame([{f"{part}_{k}": both[part][k] for part in parts for k in range(3)}])
    with pytest.raises(ValueError, match="columns"):
        om.mode(frame, kind="weights", classes=classes)


@pytest.mark.parametrize(
    ("names", "classes", "found"),
    [
        (["0_prob", "1_prob", "10+_prob", "id"], None, [0, 1, 10]),
        (["0_prob", "1_prob", "10+_prob", "id"], ["0", "1", "10+"], ["0", "1", "10+"]),
        (["-1", "0", "+1", "y"], None, [-1, 0, 1]),
        (["1 star", "2 stars", "3 stars", "y"], None, [1, 2, 3]),
        (["P_eleve", "p_non_urgent", "y"], ["non-urgent", "élevé"], ["élevé", "non-urgent"]),
    ],
)
def test_column_sets_spell_classes_by_the_same_rule(names, classes, found):
    assert om.column_sets(names, classes) == [dict(zip(names[:-1], found, strict=True))]


def test_a_loss_frame_of_other_words_is_refused_with_a_cure_of_its_own():
    loss = pd.DataFrame(1 - np.eye(3), list("abc"), list("abc"))
    with pytest.raises(ValueError, match=r"of loss .* plain array"):
        om.bayes_decision([0.4, 0.3, 0.3], loss, classes=L)
    assert om.bayes_decision([0.4, 0.3, 0.3], loss.to_numpy(), classes=L) == "low"


def test_a_single_column_is_read_by_its_name():
    assert om.mode(one_row(["high"], [1.0]), classes=L).item() == "high"
