"""Measure calibration against its rivals: python -m bench.calibration"""

import argparse
import os
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import ordmap_fast as om
from bench.calibration import methods
from bench.calibration.predictions import HALVES, MODELS, held_out
from bench.timing import best_seconds, figure, markdown

# Calibration rows, and how many random draws of them make a case.
DRAWS = {200: 10, 2_000: 5}
MAPS = {
    "Temperature, scikit-learn": methods.temperature,
    "Temperature, ours": partial(methods.ours, method="temperature"),
    "Structured matrix scaling, probmetrics": methods.matrix_scaling,
    "Ordinal scaling": methods.ours,
}
SETS = {
    "LAC, MAPIE": methods.lac_sets,
    "Intervals, no map": partial(methods.our_sets, method=None),
    "Intervals after ordinal scaling": methods.our_sets,
}


def measure(y, proba, rng):
    """Yield a record for each method and draw. The rows that a draw leaves are its test."""
    for rows in (rows for rows, draws in DRAWS.items() for _ in range(draws)):
        drawn, left = np.split(rng.permutation(len(y)), [rows])
        given, truth = (y[drawn], proba[drawn], proba[left]), y[left]
        before = om.crps(truth, proba[left]).mean()
        for name, method in MAPS.items():
            change = om.crps(truth, method(*given)).mean() / before - 1
            yield {"method": name, "rows": rows, "change": 100 * change}
        for name, method in SETS.items():
            sets = method(*given)
            runs = np.diff(sets, axis=1, prepend=False, append=False).sum(axis=1) // 2
            yield {
                "method": name,
                "rows": rows,
                "coverage": 100 * sets[np.arange(len(truth)), truth].mean(),
                "size": sets.sum(axis=1).mean(),
                "holes": 100 * (runs > 1).mean(),
            }


def quality(data_folder, cache, names):
    """Return the tables of CRPS and of intervals. A case is a data set, a model and a size."""
    rng = np.random.default_rng(0)
    draws = pd.DataFrame(
        {"data": name, "model": model, **record}
        for name, model in product(names, MODELS)
        for record in measure(*held_out(data_folder, cache, name, model), rng)
    )
    cases = draws.groupby(["method", "rows", "data", "model"]).mean()
    means, worst = (cases.groupby(["method", "rows"]).agg(how) for how in ("mean", "max"))
    means["narrower"] = 100 * (1 - means["size"].div(means["size"]["LAC, MAPIE"], level="rows"))

    def table(names, columns):
        def cell(name, values, form):
            return " / ".join(format(values[name, rows], form) for rows in DRAWS)

        lines = [[name, *(cell(name, *column) for column in columns.values())] for name in names]
        return markdown([" / ".join(f"{rows:,}" for rows in DRAWS) + " rows", *columns], lines)

    crps = {
        "Mean change in CRPS, %": (means["change"], "+.1f"),
        "Worst case, %": (worst["change"], "+.1f"),
        "Worst draw, %": (draws.groupby(["method", "rows"])["change"].max(), "+.1f"),
    }
    sets = {
        "Coverage, %": (means["coverage"], ".1f"),
        "Classes in a set": (means["size"], ".2f"),
        "Narrower than LAC, %": (means["narrower"], ".1f"),
        "Sets with holes, %": (means["holes"], ".0f"),
    }
    return table(MAPS, crps), table(SETS, sets)


def fitting_time(rows=1_000_000, class_count=5):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.ones(class_count), rows)
    y = (truth.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    proba = truth**2 / (truth**2).sum(axis=1, keepdims=True)
    fits = {
        "Temperature, scikit-learn": methods.fit_temperature,
        "Temperature, ours": partial(methods.calibrate, method="temperature"),
        "Ordinal scaling": methods.calibrate,
        "Ordinal scaling and a guarantee": partial(methods.calibrate, coverage=methods.COVERAGE),
    }
    seconds = best_seconds(*(partial(fit, y, proba) for fit in fits.values()))
    lines = [
        [name, figure(1e3 * s), figure(seconds[0] / s)]
        for name, s in zip(fits, seconds, strict=True)
    ]
    return markdown([f"Fitting {rows:,} rows, K = {class_count}", "ms", "Times faster"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=[*HALVES, "time"], default=[*HALVES, "time"])
    parser.add_argument("--data", type=Path, default=os.environ.get("ORDMAP_DATA"))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "ordmap-bench"))
    options = parser.parse_args()
    if options.data is None and options.parts != ["time"]:
        parser.error("name the folder of the data with --data or ORDMAP_DATA")
    with threadpool_limits(1):
        for part in options.parts:
            if part == "time":
                print(fitting_time())
            else:
                tables = quality(options.data, options.cache, HALVES[part])
                print(f"The {part} half: {', '.join(HALVES[part])}", *tables, "", sep="\n\n")


if __name__ == "__main__":
    main()
