"""What each method gains on real predictions, and how its sets cover."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd

import ordmap_fast as om
from bench.calibration import methods
from bench.calibration.predictions import MODELS, held_out
from bench.timing import markdown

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


def tables(data_folder, cache, names):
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
    return f"{table(MAPS, crps)}\n\n{table(SETS, sets)}"


def agreement(data_folder, cache, names):
    """Return how far the parts of `reliability` are from those of a fit without bins."""
    gaps = {}
    for name, model in product(names, MODELS):
        y, proba = held_out(data_folder, cache, name, model)
        gap = abs(methods.our_parts(y, proba) - methods.their_parts(y, proba)).max()
        gaps.setdefault(model, []).append(gap)
    lines = [[model, f"{np.mean(own):.5f}", f"{max(own):.5f}"] for model, own in gaps.items()]
    return markdown(["Difference from model-diagnostics", "Mean", "Largest"], lines)
