"""Speed, and the alarm of `reliability`, on rows whose true probabilities are known."""

import os
from functools import partial

import numba
import numpy as np

import ordmap_fast as om
from bench.calibration import methods
from bench.rivals import loops, plain
from bench.timing import best_seconds, figure, markdown


def draw(rng, rows, class_count=5, sharpness=1.0):
    """Return labels, and probabilities whose logits are `sharpness` times the true ones."""
    truth = rng.dirichlet(np.ones(class_count), rows)
    y = (truth.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1)
    return y, tempered(truth, sharpness)


def tempered(proba, sharpness):
    mass = proba**sharpness
    return mass / mass.sum(axis=1, keepdims=True)


def speed(rows=1_000_000):
    y, p = draw(np.random.default_rng(0), rows, sharpness=2)
    few = y[:2000], p[:2000]
    ordinal, temperature = om.calibrate(*few), om.calibrate(*few, "temperature")
    tail, mapie = om.calibrate(*few, None, methods.COVERAGE), methods.fit_lac(*few)

    def floor(threads):
        numba.set_num_threads(threads)
        loops.floor(y, p.view(np.float32).reshape(2 * rows, -1), False)  # Two results for a row.

    def alarm(threads):
        return om.reliability(y, p, threads=threads).beyond_noise

    # Each rival, and our calls that are held against it.
    contests = {
        "scikit-learn's temperature": (
            partial(methods.fit_temperature, y, p),
            {
                "`calibrate`": partial(om.calibrate, y, p),
                "`calibrate`, with `coverage`": partial(om.calibrate, y, p, coverage=0.9),
                "`calibrate`, a temperature": partial(om.calibrate, y, p, "temperature"),
            },
        ),
        "A temperature and the median in NumPy": (
            lambda: plain.ord_map(y, tempered(p, temperature.map[1])),
            {
                "`ord_map`, ordinal scaling": partial(om.ord_map, p, calibration=ordinal),
                "`ord_map`, a temperature": partial(om.ord_map, p, calibration=temperature),
            },
        ),
        "MAPIE's LAC sets": (
            partial(mapie.predict_set, p),
            {
                "`interval`, no map": partial(om.interval, p, calibration=tail),
                "The floor: reading and writing as much": floor,
            },
        ),
        "model-diagnostics": (
            partial(methods.their_parts, y, p),
            {
                "`reliability`": partial(methods.our_parts, y, p),
                "`reliability`, with `beyond_noise`": alarm,
            },
        ),
    }
    lines, counts = [], (1, os.cpu_count())
    for rival, (theirs, calls) in contests.items():
        ours = [partial(call, threads=count) for call in calls.values() for count in counts]
        slow, *seconds = best_seconds(theirs, *ours)
        for name, own in zip(calls, np.reshape(seconds, (-1, len(counts))), strict=True):
            times, ratios = (" / ".join(map(figure, x)) for x in (1e3 * own, slow / own))
            lines.append([name, times, rival, figure(1e3 * slow), ratios])
    title = f"{rows:,} rows, K = 5; 1 / {counts[1]} threads"
    return markdown([title, "ms", "Rival, on one thread", "ms", "Times faster"], lines)


def alarms(trials=200, sizes=(200, 2_000, 20_000)):
    rng = np.random.default_rng(0)
    forecasts = {
        "Perfect and constant, K = 2": lambda n: (rng.binomial(1, 0.7, n), [[0.3, 0.7]] * n),
        "Perfect, K = 5": partial(draw, rng),
        "Logits 1.5 times too large, K = 5": partial(draw, rng, sharpness=1.5),
    }

    def rate(rows, size):
        raised = sum(om.reliability(*rows(size)).beyond_noise for _ in range(trials))
        return f"{100 * raised / trials:.1f}"

    lines = [[name, *(rate(rows, size) for size in sizes)] for name, rows in forecasts.items()]
    return markdown([f"Alarms in {trials} trials, %", *(f"{n:,} rows" for n in sizes)], lines)
