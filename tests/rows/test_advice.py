"""Input of another sort gets advice that fits it, and following that gives the right result."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

L = ["low", "medium", "high"]
P = np.array([[0.25, 0.25, 0.5], [0.5, 0.25, 0.25]])


@pytest.mark.parametrize(("label", "classes"), [(1.33, [1, 2, 3]), (34.398, None)])
def test_a_label_between_classes_is_to_be_binned_and_not_ignored(label, classes):
    with pytest.raises(om.RowError, match=r"digitize.*fine enough") as caught:
        om.crps([label], P[:1], classes=classes)
    assert "ignore_label" not in str(caught.value)
    assert om.crps(np.digitize([label], [1, 50]), P[:1]).item() == 0.3125
    assert om.crps([label], P[:1], classes=[1, label, 50]).item() == 0.3125


def test_decimal_odds_get_no_kind_that_would_score_them_as_they_are():
    odds = 1 / (P * 1.05)
    with pytest.raises(om.RowError, match="decimal odds: take 1 / proba") as caught:
        om.crps([2, 0], odds)
    assert "kind" not in str(caught.value)
    assert_allclose(om.crps([2, 0], 1 / odds / (1 / odds).sum(axis=1, keepdims=True)), 0.3125)
    with pytest.raises(om.RowError, match=r"counts.*or if they are decimal odds"):
        om.crps([2, 0], 1 / P)


def test_a_dataset_is_to_become_one_variable():
    dataset = xr.Dataset({name: ("time", column) for name, column in zip(L, P.T, strict=True)})
    with pytest.raises(TypeError, match=r"Dataset.*one of them.*to_dataarray"):
        om.mode(dataset, classes=L)
    proba = dataset.to_dataarray("class").transpose(..., "class")
    assert om.mode(proba, classes=L).values.tolist() == ["high", "low"]


def test_votes_as_labels_get_the_recipe_for_several_raters():
    votes = np.array([[0, 1, 2], [3, 0, 0]])
    with pytest.raises(ValueError, match=r"several raters.*np.tile\(np.arange\(3\), len\(votes"):
        om.evaluate(votes, P)
    labels, proba = np.tile(np.arange(3), len(votes)), np.repeat(P, 3, axis=0)
    # Each of the six votes has the CRPS 1/16 + 1/4.
    assert om.evaluate(labels, proba, np.ravel(votes)).crps == pytest.approx(0.3125)


@pytest.mark.parametrize(
    ("dim", "coordinate", "classes", "times"),
    [
        ("class", L, None, None),
        ("class", [0, 1, 2], None, np.arange(600)),
        ("grade", L, None, None),
        ("grade", [0, 1, 2], None, pd.date_range("2020", periods=600)),
        ("grade", [1, 2, 3], [1, 2, 3], np.arange(600)),
        ("grade", ["p_low", "p_medium", "p_high"], L, None),
    ],
)
def test_an_xarray_with_its_classes_first_asks_for_dim(dim, coordinate, classes, times):
    picks = np.arange(600) % 3
    coords = {dim: coordinate} | ({} if times is None else {"time": times})
    logits = xr.DataArray(5 * np.eye(3)[picks].T, coords, [dim, "time"])
    with pytest.raises(ValueError, match=f'pass dim="{dim}"'):
        om.mode(logits, kind="logits", classes=classes)
    expected = picks if classes is None else np.take(classes, picks)
    assert_array_equal(om.mode(logits, kind="logits", classes=classes, dim=dim), expected)
    assert_array_equal(om.mode(logits.T, kind="logits", classes=classes), expected)


def test_named_rows_of_an_xarray_are_not_taken_for_classes():
    logits = xr.DataArray(np.eye(5)[[4, 1]], {"station": ["Oslo", "Bergen"]}, ["station", "bin"])
    assert om.mode(logits, kind="logits").values.tolist() == [4, 1]
