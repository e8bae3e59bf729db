"""Which label, weight or group goes with which row."""

import re

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import ordmap_fast as om
from ordmap_fast._intake import open_column, open_matrix

pytestmark = pytest.mark.usefixtures("backend")

GRID = {"lat": [-10, 0, 10], "lon": [1, 2, 3]}
OBSERVED = xr.DataArray([[0, 1, 1], [2, 0, 1], [2, 2, 2]], GRID)
PERFECT = xr.DataArray(np.eye(3)[OBSERVED], GRID, ["lat", "lon", "k"])


@given(
    st.permutations(range(3)),
    st.permutations(range(3)),
    st.permutations(list(GRID)),
    st.permutations(["lead", "lat", "lon", "k"]),
)
def test_xarray_labels_are_aligned_and_broadcast_by_name(lats, lons, label_dims, dims):
    labels = OBSERVED.isel(lat=lats, lon=lons).transpose(*label_dims)
    proba = PERFECT.expand_dims(lead=2).transpose(*dims)
    assert not om.crps(labels, proba, axis=dims.index("k")).any()


def test_xarray_weights_are_aligned_and_broadcast_by_name():
    weights = xr.DataArray([1, 0, 0], {"lat": [10, 0, -10]})
    assert om.evaluate(OBSERVED * 0, PERFECT, weights).crps == 2
    assert om.evaluate(xr.DataArray(0), PERFECT[:, 0], weights).crps == 2


def test_reversing_transposing_and_broadcasting_copy_no_labels():
    matrix = open_matrix(PERFECT.expand_dims(lead=2), -1)
    (memory,) = open_column(OBSERVED[::-1].T, "y_true", matrix).buffers()
    assert np.shares_memory(memory, OBSERVED.values)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        (OBSERVED.assign_coords(lat=[0, 10, 20]), "differ in the coordinate 'lat'"),
        (OBSERVED.assign_coords(lat=[0, 0, 10]), "differ in the coordinate 'lat'"),
        (OBSERVED.assign_coords(name=("lon", list("cba"))), "differ in the coordinate 'name'"),
        (OBSERVED.rename(lat="latitude"), "has the dimension 'latitude'"),
    ],
)
def test_xarrays_that_describe_other_rows_pair_only_as_plain_values(labels, words):
    proba = PERFECT.assign_coords(name=("lon", list("abc")))
    with pytest.raises(ValueError, match=f"{words}.* pass y_true.values"):
        om.crps(labels, proba)
    assert not om.crps(labels.values, proba).any()


def test_a_coordinate_and_a_pandas_index_may_not_be_shuffled():
    labels, proba = OBSERVED[:, 0], PERFECT[:, 0]
    for pair in (labels[::-1], proba.to_pandas()), (labels.to_series()[::-1], proba):
        with pytest.raises(ValueError, match="same index in different orders"):
            om.crps(*pair)


def test_a_multiindex_pairs_by_position_unless_a_level_is_the_frames_index_shuffled():
    frame = pd.DataFrame(np.eye(3))
    labels = pd.Series([0, 1, 2], pd.MultiIndex.from_arrays([list("aab"), [0, 1, 0]]))
    assert om.crps(labels, frame).tolist() == [0, 0, 0]
    assert om.crps(pd.Series([0, 1, 2]), frame.set_axis(labels.index)).tolist() == [0, 0, 0]
    grouped = pd.Series([2, 0, 1], pd.MultiIndex.from_arrays([list("aab"), [2, 0, 1]]))
    with pytest.raises(ValueError, match="drop the other levels"):
        om.crps(grouped, frame)
    with pytest.raises(ValueError, match=re.escape("y_true.loc[proba.index]")):
        om.crps(grouped.droplevel(0), frame)
    assert om.crps(grouped.droplevel(0).loc[frame.index], frame).tolist() == [0, 0, 0]


@pytest.mark.parametrize(
    ("y_true", "proba", "kind", "expected"),
    [
        ([[0, 1], [1, 0]], [[1, 0], [1, 0]], "proba", [1, 0]),
        ([[1, 0], [1, 1]], [[0, 0], [0, 0]], "survival", [1, 2]),
        ([0, 2], [1, 0, 0, 0, 1, 0], "proba", [0, 1]),
        ([0, 2], [1, 0, 0], "proba", [0, 2]),
        ([0, 2], [[1, 0, 0]], "proba", [0, 2]),
    ],
)
def test_labels_of_another_shape_get_the_cure_for_their_cause(y_true, proba, kind, expected):
    given = {"y_true": np.array(y_true), "proba": np.array(proba)}
    with pytest.raises(ValueError, match="y_true has") as caught:
        om.crps(**given, kind=kind)
    cure = re.search(r"pass ([^;]*)", str(caught.value))[1]
    given["y_true" if "y_true" in cure else "proba"] = eval(cure, {"np": np} | given)
    assert_array_equal(om.crps(**given, kind=kind), expected)
