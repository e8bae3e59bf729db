"""Predictions as other programs write them."""

import json
import math
import re
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

SCALE = "--classes low,mid,high"
VECTOR = pa.struct(
    {
        "type": pa.int8(),
        "size": pa.int32(),
        "indices": pa.list_(pa.int32()),
        "values": pa.list_(pa.float64()),
    }
)
NAMED = [{"high": 0.75, "low": 0.25}, {"mid": 0.5, "low": 0.25, "high": 0.25}]
PROBA = [[0.25, 0, 0.75], [0.25, 0.5, 0.25]]


@pytest.fixture
def read(run, load):
    """The probabilities that the command finds in a file."""

    def read(line):
        run(f"score {line} --add to_proba -o out.parquet")
        table = load("out.parquet")
        columns = [table[name].to_pylist() for name in table.column_names if "to_proba" in name]
        return [pytest.approx(list(row), nan_ok=True) for row in zip(*columns, strict=True)]

    return read


def write_lines(name, rows):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def vectors(*rows):
    return pa.array(
        [row if isinstance(row, tuple) else (1, None, None, row) for row in rows], VECTOR
    )


def test_the_probability_of_spark_is_found_among_its_vectors(run, read, save):
    columns = {
        "label": [2.0, 1.0],
        "features": vectors([1.5, 3, 7], [0, 2, 2]),
        "rawPrediction": vectors([5, 0, 15], [5, 10, 5]),
        "probability": vectors((0, 3, [0, 2], [0.25, 0.75]), PROBA[1]),
        "prediction": [2.0, 1.0],
    }
    save(pa.table(columns), "in.parquet")
    assert read("in.parquet") == PROBA
    assert read("in.parquet --proba rawPrediction --kind weights") == PROBA
    assert run.report("in.parquet --label label")["crps"] == 0.125


def test_vectors_of_another_size_in_a_later_part_are_refused(run, save):
    save(pa.table({"p": vectors(*PROBA)}), "in/a.parquet")
    save(pa.table({"p": vectors([0.5, 0.5])}), "in/b.parquet")
    assert "b.parquet, row 1, column 'p': has length 2" in run.fails("score in -o out.parquet")


@pytest.mark.parametrize(
    "column",
    [
        pa.array([dict.fromkeys(["mid", "high", "low"], 0.0) | row for row in NAMED]),
        pa.array(NAMED, pa.map_(pa.string(), pa.float32())),
        pa.array([[{"label": k, "score": p} for k, p in row.items()] for row in NAMED]),
        pa.array([{"labels": list(row), "scores": list(row.values())} for row in NAMED]),
    ],
)
def test_rows_may_name_their_classes(run, read, save, column):
    save(pa.table({"id": [7, 8], "y": ["high", "mid"], "out": column}), "in.parquet")
    assert read(f"in.parquet {SCALE}") == PROBA
    assert run.report(f"in.parquet {SCALE} --label y")["crps"] == 0.125
    order = pa.DictionaryArray.from_arrays([2, 1], ["low", "mid", "high"], ordered=True)
    save(pa.table({"y": order, "out": column}), "in.parquet")
    assert run.report("in.parquet --label y")["crps"] == 0.125


def test_a_field_of_a_struct_serves_as_a_column(run, read, load):
    rows = [
        {"out": {"p": p, "model": "a"}, "meta": {"y": y, "site": {"name": "x"}}}
        for p, y in zip(PROBA, [2, 1], strict=True)
    ]
    write_lines("in.jsonl", rows)
    assert read("in.jsonl --proba out.p --keep meta.y") == PROBA
    assert load("out.parquet")["meta.y"].to_pylist() == [2, 1]
    (group,) = run.report("in.jsonl --proba out.p --label meta.y --by meta.site.name")["groups"]
    assert (group["group"], group["crps"]) == ("x", 0.125)
    assert "Its fields are meta.y,meta.site" in run.fails("evaluate in.jsonl --proba meta")


@pytest.mark.parametrize(("kind", "number"), [("proba", float), ("logits", math.log)])
def test_a_class_that_an_object_leaves_out_has_no_mass(run, read, kind, number):
    rows = [{"p": {name: number(p) for name, p in row.items()}} for row in NAMED]
    write_lines("in.jsonl", [*rows, {}])
    line = f"in.jsonl --proba p --kind {kind} --nan-policy propagate"
    assert read(f"{line} {SCALE}") == [*PROBA, [math.nan] * 3]
    assert "pass --classes" in run.fails(f"evaluate {line}")


def test_json_lines_may_bring_keys_and_fractions_late(run, small_batches):
    first = {"day": "2024-01-31", "p": [1, 0], "note": None}
    last = {"day": "2024-02-01", "p": [0.25, 0.75], "note": "é", "tags": [{"a": 1}]}
    write_lines("in.jsonl", [first] * 100 + [last])
    run("score in.jsonl --proba p -o out.jsonl")
    scored = list(map(json.loads, Path("out.jsonl").read_text("utf-8").splitlines()))
    assert scored[0] == first | {"ord_map": 0, "unimodality_deviation": 0}
    assert scored[100] == last | {"ord_map": 1, "unimodality_deviation": 0}
    error = run.fails("evaluate - --format jsonl --proba p", Path("in.jsonl").read_bytes())
    assert "save it as a file" in error


def test_a_folder_of_json_parts_is_read(read):
    write_lines("in/part-0.json", [{"p": PROBA[0]}])
    write_lines("in/part-1.json", [])
    write_lines("in/part-2.json", [{"p": PROBA[1]}])
    assert read("in") == PROBA


def test_one_json_document_is_refused(run):
    Path("in.json").write_text(json.dumps([{"p": PROBA[0]}]))
    assert "each line must be one JSON object" in run.fails("evaluate in.json")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ('id,p\n1,"[0.25, 0, 0.75]"\n2,"[0.25,0.5,0.25]"\n', ""),
        ('id,p\n1,[0.25 0.   0.75]\n2,"[ 2.5e-01 0.5\n 0.25 ]"\n', ""),
        ("p0,p1,p2\n25%,0%,75%\n25.0 %,50%,25%\n", ""),
        ("p0;p1;p2\n25,0%;0%;75%\n25%;50%;25%\n", ""),
        ("0.25\t0\t0.75\n0.25\t0.5\t0.25\n", "--no-header"),
        ("a\t1\t0\t3\nb\t1\t2\t1\n", "--no-header --proba column2,column3,column4 --kind weights"),
    ],
)
def test_numbers_may_be_lists_or_percentages_or_have_no_header(read, text, flags):
    Path("in.csv").write_text(text)
    assert read(f"in.csv {flags}") == PROBA


@pytest.mark.parametrize("cell", ["[0.5, x]", "[0.5, 0.5", "[0.5,,0.5]", "0.5"])
def test_a_cell_that_is_no_list_is_named(run, cell):
    Path("in.csv").write_text(f'id,p\n1,"[0.5, 0.5]"\n2,"{cell}"\n')
    assert f"row 2, column 'p': {cell!r} is not a list" in run.fails("evaluate in.csv")


def test_a_missing_header_is_not_guessed(run):
    Path("in.tsv").write_text("7\t0.25\t0.75\n8\t0.5\t0.5\n")
    assert "pass --no-header" in run.fails("evaluate in.tsv")
    assert "with --proba" in run.fails("evaluate in.tsv --no-header --kind logits")


def test_a_backslash_escapes_quotes_on_request(run, load, small_batches):
    cells = [r'"say \"hi\", you"', r"C:\new", r'"ends, \\"', '"two\nlines\\""']
    Path("in.csv").write_text("note,p0,p1\n" + "".join(f"{c},0.5,0.5\n" for c in cells * 50))
    assert "pass --quotes escaped" in run.fails("evaluate in.csv")
    run("score in.csv --quotes escaped -o out.parquet")
    expected = ['say "hi", you', r"C:\new", "ends, \\", 'two\nlines"']
    assert load("out.parquet")["note"].to_pylist() == expected * 50


@pytest.mark.parametrize("nothing", [pa.null(), pa.int32(), pa.float64()])
def test_parts_may_differ_by_what_their_values_left_open(read, save, load, nothing):
    save(pa.table({"note": pa.nulls(1, nothing), "p0": [1], "p1": [0]}), "in/a.parquet")
    Path("in/b.parquet").touch()
    save(pa.table({"note": ["x"], "p0": [0.25], "p1": [0.75]}), "in/c.parquet")
    assert read("in") == [[1, 0], [0.25, 0.75]]
    assert load("out.parquet")["note"].to_pylist() == [None, "x"]


def test_an_integer_that_no_float_holds_is_not_rounded(run, save):
    for name, value in (("a", 2**53 + 1), ("b", 0.5)):
        save(pa.table({"x": [value], "p0": [0.5], "p1": [0.5]}), f"in/{name}.parquet")
    assert "in/a.parquet" in run.fails("score in -o out.parquet").replace("\\", "/")


@pytest.mark.parametrize("flags", ["", "--proba p"])
def test_a_long_file_gets_a_recipe_that_works(run, read, flags):
    lines = (f"{i},{name},{p}\n" for i, row in enumerate(NAMED[::-1]) for name, p in row.items())
    Path("long.csv").write_text("id,class,p\n" + "".join(lines) + "1,mid,0\n")
    exec(re.search("polars.*", run.fails(f"evaluate long.csv {flags}"))[0], {"polars": pl})
    assert read(f"wide.csv {SCALE}") == PROBA[::-1]


def test_a_spreadsheet_gets_a_recipe_that_works(run, read):
    pd.DataFrame(PROBA).to_excel("book.xlsx", index=False)
    exec(re.search("pandas.*", run.fails("evaluate book.xlsx"))[0], {"pandas": pd})
    assert read("book.csv") == PROBA
