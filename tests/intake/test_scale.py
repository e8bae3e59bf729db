"""Which classes there are, and which column holds each."""

import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]
ROW = [0.125, 0.25, 0.625]
CALLS = [
    lambda y, p, **k: om.ord_map(p, **k),
    lambda y, p, **k: om.mode(p, **k),
    lambda y, p, **k: om.quantile(p, [0.25, 0.75], **k),
    lambda y, p, **k: om.bayes_decision(p, "squared", **k),
    lambda y, p, **k: om.expected_loss(p, np.tri(len(k["classes"])), **k),
    lambda y, p, **k: om.entropy(p, **k),
    lambda y, p, **k: om.unimodality_deviation(p, **k),
    lambda y, p, **k: om.project_unimodal(p, **k),
    lambda y, p, **k: om.is_unimodal(p, **k),
    lambda y, p, **k: om.to_proba(p, **k),
    om.crps,
    om.brier,
    om.log_loss,
]


@given(
    order=st.sampled_from([3, 4, 40]).flatmap(lambda k: st.permutations(range(k))),
    absent=st.integers(0, 2),
    kind=st.sampled_from(["proba", "weights", "logits"]),
    layout=st.sampled_from([np.ascontiguousarray, np.asfortranarray]),
)
def test_permuting_columns_and_leaving_out_empty_ones_changes_nothing(order, absent, kind, layout):
    held, rng = order[min(absent, len(order) - 1) :], np.random.default_rng(0)
    classes = np.array([f"grade {index}" for index in range(len(order))])
    values = np.zeros((37, len(order)))
    values[:, held] = rng.multinomial(20, np.ones(len(held)) / len(held), 37) / 20
    if kind == "logits":
        values = np.log(values, out=np.full_like(values, -np.inf), where=values > 0)
    labels, keywords = rng.choice(classes, 37), {"classes": classes, "kind": kind}
    for call in CALLS:
        got = call(labels, layout(values[:, held]), columns=classes[held], **keywords)
        expected = call(labels, values, **keywords)
        if got.dtype.kind == "f":
            assert_allclose(got, expected, rtol=1e-12, atol=1e-12)
        else:
            assert_array_equal(got, expected)


def read(names, frame=pd.DataFrame, **keywords):
    """Return ROW, given under `names`, in scale order."""
    columns = {name: [value] for name, value in zip(names, ROW, strict=True)}
    return np.asarray(om.to_proba(frame(columns), **keywords))[0].tolist()


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_named_for_classes_are_matched_by_name(frame):
    assert read(["high", "low", "medium"], frame, classes=L) == [0.25, 0.625, 0.125]
    assert read(["3", "1", "2"], frame, classes=[1, 2, 3]) == [0.25, 0.625, 0.125]
    assert read(["2", "0", "1"], frame) == [0.25, 0.625, 0.125]
    assert read(L, frame, classes=["none", *L]) == [0, *ROW]


def test_an_xarray_is_matched_by_its_coordinates():
    proba = xr.DataArray(np.c_[ROW], {"grade": L[::-1]}, ["grade", "row"])
    assert om.to_proba(proba, classes=L, axis=0).values.tolist() == [ROW[::-1]]


def test_a_loss_matrix_in_a_frame_is_matched_by_name():
    loss = pd.DataFrame(np.arange(9).reshape(3, 3), L, L)
    risks = om.expected_loss(ROW, loss.loc[sorted(L), L[::-1]], classes=L)
    assert risks.tolist() == (ROW @ loss.to_numpy()).tolist()
    assert om.bayes_decision(ROW, loss[L[::-1]], classes=L) == "low"


def test_columns_beside_those_of_the_classes_are_named():
    with pytest.raises(ValueError, match=re.escape("the columns ['id'] of proba are not classes")):
        read(["low", "high", "id"], classes=["low", "high"])


def test_an_error_counts_columns_as_they_were_given():
    frame = pd.DataFrame({"high": [0.5, np.nan], "low": [0.5, 0.5], "medium": [0.0, 0.5]})
    with pytest.raises(om.RowError, match=re.escape("row 1, column 0: [nan, 0.5, 0.5]")):
        om.ord_map(frame, classes=L)


def test_a_series_that_is_one_row_is_matched_by_its_index():
    assert om.mode(pd.Series(ROW, ["high", "medium", "low"]), classes=L) == "low"


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["p_low", "p_medium", "p_high"], L),
        ([0, 1, 2], [1, 2, 3]),
        (["0", "1", "2"], [1, 2, 3]),
        (["p0", "p1", "p2"], [1, 2, 3]),
    ],
)
def test_names_that_are_the_classes_or_count_the_columns_are_taken_in_order(names, classes):
    assert read(names, classes=classes) == ROW


@pytest.mark.parametrize(
    ("names", "classes"),
    [
        (["high", "low", "med"], L),
        (["low", "med", "high"], L),
        (["phigh", "plow", "pmed"], L),
        (["p_high", "q_low", "r_medium"], L),
        (["high", "low", "medium"], ["low risk", "medium risk", "high risk"]),
        (["z", "y", "x"], L),
        ([2, 1, 7], [1, 2, 3]),
        (["p2", "p3", "p4"], [1, 2, 3]),
        (["p2", "p0", "p1"], L),
    ],
)
def test_names_that_are_not_the_classes_are_an_error(names, classes):
    with pytest.raises(ValueError, match="pass columns="):
        read(names, classes=classes)
    assert read(names, classes=classes, columns=classes[::-1]) == ROW[::-1]


def test_columns_overrules_the_names():
    assert read(L, classes=L, columns=L[::-1]) == ROW[::-1]


@pytest.mark.parametrize(
    "classes",
    [
        tuple(L),
        np.array(L),
        pd.Index(L),
        pd.Series(L),
        pd.CategoricalDtype(L, ordered=True),
        pl.Series(L),
        pl.Enum(L),
        pa.array(L),
    ],
)
def test_classes_come_in_any_ordered_container(classes):
    assert om.evaluate(None, [ROW], classes=classes).classes == tuple(L)


def test_a_scale_is_read_anew_after_it_changes():
    classes = [0, 1, 2]
    assert om.mode([ROW], classes=classes).tolist() == [2]
    classes[2] = 5
    assert om.mode([ROW], classes=classes).tolist() == [5]
    assert om.mode([ROW], classes=[0.0, 1.0, 5.0]).dtype == float


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"classes": set(L)}, "a sequence of labels, in order"),
        ({"classes": "abc"}, "a sequence of labels, in order"),
        ({"classes": 3}, "a sequence of labels, in order"),
        ({"classes": pd.CategoricalDtype(L)}, "unordered categorical"),
        ({"classes": ["a", "b", "a"]}, "the duplicate 'a'"),
        ({"classes": ["a", None, "c"]}, "a missing label"),
        ({"classes": [[1], [2], [3]]}, "a flat sequence"),
        ({"classes": np.eye(3)}, "a flat sequence"),
        ({"classes": L[:2]}, "3 columns, but there are 2 classes"),
        ({"classes": L, "kind": "corn"}, "needs 2 columns for 3 classes"),
        ({"classes": L, "columns": L[:2]}, "columns lists 2 classes, but proba has 3"),
        ({"classes": L, "columns": ["low", "med", "high"]}, "column 'med' is not one of"),
        ({"columns": L}, "an order is never guessed"),
        ({"columns": [2, 1, 0], "kind": "corn"}, "columns= cannot apply"),
    ],
)
def test_a_scale_that_does_not_fit_is_an_error(keywords, words):
    with pytest.raises((TypeError, ValueError), match=re.escape(words)):
        om.ord_map([ROW], **keywords)


def test_a_loss_frame_whose_names_come_in_two_orders_needs_the_classes():
    loss, frame = pd.DataFrame(np.arange(9).reshape(3, 3), L, L), pd.DataFrame([ROW], columns=L)
    assert om.expected_loss(frame, loss).to_numpy().tolist() == [(ROW @ loss.to_numpy()).tolist()]
    for proba, table in (ROW, loss[sorted(L)]), (frame[sorted(L)], loss):
        with pytest.raises(ValueError, match="an order is never guessed"):
            om.expected_loss(proba, table)
    with pytest.raises(ValueError, match="loss has shape"):
        om.expected_loss(frame, loss.iloc[:2, :2], classes=L)


@pytest.mark.parametrize("classes", [[0.5, 2**60 + 1], [-1, 2**63]])
def test_a_decision_is_its_label_to_the_last_digit(classes):
    assert repr(om.ord_map(np.eye(2), classes=classes).tolist()) == repr(classes)
