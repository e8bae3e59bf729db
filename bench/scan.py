"""Time `scan` against the array functions, Polars and plain reading: python -m bench.scan"""

import argparse
import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

import ordmap_fast as om
from bench.command import COMMAND, python, run, written
from bench.timing import best_seconds, figure, markdown

CLASSES, GROUPS = 5, 5_000
PROBA = [f"p{k}" for k in range(CLASSES)]
EVALUATE = "\nimport ordmap_fast as om\nom.scan(source, 'label').evaluate('number')"
SCORE = "\nimport ordmap_fast as om\nom.scan(source, 'label').score(to=target)"


def best_of(*calls, repeats=3):
    """These calls are too slow for `best_seconds` to repeat them by itself."""
    return np.min([best_seconds(*calls) for _ in range(repeats)], axis=0)


def frames(source):
    table = pl.read_parquet(source, columns=["id", "label", *PROBA]).rechunk()
    lines = []
    for name, frame in {
        "pandas": table.to_pandas(),
        "Polars": table,
        "Arrow": table.to_arrow(),
    }.items():
        labels, proba = frame["label"], frame.select(PROBA) if name == "Arrow" else frame[PROBA]
        scanned, direct = best_of(
            lambda frame=frame: om.scan(frame, "label").evaluate(),
            partial(om.evaluate, labels, proba),
        )
        lines.append(
            [name, figure(1e3 * scanned), figure(1e3 * direct), f"{scanned / direct:.2f}x"]
        )
    return markdown(["Frame", "`scan(frame).evaluate()`, ms", "`evaluate`, ms", "Ratio"], lines)


def polars_means(source, key):
    """Only the mean CRPS and the MAE of each group, with no check of any row."""
    label = pl.col("label")
    cumulative = [pl.sum_horizontal(PROBA[: k + 1]) for k in range(CLASSES - 1)]
    crps = pl.sum_horizontal((below - (label <= k)) ** 2 for k, below in enumerate(cumulative))
    median = pl.sum_horizontal((below < 0.5).cast(pl.Int64) for below in cumulative)
    rows = pl.scan_parquet(source).select(key, crps=crps, mae=(median - label).abs())
    return rows.group_by(key).mean().collect(engine="streaming")


def read_with_arrow(source, key):
    file = pq.ParquetFile(source, read_dictionary=[key])
    for _ in file.iter_batches(1 << 18, columns=["label", key, *PROBA]):
        pass


def read_with_polars(source, key):
    for _ in pl.scan_parquet(source).select("label", key, *PROBA).collect_batches():
        pass


def groups(source):
    def ours(source, key):
        return om.scan(source, "label", PROBA).evaluate(key)

    lines = []
    for key in "number", "text":
        found, means = ours(source, key), polars_means(source, key)
        group, crps, _ = means.row(0)
        assert abs(found[group].crps - crps) < 1e-9
        calls = ours, polars_means, read_with_arrow, read_with_polars
        own, *others = best_of(*(partial(call, source, key) for call in calls))
        lines.append([key, figure(1e3 * own), *(f"{own / other:.2f}x" for other in others)])
    header = ["Keys", "`evaluate(by=)`, ms", "Over Polars' two means"]
    return markdown([*header, "Over reading with PyArrow", "Over reading with Polars"], lines)


def memory(source):
    """The folder has the same file ten times."""
    folder, target = source.with_name("tenfold"), source.with_name("scored.parquet")
    folder.mkdir(exist_ok=True)
    for part in range(10):
        if not (path := folder / f"{part}.parquet").exists():
            os.link(source, path)
    lines = []
    for name, code in {"`evaluate(by=)`": EVALUATE, "`score(to=)`": SCORE}.items():
        peaks = [run(python(code, rows, target)).megabytes for rows in (source, folder)]
        lines.append([name, *map(figure, peaks)])
        target.unlink(missing_ok=True)
    return markdown(["Peak memory, MB", "These rows", "Ten times the rows"], lines)


def sums(_):
    """Each summand has 200 groups that no other has."""
    rng = np.random.default_rng(0)
    labels, proba = rng.integers(CLASSES, size=200), rng.dirichlet(np.ones(CLASSES), 200)
    lines = []
    for name, dtype in {"number": int, "text": str}.items():
        keys = np.arange(3_000 * 200).astype(dtype).reshape(3_000, 200)
        reports = [om.evaluate(labels, proba, by=own.tolist()) for own in keys]
        few, many = best_of(
            *(lambda part=reports[:n]: len(sum(part)) for n in (300, 3_000)), repeats=2
        )
        lines.append([name, figure(1e3 * few), figure(1e3 * many), f"{many / few:.1f}x"])
    return markdown(["Keys", "`sum` of 300 `Reports`, ms", "Of 3,000", "Ratio"], lines)


def against_earlier(source, package, rows):
    """Time the command of this tree over that of another, in turns."""
    lines = []
    for form in "parquet", "csv":
        file = written(source.with_name(f"plain-{rows}.{form}"), rows, CLASSES, False, 0)
        grouped = written(source.with_suffix(f".{form}"), rows, CLASSES, False, GROUPS)
        target = source.with_name(f"out.{form}")
        jobs = {
            "score": ["score", file, "-o", target],
            "evaluate": ["evaluate", file],
            "evaluate --by number": ["evaluate", grouped, "--by", "number"],
            "evaluate --by text": ["evaluate", grouped, "--by", "text"],
        }
        for name, job in jobs.items():
            now = [*COMMAND, *job, "--label", "label"]
            commands, times = [now, ["env", f"PYTHONPATH={package}", *now]], []
            for command in commands * 5:
                times.append(run(command).seconds)
                target.unlink(missing_ok=True)
            own, earlier = min(times[::2]), min(times[1::2])
            lines.append(
                [f"`{name}`, {form}", figure(own), figure(earlier), f"{own / earlier:.2f}x"]
            )
    return markdown(["Command", "This tree, s", "The other, s", "Ratio"], lines)


# Memory comes first, since a child's peak starts from its parent's.
PARTS = {"memory": memory, "frames": frames, "groups": groups, "sums": sums}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--folder", type=Path, help="keep the files here, and use them again")
    parser.add_argument("--earlier", help="the folder that holds another version of the package")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = (options.folder or Path(scratch)) / f"grouped-{options.rows}.parquet"
        source = written(path, options.rows, CLASSES, False, GROUPS)
        for name in options.parts:
            print(PARTS[name](source), end="\n\n", flush=True)
        if options.earlier:
            print(against_earlier(source, options.earlier, options.rows))


if __name__ == "__main__":
    main()
