"""Losses, values and threshold weights that name their classes go by those names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import ordmap_fast as om

L = ["low", "medium", "high"]
S = sorted(L)
ROW = [0.125, 0.25, 0.625]
LOSS = pd.DataFrame(np.arange(9.0).reshape(3, 3), L, L)


def test_a_loss_in_an_xarray_goes_by_its_coordinates():
    loss = xr.DataArray(LOSS.loc[S, S].to_numpy(), {"true": S, "decided": S})
    assert om.expected_loss(ROW, loss, classes=L).tolist() == [4.5, 5.5, 6.5]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_loss_that_names_only_its_columns_must_be_in_order(frame):
    with pytest.raises(ValueError, match="only one of its axes"):
        om.expected_loss(ROW, frame(LOSS[S].to_dict("list")), classes=L)
    assert om.expected_loss(ROW, frame(LOSS.to_dict("list")), classes=L).tolist() == [4.5, 5.5, 6.5]


@pytest.mark.parametrize("named", [dict, pd.Series, lambda own: xr.DataArray(pd.Series(own))])
def test_values_and_threshold_weights_go_by_name(named):
    assert om.mean(ROW, classes=L, values=named({"high": 8, "low": 0, "medium": 4})) == 6
    for weights in ({"medium": 1, "low": 0}, {"high": 1, "medium": 0}):
        assert om.crps("high", ROW, threshold_weights=named(weights), classes=L) == 0.375**2
    with pytest.raises(ValueError, match="give it those names, or none"):
        om.crps("high", ROW, threshold_weights=named({"b": 1, "a": 0}), classes=L)


def test_a_summary_refuses_an_xarray_whose_classes_lie_along_another_dimension():
    proba = xr.DataArray(np.full((3, 3), 1 / 3), {"grade": L}, ["grade", "row"])
    with pytest.raises(ValueError, match="dim="):
        om.evaluate(None, proba, classes=L)
    assert om.evaluate(None, proba, classes=L, dim="grade").n == 3


def test_a_function_can_be_handed_to_polars_as_it_is():
    frame = pl.DataFrame({"p": [[0.5, 0.5]]})
    assert frame.select(pl.col("p").map_batches(om.entropy, pl.Float64)).item() == 1


def test_a_default_index_names_the_classes_only_where_those_are_its_numbers():
    assert om.mean(ROW, classes=L, values=pd.Series([0, 4, 8])) == 6
    assert om.mean(ROW, classes=[2, 1, 0], values=pd.Series([8, 4, 0])) == 6
