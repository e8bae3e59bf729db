from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

PROBA = (np.eye(3) * 0.625 + 0.125)[[0, 2, 1, 1]]
DECISIONS = [0, 2, 1, 1]


@pytest.fixture(params=["parquet", "feather"])
def suffix(request):
    return request.param


@pytest.fixture
def frame():
    return pd.DataFrame(PROBA, columns=["p0", "p1", "p2"])


def write(frame, name):
    Path(name).parent.mkdir(exist_ok=True)
    getattr(frame, f"to_{Path(name).suffix[1:]}")(name)


def read(name):
    return getattr(pd, f"read_{Path(name).suffix[1:]}")(name)


@pytest.mark.parametrize(
    "names", [range(3), pd.Index([0, 1, 2]), pd.MultiIndex.from_product([["p"], range(3)])]
)
def test_pandas_reads_the_output_whatever_named_its_columns(run, suffix, names):
    write(pd.DataFrame(PROBA, columns=names), f"in.{suffix}")
    run(f"score in.{suffix} -o out.{suffix}")
    assert read(f"out.{suffix}")["ord_map"].tolist() == DECISIONS


def test_an_added_column_does_not_inherit_from_one_left_out(run, frame):
    write(frame.assign(ord_map=list("abcd")).set_index("ord_map"), "in.parquet")
    run("score in.parquet -o out.parquet --keep p0")
    assert read("out.parquet")["ord_map"].tolist() == DECISIONS


@pytest.mark.parametrize("flags", ["", "--keep id", "--kind weights --proba p0,p1,p2"])
def test_a_named_range_is_a_column(run, load, frame, suffix, small_batches, flags):
    ids = pd.RangeIndex(1000, 200, -2, name="id")
    write(pd.concat([frame] * 100).assign(age=30).set_axis(ids), f"in.{suffix}")
    run(f"score in.{suffix} -o out.csv {flags}")
    assert load("out.csv")["id"].to_pylist() == list(ids)


@pytest.mark.parametrize("name", ["id", None, "p0"])
@pytest.mark.parametrize("second", [pd.RangeIndex(102, 104), pd.Index([9, 7, 1])[::2]])
def test_parts_keep_their_index(run, frame, suffix, name, second):
    write(frame[:2].set_axis(pd.RangeIndex(100, 102, name=name)), f"in/a.{suffix}")
    write(frame[2:].set_axis(second.rename(name)), f"in/b.{suffix}")
    run(f"score in -o out.{suffix}")
    scored = read(f"out.{suffix}")
    assert (scored.index.name, scored.index.tolist()) == (name, [100, 101, *second])
    assert scored["ord_map"].tolist() == DECISIONS


@pytest.mark.parametrize("flags", ["", "--keep p0"])
@pytest.mark.parametrize("name", ["id", None])
def test_a_single_file_keeps_its_index(run, frame, name, flags):
    frame.index = pd.RangeIndex(100, 104, name=name)
    write(frame, "in.parquet")
    run(f"score in.parquet -o out.parquet {flags}")
    pd.testing.assert_index_equal(read("out.parquet").index, frame.index, exact=False)


def test_row_numbers_add_no_column(run, load, frame):
    for name, part in {"a": frame[:2], "b": frame[2:], "c": frame}.items():
        write(part, f"in/{name}.parquet")
    run("score in -o out.csv")
    assert load("out.csv").column_names == [*frame, "ord_map", "unimodality_deviation"]


def test_a_range_that_no_longer_fits_the_rows_is_not_used(run, load, frame):
    frame.index = pd.RangeIndex(100, 104, name="id")
    pq.write_table(pa.Table.from_pandas(frame).slice(1), "in.parquet")
    run("score in.parquet -o out.csv")
    assert "id" not in load("out.csv").column_names
