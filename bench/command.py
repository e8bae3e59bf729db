"""Time the ordmap command against a pandas script and plain copies: python -m bench.command

Each contender is a whole process that writes a new file. They take turns, and the best of the
repeats counts. One that needs five times the processor time of the first runs only once.
"""

import argparse
import compileall
import os
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

# The script does less than the command: it checks nothing, and leaves out the deviation, which has
# no NumPy expression.
SCRIPT = """
import numpy as np, pandas as pd
frame = pd.read_{format}(source)
proba = np.stack(frame["proba"]) if "proba" in frame else frame.filter(regex="^p").to_numpy()
cumulative = proba.cumsum(axis=1)
frame["ord_map"] = (cumulative >= 0.5).argmax(axis=1)
reached = frame["label"].to_numpy()[:, None] <= np.arange(proba.shape[1])
frame["crps"] = ((cumulative - reached) ** 2).sum(axis=1)
frame.to_{format}(target, index=False)
"""
COPIES = {
    "parquet": {
        "Polars": """
import polars as pl
pl.scan_parquet(source).sink_parquet(target, compression="snappy")
""",
        "PyArrow": """
import pyarrow.parquet as pq
file = pq.ParquetFile(source)
with pq.ParquetWriter(target, file.schema_arrow, use_dictionary=False) as writer:
    for batch in file.iter_batches():
        writer.write_batch(batch)
""",
    },
    "csv": {
        "Polars": """
import polars as pl
pl.scan_csv(source).sink_csv(target)
""",
        "Polars as text": """
import polars as pl
pl.scan_csv(source, infer_schema=False).sink_csv(target)
""",
        "PyArrow": """
import pyarrow.csv as csv
reader = csv.open_csv(source)
with csv.CSVWriter(target, reader.schema) as writer:
    for batch in reader:
        writer.write_batch(batch)
""",
    },
}
COMMAND = [sys.executable, "-m", "ordmap_fast.cli"]

# Name: format, rows, classes, whether the probabilities are one column of lists.
CASES = {
    "parquet": ("parquet", 10_000_000, 5, False),
    "csv": ("csv", 10_000_000, 5, False),
    "list": ("parquet", 10_000_000, 5, True),
    "wide": ("parquet", 500_000, 101, False),
    "wide-csv": ("csv", 500_000, 101, False),
    "small": ("csv", 1_000, 5, False),
}
# Name: format, rows, classes, groups.
GROUPED_CASES = {
    "by": ("parquet", 10_000_000, 5, 5_000),
    "by-csv": ("csv", 10_000_000, 5, 5_000),
    "by-million": ("parquet", 10_000_000, 5, 1_000_000),
    "by-wide": ("parquet", 200, 1_000, 200),
}


class Usage(NamedTuple):
    seconds: float
    processor_seconds: float
    megabytes: float


def write_predictions(path, rows, classes, in_lists, groups):
    """An id, a label and float64 rows uniform on the simplex, written with Polars' defaults.

    With `groups`, each row has one at random, both as a number and as text.
    """
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    count = min(rows, 10_000_000)
    proba = rng.dirichlet(np.ones(classes), count)
    columns = {f"p{k}": column for k, column in enumerate(proba.T)}
    if in_lists:
        columns = {"proba": pl.Series(proba).arr.to_list()}
    block = pl.LazyFrame({"label": rng.integers(classes, size=count), **columns})
    if groups:
        block = block.with_columns(number=rng.integers(groups, size=count))
        block = block.with_columns(text=pl.format("site-{}", "number"))
    frame = pl.concat([block] * -(-rows // count)).head(rows).with_row_index("id")
    frame = frame.cast({"id": pl.Int64})
    if path.suffix == ".csv":
        frame.sink_csv(path)
    else:
        frame.sink_parquet(path, compression="snappy")


def run(command):
    """Return the seconds, the processor seconds and the peak resident megabytes of a process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    memory = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Usage(seconds, usage.ru_utime + usage.ru_stime, memory)


def python(code, source, target):
    return [sys.executable, "-c", f"source, target = {str(source)!r}, {str(target)!r}{code}"]


def written(source, *description):
    if not source.exists():
        # In another process, since a child's peak memory starts from its parent's.
        code = f"\nfrom bench.command import *\nwrite_predictions(Path(source), *{description})"
        run(python(code, source, source))
    return source


def measure_groups(case, folder, options):
    form, rows, classes, groups = GROUPED_CASES[case]
    rows = options.rows or rows
    source = written(folder / f"{case}-{rows}.{form}", rows, classes, False, groups)
    target = folder / "groups.parquet"
    evaluate = [*COMMAND, "evaluate", source, "--label", "label"]
    contenders = {
        "ordmap evaluate": evaluate,
        "--by a number": [*evaluate, "--by", "number"],
        "--by text": [*evaluate, "--by", "text"],
        "--by a number, with -o": [*evaluate, "--by", "number", "-o", target],
    }
    print(f"{case}: {rows:,} rows, K = {classes}, {groups:,} groups")
    race(contenders, target, options.repeats)


def measure(case, folder, options):
    form, rows, classes, in_lists = CASES[case]
    rows = options.rows or rows
    source = written(folder / f"{case}-{rows}.{form}", rows, classes, in_lists, 0)
    scored, target = folder / f"{case}-{rows}-scored.{form}", folder / f"out.{form}"
    score = [*COMMAND, "score", source, "--label", "label", "-o"]
    contenders = {
        "ordmap score": [*score, target],
        "ordmap evaluate": [*COMMAND, "evaluate", source, "--label", "label"],
    }
    if "script" in options.rivals:
        contenders["pandas and NumPy script"] = python(SCRIPT.format(format=form), source, target)
    for name, code in COPIES[form].items() if "copies" in options.rivals else ():
        contenders[f"copy of the input, {name}"] = python(code, source, target)
        contenders[f"copy of the output, {name}"] = python(code, scored, target)
    if "copies" in options.rivals and not scored.exists():
        run([*score, scored])
    print(f"{case}: {rows:,} rows, K = {classes}, {source.stat().st_size / 1e6:,.0f} MB")
    race(contenders, target, options.repeats)


def race(contenders, target, repeats):
    """Print each one's time, also relative to the first's."""
    results = {name: [] for name in contenders}
    first = next(iter(results.values()))
    for _ in range(repeats):
        for name, command in contenders.items():
            runs = results[name]
            if not runs or runs[0].processor_seconds < 5 * min(first).processor_seconds:
                runs.append(run(command))
            target.unlink(missing_ok=True)
    base = min(first).seconds
    for name, runs in results.items():
        (seconds, processor, _), memory = min(runs), max(usage.megabytes for usage in runs)
        print(
            f"  {name:36} {seconds:7.2f} s {seconds / base:6.2f}x"
            f" {processor:7.2f} processor s {memory:6.0f} MB",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    cases = [*CASES, *GROUPED_CASES]
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    parser.add_argument("--rows", type=int, help="in place of each case's own number")
    rivals = ["script", "copies"]
    parser.add_argument("--rivals", nargs="*", choices=rivals, default=rivals)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    options = parser.parse_args()

    # As an installer does. Else, where bytecode is not written, each run would compile the package.
    compileall.compile_dir(Path(find_spec("ordmap_fast").origin).parent, quiet=1)
    seconds = min(run([*COMMAND, "--help"]).seconds for _ in range(options.repeats))
    print(f"ordmap --help: {seconds:.2f} s")
    for case in options.cases:
        with tempfile.TemporaryDirectory() as scratch:
            folder = options.folder or Path(scratch)
            (measure if case in CASES else measure_groups)(case, folder, options)


if __name__ == "__main__":
    main()
