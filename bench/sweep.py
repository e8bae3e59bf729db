"""Looking for slow corners of the C++ backend, at sizes drawn afresh for each run."""

import random
from functools import partial
from itertools import pairwise, product

import numpy as np

from bench.calls import OURS
from bench.inputs import DATA, predictions, rows_in
from bench.rivals import loops, plain
from bench.timing import best_seconds, figure, let_threads_rest, markdown

ROWS = (1, 30, 1000, 3000, 100_000, 10_000_000)
CLASS_COUNTS = (2, 3, 4, 7, 11, 16, 17, 33, 64, 101, 1000)
TYPES = ("float64", "float32")
MOST_ENTRIES = 45_000_000
KINDS = ("weights", "logits", "cdf", "survival", "coral", "corn")
MAIN = ("ord_map", "crps", "unimodality_deviation")


def near(rows):
    return rows if rows == 1 else int(rows * random.uniform(1, 1.1)) | 1


def cell_name(classes, dtype):
    return f"K={classes} f{dtype[-2:]}"


def summary(cells, worst_of):
    worst, where = worst_of(cells)
    return f"{figure(np.median([ratio for ratio, _ in cells]))} ({figure(worst)}, {where})"


def against_numpy(sizes=ROWS):
    """For each function and size: the median speed-up over all K and both types, and the worst."""
    names = [name for name in OURS if hasattr(plain, name)]
    found = {}
    for rows, classes, dtype in product(sizes, CLASS_COUNTS, TYPES):
        if rows * classes > MOST_ENTRIES:
            continue
        y, p = predictions(near(rows), classes, dtype)
        for name in names:
            arguments = (y, p)
            if name in ("bayes_decision", "expected_loss"):
                arguments = (y, p, plain.loss_matrix(classes).astype(dtype))
            elif name == "from_coral":
                arguments = (y, as_kind(p, "coral"))
            calls = partial(getattr(plain, name), *arguments), partial(OURS[name], *arguments)
            theirs, ours = best_seconds(*calls)
            found.setdefault((name, rows), []).append((theirs / ours, cell_name(classes, dtype)))

    body = [[f"`{name}`", *(summary(found[name, rows], min) for rows in sizes)] for name in names]
    return markdown(["Rows", *(f"{rows:,}" for rows in sizes)], body)


def by_class_count(megabytes=60):
    """The cost of an entry at each K, and the isotonic fits against the Numba loops."""
    lines = {}
    for dtype, classes in product(TYPES, CLASS_COUNTS):
        y, p = predictions(near(rows_in(megabytes, classes, dtype)), classes, dtype)
        seconds = best_seconds(*(partial(OURS[name], y, p) for name in MAIN))
        for name, taken in zip(MAIN, seconds, strict=True):
            lines.setdefault((f"`{name}`, ns per entry", dtype), []).append(taken / p.size * 1e9)
        y, p = y[: len(p) // 4], p[: len(p) // 4]
        for name in "unimodality_deviation", "project_unimodal":
            theirs, ours = best_seconds(
                partial(getattr(loops, name), y, p),
                partial(OURS[name], y, p),
                between=let_threads_rest,
            )
            lines.setdefault((f"`{name}` against the loop", dtype), []).append(theirs / ours)
    body = []
    for (label, dtype), values in sorted(lines.items()):
        step = figure(max(b / a for a, b in pairwise(values))) if "entry" in label else ""
        body.append([f"{label}, f{dtype[-2:]}", *map(figure, values), step])
    return markdown(["K", *CLASS_COUNTS, "Largest step"], body)


def as_kind(p, kind):
    if kind in ("weights", "logits"):
        return p * 100 if kind == "weights" else np.log(p)
    below = p.cumsum(axis=1)[:, :-1].clip(1e-6, 1 - 1e-6)
    return below if kind == "cdf" else 1 - below if kind == "survival" else np.log(1 / below - 1)


def variations(rows, classes, dtype):
    """Yield a name, the input and the keywords of each departure from the usual case."""
    p = predictions(rows, classes, dtype)[1]
    yield "Fortran order", np.asfortranarray(p), {}
    yield "a slice of wider rows", np.pad(p, ((0, 0), (0, 1)))[:, :-1], {}
    yield "reversed rows", p[::-1], {}
    yield "reversed columns", p[:, ::-1], {}
    yield "`columns=` in another order", p, {"columns": np.roll(np.arange(classes), 1)}
    for data in DATA[1:]:
        yield data, predictions(rows, classes, dtype, data)[1], {"nan_policy": "propagate"}
    votes = np.diff((p.cumsum(axis=1) * 10).round().astype(int), axis=1, prepend=0)
    yield "shares of ten votes, which tie", (votes / 10).astype(dtype), {}
    for kind in KINDS:
        yield f'`kind="{kind}"`', as_kind(p, kind), {"kind": kind}


def cliffs(megabytes=80):
    """The time of each variation over that of uniform rows in C order: the median and the worst."""
    found = {}
    for classes, dtype in product((4, 11, 33, 101), TYPES):
        rows = near(rows_in(megabytes, classes, dtype))
        y, usual = predictions(rows, classes, dtype)
        for label, x, keywords in variations(rows, classes, dtype):
            for name in MAIN:
                part = slice(rows // 8 if name == "unimodality_deviation" else rows)
                calls = [(usual, {}), (x, keywords)]
                base, varied = best_seconds(
                    *(partial(OURS[name], y[part], z[part], **given) for z, given in calls)
                )
                cell = (varied / base, cell_name(classes, dtype))
                found.setdefault(label, {}).setdefault(name, []).append(cell)

    body = [
        [label, *(summary(cells, max) for cells in by_name.values())]
        for label, by_name in found.items()
    ]
    return markdown(["", *(f"`{name}`" for name in MAIN)], body)


def threads():
    """The speed-up of two threads over one, from calls too small for them to the largest."""
    sizes = (1000, 10_000, 30_000, 100_000, 1_000_000, 10_000_000)
    body = []
    for name in "ord_map", "from_logits", "unimodality_deviation", "evaluate":
        gains = []
        for rows in sizes:
            y, p = predictions(near(rows), 11)
            one, two = best_seconds(
                *(partial(OURS[name], y, p, threads=n) for n in (1, 2)), turns=9
            )
            gains.append(figure(one / two))
        body.append([f"`{name}`", *gains])
    return markdown(["Rows", *(f"{rows:,}" for rows in sizes)], body)
