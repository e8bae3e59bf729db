"""The examples in the README, the docs and the docstrings run, and give what they show.

So do those of the earlier releases, on which programs rely.
"""

import doctest
import os
import re
import shutil
import subprocess
import sys
from functools import cache
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ordmap_fast as om

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]
DISTRIBUTED = "docs/distributed.md"
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS
PACKAGE = Path(om.__file__).parent
MODULES_WITH_EXAMPLES = [
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
    for file in sorted(PACKAGE.rglob("*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]
RELEASE_0_3, RELEASE_0_2 = RELEASES = ["2535d4f", "d3be432"]
"""Their commits, newest first."""
# The (release, page, first line) of each example that an upgrade step of the changelog breaks.
BROKEN_BY_AN_UPGRADE_STEP = set()
# For examples that print an estimate which has been refined: a pattern, and what is now printed.
REFINED = {
    # Reliability has finer bins near 0 and 1. Two decimals must agree.
    (RELEASE_0_3, "docs/calibration.md", 27): (r"(?m)(\d\.\d\d)\d+$", r"\1..."),
    # Less of a needless correction is kept, so the calibrated model differs less.
    (RELEASE_0_3, "docs/groups.md", 108): (r"(?m)^0\.29$", "0.6"),
}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    for file in (ROOT / "examples").glob("*.*"):
        shutil.copy(file, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def blocks(text, language="python"):
    """Each example, by the number of its first line."""
    found = re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    return {text.count("\n", 0, match.start(1)) + 1: match[1] for match in found}


def run_blocks(name, examples):
    """Run a page's blocks in one namespace. A block that starts with >>> has its output checked."""
    namespace = {"__name__": "__main__"}
    for line, code in examples.items():
        if code.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(code, {}, name, name, line - 1)
            test.globs = namespace
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
        else:
            exec(compile("\n" * (line - 1) + code, name, "exec"), namespace)
    return namespace


def current(name):
    return (ROOT / name).read_text(encoding="utf-8")


@cache
def released(release):
    """The text of each page at a release. There are none without git and the release's commit."""

    def git(*arguments):
        command = ["git", "-C", ROOT, *arguments]
        return subprocess.check_output(command, encoding="utf-8", stderr=subprocess.DEVNULL)

    try:
        names = git("ls-tree", "--name-only", release, "README.md", "docs/").split()
    except (OSError, subprocess.CalledProcessError):
        return {}
    return {name: git("show", f"{release}:{name}") for name in names if name.endswith(".md")}


def refined(place, code):
    return re.sub(*REFINED[place], code) if place in REFINED else code


def released_examples():
    """The examples of each released page, unless a newer version of the page begins with them."""
    covered = [list(blocks(current(name)).values()) for name in PAGES]
    for release in RELEASES:
        for name, text in released(release).items():
            examples = {
                line: refined((release, name, line), code)
                for line, code in blocks(text).items()
                if (release, name, line) not in BROKEN_BY_AN_UPGRADE_STEP
            }
            codes = list(examples.values())
            if not any(codes == other[: len(codes)] for other in covered):
                covered.append(codes)
                yield pytest.param(f"{release}:{name}", examples, id=f"{release}:{name}")


def released_commands(release):
    """The distinct commands in the docs of a release, in the order of its pages."""
    if not released(release):
        pytest.skip(f"needs git, and a clone that has the commit {release}")
    text = "\n".join(released(release).values()).replace("\\\n", "")
    lines = re.findall(r"(?m)(?:^    (?:\$ )?|bin/)((?:cat \S+ \| )?ordmap [^&\n]+)", text)
    return list(dict.fromkeys(map(str.strip, lines)))


def run_command(line):
    """Return what a line prints. It fails if `ordmap` does, but for a pipe that closes early."""
    ordmap = f'ordmap() {{ "{sys.executable}" -m ordmap_fast.cli "$@" || [ $? = 141 ]; }}'
    script = f"set -o pipefail; {ordmap}; {line}"
    return subprocess.check_output(["bash", "-c", script], encoding="utf-8")


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(current(name))])
def test_a_pages_examples_run(name):
    run_blocks(name, blocks(current(name)))


@pytest.mark.parametrize(("name", "examples"), list(released_examples()))
def test_a_released_pages_examples_still_run(name, examples):
    run_blocks(name, examples)


def test_the_commands_of_release_0_2_still_run():
    Path("parts").mkdir()
    rows = {"grade": ["low", "high"], "low": [0.6, 0.1], "medium": [0.3, 0.2], "high": [0.1, 0.7]}
    pd.DataFrame(rows).to_parquet("parts/0.parquet")
    lines = released_commands(RELEASE_0_2)
    assert len(lines) == 3
    for line in lines:
        run_command(line)
    assert pd.read_parquet("scored.parquet")["ord_map"].tolist() == ["low", "high"]
    assert Path("summary.png").stat().st_size


def test_the_commands_of_release_0_3_still_run():
    lines = released_commands(RELEASE_0_3)
    assert len(lines) == 12

    # The files that the pages leave to the reader, or write in an example of Python.
    rows = pd.read_csv("examples/anes96.csv").rename(columns={"party": "grade", "fold": "site"})
    rows.to_parquet("held-out.parquet")
    rows.to_parquet("labelled.parquet")
    rows.drop(columns="grade").to_parquet("tonight.parquet")
    forecast = {"output_type_id": ["high", "low", "medium"], "value": [0.25, 0.5, 0.25]}
    pd.DataFrame([forecast | {"observed": "low"}]).to_parquet("forecasts.parquet")

    printed = "".join(map(run_command, lines))
    assert re.search(r"CRPS +0\.3125\n", printed)  # That forecast's: 0.5² + 0.25².
    assert '{"id":"1","ord_map":' in printed
    assert pd.read_csv("sites.csv")["n"].sum() == pd.read_csv("groups.csv")["n"].sum() == len(rows)
    scored = pd.read_parquet("scored.parquet")
    assert scored["id"].astype(int).tolist() == rows["id"].tolist()
    assert {"lower", "upper", "to_proba_6"} <= set(scored)
    assert Path("summary.png").stat().st_size


@pytest.mark.parametrize("name", MODULES_WITH_EXAMPLES)
def test_a_modules_examples_give_what_they_show(name):
    failed, attempted = doctest.testmod(import_module(name), optionflags=FLAGS)
    assert attempted
    assert not failed


def test_the_polars_and_spark_recipes_take_float32_columns(monkeypatch):
    narrow = pl.scan_csv("examples/anes96.csv").cast({pl.Float64: pl.Float32})
    monkeypatch.setattr(pl, "scan_csv", lambda _: narrow)
    examples = blocks(current(DISTRIBUTED).replace("1e-12", "1e-6"))
    score = run_blocks(DISTRIBUTED, examples)["score"]
    (batch,) = score(narrow.collect().rechunk().to_arrow().to_batches())
    assert batch.schema.types[-2:] == [pa.int64(), pa.float64()]


def test_the_reference_has_every_public_name_and_keyword():
    text = current("docs/reference.md")
    names = [*om.__all__, *om.Keywords.__annotations__]
    assert [name for name in names if not re.search(rf"`(om\.)?{name}\b", text)] == []


@pytest.mark.skipif(not os.environ.get("ORDMAP_SPARK"), reason="ORDMAP_SPARK=1 runs Spark")
def test_the_spark_recipe_gives_the_local_result(monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    with SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate():
        scored = run_blocks(DISTRIBUTED, blocks(current(DISTRIBUTED), "py(?:thon)?"))[
            "scored"
        ].toPandas()
    scored, data = scored.sort_values("id"), pd.read_csv("examples/anes96.csv")
    np.testing.assert_array_equal(scored["ord_map"], om.ord_map(data.loc[:, "p0":]))
    np.testing.assert_allclose(scored["crps"], om.crps(data["party"], data.loc[:, "p0":]))
