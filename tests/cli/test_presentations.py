"""However a distribution is presented, the result is that of the plain matrix.

Uneven names may be refused, but then the error names a cure, and that gives the result.
"""

import shlex

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import ordmap_fast as om

SCALES = [
    ["low", "medium", "high"],
    ["decrease", "stable", "increase"],
    ["very low", "low", "high", "very high"],
    ["low risk", "medium risk", "high risk"],
    ["B", "A-", "A", "A+"],
    [-1, 0, 1],
    [0.5, 1.5, 2.5],
    [3, 2, 1],
    list(range(11)),
    list(range(1, 6)),
]
PATTERNS = ["{}", "p_{}", "p{}", "{}_prob", "P({})", ".pred_{}", "proba[{}]", "model 2 {}"]
LIBRARY = {
    "pandas": lambda frame: frame,
    "pivot": lambda frame: pd.concat({"value": frame}, axis=1),
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "structs": lambda frame: pl.from_pandas(frame).to_struct(),
    "xarray": xr.DataArray,
}


@st.composite
def presentations(draw, clean):
    """Draw a scale, the order of its columns and their names, which if not `clean` are uneven."""
    scale = draw(st.sampled_from(SCALES))
    order = draw(st.permutations(range(len(scale))))
    patterns = draw(st.lists(st.sampled_from(PATTERNS), min_size=1, max_size=1 if clean else 3))
    gap, names = draw(st.sampled_from(" ._")), []
    for index in order:
        case = draw(st.sampled_from([str, str.upper, str.title]))
        names.append(case(draw(st.sampled_from(patterns)).format(scale[index]).replace(" ", gap)))
    if not clean and draw(st.booleans()):
        names[draw(st.sampled_from(order))] = "other"
    return scale, order, names


def rows(scale, order, names):
    """Return a frame, its labels and their mean CRPS, from the definition."""
    rng, size = np.random.default_rng(0), len(scale)
    plain, truth = rng.dirichlet(np.ones(size), 9), rng.integers(size, size=9)
    crps = ((plain.cumsum(axis=1) - (truth[:, None] <= np.arange(size))) ** 2).sum(axis=1).mean()
    frame = pd.DataFrame(plain[:, order], rng.permutation(9), names)
    return frame, [scale[index] for index in truth], pytest.approx(crps)


@pytest.mark.parametrize("clean", [True, False])
@settings(max_examples=300)
@given(data=st.data(), container=st.sampled_from(sorted(LIBRARY)))
def test_the_library_gives_the_plain_result_and_refuses_only_unclean_names(clean, data, container):
    scale, order, names = data.draw(presentations(clean))
    frame, labels, crps = rows(scale, order, names)
    proba = LIBRARY[container](frame)
    try:
        report = om.evaluate(labels, proba, classes=scale)
    except ValueError as error:
        if clean or "columns=" not in str(error):
            raise
        report = om.evaluate(labels, proba, classes=scale, columns=[scale[k] for k in order])
    assert report.crps == crps


@pytest.mark.parametrize("clean", [True, False])
@given(data=st.data(), suffix=st.sampled_from(["csv", "parquet"]), with_proba=st.booleans())
def test_the_command_does_so_too(run, save, clean, data, suffix, with_proba):
    scale, order, names = data.draw(presentations(clean))
    frame, labels, crps = rows(scale, order, names)
    others = {"id": range(9), "y": labels, "site_1": 1, "site_2": 0}
    save(pa.Table.from_pandas(frame.assign(**others), preserve_index=False), f"in.{suffix}")
    line = f"in.{suffix} --label y {option('classes', scale)}"
    if with_proba:
        line += f" {option('proba', names)}"
    if not (clean or with_proba) and refusal(run, line):
        assert "--proba" in refusal(run, line)
        line += f" {option('proba', names)}"
    if not clean and refusal(run, line):
        assert "--columns" in refusal(run, line)
        line += f" {option('columns', [scale[k] for k in order])}"
    assert run.report(line)["crps"] == crps


def option(name, items):
    return f"--{name}={shlex.quote(','.join(map(str, items)))}"


def refusal(run, line):
    """The error of `ordmap evaluate`, if there is one."""
    result = run.attempt(f"evaluate {line}")
    return result.stderr if result.exit_code else None
