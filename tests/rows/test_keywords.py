"""`values`, `ignore_label`, and what `help` shows of the keywords."""

import inspect
import os
import pydoc
import subprocess
import sys
import typing

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

L = ["low", "medium", "high"]
P = np.array([[0.5, 0.125, 0.375], [0.125, 0.25, 0.625], [0.25, 0.5, 0.25]])
V = np.array([-1, 1, 9])
FUNCTIONS = [
    *(f for f in map(vars(om).get, om.__all__) if inspect.isfunction(f)),
    om.Profile.of,
]


def test_values_put_every_distance_in_their_units(backend):
    y, gaps = np.array([0, 2, 2]), abs(V[:, None] - V)
    energy = (P * gaps[y]).sum(axis=1) - np.einsum("ij,jk,ik->i", P, gaps, P) / 2
    assert_allclose(om.crps(y, P, values=V), energy)
    assert_allclose(om.crps(y, P, normalize=True, values=V), energy / 10)
    for loss, table in [("absolute", gaps), ("squared", gaps**2), ("zero_one", gaps > 0)]:
        assert_allclose(om.expected_loss(P, loss, values=V), P @ table)
        assert_array_equal(om.bayes_decision(P, loss, values=V), (P @ table).argmin(axis=1))
    report = om.evaluate(y, P, values=V)
    assert (report.crps, report.ord_map.mae, report.ord_map.mse) == pytest.approx(
        (energy.mean(), 8 / 3, 64 / 3)
    )
    assert report.ord_map.within_one == 1
    shares = om.evaluate(y, [[1 / 3, 0, 2 / 3]] * 3, values=V)
    assert shares.crps_skill == pytest.approx(0)


def test_numeric_classes_leave_distances_in_steps():
    assert om.crps([9], [[1, 0, 0]], classes=V) == 2


@pytest.mark.parametrize(
    "values",
    [{"high": 9, "low": -1, "medium": 1}, pd.Series(V, L).sort_index(), pd.Series(V), pl.Series(V)],
)
def test_values_that_name_their_classes_go_by_name(values):
    assert_allclose(om.mean(P, classes=L, values=values), P @ V)
    assert_allclose(om.mean(da.from_array(P, 2), classes=L, values=values), P @ V)


@pytest.mark.parametrize("values", [[0, 1], [0, 1, 1], [2, 1, 0], [0, 1, np.inf], L, {"low": 1}])
def test_values_must_rise_with_the_classes(values):
    with pytest.raises((TypeError, ValueError), match="values"):
        om.mean(P, classes=L, values=values)


def test_reports_in_different_units_do_not_add():
    with pytest.raises(ValueError, match="different values"):
        om.evaluate([0, 1, 2], P, values=V) + om.evaluate([0, 1, 2], P)


@pytest.mark.parametrize(
    ("y", "keywords"),
    [
        (np.array([0, 255, 2], "u1"), {"ignore_label": 255}),
        (np.array([0, 255, 2], "u1"), {"ignore_label": np.uint8(255)}),
        (np.array([0, -1, 2], "i1"), {"ignore_label": -1}),
        ([0, -100, 2], {"ignore_label": -100}),
        ([0, 2**31, 2], {"ignore_label": 2**31}),
        ([0, 1, 2], {"ignore_label": 1}),
        ([0.0, -999.0, 2.0], {"ignore_label": -999}),
        (np.array([0, -99.9, 2], "f4"), {"ignore_label": -99.9}),
        ([0, np.nan, 2], {"ignore_label": np.nan}),
        (pa.array([0, None, 2]), {"ignore_label": np.nan}),
        ([1, 0, 3], {"ignore_label": 0, "classes": [1, 2, 3]}),
        (np.array(["low", "?", "high"]), {"ignore_label": "?", "classes": L}),
        (pd.Categorical(["low", "?", "high"]), {"ignore_label": "?", "classes": L}),
        (pl.Series(["low", "?", "high"]), {"ignore_label": "?", "classes": L}),
        (np.array([0, "?", 2], object), {"ignore_label": "?"}),
    ],
)
@pytest.mark.parametrize("row", [P[1], np.nan, -7])
def test_an_ignored_row_is_left_out_whatever_it_holds(backend, y, keywords, row):
    proba = P.copy()
    proba[1] = row
    assert_array_equal(om.crps(y, proba, **keywords), [0.390625, np.nan, 0.625])
    report = om.evaluate(y, proba, [1, np.nan, 1], **keywords)
    assert (report.n, report.ignored, report.dropped, report.crps) == (2, 1, 0, 0.5078125)


@pytest.mark.parametrize("wrap", [np.asarray, lambda x: da.from_array(x, 1)])
def test_ignoring_a_label_does_not_excuse_an_image_of_nan(backend, wrap):
    y, logits = np.zeros((2, 4, 4), "u1"), np.zeros((2, 3, 4, 4), "f4")
    y[:, 0] = 255

    def evaluate():
        found = om.evaluate(y, wrap(logits), kind="logits", axis=1, ignore_label=255)
        return found if isinstance(found, om.Report) else found.compute()

    assert (evaluate().n, evaluate().ignored) == (24, 8)
    logits[1] = np.nan
    with pytest.raises(om.RowError, match="missing value"):
        evaluate()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_help_shows_every_keyword_and_the_result(function):
    parameters = inspect.signature(function).parameters
    assert "return" in typing.get_type_hints(function)
    if (
        parameters.keys() & {"proba", "x", "models"} and function is not om.scan
    ):  # It names columns.
        assert parameters.keys() >= om.Keywords.__annotations__.keys()
        assert "ignore_label: Leave out" in pydoc.render_doc(function)


def test_the_environment_may_be_a_plain_dictionary(monkeypatch):
    code = "import os; os.environ = dict(os.environ); import ordmap_fast as om; om.mode([1, 0])"
    subprocess.run([sys.executable, "-c", code], check=True)
    om.mode(P)
    monkeypatch.setattr(os, "environ", {"ORDMAP_BACKEND": "abacus"})
    with pytest.raises(ValueError, match="abacus"):
        om.mode(P)
