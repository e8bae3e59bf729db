"""The rows that `calibrate` draws from a large input depend on the seed and on nothing else."""

import numpy as np
import pyarrow as pa

import ordmap_fast as om


def test_the_sample_does_not_depend_on_how_the_rows_are_chunked():
    rng, classes = np.random.default_rng(0), 100
    count = om.calibration_rows(classes) + 10_000
    y, weights = rng.integers(classes, size=count), rng.random((count, classes), np.float32)
    lists = pa.FixedSizeListArray.from_arrays(weights.ravel(), classes)
    chunked = pa.chunked_array([lists[:7777], lists[7777:]])
    keywords = {"method": None, "coverage": 0.5, "kind": "weights"}

    whole = om.calibrate(y, weights, **keywords)
    assert whole.guarantee_rows < count
    assert om.calibrate(y, chunked, **keywords) == whole
    assert om.calibrate(y, weights, random_state=1, **keywords).tail != whole.tail

    batches = pa.table({"y": y, "p": lists}).to_batches(30_000)
    scan = om.scan(batches, label="y", proba="p", kind="weights")
    assert scan.calibrate(method=None, coverage=0.5).tail == whole.tail
