import datetime as dt
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ordmap_fast as om

SUFFIXES = [
    "parquet",
    "csv",
    "tsv",
    "csv.gz",
    "tsv.gz",
    "jsonl",
    "jsonl.gz",
    "arrow",
    "arrows",
    "npy",
]
ADDED = ["ord_map", "unimodality_deviation", "crps"]
CRPS = [0.171875, 0.83203125, 0.53515625]


def test_score_adds_the_decision_and_two_scores(run, save, load, parity, backend):
    save(parity, "in.parquet")
    result = run(f"score in.parquet -o out.parquet --label y --backend {backend}")
    assert (result.stdout, result.stderr) == ("", "Scored the probabilities in p0,p1,p2,p3\n")
    scored = load("out.parquet").to_pydict()
    assert list(scored) == [*parity.column_names, *ADDED]
    assert scored["ord_map"] == [2, 1, 2]
    assert scored["crps"] == pytest.approx(CRPS)
    assert scored["unimodality_deviation"] == pytest.approx([0, 0.233853586673, 0.044194173824])


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("other", ["same", "parquet", "csv"])
def test_every_format_keeps_rows_and_order(run, save, load, many, small_batches, suffix, other):
    output = f"out.{suffix if other == 'same' else other}"
    table = many.drop_columns(["id", "fold"])
    save(table, f"in.{suffix}")
    run(f"score in.{suffix} -o {output} --label y --threads 2")
    scored = load(output)
    assert scored.drop_columns(ADDED).equals(table)
    below = np.cumsum([table[f"p{k}"] for k in range(3)], axis=0).T
    reached = table["y"].to_numpy()[:, None] <= np.arange(3)
    np.testing.assert_array_equal(scored["ord_map"], (below >= 0.5).argmax(axis=1))
    np.testing.assert_allclose(scored["crps"], ((below - reached) ** 2).sum(axis=1), atol=1e-12)


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows"])
def test_other_columns_keep_value_and_type(run, save, load, parity, small_batches, suffix):
    others = {
        "code": ["007", "", None],
        "long": pa.array(["é", "a,b", "x\ny"], pa.large_string()),
        "huge": pa.array([2**64 - 1, None, 0], pa.uint64()),
        "tiny": pa.array([-1, None, 3], pa.int8()),
        "single": pa.array([0.1, None, float("inf")], pa.float32()),
        "price": [Decimal("1.10"), None, Decimal("-0.01")],
        "when": pa.array([1, None, 2**60], pa.timestamp("ns", "Europe/Madrid")),
        "day": [dt.date(9999, 12, 31), None, dt.date(1, 1, 1)],
        "took": pa.array([1, None, 3], pa.duration("us")),
        "flag": [True, None, False],
        "blob": [b"\xff", None, b""],
        "tags": [["a"], None, []],
        "record": [{"a": 1}, None, {"a": None}],
        "lookup": pa.array([[("k", 1)], None, []], pa.map_(pa.string(), pa.int32())),
        "size": pa.DictionaryArray.from_arrays([2, None, 0], ["S", "M", "L"], ordered=True),
        "nothing": pa.nulls(3),
        "a.b": [1, 2, 3],
    }
    table = pa.table(parity.to_pydict() | others, metadata={"model": "v3"})
    save(pa.concat_tables([table] * 30).combine_chunks(), f"in.{suffix}")
    run(f"score in.{suffix} -o out.{suffix} --label y")
    before, after = load(f"in.{suffix}"), load(f"out.{suffix}")
    assert after.drop_columns(ADDED).equals(before)
    assert after.schema.metadata[b"model"] == b"v3"


def test_a_pandas_index_and_categories_survive(run):
    grades = pd.Categorical(["high", "low"], ["low", "mid", "high"], ordered=True)
    columns = {"grade": grades, "low": [0.1, 0.2], "high": [0.7, 0.2], "mid": [0.2, 0.6]}
    frame = pd.DataFrame(columns, index=pd.Index(["x", "y"], name="key"))
    frame.to_parquet("in.parquet")
    run("score in.parquet -o out.parquet --label grade")
    scored = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(scored[frame.columns], frame)
    assert scored["ord_map"].tolist() == ["high", "mid"]
    assert scored["ord_map"].dtype == grades.dtype


@pytest.mark.parametrize("dtype", [pa.string(), pa.string_view()])
def test_parts_with_different_categories_go_into_one_arrow_file(run, save, load, parity, dtype):
    for name, sites in (("a", ["x", "y", "x"]), ("b", ["z", None, "x"])):
        save(
            parity.append_column("site", pa.array(sites, dtype).dictionary_encode()),
            f"in/{name}.arrow",
        )
    run("score in -o out.arrow")
    assert load("out.arrow")["site"].to_pylist() == ["x", "y", "x", "z", None, "x"]


def test_an_input_column_is_not_overwritten(run, save, load, parity):
    save(parity.append_column("crps", pa.array(["mine"] * 3)), "in.parquet")
    line = "score in.parquet -o out.parquet --label y"
    assert "already has a column 'crps'" in run.fails(line)
    assert not Path("out.parquet").exists()
    run(f"{line} --prefix new_ --keep crps")
    assert load("out.parquet").column_names == ["crps", *(f"new_{name}" for name in ADDED)]
    assert load("out.parquet")["crps"].to_pylist() == ["mine"] * 3


@pytest.mark.parametrize(
    ("flags", "column", "expected"),
    [
        ("--add mode", "mode", [2, 3, 3]),
        ("--add is_unimodal", "is_unimodal", [True, False, False]),
        ("--add brier", "brier", [0.34375, 0.6015625, 0.5546875]),
        ("--add log_loss", "log_loss", -np.log([0.5, 0.375, 0.375])),
        ("--eps 0.4", "log_loss", -np.log([0.5, 0.4, 0.4])),
        ("--add entropy", "entropy", [1.75, 1.677421, 1.805037]),
        ("--base 4", "entropy", [0.875, 0.838711, 0.902518]),
        ("--add project_unimodal", "project_unimodal_1", [0.25, 0.1875, 0.28125]),
        ("--add to_proba --classes 0,1,2,3", "to_proba_3", [0.125, 0.4375, 0.375]),
        ("--add expected_loss", "expected_loss_0", [1.625, 1.5625, 1.9375]),
        ("--quantile 0.1,0.9", "quantile_0.9", [3, 3, 3]),
        ("--quantile 0.1", "quantile_0.1", [0, 0, 1]),
        ("--loss squared", "bayes_decision", [2, 2, 2]),
        ("--loss costs.txt", "bayes_decision", [2, 3, 3]),
        ("--add mean", "mean", [1.625, 1.5625, 1.9375]),
        ("--add mean --values 0,1,2,11", "mean", [2.625, 5.0625, 4.9375]),
        ("--add variance", "variance", [0.734375, 1.87109375, 0.93359375]),
        ("--at-least 1,3", "exceedance_3", [0.125, 0.4375, 0.375]),
        ("--coverage 0.5", "lower", [1, 0, 1]),
        ("--coverage 0.5 --add interval", "upper", [2, 3, 3]),
        ("--normalize", "crps", np.divide(CRPS, 3)),
        ("--threshold-weights 1,1,7", "crps", [0.265625, 1.98046875, 2.87890625]),
    ],
)
def test_more_columns_on_request(run, save, load, parity, flags, column, expected):
    save(parity, "in.parquet")
    np.savetxt("costs.txt", 1 - np.eye(4), delimiter=",")
    run(f"score in.parquet -o out.parquet --label y {flags}")
    assert load("out.parquet")[column].to_pylist() == pytest.approx(list(expected), abs=1e-6)


def test_every_keyword_of_the_library_has_a_flag(run):
    for command in ("score", "evaluate"):
        text = run(f"{command} --help").stdout
        for keyword in om.Keywords.__annotations__.keys() - {"axis", "dim", "out"}:
            assert f"--{keyword.replace('_', '-')} " in text


@pytest.mark.parametrize(
    ("flags", "row", "expected"),
    [
        ("--kind survival", [0.9, 0.6, 0.4], [0.1, 0.3, 0.2, 0.4]),
        ("--kind survival --repair", [0.4, 0.6, 0.1], [0.5, 0, 0.4, 0.1]),
        ("--kind logits", [0, -np.inf, np.log(3)], [0.25, 0, 0.75]),
        ("--kind weights", [10, 30, 60], [0.1, 0.3, 0.6]),
        ("--sum-tolerance 0.3", [0.2, 0.2, 0.4], [0.25, 0.25, 0.5]),
    ],
)
def test_kinds(run, save, load, flags, row, expected):
    save(pa.table({f"s{k}": [value] for k, value in enumerate(row)}), "in.csv")
    run(f"score in.csv -o out.csv --add to_proba {flags}")
    (scored,) = load("out.csv").to_pylist()
    assert [scored[f"to_proba_{k}"] for k in range(len(expected))] == pytest.approx(expected)


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_row_that_is_not_scored_gets_no_answer(run, load, output):
    Path("in.csv").write_text("y,p0,p1\n0,,1\nNA,0,1\n1,0,1\n")
    run(f"score in.csv -o {output} --label y --nan-policy propagate --add is_unimodal")
    scored = load(output)
    assert scored["ord_map"].to_pylist() == [None, 1, 1]
    assert scored["is_unimodal"].to_pylist() == [None, True, True]
    np.testing.assert_array_equal(scored["crps"].to_numpy(), [np.nan, np.nan, 0])


@pytest.mark.parametrize("suffix", ["parquet", "csv", "arrow", "npy"])
def test_no_rows_give_an_output_with_the_columns(run, save, load, parity, suffix):
    save(parity.slice(0, 0), f"in.{suffix}")
    run(f"score in.{suffix} -o out.{suffix} --label y")
    assert load(f"out.{suffix}").column_names == [*parity.column_names, *ADDED]
    assert len(load(f"out.{suffix}")) == 0


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o out.csv", "CSV cannot hold column 'tags'"),
        ("-o out.npy", ".npy cannot hold column 'tags'"),
        ("-o out.xlsx", "the name must tell the format"),
        ("-o nowhere/out.parquet", "nowhere/out.parquet: No such file"),
        ("-o out.parquet --add median", "'median' is not one of"),
        ("-o out.parquet --add brier", "brier needs --label"),
        ("-o out.parquet --add exceedance", "exceedance needs --at-least"),
        ("-o out.parquet --add interval", "needs --coverage"),
        ("-o out.parquet --quantile 2", "--quantile must"),
        ("-o out.parquet --loss hinge", "'hinge' is not a file"),
        ("-o out.parquet --keep z", "no column 'z' for --keep"),
    ],
)
def test_what_cannot_be_written_is_explained(run, save, parity, flags, message):
    save(parity.append_column("tags", pa.array([["a"]] * 3)), "in.parquet")
    assert message in run.fails(f"score in.parquet {flags}")
    assert [path.name for path in Path().iterdir()] == ["in.parquet"]


def test_parquet_is_compressed_except_where_that_saves_nothing(run, save, load):
    p = np.random.default_rng(0).random(5000)
    table = pa.table({"id": np.arange(5000), "p": np.c_[p, 1 - p].tolist(), "r": p.round(1)})
    save(table, "in.parquet")
    run("score in.parquet -o out.parquet")
    group = pq.read_metadata("out.parquet").row_group(0)
    assert [group.column(i).compression for i in range(3)] == ["SNAPPY", "UNCOMPRESSED", "SNAPPY"]
    assert load("out.parquet").select(table.column_names).equals(load("in.parquet"))


def moment(unit, zone):
    return pa.array([dt.datetime(2024, 1, 1, 20, 0, 1), None], pa.timestamp(unit, zone))


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (moment("ms", "Asia/Kolkata"), "2024-01-02T01:30:01.000+0530"),
        (moment("ms", "+05:30"), "2024-01-02T01:30:01.000+0530"),
        (moment("s", "-03:30").dictionary_encode(), "2024-01-01T16:30:01.000-0330"),
        (moment("ns", "+01:00"), "2024-01-01T21:00:01.000000000+0100"),
        (pa.array([Decimal("9" * 45 + ".10"), None], pa.decimal256(50, 2)), "9" * 45 + ".10"),
        (pa.array([Decimal("1e-9"), None], pa.decimal256(50, 10)), "0.0000000010"),
        (pa.array([Decimal("1100"), None], pa.decimal128(5, -2)), "1100"),
        (pa.RunEndEncodedArray.from_arrays([1, 2], [7, None]), "7"),
    ],
)
def test_csv_holds_every_offset_and_decimal(run, save, column, text):
    save(pa.table({"x": column, "p0": [1, 1], "p1": [0, 0]}), "in.arrow")
    run("score in.arrow -o out.csv --proba p0,p1")
    lines = Path("out.csv").read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["x", text, ""]


@pytest.mark.parametrize(
    "column",
    [
        pa.array([2**63 - 1], pa.timestamp("us")),
        pa.array([-(2**31) + 1], pa.date32()),
        pa.array([0], pa.timestamp("us", "Mars/Olympus")),
        pa.array([(1, 2, 3)], pa.month_day_nano_interval()),
        pa.array([[1]], pa.list_view(pa.int8())),
        pa.array([b"a"]).dictionary_encode(),
    ],
)
def test_what_csv_cannot_hold_is_named(run, save, column):
    save(pa.table({"x": column, "p0": [1], "p1": [0]}), "in.arrow")
    assert "CSV cannot hold column 'x'" in run.fails("score in.arrow -o out.csv")


def test_csv_does_not_show_the_stored_numbers_of_an_unknown_type(run, save, parity):
    month = pa.field("month", pa.int64(), metadata={"ARROW:extension:name": "other.period"})
    save(parity.append_column(month, [[600, 601, 602]]), "in.arrow")
    assert "column 'month', of type other.period" in run.fails("score in.arrow -o out.csv")
