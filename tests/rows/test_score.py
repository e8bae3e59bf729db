"""`score` gives what its functions give, under the names of the command's columns."""

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from tests.kernels import oracles

L = ["low", "medium", "high"]
P = np.array([[0.5, 0.125, 0.375], [0.125, 0.25, 0.625], [0.25, 0.5, 0.25]])
EXPECTED = {
    "ord_map": ["low", "high", "medium"],
    "crps": [0.390625, 0.15625, 0.625],
    "quantile_0.2": ["low", "medium", "low"],
    "is_unimodal": [False, True, True],
    "exceedance_high": [0.375, 0.625, 0.25],
}
ASKED = {"outputs": ["ord_map", "crps", "quantile", "is_unimodal"], "q": 0.2, "at_least": "high"}
Y = ["low", "high", "high"]
OUTPUTS = {
    "ord_map": {},
    "mode": {},
    "quantile": {"q": [0.1, 0.9]},
    "interval": {"coverage": 0.8},
    "is_unimodal": {},
    "unimodality_deviation": {},
    "project_unimodal": {},
    "crps": {"normalize": True, "threshold_weights": [1, 0, 0.5, 1]},
    "brier": {},
    "log_loss": {"eps": 1e-3},
    "entropy": {"base": 10},
    "bayes_decision": {"loss": "squared"},
    "expected_loss": {"loss": "squared"},
    "to_proba": {},
    "mean": {},
    "variance": {},
    "exceedance": {"at_least": [4, 1]},
}


def check_against_the_functions(names, y, x, **keywords):
    arguments = {key: value for name in names for key, value in OUTPUTS[name].items()}
    found = om.score(y, x, names, **arguments, **keywords)
    alone = [
        getattr(om, name)(*[y] * (name in ("crps", "brier", "log_loss")), x, **own, **keywords)
        for name, own in zip(names, map(OUTPUTS.get, names), strict=True)
    ]
    columns = [column for each in alone for column in each.reshape(len(x), -1).T]
    for (name, own), expected in zip(found.items(), columns, strict=True):
        assert own.dtype == expected.dtype, name
        assert_allclose(own, expected, 2e-5, 2e-5, err_msg=name)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("kind", ["proba", "logits", "cdf", "corn"])
def test_every_output_is_that_of_its_function_also_beside_missing_rows(backend, kind, dtype):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 5, 150).astype(float)
    x = oracles.as_kind(rng.dirichlet(np.ones(5), 150), kind).astype(dtype)
    x[[3, 149], 1], y[70] = np.nan, np.nan
    check_against_the_functions(list(OUTPUTS), y, x, kind=kind, nan_policy="propagate")


@given(st.lists(st.sampled_from(list(OUTPUTS)), min_size=1, max_size=5, unique=True))
def test_any_outputs_come_in_the_order_asked_for(names):
    check_against_the_functions(names, np.arange(99) % 5, oracles.mixed_rows(5, 99, "f4"))


def test_the_default_outputs_depend_on_the_labels_and_the_calibration():
    plain = ["ord_map", "unimodality_deviation"]
    assert list(om.score(None, P)) == plain
    assert list(om.score([0, 2, 2], P, loss="squared")) == [*plain, "crps", "bayes_decision"]
    calibration = om.calibrate([0, 2, 2] * 20, np.tile(P, (20, 1)), None, coverage=0.5)
    assert list(om.score(None, P, calibration=calibration)) == [*plain, "lower", "upper"]


@pytest.mark.parametrize(
    ("proba", "container"),
    [
        (P, dict),
        (P.tolist(), dict),
        (pd.DataFrame(P, [7, 7, 5], L).sort_index(axis=1), pd.DataFrame),
        (pd.Series(list(P), [7, 7, 5]), pd.DataFrame),
        (pl.DataFrame(P, L), pl.DataFrame),
        (pl.Series(P), pl.DataFrame),
        (pa.table(dict(zip(L, P.T, strict=True))), pa.Table),
        (pa.array(P.tolist()), pa.Table),
    ],
)
def test_the_result_is_a_frame_of_the_inputs_library(backend, proba, container):
    found = om.score(Y, proba, **ASKED, classes=L)
    assert type(found) is container
    assert {name: np.asarray(found[name]).tolist() for name in EXPECTED} == EXPECTED
    if container is pd.DataFrame:
        assert found.index.tolist() == [7, 7, 5]
        assert found["ord_map"].dtype == pd.CategoricalDtype(L, ordered=True)


def test_each_result_has_the_shape_of_the_rows(backend):
    images = om.score([[0, 2, 2]] * 2, [P.T, P.T], q=[0.2, 0.9], axis=1)
    assert {column.shape for column in images.values()} == {(2, 3)}
    assert_array_equal(images["crps"], [EXPECTED["crps"]] * 2)
    assert om.score("low", P[0], **ASKED, classes=L) == {k: v[0] for k, v in EXPECTED.items()}
    assert {column.shape for column in om.score([], P[:0], q=0.5).values()} == {(0,)}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_row_without_a_label_keeps_its_decision(backend, frame):
    proba = frame(dict(zip(L, np.r_[P[:2], [[np.nan] * 3]].T, strict=True)))
    for y, keywords in [
        (["low", None, "low"], {"nan_policy": "propagate"}),
        (["low", "void", "void"], {"ignore_label": "void"}),
    ]:
        found = om.score(y, proba, classes=L, **keywords)
        assert_array_equal(found["crps"], [0.390625, np.nan, np.nan])
        assert list(found["ord_map"][:2]) == ["low", "high"]
        assert pd.isna(found["ord_map"][2])


def test_dask_input_gives_lazy_columns_of_the_same_names():
    frame = dd.from_pandas(pd.DataFrame(P, columns=L).assign(y=Y), 2)
    lazy = om.score(frame["y"], frame[L], **ASKED, classes=L)
    assert lazy.dtypes.equals(lazy.compute().dtypes)
    assert lazy.compute().to_dict("list") == EXPECTED
    (found,) = dask.compute(om.score(Y, da.from_array(P, 2), **ASKED, classes=L))
    assert {name: column.tolist() for name, column in found.items()} == EXPECTED


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"outputs": ["median"]}, "'median' is not one of"),
        ({"outputs": [om.mode]}, "is not one of"),
        ({"outputs": []}, "lists no function"),
        ({"outputs": {"mode", "mean"}}, "in order"),
        ({"outputs": "quantile"}, "needs q="),
        ({"outputs": "interval"}, "needs coverage="),
        ({"outputs": "brier"}, "brier needs labels"),
        ({"q": [0.5, 0.5]}, "two results would be called 'quantile_0.5'"),
        ({"out": np.empty(3)}, "out is for one result"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        om.score(None, P, **arguments)


def test_a_tuple_is_one_class_where_the_scale_has_it():
    classes = [(0, 1), (1, 5), (5, 9)]
    found = om.score(None, P, "exceedance", at_least=(5, 9), classes=classes)
    assert_array_equal(found["exceedance_(5, 9)"], P[:, 2])
