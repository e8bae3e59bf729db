"""Memory, growth with the rows, start-up and Ctrl-C, each measured in a fresh process."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from bench.calls import OURS
from bench.inputs import predictions
from bench.timing import best_seconds, figure, markdown

BACKENDS = ("cpp", "numba", "numpy")


def in_process(code, **environment):
    command = [sys.executable, "-c", code]
    return float(subprocess.check_output(command, env=os.environ | environment))


def measured(function, *arguments, backend):
    code = f"from bench import resources; print(resources.{function.__name__}{arguments!r})"
    return in_process(code, ORDMAP_BACKEND=backend)


def peak_bytes():
    """Unlike `getrusage`, this does not start from the parent's peak."""
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def megabytes_beyond_output(name, rows):
    y, p = predictions(1000, 5, "float32")
    OURS[name](y, p)
    # Tiling makes no temporaries, so the peak so far is the input itself.
    y, p = np.tile(y, rows // 1000), np.tile(p, (rows // 1000, 1))
    before = peak_bytes()
    result = OURS[name](y, p)
    grown = peak_bytes() - before
    return max(0, grown - getattr(result, "nbytes", 0)) / 1e6


def tenfold_time(name, rows):
    y, p = predictions(10 * rows, 10)
    calls = partial(OURS[name], y[:rows], p[:rows]), partial(OURS[name], y, p)
    # A slow call gets few turns, and its first ones meet memory that was never touched.
    few, many = np.min([best_seconds(*calls) for _ in range(3)], axis=0)
    return many / few


def tenfold_groups(groups):
    y, p = predictions(100 * groups, 5, "float32")
    keys, few = np.random.default_rng(0).integers(10 * groups, size=len(y)), 10 * groups
    calls = [partial(OURS["evaluate"], y[:few], p[:few], by=keys[:few] // 10)]
    calls.append(partial(OURS["evaluate"], y, p, by=keys))
    few, many = np.min([best_seconds(*calls) for _ in range(2)], axis=0)
    return many / few


def seconds_to_interrupt():
    p = np.broadcast_to(predictions(1, 100)[1], (100_000_000, 100))
    OURS["unimodality_deviation"](None, p[:1])
    due = time.perf_counter() + 0.5
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        OURS["unimodality_deviation"](None, p)
    except KeyboardInterrupt:
        return time.perf_counter() - due


def import_milliseconds():
    code = "import numpy, time; t = time.time(); import ordmap_fast; print(time.time() - t)"
    # An installed package has its bytecode, which the first run writes.
    return 1e3 * median(in_process(code, PYTHONDONTWRITEBYTECODE="") for _ in range(9))


def table(rows=100_000_000):
    body = []

    def add(label, function, *arguments, backends=BACKENDS):
        cells = [figure(measured(function, *arguments, backend=name)) for name in backends]
        body.append([label, *cells, *[""] * (len(BACKENDS) - len(cells))])

    for name in "crps", "evaluate":
        for count in rows // 10, rows:
            add(
                f"MB beyond the output, `{name}`, {count:,} rows",
                megabytes_beyond_output,
                name,
                count,
            )
    for name in "ord_map", "unimodality_deviation":
        label = f"Time of {rows // 2:,} rows over {rows // 20:,}, `{name}`"
        add(label, tenfold_time, name, rows // 20, backends=BACKENDS[:2])
    label = "Time of a million groups of ten rows over 100,000, `evaluate(by=)`"
    add(label, tenfold_groups, 100_000, backends=BACKENDS[:1])
    add("Seconds from Ctrl-C to `KeyboardInterrupt`", seconds_to_interrupt)
    imported = f"`import ordmap_fast` takes {import_milliseconds():.0f} ms on top of NumPy."
    return markdown(["Backend", *(f"`{name}`" for name in BACKENDS)], body) + "\n\n" + imported
