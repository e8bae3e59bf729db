"""Print parts of the performance page, or measure them all and write it.

python -m bench [PART...]
python -m bench --write
"""

import argparse
import datetime
import os
import platform
import re
from functools import cache
from importlib.metadata import version
from pathlib import Path

from bench import containers, headline, job, pages, resources, summary, sweep
from ordmap_fast._backends.cpp import instruction_set

all_cores, whole_job = cache(headline.run), cache(job.run)


def hardware():
    processor = platform.processor() or platform.machine()
    if (listing := Path("/proc/cpuinfo")).exists():
        processor = [*re.findall(r"model name\s*: (.*)", listing.read_text()), processor][0]
    names = ["numpy", "numba", "jax", "scoringrules", "scipy", "scikit-learn", "pandas"]
    return (
        f"Measured on {datetime.date.today()} with {os.cpu_count()} cores of an {processor}"
        f" (`{instruction_set()}`), {platform.system()}, Python {platform.python_version()},\n"
        + ", ".join(f"{name} {version(name)}" for name in names)
        + "."
    )


PARTS = {
    "hardware": hardware,
    "headline": lambda: headline.table(all_cores()),
    "job": lambda: job.table(whole_job()),
    "summary": lambda: summary.table(all_cores(), whole_job()),
    "one-core": lambda: headline.table(headline.run(headline.MAIN_JOB, one_core=True)),
    "avx2": lambda: headline.table(headline.run(headline.MAIN_JOB, ORDMAP_ISA="avx2")),
    "sizes": sweep.against_numpy,
    "classes": sweep.by_class_count,
    "cliffs": sweep.cliffs,
    "threads": sweep.threads,
    "containers": containers.table,
    "resources": resources.table,
}


def write(name, text):
    pages.write("docs/performance.md", name, text)
    if name == "summary":
        pages.write("README.md", name, text)
    if name == "headline":
        headline.draw(all_cores(), pages.ROOT / "docs/images/performance.png")


def main():
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; default: all")
    parser.add_argument("--write", action="store_true", help="update docs/performance.md")
    options = parser.parse_args()
    for name in set(options.parts) - set(PARTS):
        parser.error(f"there is no part {name!r}")
    for name in options.parts or PARTS:
        text = PARTS[name]()
        print(text, end="\n\n", flush=True)
        if options.write:
            write(name, text)
