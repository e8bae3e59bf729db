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

from bench import containers, headline, job, resources, sweep
from ordmap_fast._backends.cpp import instruction_set

DOCS = Path(__file__).parents[1] / "docs"

all_cores = cache(headline.run)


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
    "job": job.table,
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
    """Replace what stands between a part's two markers, and leave the prose around them."""
    page = DOCS / "performance.md"
    before, _, rest = page.read_text().partition(f"<!-- {name} -->\n")
    after = rest[rest.index("<!-- end -->") :]
    page.write_text(f"{before}<!-- {name} -->\n{text}\n{after}")
    if name == "headline":
        headline.draw(all_cores(), DOCS / "images" / "performance.png")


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


if __name__ == "__main__":
    main()
