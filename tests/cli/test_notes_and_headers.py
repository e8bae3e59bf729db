"""Telling rows from what lies around them: notes in a folder, and a header of numbers."""

import json
from pathlib import Path

import pytest


@pytest.mark.parametrize("first", ["a.jsonl", "a.jsonl.gz", "a.parquet"])
@pytest.mark.parametrize("rows", [1, 200])
def test_rows_in_a_json_file_are_read_beside_other_data(run, save, load, many, first, rows):
    save(many.slice(0, 100), f"in/{first}")
    save(many.slice(100, rows), "in/b.json")
    save(many.slice(100 + rows), "in/c.jsonl")
    run("score in -o out.parquet")
    assert load("out.parquet")["id"].to_pylist() == list(range(500))


def test_rows_in_a_json_file_are_read_beside_empty_parts(run, save, many):
    save(many, "in/b.json")
    Path("in/a.jsonl").touch()
    assert run.report("in")["n"] == 500


def test_rows_that_cannot_be_read_with_the_others_are_an_error(run, save, many):
    save(many, "in/a.jsonl")
    save(many.select(["id", "y"]), "in/b.json")
    assert "b.json" in run.fails("evaluate in")
    Path("in/b.json").write_text(json.dumps(many.to_pylist(), indent=2))
    assert "b.json" in run.fails("evaluate in")


def test_rows_in_a_text_file_are_read_once_the_format_is_given(run, save, many):
    save(many, "in/a.csv")
    save(many, "in/b.txt")
    assert "pass --format" in run.fails("evaluate in")
    assert run.report("in --format csv")["n"] == 1000


@pytest.mark.parametrize("data", ["a.json", "a.jsonl", "a.csv"])
def test_files_that_windows_adds_are_passed_over(run, save, many, data):
    save(many, f"in/{data}")
    Path("in/desktop.ini").write_text("[.ShellClassInfo]\nIconIndex=0\n", "utf-16")
    Path("in/Thumbs.db").write_bytes(bytes(range(256)))
    assert run.report("in")["n"] == 500


@pytest.mark.parametrize(
    "note",
    [
        '{"model": "forest", "fold": 3}\n',
        '{\n "columns": ["id", "fold", "y", "p0", "p1", "p2"]\n}',
        '{"epoch": 1, "loss": 0.5}\n{"epoch": 2, "loss": 0.4}\n',
        '["low", "mid", "high"]',
        "",
    ],
)
def test_a_json_note_is_passed_over(run, save, many, note):
    save(many, "in/a.jsonl")
    Path("in/about.json").write_text(note)
    assert run.report("in")["n"] == 500


@pytest.mark.parametrize("name", ["in.jsonl.gz", "in.csv.gz"])
@pytest.mark.parametrize("place", [10, 40, 3000, -6, None])
def test_damaged_compression_is_a_failure_that_names_the_file(run, save, many, name, place):
    save(many, name)
    data = bytearray(Path(name).read_bytes())
    if place is None:
        del data[5000:]
    else:
        data[place : place + 2] = b"\xff\xff"
    Path(name).write_bytes(data)
    assert run.fails(f"score {name} -o out.csv").startswith(f"Error: {name}")
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("ids", ["12", "ab"])
@pytest.mark.parametrize("source", ["in.csv", "-"])
def test_fractions_may_name_the_columns(run, ids, source):
    scale = "-0.5,-0.25,0.0,0.25,0.5"
    text = f"id,{scale},y\n{ids[0]},0,0,0.5,0.5,0,0.25\n{ids[1]},1,0,0,0,0,0.0\n"
    Path("in.csv").write_text(text)
    report = json.loads(run(f"evaluate {source} --label y --classes={scale} --json", text).stdout)
    assert (report["n"], report["crps"]) == (2, (0.25 + 2) / 2)


@pytest.mark.parametrize(
    "text",
    [
        "a,0.25,0.75\nb,0.5,0.5\n",
        "None,0.25,0.75\n1,0.5,0.5\n",
        "?,0.25,0.75\n1,0.5,0.5\n",
        "X,0.3,0.4,0.3\n1,0.5,0.25,0.25\n",
    ],
)
def test_a_first_row_is_not_taken_for_a_header(run, text):
    Path("in.csv").write_text(text)
    assert "pass --no-header" in run.fails("evaluate in.csv")


def test_a_header_of_nothing_but_fractions_is_read_as_the_error_says(run):
    Path("in.csv").write_text("0.25,0.5,0.75\n0,1,0\n")
    assert "--skip-lines 0" in run.fails("evaluate in.csv --classes 0.25,0.5,0.75")
    assert run.report("in.csv --classes 0.25,0.5,0.75 --skip-lines 0")["n"] == 1
