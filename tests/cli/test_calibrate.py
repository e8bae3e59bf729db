import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import ordmap_fast as om

SCALE = ["low", "mid", "high"]


def predictions(count, power=3.0, seed=0):
    """Labels drawn from probabilities, and those raised to a power: overconfident above 1."""
    rng = np.random.default_rng(seed)
    true = rng.dirichlet(np.ones(3), count)
    y = (rng.random((count, 1)) > true.cumsum(axis=1)).sum(axis=1)
    return y, true**power / (true**power).sum(axis=1, keepdims=True)


def table(y, proba, classes=range(3)):
    columns = {f"p_{label}": column for label, column in zip(classes, proba.T, strict=True)}
    return pa.table({"y": np.take(classes, y), "half": np.arange(len(y)) % 2} | columns)


def figures(text, title):
    return re.search(rf"\n  {title}  +(.*)", text)[1].split()


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
@pytest.mark.parametrize("classes", [SCALE, [1, 2, 5]])
def test_the_file_serves_score_and_evaluate(run, save, load, small_batches, name, classes):
    y, proba = predictions(600)
    save(table(y, proba, classes), name)
    scale = ",".join(map(str, classes))
    run(f"calibrate {name} --label y --classes {scale} --coverage 0.8 -o c.json")
    y = np.take(classes, y)
    expected = om.calibrate(y, proba, coverage=0.8, classes=classes)
    assert om.Calibration.load("c.json").map == pytest.approx(expected.map)

    run(f"score {name} --calibration c.json -o out.parquet")
    scored, ends = load("out.parquet"), om.interval(proba, calibration=expected)
    assert scored.column_names[-3:] == ["unimodality_deviation", "lower", "upper"]
    assert [scored["lower"].to_pylist(), scored["upper"].to_pylist()] == ends.T.tolist()

    lower, upper, true = (np.vectorize(classes.index)(x.tolist()) for x in (*ends.T, y))
    inside, width = (lower <= true) & (true <= upper), upper - lower + 1
    line = f"{name} --label y --calibration c.json --by half"
    report = run.report(line)
    assert report["coverage"] == pytest.approx(inside.mean())
    assert report["groups"][1]["interval_width"] == pytest.approx(width[1::2].mean())
    text = run(f"evaluate {line}").stdout
    assert figures(text, "Labels inside") == [f"{inside.mean():.1%}"]
    assert re.search(rf"\n1 .* {inside[1::2].mean():.1%} +{width[1::2].mean():.2f} ", text)


def test_the_gain_is_that_of_new_rows(run, save):
    save(table(*predictions(4000)), "in.parquet")
    save(table(*predictions(40_000, seed=1)), "new.parquet")
    text = run("calibrate in.parquet --label y --coverage 0.9 -o c.json").stdout
    before, after = (
        run.report(f"new.parquet --label y {flags}")["crps"]
        for flags in ("", "--calibration c.json")
    )
    assert after < 0.95 * before
    assert float(figures(text, "CRPS")[2][:-1]) == pytest.approx(100 * (after / before - 1), abs=3)
    assert float(figures(text, "Labels inside")[0][:-1]) == pytest.approx(90, abs=2)


def test_a_fit_to_noise_shows_no_gain(run, save):
    save(table(*predictions(40, power=1)), "in.parquet")
    text = run("calibrate in.parquet --label y -o c.json").stdout
    before, after = map(float, figures(text, "Log loss")[:2])
    assert before == round(run.report("in.parquet --label y")["log_loss"], 4)
    assert before <= after


def test_a_large_input_is_sampled_throughout_and_all_is_checked(run, save, monkeypatch, request):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 300)
    rows = pa.table({"y": [0] * 1500 + [1] * 1500, "p0": [0.9] * 3000, "p1": [0.1] * 3000})
    save(rows, "in.parquet")
    line = "calibrate in.parquet --label y -o c.json"
    assert "a sample of 300 was used" in run(line).stdout
    calibration = om.Calibration.load("c.json")
    assert om.to_proba([0.9, 0.1], calibration=calibration) == pytest.approx([0.5, 0.5], abs=0.1)

    request.getfixturevalue("small_batches")
    run(line)
    assert om.Calibration.load("c.json") == calibration
    run(f"{line} --random-state 2")
    assert om.Calibration.load("c.json") != calibration
    save(rows.set_column(2, "p1", [[0.1] * 2999 + [0.7]]), "in.parquet")
    assert "in.parquet, row 3000" in run.fails(line)


def test_rows_that_are_left_out_take_no_place_in_the_sample(run, save, monkeypatch):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 100)
    y, proba = predictions(1000)
    rows = table(y, proba).set_column(0, "y", [np.where(np.arange(1000) < 200, y, 9)])
    save(rows, "in.parquet")
    run("calibrate in.parquet --label y --ignore-label 9 --sample-weight half -o c.json")
    assert om.Calibration.load("c.json").map_rows == 100


def test_too_few_rows_for_a_guarantee_are_an_error_and_for_folds_a_note(run, save):
    line = "calibrate in.csv --label y --method None --coverage 0.9 -o c.json"
    save(table(*predictions(8)), "in.csv")
    assert "--coverage 0.9 needs 9 rows" in run.fails(line)
    assert not Path("c.json").exists()
    save(table(*predictions(9)), "in.csv")
    assert "No rows could be held out" in run(line).stdout
    assert om.Calibration.load("c.json").guarantee_rows == 9


@pytest.mark.parametrize(
    ("promise", "words"),
    [("1e-320", "--miss-distance 1e-320 needs more rows"), ("inf", "--miss-distance must be")],
)
def test_a_promise_that_no_input_could_keep_is_refused(run, save, promise, words):
    save(table(*predictions(50)), "in.csv")
    assert words in run.fails(f"calibrate in.csv --label y --miss-distance {promise} -o c.json")


def test_a_calibration_that_does_not_fit_is_refused(run, save):
    save(table(*predictions(50), SCALE), "in.csv")
    run("calibrate in.csv --label y --classes low,mid,high -o c.json")
    line = "score in.csv --calibration c.json"
    assert "is for the classes" in run.fails(f"{line} --classes high,mid,low -o out.csv")
    Path("c.csv").symlink_to("c.json")
    assert "is also an input" in run.fails(f"{line} -o c.csv")
    Path("c.json").write_text(Path("c.json").read_text().replace("mid", "mad"))
    assert "c.json" in run.fails(f"{line} -o out.csv")


@pytest.mark.parametrize(("power", "verdict"), [(1, "within"), (3, "beyond")])
def test_evaluate_says_whether_miscalibration_is_noise(run, save, small_batches, power, verdict):
    y, proba = predictions(1000, power)
    save(table(y, proba), "in.parquet")
    found = run.report("in.parquet --label y")["reliability"]
    assert found["beyond_noise"] is (verdict == "beyond")
    assert found["miscalibration"] == pytest.approx(om.reliability(y, proba).miscalibration)
    assert f"Miscalibration is {verdict} noise" in run("evaluate in.parquet --label y").stdout


def test_the_page_shows_the_reliability(run, save):
    save(table(*predictions(100)), "in.parquet")
    run("evaluate in.parquet --label y --plot page.svg")
    assert "miscalibration" in Path("page.svg").read_text("utf-8")


def test_a_scale_too_long_for_reliability_is_still_evaluated(run, save):
    save(pa.table({"y": [0], "p": [[1.0] + [0.0] * 1024]}), "in.parquet")
    text = run("evaluate in.parquet --label y").stdout
    assert figures(text, "CRPS") == ["0.0000"]
    assert "Miscalibration" not in text
