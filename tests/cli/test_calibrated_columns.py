"""A saved calibration knows what --columns said of the names that it was fitted on."""

import numpy as np
import pandas as pd
import pytest


def test_a_calibration_reads_its_columns_as_at_the_fit(run):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.4] * 3, 2000)
    labels = (proba.cumsum(axis=1)[:, :-1] < rng.random((2000, 1))).sum(axis=1)
    pd.DataFrame(proba[:, [2, 0, 1]]).add_prefix("p").assign(y=labels).to_parquet("in.parquet")
    run("calibrate in.parquet --label y --columns 2,0,1 --coverage 0.9 -o c.json")
    report = run.report("in.parquet --label y --calibration c.json")
    assert report["coverage"] == pytest.approx(0.9, abs=0.03)
