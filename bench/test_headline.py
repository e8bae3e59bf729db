"""The three backends beside the rivals on large input. `python -m bench headline` runs these.

A cell's contenders run back to back, several times over, so that each ratio is taken under one
state of a noisy machine.
"""

import os
from functools import lru_cache, partial

import numpy as np
import pytest

from bench.calls import OURS
from bench.inputs import predictions, rows_in
from bench.rivals import jitted, loops, plain
from bench.timing import let_threads_rest

MEGABYTES = float(os.environ.get("BENCH_MEGABYTES", 200))
PASSES = int(os.environ.get("BENCH_PASSES", 3))
SLOW_SHARE = 8  # The slowest contenders take this fraction of the rows, with the time scaled up.
BY_ROWS_SAMPLE = 300

BACKENDS = ["cpp", "numba backend", "numpy backend"]
CONTENDERS = {
    "ord_map": ["floor", *BACKENDS, "NumPy", "loop", "JAX"],
    "crps": ["floor", *BACKENDS, "NumPy", "loop", "JAX", "scoringrules"],
    "unimodality_deviation": [*BACKENDS, "loop"],
    "mode": ["floor", "cpp", "NumPy"],
    "quantile": ["floor", "cpp", "NumPy"],
    "brier": ["floor", "cpp", "NumPy"],
    "from_logits": ["cpp", "NumPy", "JAX"],
    "evaluate": ["cpp", "loop", "libraries", "libraries by row"],
}
CELLS = [
    (classes, dtype, job, turn, contender)
    for classes in (5, 10, 100)
    for dtype in ("float64", "float32")
    for job, contenders in CONTENDERS.items()
    if classes < 100 or "numba backend" in contenders
    for turn in range(PASSES)
    for contender in contenders
]


@lru_cache(1)
def large_input(classes, dtype, as_logits):
    y, p = predictions(rows_in(MEGABYTES, classes, dtype), classes, dtype)
    return y, np.log(p) if as_logits else p


def bind(job, contender, y, p):
    if contender in BACKENDS:
        return partial(OURS[job], y, p, backend=contender.split()[0])
    if contender == "JAX":
        return jitted.bind(getattr(jitted, job), y, p)
    rivals = {
        "floor": partial(loops.floor, labelled=job in ("crps", "brier")),
        "NumPy": getattr(plain, job, None),
        "loop": getattr(loops, job, loops.three_figures),
        "scoringrules": plain.rps_score,
        "libraries": plain.report_by_arrays,
        "libraries by row": plain.deviation_by_rows,
    }
    return partial(rivals[contender], y, p)


@pytest.mark.parametrize(("classes", "dtype", "job", "turn", "contender"), CELLS)
def test_speed(benchmark, classes, dtype, job, turn, contender):
    y, p = large_input(classes, dtype, job == "from_logits")
    rows = len(p)
    if contender == "libraries" or (contender, job) == ("numpy backend", "unimodality_deviation"):
        rows //= SLOW_SHARE
    elif contender == "libraries by row":
        rows = BY_ROWS_SAMPLE
    call = bind(job, contender, y[:rows], p[:rows])
    quick = contender in ("floor", "cpp") or (contender == "loop" and job in ("ord_map", "crps"))
    benchmark.extra_info["rows"] = rows
    let_threads_rest()
    result = benchmark.pedantic(call, rounds=15 if quick else 2)
    if contender not in ("floor", "libraries") and job != "evaluate":
        # Rivals round ties their own way, so a few decisions may differ.
        reference = OURS[job](y[:1000], p[:1000], backend="numpy")
        assert np.isclose(np.asarray(result)[:1000], reference, 1e-3, 1e-5).mean() > 0.99
