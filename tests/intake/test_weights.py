"""A weight that is negative only by rounding counts as 0."""

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import ordmap_fast as om

COSINES = np.cos(np.deg2rad(np.float32([-90, -60, 0, 60, 90])))
LABELS, PROBA = np.array([2, 1, 0, 1, 2]), np.tile([1.0, 0, 0], (5, 1))
MEAN_CRPS = (0.5 * 1 + 1 * 0 + 0.5 * 1) / 2


@pytest.mark.parametrize("scale", [1, 1e-9, 5e13])
@pytest.mark.parametrize("container", [np.array, pd.Series, pa.array, list, np.float64])
def test_the_poles_have_no_weight(backend, container, scale):
    weights = COSINES * np.float32(scale)
    assert weights[0] < 0
    given = container(weights)
    assert om.evaluate(LABELS, PROBA, given).crps == pytest.approx(MEAN_CRPS)
    assert np.asarray(given)[0] < 0


def test_every_summary_gives_them_no_weight():
    result = om.compare_models(LABELS, {"a": PROBA, "b": PROBA}, sample_weight=COSINES)
    assert result["b"].crps.mean == pytest.approx(MEAN_CRPS)
    assert om.evaluate(LABELS[:1], PROBA[:1], COSINES[:1]).ord_map.confusion.sum() == 0
    blocks = da.from_array(PROBA, (1, 3))
    assert om.evaluate(LABELS, blocks, COSINES).compute().crps == pytest.approx(MEAN_CRPS)
    proba = np.tile([0.5, 0.3, 0.2], (5, 1))
    found, expected = (
        om.calibrate(LABELS, proba, sample_weight=w) for w in (COSINES, COSINES.clip(0))
    )
    assert found == expected


@pytest.mark.parametrize("weights", [[1, -1e-5], [1e-9, -1e-9], [0, -1e-5], [1e9, -1e4]])
def test_a_weight_that_is_really_negative_is_refused(backend, weights):
    with pytest.raises(om.RowError, match=r"row 1: .* is not a finite, non-negative weight"):
        om.evaluate(LABELS[:2], PROBA[:2], weights)
