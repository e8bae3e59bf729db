"""The examples in the README, the docs and the docstrings run, and give what they show.

So do those of release 0.2.0, on which programs rely.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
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
RELEASE = "d3be432"
# The (page, first line) of each example of that release that a changelog upgrade step breaks.
BROKEN_BY_AN_UPGRADE_STEP = set()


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


@pytest.fixture(scope="module")
def released():
    """The text of each page at the release."""

    def git(*arguments):
        return subprocess.check_output(["git", "-C", ROOT, *arguments], encoding="utf-8")

    try:
        names = git("ls-tree", "--name-only", RELEASE, "README.md", "docs/").split()
    except (OSError, subprocess.CalledProcessError):
        pytest.skip(f"needs git, and a clone that has the commit {RELEASE}")
    return {name: git("show", f"{RELEASE}:{name}") for name in names if name.endswith(".md")}


@pytest.mark.parametrize("name", [name for name in PAGES if blocks(current(name))])
def test_a_pages_examples_run(name):
    run_blocks(name, blocks(current(name)))


def test_the_released_examples_still_run(released):
    for name, text in released.items():
        examples = {
            line: code
            for line, code in blocks(text).items()
            if (name, line) not in BROKEN_BY_AN_UPGRADE_STEP
        }
        # A page that has only gained examples at its end is run by the test above.
        today = list(blocks(current(name)).values()) if name in PAGES else []
        if list(examples.values()) != today[: len(examples)]:
            run_blocks(f"{RELEASE}:{name}", examples)


def test_the_released_commands_still_run(released):
    Path("parts").mkdir()
    rows = {"grade": ["low", "high"], "low": [0.6, 0.1], "medium": [0.3, 0.2], "high": [0.1, 0.7]}
    pd.DataFrame(rows).to_parquet("parts/0.parquet")
    lines = re.findall(
        r"(?:^    |bin/)ordmap ([^&\n]+)", "\n".join(released.values()), re.MULTILINE
    )
    assert len(lines) == 3
    for line in lines:
        subprocess.run([sys.executable, "-m", "ordmap_fast.cli", *shlex.split(line)], check=True)
    assert pd.read_parquet("scored.parquet")["ord_map"].tolist() == ["low", "high"]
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
