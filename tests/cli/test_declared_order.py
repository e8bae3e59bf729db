import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

LOST = "'y' was saved as ordered categories, but the file does not hold their order"


def sure_of(positions, labels, categories):
    frame = pd.DataFrame(np.eye(3)[positions], columns=["p1", "p2", "p3"])
    return frame.assign(y=pd.Categorical(labels, categories, ordered=True))


@pytest.fixture
def crps(run):
    return lambda line: run.report(f"{line} --label y --proba p1,p2,p3")["crps"]


@pytest.mark.parametrize("kept", ["pandas", "arrow"])
def test_parquet_cannot_declare_an_order_of_numbers(run, crps, kept):
    frame = sure_of([0, 2, 1, 1], [1, 0, 2, 2], [1, 2, 0])
    frame.to_feather("in.feather")
    assert crps("in.feather --columns 1,2,0") == 0
    table = pa.Table.from_pandas(frame)
    if kept == "pandas":
        table = table.set_column(3, "y", table["y"].cast("int64"))
    pq.write_table(table if kept == "pandas" else table.replace_schema_metadata(), "in.parquet")
    assert LOST in run.fails("evaluate in.parquet --label y --proba p1,p2,p3")
    assert crps("in.parquet --classes 1,2,0") == 0


def test_parquet_without_dictionaries_holds_no_order(run, crps):
    frame = sure_of([2, 0, 1], ["high", "low", "mid"], ["low", "mid", "high"])
    frame.to_parquet("in.parquet", use_dictionary=False)
    assert LOST in run.fails("evaluate in.parquet --label y --proba p1,p2,p3")
    assert crps("in.parquet --classes low,mid,high") == 0


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
def test_parts_must_agree_on_the_order(run, crps, suffix):
    orders = {"a": ["low", "mid", "high"], "b": ["high", "mid", "low"], "c": ["low", "high"]}
    for name, order in orders.items():
        getattr(sure_of([0, 2], ["low", "high"], order), f"to_{suffix}")(f"{name}.{suffix}")
    error = run.fails(
        f"evaluate a.{suffix} b.{suffix} --label y --proba p1,p2,p3 --columns low,mid,high"
    )
    assert f"b.{suffix}: the categories of the labels differ: ['low', 'mid', 'high'] in" in error
    assert crps(f"a.{suffix} b.{suffix} --classes low,mid,high") == 0
    assert crps(f"a.{suffix} c.{suffix} --columns low,mid,high") == 0


@pytest.mark.parametrize("as_lists", [False, True])
def test_an_unsorted_order_does_not_say_what_unnamed_columns_hold(run, as_lists):
    frame = sure_of([0, 1], ["high", "low"], ["low", "mid", "high"])
    frame.assign(p=frame[["p1", "p2", "p3"]].to_numpy().tolist()).to_parquet("in.parquet")
    line = f"in.parquet --label y --proba {'p' if as_lists else 'p1,p2,p3'}"
    cures = re.findall(r"--columns \S+", run.fails(f"evaluate {line}"))
    assert [run.report(f"{line} {cure}")["crps"] for cure in cures] == [0, 1.5]


def test_columns_named_after_the_declared_classes_need_no_option(run):
    frame = sure_of([0, 1], ["high", "low"], ["low", "mid", "high"])
    frame.set_axis(["p_high", "p_low", "p_mid", "y"], axis=1).to_parquet("in.parquet")
    assert run.report("in.parquet --label y")["crps"] == 0
