"""However a distribution is presented, the result is that of the plain matrix, or an error."""

import shlex
from contextlib import suppress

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
    with suppress(*[ValueError] * (not clean)):
        assert om.evaluate(labels, LIBRARY[container](frame), classes=scale).crps == crps


@pytest.mark.parametrize("clean", [True, False])
@given(data=st.data(), suffix=st.sampled_from(["csv", "parquet"]), with_proba=st.booleans())
def test_the_command_does_so_too(run, save, clean, data, suffix, with_proba):
    scale, order, names = data.draw(presentations(clean))
    frame, labels, crps = rows(scale, order, names)
    others = {"id": range(9), "y": labels, "site_1": 1, "site_2": 0}
    save(pa.Table.from_pandas(frame.assign(**others), preserve_index=False), f"in.{suffix}")
    line = f"in.{suffix} --label y --classes={shlex.quote(','.join(map(str, scale)))}"
    line += f" --proba={shlex.quote(','.join(names))}" * with_proba
    if clean or run.attempt(f"evaluate {line}").exit_code == 0:
        assert run.report(line)["crps"] == crps
