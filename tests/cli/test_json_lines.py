import gzip
import json
import math
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ordmap_fast._tables.formats.by_suffix import FORMATS
from ordmap_fast._tables.formats.layout import TextOptions
from ordmap_fast._tables.formats.part import ReadRequest

P = {"p0": 0.25, "p1": 0.75}
ADDED = '"ord_map":1,"unimodality_deviation":0.0}'
LARGE_IDS = [
    [2**63 + 1, 2**63 + 2],
    [2**64 + 1, 2**64 + 2],
    [-(2**63) - 1, -(2**63) - 2],
]


def write_rows(rows, name="in.jsonl"):
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


def read_rows(name):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def read_table(name, request):
    part = FORMATS["jsonl"].open_part(Path(name), TextOptions())
    return pa.Table.from_batches([rows for rows, _ in part.read(request)])


@pytest.mark.parametrize("source", ["in.jsonl", "- --format jsonl"])
def test_each_line_is_written_back_as_it_came(run, source):
    lines = [
        '{"id": 9223372036854775809, "p0": 0.250, "p1": 75e-2, "x": NaN}',
        '{"p1":0.75,"x":"\\u00e9 é","p0":0.25,"tags":{"a":[1,"b"]} }',
    ]
    text = f"\ufeff{lines[0]}\r\n\r\n  {lines[1]}  ".encode()
    Path("in.jsonl").write_bytes(text)
    run(f"score {source} --proba p0,p1 -o out.jsonl.gz", text)
    written = gzip.decompress(Path("out.jsonl.gz").read_bytes()).decode()
    assert written == "".join(f"{line[:-1]},{ADDED}\n" for line in lines)


def test_an_empty_object_gets_the_new_keys(run):
    Path("in.jsonl").write_text(json.dumps(P) + "\n{ }\n")
    run("score in.jsonl -o out.jsonl --nan-policy propagate")
    assert read_rows("out.jsonl")[1] == {"ord_map": None, "unimodality_deviation": None}


@pytest.mark.parametrize("ids", LARGE_IDS)
def test_large_ids_are_two_groups(run, ids):
    write_rows([{"id": number} | P for number in ids])
    groups = run.report("in.jsonl --by id")["groups"]
    assert sorted(int(group["group"]) for group in groups) == sorted(ids)


@pytest.mark.parametrize("ids", LARGE_IDS)
@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet", "out.arrow"])
def test_large_ids_are_copied_digit_for_digit(run, load, ids, output):
    write_rows([{"id": number} | P for number in ids])
    run(f"score in.jsonl --keep id -o {output}")
    if output == "out.csv":
        copied = [line.split(",")[0] for line in Path(output).read_text().splitlines()[1:]]
    elif output == "out.jsonl":
        copied = [row["id"] for row in read_rows(output)]
    else:
        copied = load(output)["id"].to_pylist()
    assert list(map(str, copied)) == list(map(str, ids))


@pytest.mark.parametrize(
    ("usual", "middle", "last", "expected"),
    [
        (1, 2, 2**63 + 1, [1, 2, 2**63 + 1]),
        (1, -1, 2**63 + 1, ["1", "-1", "9223372036854775809"]),
        (1, 2**53 + 1, 0.5, ["1", "9007199254740993", "0.5"]),
        (0.5, 1, 2**53 + 1, ["0.5", "1", "9007199254740993"]),
        (0.5, 1, 1e300, [0.5, 1.0, 1e300]),
        ("a", math.nan, {"b": True}, ["a", None, '{"b": true}']),
        (1, True, None, ["1", "true", None]),
        ([1], [-1], [2**63], [["1"], ["-1"], ["9223372036854775808"]]),
        ({"a": 1}, {}, {"a": "x"}, [{"a": "1"}, {"a": None}, {"a": "x"}]),
    ],
)
def test_a_late_value_widens_the_type(run, small_batches, usual, middle, last, expected):
    values = [usual] * 200 + [middle] + [usual] * 200 + [last]
    write_rows([{"x": value} for value in values])
    column = read_table("in.jsonl", ReadRequest(["x"]))["x"].to_pylist()
    assert [column[0], column[200], column[-1]] == expected


@pytest.mark.parametrize("source", ["in.jsonl", "- --format jsonl"])
@pytest.mark.parametrize("odd", [math.nan, -math.inf, 7, [1], {"a": None}, "\ud83d"])
def test_an_unused_key_does_not_stop_the_reading(run, small_batches, source, odd):
    write_rows([{"note": "a"} | P] * 100 + [{"note": odd, "late": 1} | P])
    result = run(f"evaluate {source} --proba p0,p1 --json", Path("in.jsonl").read_bytes())
    assert json.loads(result.stdout)["n"] == 101


@pytest.mark.parametrize(
    ("last", "cause"),
    [({"p": {"a": 0.5, "c": 0.5}}, "'p' has a new type"), ({"late": 1}, "'late' is new")],
)
def test_a_stream_loses_no_late_key(run, load, small_batches, last, cause):
    first = {"p": {"a": 0.5, "b": 0.5}}
    write_rows([first] * 100 + [first | last])
    flags = "--proba p --classes a,b,c -o out.parquet"
    error = run.fails(f"score - --format jsonl {flags}", Path("in.jsonl").read_bytes())
    assert cause in error
    assert "save it as a file" in error
    run(f"score in.jsonl {flags}")
    assert len(load("out.parquet")) == 101


def test_free_keys_take_room_only_where_they_stand(run, load):
    write_rows([{"words": {f"w{i}": i}} | P for i in range(3000)])
    run("score in.jsonl -o out.jsonl")
    assert Path("out.jsonl").stat().st_size < 2 * Path("in.jsonl").stat().st_size
    run("score in.jsonl -o out.parquet")
    words = load("out.parquet")["words"]
    assert words.to_pylist() == [[(f"w{i}", i)] for i in range(3000)]
    assert words.nbytes < 100_000


def test_rows_may_each_have_a_key_of_their_own(run):
    rows = [{f"w{i}": "x"} | P for i in range(3000)]
    write_rows(rows)
    run("score in.jsonl --proba p0,p1 -o out.jsonl")
    added = {"ord_map": 1, "unimodality_deviation": 0}
    assert read_rows("out.jsonl") == [row | added for row in rows]


def test_each_row_may_name_a_few_of_many_classes(run, load):
    write_rows([{"p": {str(k): 0.75, str(k + 1): 0.25}} for k in range(300)])
    run(f"score in.jsonl --proba p --classes {','.join(map(str, range(301)))} -o out.parquet")
    assert load("out.parquet")["ord_map"].to_pylist() == list(range(300))


@pytest.mark.parametrize("before", [0, 300])
def test_a_null_that_is_spelled_out_differs_from_an_absent_key(run, small_batches, before):
    objects = [{"a": 1, "b": 2}] * before + [{"a": 1, "b": None}, {"a": 1}, None]
    write_rows([{"p": p, "out": {"p": p}, "other": p} for p in objects])
    request = ReadRequest(
        ["p", "out", "other"], proba=frozenset(["p", "out.p"]), nulls_are_nan=True
    )
    spelled, absent, missing = read_table("in.jsonl", request).to_pylist()[before:]
    assert math.isnan(spelled["p"]["b"])
    assert math.isnan(spelled["out"]["p"]["b"])
    assert spelled["other"] == absent["p"] == absent["out"]["p"] == {"a": 1, "b": None}
    assert missing["p"] is None


def test_a_null_logit_makes_a_missing_row(run, load):
    write_rows([{"p": {"a": 0, "b": 1}}, {"p": {"a": 0, "b": None}}, {"p": {"a": 0}}])
    flags = "in.jsonl --proba p --classes a,b --kind logits"
    assert "row 2" in run.fails(f"evaluate {flags}")
    run(f"score {flags} --nan-policy propagate -o out.parquet")
    assert load("out.parquet")["ord_map"].to_pylist() == ["b", None, "a"]


def test_parts_may_have_their_keys_in_another_order(run):
    Path("a.jsonl").write_text('{"p0":0.25,"p1":0.75}\n')
    Path("b.jsonl").write_text('{"p1":0.75,"p0":0.25}\n')
    run("score a.jsonl b.jsonl -o out.jsonl")
    lines = Path("out.jsonl").read_text().splitlines()
    assert lines == ['{"p0":0.25,"p1":0.75,' + ADDED, '{"p1":0.75,"p0":0.25,' + ADDED]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"p0": 0.5, "p1"', "line 202, character 17"),
        ("null", "line 202 begins with 'null'"),
        ('{"p0": 1, "p1": 0} {"p0": 1, "p1": 0}', "each line must be one JSON object"),
        ('{"p0": 1, "p1": 0, "p0": 0}', "line 202: an object has the key 'p0' twice"),
    ],
)
def test_a_broken_line_is_named(run, small_batches, line, message):
    Path("in.jsonl").write_text("\n" + f"{json.dumps(P)}\n" * 200 + line)
    assert message in run.fails("evaluate in.jsonl")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(run, encoding):
    Path("in.jsonl").write_text('{"name": "Zoë", "p0": 0.25, "p1": 0.75}\n', encoding)
    assert "pass --encoding" in run.fails("score in.jsonl -o out.jsonl")
    run(f"score in.jsonl -o out.jsonl --encoding {encoding}")
    assert read_rows("out.jsonl")[0]["name"] == "Zoë"


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=4,
)


@given(st.lists(VALUES, min_size=1, max_size=6))
def test_the_size_of_a_block_changes_no_value(run, monkeypatch, values):
    write_rows([{"x": value} for value in values])
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "16")
    line_by_line = read_table("in.jsonl", ReadRequest(["x"]))
    monkeypatch.delenv("ORDMAP_BATCH_BYTES")
    at_once = read_table("in.jsonl", ReadRequest(["x"]))
    assert len(at_once) == len(values)
    assert line_by_line.equals(at_once)


def test_parts_with_other_keys_and_types_are_copied_as_they_came(run):
    rows = [{"note": "a", "tags": [1]} | P, {"note": 7, "tags": "none", "late": 1} | P]
    write_rows(rows[:1], "a.jsonl")
    write_rows(rows[1:], "b.jsonl")
    run("score a.jsonl b.jsonl --proba p0,p1 -o out.jsonl")
    added = {"ord_map": 1, "unimodality_deviation": 0}
    assert read_rows("out.jsonl") == [row | added for row in rows]
    run("score a.jsonl b.jsonl --proba p0,p1 --keep note,late -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1:] == ["a,,1,0.0", "7,1,1,0.0"]


def test_a_large_id_may_come_in_a_later_part(run):
    write_rows([{"id": 1} | P], "a.jsonl")
    write_rows([{"id": 2**63 + 1} | P], "b.jsonl")
    groups = run.report("a.jsonl b.jsonl --by id")["groups"]
    assert [group["group"] for group in groups] == [1, 2**63 + 1]
