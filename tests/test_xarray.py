"""An xarray gives an xarray with its coordinates, which is lazy if it was."""

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ordmap_fast as om

L = ["low", "medium", "high"]
COORDS = {"time": [1, 2], "site": ["a", "b"], "height": ("site", [5, 9]), "model": "m"}
ROWS = np.array([[[0.5, 0.25, 0.25], [0, 0.25, 0.75]], [[0.25, 0.5, 0.25], [1, 0, 0]]])
ON_SCALE = xr.DataArray(ROWS, COORDS | {"grade": L}, ["time", "site", "grade"])
FORECAST = ON_SCALE.sel(grade=sorted(L)).transpose("time", "grade", "site").assign_attrs(units="1")
OBSERVED = xr.DataArray(["high", "low"], {"site": ["b", "a"]})
CRPS = [[0.3125, 0.0625], [0.625, 2]]
KEYWORDS = {"dim": "grade", "classes": L}


def on_rows(values, name):
    return xr.DataArray(values, COORDS, ["time", "site"], name)


def not_computing():
    def refuse(*_, **__):
        raise AssertionError("computed")

    return dask.config.set(scheduler=refuse)


@pytest.fixture(params=[False, True], ids=["eager", "lazy"])
def call(request):
    """Call a function on the forecast, and check that it is as lazy as that is."""

    def call(function, *labels, proba=FORECAST, **keywords):
        with not_computing():
            given = proba.copy(data=da.from_array(proba.values, 1)) if request.param else proba
            result = function(*labels, given, **KEYWORDS | keywords)
        assert dask.is_dask_collection(result) == request.param
        return dask.compute(result, scheduler="sync")[0]

    return call


def test_a_result_has_the_coordinates_of_the_rows(call):
    xr.testing.assert_identical(call(om.crps, OBSERVED), on_rows(CRPS, "crps"))
    medians = on_rows([["low", "high"], ["medium", "low"]], "ord_map")
    xr.testing.assert_identical(call(om.ord_map), medians)
    xr.testing.assert_identical(call(om.ord_map, dim=None, axis=1), medians)


def test_a_last_axis_is_a_dimension_with_a_coordinate(call):
    xr.testing.assert_identical(call(om.to_proba), ON_SCALE)
    assert call(om.quantile, q=[0.1, 0.9]).sel(time=1, site="b", quantile=0.1) == "medium"
    assert call(om.interval, coverage=0.8).sel(time=1, site="a", interval="upper") == "high"
    assert call(om.exceedance, at_least=L[1:]).sel(time=2, site="a", exceedance="medium") == 0.75
    with pytest.raises(ValueError, match="'quantile', which proba has too"):
        call(om.quantile, proba=FORECAST.rename(time="quantile"), q=[0.5])


def test_score_gives_a_dataset(call):
    result = call(om.score, OBSERVED, outputs=["crps"], q=0.9)
    assert list(result) == ["crps", "quantile_0.9"]
    xr.testing.assert_identical(result["crps"], on_rows(CRPS, "crps"))


def test_one_row_gives_an_xarray_without_dimensions(call):
    row = FORECAST.sel(time=1, site="b")
    result = call(om.crps, OBSERVED.sel(site="b"), proba=row)
    xr.testing.assert_identical(result, on_rows(CRPS, "crps").sel(time=1, site="b"))
    assert call(om.ord_map, proba=row).item() == "high"


def test_stacked_rows_keep_their_index(call):
    stacked = FORECAST.stack(row=["time", "site"])
    result = call(om.crps, ["low", "high"] * 2, proba=stacked)
    assert result.unstack().values.tolist() == CRPS


def test_summaries_align_labels_weights_and_groups(call):
    weights = xr.DataArray([0, 1], {"time": [2, 1]})
    reports = call(om.evaluate, OBSERVED, sample_weight=weights, by=FORECAST["site"])
    assert {site: report.crps for site, report in reports.items()} == {"a": 0.3125, "b": 0.0625}


def test_lazy_labels_stay_lazy():
    with not_computing():
        result = om.crps(OBSERVED.chunk(), FORECAST.chunk(site=1), **KEYWORDS)
    assert result.values.tolist() == CRPS


def test_labels_of_other_rows_are_refused(call):
    with pytest.raises(ValueError, match="differ in the coordinate 'site'"):
        call(om.crps, OBSERVED.assign_coords(site=["b", "c"]))
    with pytest.raises(ValueError, match="different orders"):
        call(om.crps, pd.Series(["high", "low"], ["b", "a"]), proba=FORECAST.sel(time=1))


@pytest.mark.parametrize("function", [om.score, om.evaluate])
@pytest.mark.parametrize(
    ("proba", "keywords", "words"),
    [
        (FORECAST, {"dim": "class"}, "one of the dimensions"),
        (FORECAST.chunk(), {"dim": "grade", "axis": 0}, "only one of them"),
        (ROWS, {"dim": "grade"}, "pass axis"),
        (ON_SCALE.chunk().data, {"dim": "grade"}, "pass axis"),
    ],
)
def test_dim_must_be_the_class_dimension_of_an_xarray(function, proba, keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        function(None, proba, **keywords)


def test_out_is_filled_and_returned():
    out = np.empty((2, 2))
    assert om.crps(OBSERVED, FORECAST, out=out, **KEYWORDS) is out
    assert out.tolist() == CRPS
