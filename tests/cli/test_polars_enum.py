import numpy as np
import polars as pl
import pyarrow as pa
import pytest

GRADE = pl.Enum(["low", "médium; so", "high"])
IN_ORDER = "--columns 'low,médium; so,high'"


def read(name):
    return (pl.read_parquet if name.endswith("parquet") else pl.read_ipc)(name)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
@pytest.mark.parametrize("output", ["out.parquet", "out.arrow"])
def test_the_decision_is_the_enum_of_the_labels(run, suffix, output):
    grade = pl.Series(["high", "low"], dtype=GRADE)
    frame = pl.DataFrame({"grade": grade, "text": ["a", "b"], "p": np.eye(3)[[2, 0]].tolist()})
    (frame.write_parquet if suffix == "parquet" else frame.write_ipc)(f"in.{suffix}")
    run(f"score in.{suffix} -o {output} --label grade --quantile 0.9 {IN_ORDER}")
    scored = read(output)
    assert scored.select(frame.columns).equals(frame)
    assert scored["crps"].to_list() == [0, 0]
    assert scored["ord_map"].dtype == scored["quantile_0.9"].dtype == GRADE
    assert (scored["ord_map"] >= "médium; so").to_list() == [True, False]


def test_classes_of_text_are_an_enum_without_labels_too(run, save):
    save(pa.table({"p": [[0.25, 0.75]]}), "in.parquet")
    run("score in.parquet -o out.parquet --classes low,high")
    assert read("out.parquet")["ord_map"].dtype == pl.Enum(["low", "high"])


def as_older_polars_writes(labels, note):
    column = pa.array(labels).dictionary_encode()
    field = pa.field("y", column.type, metadata={"_PL_ENUM_VALUES2": note})
    return pa.table({"p": np.eye(3)[[2, 0]].tolist()}).append_column(field, column)


@pytest.mark.parametrize("suffix", ["parquet", "arrow"])
def test_an_order_that_is_only_in_the_note_is_the_scale(run, save, suffix):
    save(as_older_polars_writes(["high", "low"], "3;low11;médium; so4;high"), f"in.{suffix}")
    run(f"score in.{suffix} -o out.parquet --label y {IN_ORDER}")
    scored = read("out.parquet")
    assert scored["crps"].to_list() == [0, 0]
    assert scored["y"].dtype == scored["ord_map"].dtype == GRADE


def test_a_note_that_lacks_a_value_is_refused(run, save):
    save(as_older_polars_writes(["z", "a"], "1;a1;b1;c"), "in.parquet")
    assert "not one of its categories" in run.fails("evaluate in.parquet --label y")


def test_parts_with_different_enums_keep_their_values(run, save):
    save(as_older_polars_writes(["a", "b"], "1;a1;b"), "in/0.parquet")
    save(as_older_polars_writes(["c", "b"], "1;b1;c"), "in/1.parquet")
    run("score in -o out.parquet")
    assert read("out.parquet")["y"].to_list() == ["a", "b", "c", "b"]
