from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest


def with_cell(table, name, row, value):
    values = table[name].to_pylist()
    values[row] = value
    return table.set_column(table.column_names.index(name), name, [values])


def test_a_folder_is_read_in_natural_order_without_its_notes(run, save, load, many):
    for number in range(12):
        save(many.slice(number * 10, 10), f"parts/part-{number}.parquet")
    save(many.slice(0, 0), "parts/part-5b.parquet")
    for name in ("_SUCCESS", ".part-0.parquet.crc", "README.md"):
        Path("parts", name).write_text("not data")
    save(many.slice(120), "rest.arrow")
    run("score parts rest.arrow -o out.parquet")
    assert load("out.parquet").select(many.column_names).equals(many)


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
def test_partition_folders_become_columns(run, save, load, many, small_batches, suffix):
    save(many, f"parts/site=a%20b/0.{suffix}")
    save(many.slice(0, 7), f"parts/site=c/0.{suffix}")
    groups = run.report("parts --label y --by site")["groups"]
    assert [(group["group"], group["n"]) for group in groups] == [("a b", 500), ("c", 7)]
    run("score parts -o out.csv")
    assert load("out.csv")["site"].to_pylist() == ["a b"] * 500 + ["c"] * 7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop_columns("p3"), "'p3' is of type double in in/a.parquet, and missing"),
        (
            lambda t: t.append_column("z", t["y"]),
            "'z' is of type int64 in in/b.parquet, and missing",
        ),
        (
            lambda t: t.set_column(0, "y", t["y"].cast("str")),
            "'y' is of type int64 in in/a.parquet",
        ),
    ],
)
def test_parts_that_differ_are_both_named(run, save, parity, change, message):
    save(parity, "in/a.parquet")
    save(change(parity), "in/b.parquet")
    error = run.fails("score in -o out.parquet")
    assert message in error
    assert "in/a.parquet" in error
    assert "in/b.parquet" in error


@pytest.mark.parametrize("suffix", ["parquet", "csv", "jsonl"])
def test_parts_may_have_their_columns_in_another_order(run, save, load, parity, suffix):
    save(parity, f"in/a.{suffix}")
    save(parity.select([4, 2, 1, 0, 3]), f"in/b.{suffix}")
    run(f"score in -o out.{suffix} --label y")
    scored = load(f"out.{suffix}")
    assert scored["p0"].to_pylist() == 2 * parity["p0"].to_pylist()
    assert scored["crps"].to_pylist() == 2 * [0.171875, 0.83203125, 0.53515625]


@pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz", "arrow", "npy"])
@pytest.mark.parametrize("command", ["evaluate", "score -o out.csv"])
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("p1", float("nan"), "pass --nan-policy propagate"),
        ("p2", float("inf"), "infinite"),
        ("y", 7, "the label 7 is not a class index"),
    ],
)
def test_an_error_gives_file_row_and_column(
    run, save, many, small_batches, suffix, command, column, value, message
):
    save(many, f"a.{suffix}")
    save(with_cell(many, column, 432, value), f"b.{suffix}")
    error = run.fails(f"{command} a.{suffix} b.{suffix} --label y")
    assert error.startswith(f"Error: b.{suffix}, row 433, column '{column}': ")
    assert message in error


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("p0,p1\n-1.5,2\n", "", "pass --kind logits"),
        ("p0,p1\n40,60\n", "", "row 1, columns p0,p1: [40.0, 60.0] sums to 100"),
        ("y,p0,p1\n1,.5,.5\n2,.5,.5\n", "--label y", "pass --classes 1,2"),
        ("y,p0,p1\nlow,.5,.5\n", "--label y", "name the scale, lowest first, with --classes"),
        ("y,p0,p1\nlow,.5,.5\n", "--label y --classes a,b", "'low' is not one of the classes"),
        ("w,p0,p1\n1,.5,.5\n-1,.5,.5\n", "--sample-weight w", "row 2, column 'w': -1.0 is not"),
        ("y,p0,p1\n1,.5,.5\n", "--label z", "has no column 'z' for --label"),
        ("y,p0,p1\n1,.5,.5\n", "--proba p0,p0", "names a column twice"),
        ("y,y,p0,p1\n1,1,.5,.5\n", "", "has 2 columns called 'y'"),
        ("p0,p1\n.5,.5\n", "./in.csv", "is given 2 times"),
        ("p0,p1\n", "", "there are no rows"),
        ("", "", "the file is empty"),
    ],
)
def test_cures_are_spelled_as_flags(run, text, flags, message):
    Path("in.csv").write_text(text)
    assert message in run.fails(f"evaluate in.csv {flags}")


@pytest.mark.parametrize("suffix", ["parquet", "csv.gz", "arrow", "arrows", "npy"])
@pytest.mark.parametrize("share", [0, 0.01, 0.9])
def test_a_file_that_was_cut_short_is_named(run, save, many, small_batches, suffix, share):
    path = Path(f"in.{suffix}")
    save(many, path.name)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert run.fails(f"score {path} -o out.parquet").startswith(f"Error: {path}: ")


def test_an_empty_folder_is_refused(run):
    Path("in").mkdir()
    assert "holds no files" in run.fails("evaluate in")


@pytest.mark.parametrize(
    ("log", "table"),
    [
        ("_delta_log/00000000000000000000.json", "a Delta table"),
        ("metadata/00001-9c12d441.metadata.json", "an Iceberg table"),
        ("metadata/v2.metadata.json", "an Iceberg table"),
        (".hoodie/hoodie.properties", "a Hudi table"),
        ("_spark_metadata/0", "the output of a Spark stream"),
    ],
)
@pytest.mark.parametrize("given", ["", "/t", "/t/data", "/t/data/a=1", "/t/data/a=1/live.parquet"])
def test_no_part_of_a_table_with_a_log_is_read(run, save, parity, log, table, given):
    save(parity, "lake/t/data/a=1/live.parquet")
    save(parity, "lake/t/data/a=1/stale.parquet")
    Path("lake/t", log).parent.mkdir()
    Path("lake/t", log).touch()
    error = run.fails(f"evaluate lake{given}")
    assert f"{Path('lake/t').resolve()} is {table}" in error
    assert "save the rows as Parquet outside that folder" in error
    save(parity, "lake/exported/0.parquet")
    assert run.report("lake/exported")["n"] == 3


def test_a_folder_of_notes_called_metadata_is_no_table(run, save, parity):
    save(parity, "in/data/0.parquet")
    Path("in/metadata").mkdir()
    Path("in/metadata/model.metadata.json").touch()
    assert run.report("in")["n"] == 3


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows"])
@pytest.mark.parametrize(
    "dtype", [pa.list_(pa.float64()), pa.large_list(pa.float32()), pa.list_(pa.float64(), 3)]
)
def test_a_column_of_lists_is_the_matrix(run, save, load, many, small_batches, suffix, dtype):
    rows = np.transpose([many[f"p{k}"] for k in range(3)])
    lists = pa.array([[1, 0, 0], *rows.tolist()], dtype).slice(1)
    table = pa.table({"y": many["y"], "proba": pa.chunked_array([lists[:7], lists[7:]])})
    save(table, f"in.{suffix}")
    run(f"score in.{suffix} -o out.parquet --label y --add to_proba")
    scored = load("out.parquet")
    assert scored["proba"].to_pylist() == lists.to_pylist()
    np.testing.assert_array_equal(scored["ord_map"], (rows.cumsum(axis=1) >= 0.5).argmax(axis=1))
    np.testing.assert_allclose(scored["to_proba_2"], rows[:, 2], atol=1e-6)


def test_lists_of_another_length_are_an_error_in_any_part(run, save):
    save(pa.table({"p": [[0.5, 0.5]]}), "a.parquet")
    save(pa.table({"p": [[0.5, 0.25, 0.25], [0.5, 0.5]]}), "b.parquet")
    assert "b.parquet, row 2, column 'p'" in run.fails("evaluate b.parquet")
    assert "b.parquet, row 1, column 'p': has length 3" in run.fails("evaluate a.parquet b.parquet")


def test_a_part_of_only_missing_lists_is_left_out(run, save):
    save(pa.table({"p": [[0.5, 0.5]]}), "a.parquet")
    save(pa.table({"p": pa.array([None], pa.list_(pa.float64()))}), "b.parquet")
    for files in ("a.parquet b.parquet", "b.parquet a.parquet"):
        report = run.report(f"{files} --nan-policy propagate")
        assert (report["n"], report["dropped"]) == (1, 1)


@pytest.mark.parametrize(("dtype", "order"), [("<f8", "C"), (">f4", "F"), ("f2", "C")])
def test_a_npy_matrix_takes_its_labels_from_another_file(run, parity, dtype, order):
    np.save("p.npy", np.array(parity.drop_columns("y"), dtype, order=order))
    np.save("y.npy", ["c", "a", "d"])
    line = "p.npy --label-file y.npy --classes a,b,c,d"
    assert run.report(line)["crps"] == pytest.approx(0.5130208333333334)
    np.save("y.npy", ["c", "a"])
    assert "no label for row 3" in run.fails(f"evaluate {line}")
    np.save("y.npy", ["c"] * 4)
    assert "more labels than the 3 rows" in run.fails(f"evaluate {line}")


def test_a_transposed_npy_matrix_is_named(run):
    np.save("p.npy", np.full((2, 70_000), 0.5))
    assert "save its transpose" in run.fails("evaluate p.npy")
    np.save("p.npy", np.load("p.npy").T)
    assert run.report("p.npy")["n"] == 70_000


@pytest.mark.parametrize("names", [[f"feature {i}" for i in range(600)], ["≤1"]])
def test_a_npy_that_numpy_would_not_load_is_not_written(run, save, load, names):
    save(pa.table({"p0": [0.25], "p1": [0.75]} | {name: [7] for name in names}), "in.parquet")
    line = "score in.parquet -o out.npy --proba p0,p1"
    assert "choose other columns with --keep" in run.fails(line)
    run(f"{line} --keep p1")
    assert load("out.npy")["ord_map"].to_pylist() == [1]


def test_a_npy_of_many_fields_is_read(run):
    records = np.zeros(1, [(name, "f8") for name in ["p0", "p1", *map("x_{}".format, range(900))]])
    records["p1"] = 1
    np.save("in.npy", records)
    assert run.report("in.npy --proba p0,p1")["n"] == 1


def test_pickles_are_not_loaded(run):
    np.save("p.npy", np.array([[0.5, None]]))
    assert "Python objects" in run.fails("evaluate p.npy")
