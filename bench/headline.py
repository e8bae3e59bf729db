"""Running test_headline.py, and turning its timings into tables and a chart."""

import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from bench.timing import figure, markdown

COLUMNS = [(classes, dtype) for classes in (5, 10, 100) for dtype in ("float64", "float32")]
NAMES = {
    "floor": "the floor",
    "NumPy": "plain NumPy",
    "loop": "the Numba loop",
    "libraries": "scikit-learn, scoringrules and SciPy",
    "from_logits": 'ord_map(kind="logits")',
}
MAIN_JOB = "(ord_map or crps or deviation) and not backend and not scoringrules"


def run(select="", one_core=False, **environment):
    """Return ``times[job, contender, classes, dtype]``: ns per row, for each pass."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "timings.json")
        tests = Path(__file__).with_name("test_headline.py")
        command = [sys.executable, "-m", "pytest", "-q", tests, "-k", select, "--benchmark-quiet"]
        command += [f"--benchmark-json={path}"]
        if one_core:  # Every contender sizes its threads by the cores that it may use.
            command = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0))), *command]
        subprocess.run(command, env=os.environ | environment, stdout=sys.stderr, check=True)
        benchmarks = json.loads(path.read_text())["benchmarks"]
    times = defaultdict(lambda: defaultdict(float))
    for benchmark in benchmarks:
        cell = benchmark["params"]
        contender = cell["contender"].removesuffix(" by row")
        key = (cell["job"], contender, cell["classes"], cell["dtype"])
        times[key][cell["turn"]] += (
            benchmark["stats"]["min"] * 1e9 / benchmark["extra_info"]["rows"]
        )
    return {key: list(turns.values()) for key, turns in times.items()}


def ratio(times, job, slow, fast, column):
    if (job, slow, *column) not in times:
        return None
    pairs = zip(times[job, slow, *column], times[job, fast, *column], strict=True)
    return median(a / b for a, b in pairs)


def table(times):
    rows = []

    def add(label, values):
        rows.append([label, *("" if value is None else figure(value) for value in values)])

    for job in dict.fromkeys(key[0] for key in times):
        own = [times.get((job, "cpp", *column)) for column in COLUMNS]
        add(f"**`{NAMES.get(job, job)}`**, ns per row", [t and median(t) for t in own])
        for other in dict.fromkeys(key[1] for key in times if key[0] == job and key[1] != "cpp"):
            if other == "floor":
                add("time over the floor", [ratio(times, job, "cpp", other, c) for c in COLUMNS])
            elif other in ("numba backend", "numpy backend"):
                rival = "loop" if job == "unimodality_deviation" else "NumPy"
                label = f"*our {other} against {NAMES[rival]}*"
                add(label, [ratio(times, job, rival, other, c) for c in COLUMNS])
            else:
                label = f"against {NAMES.get(other, other)}"
                add(label, [ratio(times, job, other, "cpp", c) for c in COLUMNS])
    return markdown(["", *(f"K={k} f{dtype[-2:]}" for k, dtype in COLUMNS)], rows)


def draw(times, path, column=(10, "float32")):
    from matplotlib.figure import Figure

    jobs = ["ord_map", "crps", "unimodality_deviation"]
    page = Figure(figsize=(10, 2.6), layout="constrained")
    for axes, job in zip(page.subplots(1, len(jobs)), jobs, strict=True):
        speeds = {
            key[1]: 1e3 / median(turns)
            for key, turns in times.items()
            if key[0] == job and key[2:] == column and key[1] != "numpy backend"
        }
        order = sorted(speeds, key=speeds.get)
        ours = {"cpp": "ordmap_fast, C++", "numba backend": "ordmap_fast, Numba"}
        bars = axes.barh(
            [ours.get(name) or NAMES.get(name, name).removeprefix("the ") for name in order],
            [speeds[name] for name in order],
            color=["tab:blue" if name in ours else "0.7" for name in order],
        )
        axes.bar_label(bars, fmt="{:,.0f}", padding=2)
        axes.set(xticks=[], xmargin=0.3)
        axes.set_title(job, loc="right", fontsize="medium", fontweight="bold")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    page.supxlabel(f"Million rows per second: K = {column[0]}, {column[1]}", fontsize="medium")
    page.savefig(path, dpi=90)
