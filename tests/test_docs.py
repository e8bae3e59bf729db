"""The examples in the README, the docs and the docstrings run, and give what they show."""

import doctest
import os
import pkgutil
import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ordmap_fast as om

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/*.md")])
MODULES = [
    module.name
    for module in pkgutil.walk_packages(om.__path__, "ordmap_fast.", onerror=lambda _: None)
    if ".cli." not in module.name and "._backends." not in module.name
]
FLAGS = doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    (tmp_path / "examples").mkdir()
    for file in (ROOT / "examples").glob("*.*"):
        shutil.copy(file, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")


def run_blocks(page, language):
    """Run a page's blocks in one namespace. A block that starts with >>> has its output checked."""
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    for match in re.finditer(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        line = text.count("\n", 0, match.start(1))
        if match[1].startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(match[1], {}, page.name, str(page), line)
            test.globs = namespace
            assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
        else:
            exec(compile("\n" * line + match[1], page, "exec"), namespace)
    return namespace


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run(page):
    run_blocks(page, "python")


@pytest.mark.parametrize("name", ["ordmap_fast", *MODULES])
def test_a_modules_examples_give_what_they_show(name):
    assert not doctest.testmod(import_module(name), optionflags=FLAGS).failed


def test_the_reference_has_every_public_name_and_keyword():
    text = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
    names = [*om.__all__, *om.Keywords.__annotations__]
    assert [name for name in names if not re.search(rf"`(om\.)?{name}\b", text)] == []


@pytest.mark.skipif(not os.environ.get("ORDMAP_SPARK"), reason="ORDMAP_SPARK=1 runs Spark")
def test_the_spark_recipe_gives_the_local_result(monkeypatch):
    from pyspark.sql import SparkSession

    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    with SparkSession.builder.master("local[2]").config("spark.ui.enabled", False).getOrCreate():
        scored = run_blocks(ROOT / "docs/distributed.md", "py")["scored"].toPandas()
    scored, data = scored.sort_values("id"), pd.read_csv("examples/anes96.csv")
    np.testing.assert_array_equal(scored["ord_map"], om.ord_map(data.loc[:, "p0":]))
    np.testing.assert_allclose(scored["crps"], om.crps(data["party"], data.loc[:, "p0":]))
