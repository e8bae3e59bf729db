import datetime as dt
import json
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ordmap_fast._tables.formats import parquet, part

SPARK = b"org.apache.spark.sql.parquet.row.metadata"
NEVER = dt.datetime(9999, 12, 31)


def spark_types(name):
    return {
        f["name"]: f["type"] for f in json.loads(pq.read_schema(name).metadata[SPARK])["fields"]
    }


@pytest.mark.parametrize("store_schema", [True, False])
@pytest.mark.parametrize(
    ("times", "spark_type"),
    [
        ([NEVER, None, dt.datetime(1, 1, 1)], "timestamp"),
        ([[NEVER], None, []], {"type": "array", "elementType": "timestamp", "containsNull": True}),
    ],
)
def test_int96_times_keep_their_year(run, load, parity, store_schema, times, spark_type):
    table = parity.append_column("until", pa.array(times))
    pq.write_table(table, "in.parquet", flavor="spark", store_schema=store_schema)
    run("score in.parquet -o out.parquet")
    assert load("out.parquet")["until"].to_pylist() == times
    assert spark_types("out.parquet")["until"] == spark_type


@pytest.mark.parametrize("nested", [False, True])
def test_int96_may_count_back_from_midnight(run, load, parity, nested):
    times = [dt.datetime(1969, 12, 31, 23), dt.datetime(2500, 1, 1), NEVER]
    times = [{"at": [time, None]} for time in times] if nested else times
    table = parity.append_column("t", pa.array(times))
    pq.write_table(table, "in.parquet", flavor="spark", compression="none")
    hour, epoch = 3600 * 10**9, 2_440_588
    forward, back = struct.pack("<qi", 23 * hour, epoch - 1), struct.pack("<qi", -hour, epoch)
    stored = Path("in.parquet").read_bytes().replace(forward, back)
    assert back in stored
    Path("in.parquet").write_bytes(stored)
    run("score in.parquet -o out.parquet")
    assert load("out.parquet")["t"].to_pylist() == times


def test_int96_times_keep_their_nanoseconds(run, load, parity):
    times = pa.array([-1, None, 10**18 + 1], pa.timestamp("ns"))
    pq.write_table(parity.append_column("at", times), "in.parquet", flavor="spark")
    run("score in.parquet -o out.parquet")
    assert load("out.parquet")["at"].combine_chunks() == times


def test_spark_finds_its_own_types_and_the_added_columns(run, save):
    vector = {"type": "udt", "class": "org.apache.spark.ml.linalg.VectorUDT"}
    types = {"v": vector, "crps": "string", "y": "long", "p0": "double", "p1": "double"}
    listed = json.dumps({"fields": [{"name": name, "type": t} for name, t in types.items()]})
    columns = {"v": [{"values": [1.0]}], "crps": ["a"], "y": [1], "p0": [0.25], "p1": [0.75]}
    save(pa.table(columns, metadata={SPARK: listed}), "in.parquet")
    run("score in.parquet -o out.parquet --label y --keep v --add is_unimodal")
    added = spark_types("out.parquet")
    assert list(added) == pq.read_schema("out.parquet").names
    assert (added["v"], added["crps"], added["is_unimodal"]) == (vector, "double", "boolean")


def test_a_list_of_columns_that_spark_could_not_use_is_dropped(run, save, parity):
    save(parity.replace_schema_metadata({SPARK: "{}"}), "in.parquet")
    run("score in.parquet -o out.parquet")
    assert SPARK not in pq.read_metadata("out.parquet").metadata


LONG = "x" * 10_000
PREFIXED = {"use_dictionary": False, "column_encoding": {"a.b": "DELTA_BYTE_ARRAY"}}


@pytest.mark.parametrize(
    ("short", "long", "options"),
    [
        ("", LONG, {}),
        (None, LONG, {}),
        ("", LONG, {"row_group_size": 100}),
        ("", LONG, {"use_dictionary": False}),
        ("", LONG, PREFIXED),
        ([], [LONG], {}),
        (None, {"text": LONG}, {}),
        ([], [0] * 1250, {}),
    ],
    ids=["text", "nulls", "groups", "plain", "prefixed", "list", "struct", "numbers"],
)
def test_short_first_rows_do_not_make_a_batch_huge(run, monkeypatch, short, long, options):
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "100000")
    table = pa.table({"a.b": [short] * 300 + [long] * 500})
    pq.write_table(table, "in.parquet", **options)
    batches = [
        rows for rows, _ in parquet.open_part(Path("in.parquet")).read(part.ReadRequest(["a.b"]))
    ]
    assert pa.Table.from_batches(batches)["a.b"].to_pylist() == table["a.b"].to_pylist()
    assert max(rows.nbytes for rows in batches) < 500_000


@pytest.mark.skipif(not hasattr(pa, "json_"), reason="this PyArrow has no JSON type")
def test_texts_that_have_no_dictionary_form_are_read(run, save, load, parity):
    save(parity.append_column("json", pa.array(["{}"] * 3, pa.json_())), "in.parquet")
    run("score in.parquet -o out.parquet")
    assert load("out.parquet")["json"].to_pylist() == ["{}"] * 3


def test_one_long_text_does_not_make_every_batch_tiny(run, monkeypatch):
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "100000")
    pq.write_table(pa.table({"a": [LONG] + ["b"] * 10_000}), "in.parquet")
    assert len(list(parquet.open_part(Path("in.parquet")).read(part.ReadRequest(["a"])))) <= 3
