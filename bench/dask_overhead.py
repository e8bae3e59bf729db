"""Time Dask input against the local call on the same cores: python -m bench.dask_overhead"""

import argparse
import itertools
from functools import partial

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster, wait

import ordmap_fast as om
from bench.timing import best_seconds, markdown

CLASSES, WORKERS = 5, 2
RUNS = itertools.count()
CALLS = {
    "`crps`, summed": lambda y, p, **keywords: om.crps(y, p, **keywords).sum(),
    "`evaluate`": om.evaluate,
}


def lazy_seconds(call, blocks, scheduler):
    """Time building the graph and computing it, on blocks that are already in memory."""

    def compute():
        # A tolerance of its own keeps the scheduler from reusing the last repeat's results.
        lazy = call(*blocks, sum_tolerance=0.025 + next(RUNS) * 1e-9)
        return lazy.compute(scheduler=scheduler, num_workers=WORKERS)

    return best_seconds(compute)[0]


def table(rows=16_000_000, block_rows=(250_000, 2_000_000)) -> str:
    """Return the times over that of the local call, as a Markdown table."""
    rng = np.random.default_rng(0)
    labels, proba = rng.integers(0, CLASSES, rows), rng.dirichlet(np.ones(CLASSES), rows)
    calls = [partial(call, labels, proba, threads=WORKERS) for call in CALLS.values()]
    local = dict(zip(CALLS, best_seconds(*calls), strict=True))
    lines = []
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=WORKERS, **settings) as cluster, Client(cluster) as client:
        for size in block_rows:
            here = [da.from_array(a, (size, *a.shape[1:]), name=False) for a in (labels, proba)]
            there = on_workers(client, labels, proba, size)
            for name, call in CALLS.items():
                threads = lazy_seconds(call, here, "threads")
                workers = lazy_seconds(call, there, client)
                ratios = (f"{seconds / local[name]:.1f}x" for seconds in (threads, workers))
                lines.append([name, f"{size:,}", *ratios])
    return markdown(["Call", "Rows a block", "Dask's threads", "Two worker processes"], lines)


def on_workers(client, labels, proba, size):
    """Return both as Dask arrays, with each block's labels on the worker that has its rows."""
    workers = list(client.nthreads())

    def spread(array):
        blocks = []
        for number, start in enumerate(range(0, len(array), size)):
            block = array[start : start + size]
            future = client.scatter(block, workers[number % WORKERS], hash=False)
            blocks.append(da.from_delayed(future, block.shape, block.dtype))
        return da.concatenate(blocks).persist()

    arrays = spread(labels), spread(proba)
    wait(arrays)
    return arrays


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=16_000_000)
    print(table(parser.parse_args().rows))
