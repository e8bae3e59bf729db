"""In another float type or kind, a promise is kept, or refused with a cure that works."""

from dataclasses import replace
from itertools import product

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

import ordmap_fast as om

pytestmark = pytest.mark.filterwarnings("error")
REFUSAL = "calibrate on held-out rows of the kind and float type that you score"
TYPES = [torch.bfloat16, torch.float16, torch.float32, torch.float64]
KINDS = {
    "proba": lambda p: p,
    "logits": np.log,
    "cdf": lambda p: p.cumsum(axis=1)[:, :-1],
    "survival": lambda p: p[:, ::-1].cumsum(axis=1)[:, -2::-1].copy(),
}


def given_as(p, kind, dtype):
    return torch.tensor(KINDS[kind](p)).to(dtype)


@pytest.mark.parametrize("method", ["ordinal", "temperature", None])
@pytest.mark.parametrize("sharpness", [1, 4, 30, "tied"])
def test_the_promise_is_kept_or_refused_and_never_refused_as_fitted(simulate, method, sharpness):
    if sharpness == "tied":
        y, p = np.arange(2000) % 3, np.tile([0.011, 0.978, 0.011], (2000, 1))
    else:
        y, p = simulate(2000, sharpness=sharpness)
    forms = {form: given_as(p, *form) for form in product(KINDS, TYPES)}
    for fitted_on, rows in forms.items():
        scale = {"classes": range(p.shape[1])}
        calibration = om.calibrate(y, rows, method, 0.9, kind=fitted_on[0], **scale)
        as_fitted = om.evaluate(y, rows, kind=fitted_on[0], calibration=calibration).coverage
        assert as_fitted > 0.88
        for (kind, _), other in forms.items():
            try:
                coverage = om.evaluate(y, other, kind=kind, calibration=calibration).coverage
            except ValueError as error:
                assert REFUSAL in str(error)  # noqa: PT017
            else:
                assert coverage >= min(as_fitted, 0.9) - 0.001  # A row may lie at the very edge.


@pytest.mark.parametrize("sharpness", [1, 3])
def test_ordinary_changes_of_type_and_kind_are_not_refused(simulate, sharpness):
    y, p = simulate(2000, sharpness=sharpness)
    calibration = om.calibrate(y, p, coverage=0.9)
    for kind, dtype in [*product(KINDS, TYPES[2:]), *product(["proba"], TYPES[:2])]:
        rows = given_as(p, kind, dtype)
        assert om.evaluate(y, rows, kind=kind, calibration=calibration).coverage > 0.88


@pytest.mark.parametrize(
    "container",
    [
        np.asarray,
        pd.DataFrame,
        lambda x: da.from_array(x, (200, -1)),
        lambda x: pl.Series(x),
        lambda x: pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1]),
    ],
)
def test_every_container_shows_its_float_type(simulate, container):
    y, p = simulate(500, sharpness=2)
    cdf = KINDS["cdf"](p)
    single, half = (container(cdf.astype(dtype)) for dtype in ("float32", "float16"))
    calibration = om.calibrate(y, cdf, coverage=0.9, kind="cdf")
    om.interval(single, kind="cdf", calibration=calibration)  # Its setup is kept for later calls.
    om.ord_map(half, kind="cdf", calibration=calibration)
    with pytest.raises(ValueError, match=f'"cdf" in float64.*"cdf" in float16: {REFUSAL}'):
        np.asarray(om.interval(half, kind="cdf", calibration=calibration))
    cured = om.calibrate(y, cdf.astype("float16"), coverage=0.9, kind="cdf")
    assert len(np.asarray(om.interval(half, kind="cdf", calibration=cured))) == 500


def test_a_file_of_predictions_shows_its_float_type(simulate, tmp_path):
    y, p = simulate(500, sharpness=2)
    cdf = KINDS["cdf"](p)
    columns = {f"c{k}": column for k, column in enumerate(cdf.astype("float16").T)}
    pq.write_table(pa.table({"y": y, **columns}), tmp_path / "half.parquet")
    half = om.scan(tmp_path / "half.parquet", "y", list(columns), kind="cdf")
    with pytest.raises(ValueError, match=REFUSAL):
        half.evaluate(calibration=om.calibrate(y, cdf, coverage=0.9, kind="cdf"))
    cured = half.calibrate(coverage=0.9)
    assert cured.fitted_on == ("cdf", "float16")
    assert half.evaluate(calibration=cured).coverage > 0.87
    assert half.score("interval", calibration=cured).read_all().num_rows == 500


def test_a_saved_calibration_remembers_its_rows_and_one_without_them_checks_nothing(
    simulate, tmp_path
):
    y, p = simulate(500)
    calibration = om.calibrate(y, p, coverage=0.9)
    calibration.save(tmp_path / "calibration.json")
    assert om.Calibration.load(tmp_path / "calibration.json") == calibration
    unchecked = replace(calibration, fitted_on=None, spare_mass=None)
    rows = KINDS["cdf"](p).astype("float16")
    assert om.interval(rows, kind="cdf", calibration=unchecked).shape == (500, 2)
