"""What `scan` promises besides its figures: one reading, whole files, and errors that say where."""

import io
import os
import pickle
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import ordmap_fast as om
from ordmap_fast.cli.commands import ordmap

SCALE = ["low", "medium", "high"]
# The CRPS of these rows is 0.25² + 0.5² and 0.5² + 0.25², and their medians are 1 and 0.
ROWS = pa.table(
    {"id": [7, 8], "y": [2, 0], "p0": [0.25, 0.5], "p1": [0.25, 0.25], "p2": [0.5, 0.25]}
)
CRPS = 0.3125


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def command(line):
    return CliRunner().invoke(ordmap, line.split(), catch_exceptions=False)


def test_the_scale_and_columns_are_found_and_shown(sources, source_name):
    data = om.scan(sources(source_name, ROWS, [1]), label="Y")
    assert (data.classes, data.proba, data.label) == ((0, 1, 2), ("p0", "p1", "p2"), "y")
    assert data.evaluate().crps == CRPS
    assert data.proba == ("p0", "p1", "p2")


def test_every_source_is_scored_to_a_file(sources, source_name):
    om.scan(sources(source_name, ROWS, [1]), "y").score(keep="y", prefix="m_", to="out.parquet")
    assert pq.read_table("out.parquet").drop_columns("m_unimodality_deviation").to_pydict() == {
        "y": [2, 0],
        "m_ord_map": [1, 0],
        "m_crps": [CRPS, CRPS],
    }


@pytest.mark.parametrize("name", ["open file", "reader", "generator"])
def test_a_stream_that_is_used_up_is_an_error(sources, name):
    source = sources(name, ROWS, [1])
    data = om.scan(source, "y")
    assert data.evaluate().n == 2
    with pytest.raises(ValueError, match="used up"):
        data.evaluate()
    if name != "open file":
        with pytest.raises(ValueError, match="used up"):
            om.scan(source, "y")


@pytest.mark.parametrize("name", ["parquet", "pandas", "lazy polars", "duckdb", "dataset", "list"])
def test_any_other_source_can_be_read_again(sources, name):
    data = om.scan(sources(name, ROWS), "y")
    assert data.evaluate() == data.evaluate()


def test_a_stream_is_read_only_as_its_scores_are(monkeypatch):
    made = []

    def endless():
        while True:
            made.append(1)
            yield ROWS

    reader = om.scan(endless(), "y").score()
    assert [reader.read_next_batch()["crps"].to_pylist() for _ in range(3)] == [[CRPS] * 2] * 3
    assert len(made) <= 4


def test_a_query_that_shuffles_its_rows_gives_each_its_own_label():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=50_000)
    table = pa.table({"y": y, "p0": 0.9 - 0.8 * y, "p1": 0.1 + 0.8 * y})
    query = duckdb.connect().from_arrow(table).order("random()")
    assert om.scan(query, "y").evaluate().crps == pytest.approx(0.01)


def test_two_queries_of_one_connection_are_compared():
    connection = duckdb.connect()
    first, second = (om.scan(connection.from_arrow(ROWS), "y") for _ in range(2))
    found = first.compare({"same": second}, "id")
    assert (found.baseline, found.n, found["same"].crps.difference) == ("baseline", 2, 0)


def test_a_bad_row_has_its_file_and_its_columns_name(sources):
    folder = sources("csv", ROWS.set_column(3, "p1", [[0.25, -1.0]]), [1])
    with pytest.raises(om.RowError) as raised:
        om.scan(folder, "y", ["p0", "p1", "p2"]).evaluate()
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.file, error.row, error.column_name) == (folder / "1.csv", 0, "p1")
    assert str(error).startswith(f"{folder / '1.csv'}, row 0, column 'p1': [0.5, -1.0, 0.25] has")


def test_a_bad_row_of_another_model_is_found_in_its_own_file():
    pq.write_table(ROWS.set_column(3, "p1", [[0.25, -1.0]]).take([1, 0]), "new.parquet")
    new = om.scan("new.parquet", proba=["p0", "p1", "p2"])
    with pytest.raises(om.RowError, match=r"^new.parquet, row 0, column 'p1'"):
        om.scan(ROWS, "y").compare({"new": new}, on="id")


def test_a_mix_up_that_only_all_rows_show_leaves_the_earlier_output(monkeypatch, tmp_path):
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "100")
    (tmp_path / "out.csv").write_text("earlier")
    data = om.scan([ROWS] * 20, "y", ["p0", "p1", "p2"], kind="logits")
    with pytest.raises(ValueError, match="look like probabilities"):
        data.score(to="out.csv")
    assert os.listdir() == ["out.csv"]
    assert (tmp_path / "out.csv").read_text() == "earlier"


def test_an_input_is_never_the_output(sources):
    folder = sources("parquet", ROWS)
    file = folder / "0.parquet"
    for source in file, folder, pa.dataset.dataset(folder):
        with pytest.raises(ValueError, match="choose another output"):
            om.scan(source).score(to=file)
    assert pq.read_table(file) == ROWS


def test_a_calibration_brings_its_classes_to_a_method():
    frame = pd.DataFrame({"y": ["high", "low"], "p_high": [0.5, 0.25], "p_low": [0.25, 0.5]})
    frame["p_medium"] = 0.25
    fitted = om.scan(pd.concat([frame] * 20), "y", classes=SCALE).calibrate(None, coverage=0.5)
    frame.to_csv("new.csv", index=False)
    scored = om.scan("new.csv", "y").score(calibration=fitted).read_all()
    assert scored["ord_map"].to_pylist() == ["medium", "low"]
    assert scored.column_names[-2:] == ["lower", "upper"]
    assert om.scan("new.csv", "y", calibration=fitted).evaluate().coverage == 1


def test_the_arguments_of_score_reach_it():
    scored = om.scan(ROWS).score("mode", [], q=0.9, at_least=2).read_all()
    assert scored.to_pydict() == {
        "mode": [2, 0],
        "exceedance_2": [0.5, 0.25],
        "quantile_0.9": [2, 2],
    }
    with pytest.raises(TypeError, match="scan the keywords"):
        om.scan(ROWS).score(kind="logits")


@pytest.mark.parametrize("index", [pd.Index(["a", "b"], name="key"), pd.Index([9, 3])])
def test_a_pandas_index_comes_back_as_the_index(index):
    frame = ROWS.to_pandas().set_axis(index)
    assert om.scan(frame, "y").score().read_pandas().index.equals(index)


@pytest.mark.parametrize("container", [list, iter])
def test_the_first_of_several_frames_says_whether_their_index_is_a_column(container):
    frame = ROWS.to_pandas()
    counted = om.scan(container([frame[:1], frame[1:]])).score("mode").read_all()
    assert counted.column_names == [*ROWS.column_names, "mode"]
    with_ids = om.scan(container([frame.set_axis([9, 3]), frame])).score().read_pandas()
    assert with_ids.index.tolist() == [9, 3, 0, 1]


def test_a_pandas_column_that_arrow_cannot_hold_matters_only_if_it_is_read():
    frame = ROWS.to_pandas().assign(anything=[object(), "text"])
    assert om.scan(frame, "y").evaluate().crps == CRPS
    with pytest.raises(TypeError, match="column 'anything' does not fit"):
        om.scan(frame, "y").score()
    assert om.scan(frame, "y").score(keep="id").read_all()["crps"].to_pylist() == [CRPS] * 2


def test_dictionaries_that_name_their_classes_keep_a_name_that_comes_late():
    rows = [{"low": 1.0}] * 2000 + [{"high": 1.0}]
    scored = om.scan(pd.DataFrame({"p": rows}), proba="p", classes=SCALE).score().read_all()
    assert scored["ord_map"].to_pylist() == ["low"] * 2000 + ["high"]
    assert scored["p"][2000].as_py() == {"low": None, "high": 1.0}


def test_later_tables_keep_their_values_or_are_refused():
    def chunks(ids):
        return iter([ROWS.to_pandas(), ROWS.to_pandas().assign(id=ids)])

    assert om.scan(chunks([1, np.nan])).score().read_all()["id"].to_pylist() == [7, 8, 1, None]
    with pytest.raises(ValueError, match="'id' has values of type double that its type in other"):
        om.scan(chunks([1, 2.5])).score().read_all()
    with pytest.raises(ValueError, match=r"'p2' is of type double .* and missing in table 1"):
        om.scan(iter([ROWS, ROWS.drop_columns("p2")])).evaluate()


def test_a_table_without_rows_gives_a_report_of_none(sources):
    for name in "parquet", "csv", "pandas", "lazy polars", "duckdb":
        data = om.scan(sources(name, ROWS[:0]), "y", ["p0", "p1", "p2"])
        assert data.evaluate().n == 0
        assert data.score().read_all().column_names[-1] == "crps"


@pytest.mark.parametrize("name", ["parquet", "arrow", "pandas", "polars", "lazy polars", "dask"])
def test_ordered_categories_give_the_scale_and_the_order_of_groups(sources, name):
    grades = pd.Categorical(["high", "low", "medium"], SCALE, ordered=True)
    frame = pd.DataFrame(np.eye(3), columns=["high", "low", "medium"]).assign(y=grades, site=grades)
    table = pl.DataFrame(frame).cast({"y": pl.Enum(SCALE), "site": pl.Enum(SCALE)})
    source = {"polars": table, "lazy polars": table.lazy()}.get(name)
    if source is None:
        source = sources(name, pa.table(frame), [1])
    groups = om.scan(source, "y").evaluate("site")
    assert (list(groups), groups.total.crps) == (SCALE, 0)
    if name == "parquet":
        assert command(f"evaluate {source} --label y --by site -o groups.csv").exit_code == 0
        assert pd.read_csv("groups.csv")["site"].tolist() == SCALE


def test_numbers_in_a_source_without_types_are_ordered_as_numbers(tmp_path):
    folds = ["10", "-1", "2", "0.5", "0.25", "12"]
    ordered = ["-1", "0.25", "0.5", "2", "10", "12"]
    pd.DataFrame({"fold": folds, "p0": 0.5, "p1": 0.5}).to_csv("in.csv", index=False)
    assert command("evaluate in.csv --by fold -o groups.csv").exit_code == 0
    assert pd.read_csv("groups.csv", dtype=str)["fold"].tolist() == ordered
    for fold in folds:
        (tmp_path / f"parts/fold={fold}").mkdir(parents=True)
        pq.write_table(ROWS, f"parts/fold={fold}/0.parquet")
    assert list(om.scan("parts").evaluate("fold")) == ordered


def test_an_empty_row_that_is_ignored_has_no_decision(tmp_path):
    (tmp_path / "in.csv").write_text("y,p0,p1\n1,.25,.75\n9,,\n")
    line = "score in.csv -o out.parquet --label y --ignore-label 9 --add is_unimodal"
    assert command(line).exit_code == 0
    scored = pq.read_table("out.parquet")
    assert scored.select(["ord_map", "is_unimodal"]).to_pydict() == {
        "ord_map": [1, None],
        "is_unimodal": [True, None],
    }
    alone = om.scan("in.csv", "y", ignore_label=9).score("is_unimodal", []).read_all()
    assert alone.to_pydict() == {"is_unimodal": [True, None]}


def test_a_calibration_can_go_to_standard_output(tmp_path):
    pq.write_table(pa.concat_tables([ROWS] * 20), "in.parquet")
    result = command("calibrate in.parquet --label y -o -")
    assert os.listdir() == ["in.parquet"]
    assert result.stderr.startswith("40 rows")
    (tmp_path / "piped.json").write_text(result.stdout)
    assert om.Calibration.load("piped.json") == om.scan("in.parquet", "y").calibrate()


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root gives files away")
def test_a_calibration_that_replaces_a_file_keeps_its_owner(tmp_path):
    file = tmp_path / "calibration.json"
    file.touch(0o640)
    os.chown(file, 1234, 5678)
    om.scan([ROWS] * 20, "y").calibrate().save(file)
    assert (file.stat().st_uid, file.stat().st_gid, file.stat().st_mode & 0o777) == (
        1234,
        5678,
        0o640,
    )


def test_a_sum_that_keeps_meeting_new_keys_has_every_group_once():
    rng = np.random.default_rng(0)
    y, p = rng.integers(3, size=900), rng.dirichlet(np.ones(3), 900)
    keys = rng.integers(np.arange(900) + 1)
    total = sum(
        om.evaluate(y[i : i + 9], p[i : i + 9], by=keys[i : i + 9]) for i in range(0, 900, 9)
    )
    pd.testing.assert_frame_equal(total.to_frame(), om.evaluate(y, p, by=keys).to_frame())


@pytest.mark.parametrize(
    ("source", "keywords", "error", "message"),
    [
        (np.eye(3), {}, TypeError, "an array goes to functions"),
        ("absent.csv", {}, FileNotFoundError, "absent.csv"),
        (io.StringIO("p0,p1"), {}, TypeError, "open for bytes"),
        (ROWS, {"label": "grade"}, ValueError, "no column 'grade' for label; its columns are id,"),
        (ROWS, {"label": ROWS["y"]}, TypeError, "label takes names of columns"),
        (duckdb.connect().execute("select 1"), {}, TypeError, r"pass connection.sql\(query\)"),
        (ROWS[:0].to_reader(), {}, ValueError, "either there were none, or this stream is used up"),
        (ROWS, {"axis": 0}, TypeError, "the keywords of scan are"),
        (ROWS, {"separator": ";"}, TypeError, "are for files"),
        (ROWS, {"kind": "odds"}, ValueError, "kind must be one of"),
    ],
)
def test_bad_arguments_are_refused_at_once(source, keywords, error, message):
    with pytest.raises(error, match=message):
        om.scan(source, **keywords)


def test_importing_the_package_loads_numpy_alone():
    script = "import sys, ordmap_fast; print(*{'pandas', 'polars', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""
