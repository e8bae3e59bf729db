"""The whole job: several outputs, moments, reports and groups, beside what a user would write."""

import tracemalloc

import numpy as np
import polars as pl
import torch

import ordmap_fast as om
from bench.inputs import predictions
from bench.rivals.loops import floor
from bench.timing import best_seconds, figure, let_threads_rest, markdown

ROWS = 10_000_000
CASES = [(classes, dtype) for classes in (5, 10) for dtype in ("float64", "float32")]


def polars_query(y, p, keys):
    """Return a call that gives each group's mean CRPS and MAE by Polars' own expressions."""
    frame = pl.DataFrame({"key": keys, "y": y} | {f"p{k}": p[:, k] for k in range(p.shape[1])})
    below, crps, median = 0, 0, 0
    for k in range(p.shape[1] - 1):
        below = below + pl.col(f"p{k}")
        crps = crps + (below - (pl.col("y") <= k).cast(frame["p0"].dtype)) ** 2
        median = median + (below < 0.5).cast(pl.Int64)
    rows = frame.lazy().select("key", crps=crps, mae=(median - pl.col("y")).abs())
    query = rows.group_by("key").agg(pl.col("crps", "mae").mean())
    return [
        lambda engine=engine: query.collect(engine=engine) for engine in ("in-memory", "streaming")
    ]


def glue(y, p, q):
    """Return the paired differences' means and standard errors, as one would write them."""
    rows, steps = np.arange(len(y)), y[:, None] <= np.arange(p.shape[1])

    def scores(p):
        below, own = p.cumsum(axis=1), p[rows, y]
        median = (below >= 0.5).argmax(axis=1)
        return (
            ((below - steps) ** 2).sum(1),
            (p**2).sum(1) - 2 * own + 1,
            -np.log(own),
            abs(median - y),
        )

    return [
        ((b - a).mean(), (b - a).std(ddof=1)) for a, b in zip(scores(p), scores(q), strict=True)
    ]


def ratio(slow, fast, **options):
    """Return the time of the best of `slow` over that of `fast`."""
    *others, own = best_seconds(*slow, fast, between=let_threads_rest, **options)
    return min(others) / own


def peak_megabytes(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(classes, dtype, rows):
    y, p = predictions(rows, classes, dtype)
    rng = np.random.default_rng(0)

    def three(x, **keywords):
        return (
            om.ord_map(x, **keywords),
            om.unimodality_deviation(x, **keywords),
            om.crps(y, x, **keywords),
        )

    yield "`score` against its three calls", ratio([lambda: three(p)], lambda: om.score(y, p))
    logits = np.log(p)
    yield (
        "the same from logits",
        ratio([lambda: three(logits, kind="logits")], lambda: om.score(y, logits, kind="logits")),
    )
    own, crps = best_seconds(lambda: om.evaluate(y, p), lambda: om.crps(y, p))
    yield "**`evaluate`**, ns per row", own / rows * 1e9
    yield "time over that of `crps`", own / crps
    for count in (5_000, 1_000_000):
        keys = rng.integers(count, size=rows)
        rival, grouped = polars_query(y, p, keys), lambda keys=keys: om.evaluate(y, p, by=keys)
        *others, own, framed = best_seconds(
            *rival,
            grouped,
            lambda grouped=grouped: grouped().to_frame("polars"),
            between=let_threads_rest,
        )
        yield f"**`evaluate(by=)`, {count:,} groups**, ns per row", own / rows * 1e9
        yield f"against Polars, {count:,} groups", min(others) / own
        yield f"the same with `to_frame`, {count:,} groups", min(others) / framed
    yield "peak MB, a million groups", peak_megabytes(grouped)
    text = pl.Series(keys % 5_000).cast(pl.String)
    yield (
        "against Polars, 5,000 keys of text",
        ratio(polars_query(y, p, text), lambda: om.evaluate(y, p, by=text)),
    )
    other = p[::-1].copy()
    yield (
        "`compare_models` against NumPy",
        ratio([lambda: glue(y, p, other)], lambda: om.compare_models(y, {"a": p, "b": other})),
    )

    def touch():
        return floor(y[:0], p, True)

    for call in (om.mean, om.variance):
        yield (
            f"`{call.__name__}`, time over the floor",
            1 / ratio([touch], lambda call=call: call(p)),
        )
    yield "`exceedance`, time over the floor", 1 / ratio([touch], lambda: om.exceedance(p, 2))
    if dtype == "float32":
        forms = {
            "float16": (p.astype(np.float16), -1),
            "bfloat16": (torch.from_numpy(p).bfloat16(), -1),
        }
        for side in (7, 32):
            images = p[: rows - rows % side**2].reshape(-1, side, side, classes)
            forms[f"{side} x {side} images"] = np.ascontiguousarray(np.moveaxis(images, -1, 1)), 1
        for name, (x, axis) in forms.items():
            slowdown = 1 / ratio(
                [lambda: om.ord_map(p)], lambda x=x, axis=axis: om.ord_map(x, axis=axis)
            )
            yield f"`ord_map` of {name}, time over float32 rows", slowdown


def run(rows=ROWS):
    return {case: dict(measure(*case, rows)) for case in CASES}


def table(columns):
    names = columns[CASES[-1]]
    rows = [[n, *(figure(own[n]) if n in own else "" for own in columns.values())] for n in names]
    return markdown(["", *(f"K={k} f{dtype[-2:]}" for k, dtype in columns)], rows)
