"""Arrays, `scan` of every source, Dask and the command agree, however the rows are split.

The oracle is the array function on all rows at once, which the kernels' tests hold to theirs.
"""

import json
import re
from dataclasses import dataclass

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ordmap_fast as om
from ordmap_fast.cli.commands import ordmap
from ordmap_fast.cli.errors import as_flags

WORDS = ["low", "medium", "high"]
ROWS = 120
SCENARIOS = [
    "indices",
    "words",
    "logits",
    "cdf at its bound in one part",
    "missing rows",
    "ignored label",
    "bad row",
    "bad label",
    "bad weight",
    "sorted columns",
    "probabilities as logits",
    "closed cdf",
]
REFUSED = SCENARIOS[6:]
# An example is small already, and shrinking one would take many minutes.
NO_SHRINKING = settings(phases=[Phase.generate])


@dataclass
class Case:
    table: pa.Table
    proba: list[str]
    keywords: dict
    cuts: list[int]

    def arrays(self, frame=None):
        frame = self.table.to_pandas() if frame is None else frame
        return frame["y"], frame[self.proba]


def case_of(scenario, seed, cuts):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=ROWS)
    p = rng.dirichlet(np.ones(3), ROWS) * 0.4 + 0.6 * np.eye(3)[y]
    weights, names, keywords = rng.uniform(0.5, 2, ROWS), ["p0", "p1", "p2"], {}
    row = int(rng.integers(ROWS))
    if scenario in ("words", "sorted columns"):
        y, p, keywords = np.take(WORDS, y), p[:, [2, 0, 1]], {"classes": WORDS}
        names = ["p_high", "p_low", "p_medium"] if scenario == "words" else names
    elif "logits" in scenario:
        p, keywords = np.log(p) if scenario == "logits" else p, {"kind": "logits"}
    elif "cdf" in scenario:
        p, names, keywords = p.cumsum(axis=1)[:, :2], names[:2], {"kind": "cdf"}
        p[: ROWS if scenario == "closed cdf" else ROWS // 2, 1] = 1
    elif scenario == "missing rows":
        p[rng.random(ROWS) < 0.2], keywords = np.nan, {"nan_policy": "propagate"}
    elif scenario == "ignored label":
        y[rng.random(ROWS) < 0.2], keywords = -100, {"ignore_label": -100}
    elif scenario == "bad row":
        p[row, 1] = -0.5
    elif scenario == "bad label":
        y[row] = 7
    elif scenario == "bad weight":
        weights[row] = -1
    others = {"id": np.arange(ROWS), "site": rng.choice(["b", "a", "c"], ROWS), "w": weights}
    table = pa.table(others | {"y": y} | dict(zip(names, p.T, strict=True)))
    return Case(table, names, keywords, cuts)


cuts = st.lists(st.integers(1, ROWS - 1), max_size=4, unique=True).map(sorted)
splits = st.tuples(st.integers(0, 99), cuts, st.sampled_from([1500, 1 << 24]))


def outcome(call, case=None):
    """Return a result, or a refusal: its cause, and the position of any row in the whole table."""
    try:
        return call()
    except om.RowError as error:
        part = error.block
        if error.file is not None and error.file.stem.isdecimal():
            part = int(error.file.stem)
        return error.cause, error.row + (0 if not part else case.cuts[part - 1])
    except ValueError as error:
        return re.sub(r"^(\S+\.\w+|<stream>): |^with models\['\w+'\] as proba: ", "", str(error))


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        for name in expected:
            assert_same(found[name], expected[name])
    elif isinstance(expected, list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, float):
        found = np.nan if found is None else found  # JSON has no NaN and no infinity.
        assert found == pytest.approx(expected, rel=1e-9, abs=1e-12, nan_ok=True) or (
            np.isinf(expected) and np.isnan(found)
        )
    else:
        assert found == expected


def scored(result):
    """Return the added columns, with None for a row that has no result."""
    if isinstance(result, pa.RecordBatchReader):
        result = result.read_pandas()
    frame = result.compute() if isinstance(result, dd.DataFrame) else result
    columns = {name: frame[name].astype(object).tolist() for name in ("ord_map", "crps")}
    return {
        name: [None if pd.isna(value) or value == -1 else value for value in column]
        for name, column in columns.items()
    }


def rival_of(case):
    """Another model: the same forecasts, for other rows."""
    shifted = {name: np.roll(case.table[name], 1) for name in case.proba}
    return pa.table({"id": case.table["id"], "y": case.table["y"]} | shifted)


def by_arrays(case, frame=None, finish=lambda result: result):
    frame = case.table.to_pandas() if frame is None else frame
    rows, w, keywords = case.arrays(frame), frame["w"], case.keywords
    models = {"baseline": rows[1], "rival": rival_of(case).to_pandas()[case.proba]}
    return {
        "evaluate": lambda: finish(om.evaluate(*rows, w, by=frame["site"], **keywords)).to_dict(),
        "reliability": lambda: finish(om.reliability(*rows, w, **keywords)).to_dict(),
        "calibrate": lambda: finish(om.calibrate(*rows, coverage=0.8, sample_weight=w, **keywords)),
        "compare": lambda: finish(
            om.compare_models(rows[0], models, frame["site"], sample_weight=w, **keywords)
        ).to_dict(),
        "score": lambda: scored(om.score(*rows, **keywords)),
    }


def by_scan(case, source):
    def data(**more):
        return om.scan(source(case.table), "y", case.proba, **case.keywords, **more)

    def compare():
        rival = om.scan(
            rival_of(case).take(np.arange(ROWS)[::-1]), None, case.proba, **case.keywords
        )
        return data(sample_weight="w").compare({"rival": rival}, "id", "site").to_dict()

    return {
        "evaluate": lambda: data(sample_weight="w").evaluate("site").to_dict(),
        "reliability": lambda: data(sample_weight="w").reliability().to_dict(),
        "calibrate": lambda: data(sample_weight="w").calibrate(coverage=0.8),
        "compare": compare,
        "score": lambda: scored(data().score()),
    }


@pytest.fixture(autouse=True)
def _small_samples(monkeypatch):
    """So that which rows a calibration draws does matter."""
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 60)


def is_refused(scenario, task):
    return scenario in REFUSED and (task, scenario) != ("score", "bad weight")


def assert_all_agree(case, scenario, calls):
    for task, call in by_arrays(case).items():
        if task == "compare" and scenario in ("bad row", "bad weight"):
            continue  # With a fault in each model, the first one found depends on the batches.
        expected = outcome(call)
        assert isinstance(expected, str | tuple) == is_refused(scenario, task)
        assert_same(outcome(calls[task], case), expected)


@settings(NO_SHRINKING, max_examples=12)
@given(st.sampled_from(SCENARIOS), splits)
def test_a_scan_of_any_source_gives_what_arrays_give(
    sources, source_name, monkeypatch, scenario, split
):
    seed, cuts, batch_bytes = split
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", str(batch_bytes))
    case = case_of(scenario, seed, cuts)
    assert_all_agree(case, scenario, by_scan(case, lambda table: sources(source_name, table, cuts)))


@pytest.mark.parametrize("scenario", SCENARIOS)
@settings(NO_SHRINKING, max_examples=2)
@given(splits)
def test_files_and_dask_agree_with_arrays_in_every_scenario(sources, monkeypatch, scenario, split):
    seed, cuts, batch_bytes = split
    cuts = sorted({*cuts, ROWS // 2})
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", str(batch_bytes))
    case = case_of(scenario, seed, cuts)
    for name in "parquet", "dask":
        assert_all_agree(case, scenario, by_scan(case, lambda t, name=name: sources(name, t, cuts)))
    frame = sources("dask", case.table, cuts)
    assert_all_agree(case, scenario, by_arrays(case, frame, lambda result: result.compute()))


@pytest.mark.parametrize("scenario", SCENARIOS)
@settings(NO_SHRINKING, max_examples=2)
@given(splits, st.sampled_from(["parquet", "csv", "jsonl"]))
def test_the_command_gives_what_arrays_give(
    sources, tmp_path, monkeypatch, scenario, split, suffix
):
    seed, cuts, batch_bytes = split
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", str(batch_bytes))
    case, output = case_of(scenario, seed, cuts), tmp_path / "out.parquet"
    shared = [
        str(sources(suffix, case.table, cuts)),
        "--label=y",
        f"--proba={','.join(case.proba)}",
    ]
    for name, value in case.keywords.items():
        shared.append(
            f"--{name.replace('_', '-')}={','.join(value) if name == 'classes' else value}"
        )

    def groups(printed):
        return {group.pop("group"): group for group in json.loads(printed)["groups"]}

    commands = {
        "evaluate": (["--sample-weight=w", "--by=site", "--json"], groups),
        "calibrate": (
            ["--sample-weight=w", "--coverage=0.8", f"-o{output}"],
            lambda _: om.Calibration.load(output),
        ),
        "score": ([f"-o{output}"], lambda _: scored(pq.read_table(output).to_pandas())),
    }
    for task, (options, read) in commands.items():
        result = CliRunner().invoke(ordmap, [task, *shared, *options], catch_exceptions=False)
        if is_refused(scenario, task):
            with pytest.raises(ValueError, match=r"\w") as raised:
                by_arrays(case)[task]()
            assert result.exit_code == 1
            assert as_flags(getattr(raised.value, "cause", raised.value.args[0])) in result.stderr
        else:
            assert result.exit_code == 0, result.stderr
            assert_same(read(result.stdout), by_arrays(case)[task]())
