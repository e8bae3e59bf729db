import re
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import ordmap_fast as om
from ordmap_fast.cli.printing.figures import BY_NAME

EXAMPLE = Path(__file__).parents[2] / "examples" / "anes96.csv"


def matrix(table):
    return np.transpose([table[f"p{k}"] for k in range(3)])


def assert_same(found, report):
    for name, value in report.to_dict().items():
        if isinstance(value, dict):
            np.testing.assert_allclose(found[name].pop("confusion"), value.pop("confusion"))
        assert found[name] == pytest.approx(value)


def test_json_holds_the_known_figures(run, save, parity, backend):
    save(parity.append_column("w", pa.array([1, 2, 5])), "in.csv")
    report = run.report("in.csv --label y")
    assert report["crps"] == pytest.approx(0.5130208333333334)
    assert report["log_loss"] == pytest.approx(0.8849352288611326)
    assert report["ord_map"]["qwk"] == pytest.approx(0.625)
    assert run.report("in.csv --label y --sample-weight w")["crps"] == pytest.approx(0.56396484375)


def test_the_tables_give_each_figure_and_the_better_rule(run, save, parity):
    save(parity, "in.csv")
    result = run("evaluate in.csv --label y")
    lines = [re.split(r"\s{2,}", line.strip()) for line in result.stdout.splitlines()]
    assert result.stderr == ""
    assert lines[0] == ["3 rows, 4 classes: 0 < 1 < 2 < 3"]
    assert lines[1] == ["Probabilities in p0,p1,p2,p3, labels in y"]
    assert ["Mean absolute error (MAE)", "0.6667", "1.0000", "median"] in lines
    assert ["Error rate", "66.7%", "33.3%", "mode"] in lines
    assert ["Within one class", "100.0%", "66.7%", "median"] in lines
    assert ["CRPS", "0.5130"] in lines


def test_without_labels_only_the_shape_is_reported(run, save, parity):
    save(parity, "in.csv")
    assert run.report("in.csv")["crps"] is None
    text = run("evaluate in.csv --by y").stdout
    assert re.search(r"Unimodal rows +33.3%", text)
    assert "CRPS" not in text


def test_the_example_needs_only_its_label(run):
    table = np.loadtxt(EXAMPLE, delimiter=",", skiprows=1)
    assert_same(run.report(f"'{EXAMPLE}' --label party"), om.evaluate(table[:, 2], table[:, 3:]))


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_groups_and_the_paired_test_span_batches(run, save, many, small_batches, name):
    save(many, name)
    found = run.report(f"{name} --label y --by fold --paired-test")
    y, proba, fold = many["y"].to_numpy(), matrix(many), many["fold"].to_numpy()
    assert_same(found, om.evaluate(y, proba))
    assert [int(group["group"]) for group in found["groups"]] == list(range(12))
    for number, group in enumerate(found["groups"]):
        assert_same(group, om.evaluate(y[fold == number], proba[fold == number]))
    expected = om.compare_rules(y, proba, fold)
    assert found["paired_test"]["p_value"] == pytest.approx(expected.p_value)
    assert found["paired_test"]["mae_mode"] == pytest.approx(expected.mae_mode)
    text = run(f"evaluate {name} --label y --by fold --paired-test").stdout
    assert f"p = {expected.p_value:.3g}" in text


def test_the_labels_can_be_the_groups(run, save, many, small_batches):
    save(many, "in.csv")
    groups = run.report("in.csv --label y --by y")["groups"]
    assert [group["n"] for group in groups] == np.bincount(many["y"]).tolist()


def test_rows_without_a_group_are_a_group_but_stop_the_test(run, save, parity):
    save(parity.append_column("site", pa.array(["b\x1b[2J", None, "a"])), "in.parquet")
    text = run("evaluate in.parquet --label y --by site").stdout
    assert [line.split()[0] for line in text.splitlines()[-3:]] == ["a", r"'b\x1b[2J'", "(missing)"]
    assert "1 have none" in run.fails("evaluate in.parquet --label y --by site --paired-test")
    assert "needs --by" in run.fails("evaluate in.parquet --label y --paired-test")


def test_an_infinite_loss_is_null_in_json_and_dropped_rows_are_counted(run):
    Path("in.csv").write_text("y,p0,p1\n0,0,1\n1,,1\n")
    report = run.report("in.csv --label y --nan-policy propagate")
    assert (report["n"], report["dropped"], report["log_loss"]) == (1, 1, None)
    assert "1 more left out" in run("evaluate in.csv --label y --nan-policy propagate").stdout


@pytest.mark.parametrize(
    ("flags", "name", "start"),
    [("--label y", "page.png", b"\x89PNG"), ("", "page.pdf", b"%PDF")],
)
def test_plot_draws_a_page_beside_the_report(run, save, many, small_batches, flags, name, start):
    save(many, "in.parquet")
    assert run.report(f"in.parquet {flags} --plot {name}")["n"] == 500
    assert Path(name).read_bytes().startswith(start)


def test_a_bad_row_leaves_the_earlier_page(run):
    Path("in.csv").write_text("p0,p1\n0.5,0.9\n")
    Path("page.png").write_text("earlier")
    assert "row 1" in run.fails("evaluate in.csv --plot page.png")
    assert Path("page.png").read_text() == "earlier"
    assert "must end in .png" in run.fails("evaluate in.csv --plot in.csv")


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Enum(["low", "high"])])
@pytest.mark.parametrize("suffix", ["arrow", "parquet"])
def test_text_from_polars_serves_as_labels_and_groups(run, dtype, suffix):
    frame = pl.DataFrame({"y": ["high", "low", "low"], "p0": [1.0] * 3, "p1": [0.0] * 3})
    frame = frame.cast({"y": dtype})
    (frame.write_parquet if suffix == "parquet" else frame.write_ipc)(f"in.{suffix}")
    groups = run.report(f"in.{suffix} --label y --classes low,high --by y")["groups"]
    assert {group["group"]: group["crps"] for group in groups} == {"high": 1, "low": 0}


@pytest.mark.parametrize("flags", ["--by a --by b", "--by a,b"])
@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_every_column_of_by_is_a_key(run, save, parity, flags, name):
    save(parity.append_column("a", [["x", "x", "z"]]).append_column("b", [["u", "v", "u"]]), name)
    found = run.report(f"{name} --label y {flags}")
    assert found["by"] == ["a", "b"]
    assert [(group["group"], group["crps"]) for group in found["groups"]] == [
        (["x", "u"], 0.171875),
        (["x", "v"], 0.83203125),
        (["z", "u"], 0.53515625),
    ]


@pytest.mark.parametrize("as_key", [int, "site {}".format])
def test_of_many_groups_the_worst_are_shown_and_all_written(run, save, many, small_batches, as_key):
    table = many.append_column("g", [[as_key(row * 7 % 100) for row in range(500)]])
    save(table, "in.parquet")
    below = matrix(many).cumsum(axis=1) - (many["y"].to_numpy()[:, None] <= np.arange(3))
    crps = pl.col("crps")
    frame = pl.DataFrame(table).with_columns(crps=(below**2).sum(axis=1)).group_by("g")
    expected = frame.agg(crps.mean(), n=pl.len(), crps_standard_error=crps.std() / 5**0.5)

    text = run("evaluate in.parquet --label y --by g -o groups.parquet").stdout
    caption, _, *lines = text.splitlines()[-12:]
    assert caption == "Of 100 groups, the 10 worst by CRPS (groups.parquet has them all):"
    shown = [re.split(r"\s{2,}", line) for line in lines]
    assert [(*cells[:2], *cells[4:6]) for cells in shown] == [
        (str(key), "5", f"{mean:.4f}", f"{error:.4f}")
        for key, mean, _, error in expected.sort("crps", descending=True).head(10).rows()
    ]
    written = pl.read_parquet("groups.parquet").select(expected.columns)
    assert_frame_equal(written, expected.sort("g"), check_dtypes=False)


def test_keys_that_are_typed_alike_are_one_group(run, small_batches):
    keys = ["a", " a", "", " ", "\N{LATIN SMALL LETTER E WITH ACUTE}", "e\u0301"] * 50
    Path("in.csv").write_text("g,p0,p1\n" + "".join(f"{key},0.5,0.5\n" for key in keys), "utf-8")
    run("evaluate in.csv --by g -o groups.csv")
    assert pl.read_csv("groups.csv")["g", "n"].rows() == [("a", 100), ("é", 100), (None, 100)]


def test_the_groups_do_not_replace_an_input(run, save, parity):
    save(parity, "in.csv")
    assert "is also an input" in run.fails("evaluate in.csv --by y -o in.csv")
    assert "needs --by" in run.fails("evaluate in.csv -o groups.csv")


def test_every_figure_of_a_report_has_a_title():
    calibration = om.calibrate([0, 1] * 5, [[0.5, 0.5]] * 10, None, coverage=0.5)
    flat = om.evaluate([0], [[0.5, 0.5]], calibration=calibration).to_dict(flat=True)
    names = {re.sub("^(ord_map|mode)_", "", name) for name in flat if not name[-1].isdigit()}
    assert names - {"n", "dropped", "ignored"} == BY_NAME.keys()


def test_each_class_has_its_mean_probability_and_its_share_of_decisions(run, save, parity):
    save(parity, "in.csv")
    assert re.search(r"\n  2 +27.1% +66.7%\n", run("evaluate in.csv").stdout)


def test_distances_are_in_the_units_of_values(run, save, parity):
    save(parity, "in.csv")
    report = run.report("in.csv --label y --values 0,1,2,9")
    assert report["crps"] == pytest.approx((0.265625 + 1.98046875 + 2.87890625) / 3)
    assert report["ord_map"]["mae"] == pytest.approx(8 / 3)


@pytest.mark.parametrize("label", ["255", "-1", "unsure", "NA"])
@pytest.mark.parametrize("scale", ["0,1", "no,yes"])
def test_rows_with_the_ignored_label_are_counted_apart(run, load, label, scale):
    Path("in.csv").write_text(f"y,p0,p1\n{label},0,1\n{scale.split(',')[1]},.5,.5\n")
    line = f"in.csv --label y --classes {scale}"
    assert "--ignore-label" in run.fails(f"evaluate {line}")
    line += f" --ignore-label {label}"
    report = run.report(line)
    assert (report["n"], report["ignored"], report["crps"]) == (1, 1, 0.25)
    assert "1 row (1 more ignored)" in run(f"evaluate {line}").stdout
    run(f"score {line} -o out.csv")
    assert Path("out.csv").read_text().splitlines()[1].split(",")[0] in (label, label.strip("NA"))
    np.testing.assert_array_equal(load("out.csv")["crps"].to_numpy(), [np.nan, 0.25])
