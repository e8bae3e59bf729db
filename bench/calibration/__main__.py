"""Measure calibration against its rivals, and fill the tables of docs/calibration.md."""

import argparse
import os
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench import pages
from bench.calibration import harm, quality, simulated
from bench.calibration.predictions import HALVES
from bench.performance import hardware

PEERS = ("mapie", "model-diagnostics", "probmetrics")
WITHOUT_DATA = {
    "hardware": lambda: f"{hardware()}\nPeers: {', '.join(f'{n} {version(n)}' for n in PEERS)}.",
    "speed": simulated.speed,
    "alarms": simulated.alarms,
    "harm": harm.table,
}
WITH_DATA = {half: partial(quality.tables, names=names) for half, names in HALVES.items()}
WITH_DATA["agreement"] = partial(quality.agreement, names=HALVES["published"])


def main():
    parts = [*WITH_DATA, *WITHOUT_DATA]
    parser = argparse.ArgumentParser(prog="python -m bench.calibration", description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--data", type=Path, default=os.environ.get("ORDMAP_DATA"))
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "ordmap-bench"))
    parser.add_argument("--write", action="store_true", help="update docs/calibration.md")
    options = parser.parse_args()
    if options.data is None and WITH_DATA.keys() & options.parts:
        parser.error("name the folder of the data with --data or ORDMAP_DATA")
    runs = WITHOUT_DATA | {n: partial(f, options.data, options.cache) for n, f in WITH_DATA.items()}
    for name in options.parts:
        with threadpool_limits(1):  # Anew for each, as Numba's threads raise OpenMP's limit.
            text = runs[name]()
        print(name, text, sep="\n", end="\n\n", flush=True)
        if options.write:
            pages.write("docs/calibration.md", name, text)


if __name__ == "__main__":
    main()
