"""What earlier releases pickled and saved still opens, and gives what it gave then.

The samples are those of stored/, which stored/make.py wrote, and any more in ORDMAP_DATA.
"""

import gzip
import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast import plot

SCALE = ["low", "medium", "high"]
KEYWORDS = {"classes": SCALE, "columns": sorted(SCALE)}
MODELS = ["classifier", "cumulative_link", "network"]
METHODS = ["none", "ordinal", "temperature"]
RELEASE_0_2, RELEASE_0_3 = "d3be432", "2535d4f"
NAMES = {RELEASE_0_2: {*MODELS, "comparison", "profile", "report", "scorer", "values"}}
NAMES[RELEASE_0_3] = {
    *NAMES[RELEASE_0_2],
    *("calibrated", "calibration", "groups", "models", "reliability"),
    *(f"calibration-{method}" for method in METHODS),
}

since_0_3 = pytest.mark.parametrize("release", [RELEASE_0_3])


@pytest.fixture(params=NAMES)
def release(request):
    return request.param


@pytest.fixture(params=["repository", "ORDMAP_DATA"])
def folder(request, release):
    if request.param == "repository":
        return Path(__file__).parent / "stored" / release
    return request.getfixturevalue("data_folder") / "stored" / release


@pytest.fixture
def load(folder):
    def load(name):
        (file,) = folder.glob(f"{name}.pickle*")
        data = file.read_bytes()
        return pickle.loads(gzip.decompress(data) if file.suffix == ".gz" else data)

    return load


@pytest.fixture
def values(folder):
    return json.loads((folder / "values.json").read_text())


@pytest.fixture
def rows(values):
    """The labels and probabilities that the summaries and calibrations were made from."""
    return values["y"], np.array(values["predict_proba"]["cumulative_link"])


def assert_figures(found, figures):
    """`found` has the `figures` as its attributes or keys. It may have gained others."""
    for name, value in figures.items():
        own = found[name] if isinstance(found, dict) else getattr(found, name)
        if isinstance(value, dict):
            assert_figures(own, value)
        elif np.asarray(value).dtype.kind == "f":
            assert_allclose(own, value, rtol=1e-10, atol=1e-14, err_msg=name)
        else:
            assert_array_equal(own, value, err_msg=name)


def test_every_file_has_a_test(folder, release):
    assert {file.name.partition(".")[0] for file in folder.iterdir()} == NAMES[release]


@pytest.mark.parametrize("name", MODELS)
def test_a_model_predicts_as_it_did(load, values, name):
    model, proba = load(name), np.array(values["predict_proba"][name])
    assert_allclose(model.predict_proba(values["X"]), proba, rtol=1e-5)
    high, low, _ = proba.T
    medians = np.select([low >= 0.5, high > 0.5], ["low", "high"], "medium")
    assert_array_equal(model.predict(values["X"]), medians)


def test_the_scorer_scores_as_it_did_and_requests_weights(load, values):
    scorer = load("scorer")
    score = scorer(load("cumulative_link"), values["X"], values["y"])
    assert score == pytest.approx(values["scorer_of_cumulative_link"])
    assert scorer.get_metadata_routing().consumes("score", ["sample_weight"]) == {"sample_weight"}


def test_the_report_has_its_figures_and_prints_them(load, values):
    report = load("report")
    assert_figures(report, values["report"])
    assert report.to_dict()["crps"] == pytest.approx(values["report"]["crps"])
    assert f"{values['report']['crps']:.4f}" in str(report)


def test_the_report_adds_to_a_new_one(load, values, rows):
    old, new, figures = load("report"), om.evaluate(*rows, **KEYWORDS), values["report"]
    doubled = figures | {"n": 2 * figures["n"]}
    if "crps_standard_error" in figures:
        shrinking = np.sqrt((figures["n"] - 1) / (2 * figures["n"] - 1))
        doubled["crps_standard_error"] = shrinking * figures["crps_standard_error"]
    for rule in "ord_map", "mode":
        confusion = 2 * np.array(figures[rule]["confusion"])
        doubled[rule] = figures[rule] | {"confusion": confusion.tolist()}
    for total in old + new, new + old:
        assert_figures(pickle.loads(pickle.dumps(total)), doubled)


def test_the_comparison_has_its_figures(load, values):
    comparison = load("comparison")
    assert comparison.p_value == values["p_value"]
    assert comparison.groups == tuple(range(6))
    assert comparison.mae_mode.mean() == pytest.approx(values["report"]["mode"]["mae"])
    assert comparison.mae_ord_map.mean() == pytest.approx(values["report"]["ord_map"]["mae"])


def test_the_profile_is_drawn(load, values, tmp_path):
    figure = plot.summary(load("report"), load("profile"))
    figure.savefig(tmp_path / "summary.png", dpi=20)
    assert figure.get_suptitle() == f"{len(values['y'])} rows"


def test_the_profile_adds_to_a_new_one(load, values):
    old, figures, count = load("profile"), values["report"], len(values["y"])
    gain = figures["mode"]["mae"] - figures["ord_map"]["mae"]
    assert old.unimodality_rate == figures["unimodality_rate"] == 1
    assert old.gains(1).observed == pytest.approx([gain])

    # Each of these 20 rows has two peaks, and the median is right where the mode is one off.
    new = plot.Profile.of(["medium"] * 20, [[0.35, 0.45, 0.2]] * 20, **KEYWORDS)
    for total in old + new, new + old:
        assert total.unimodality_rate == count / (count + 20)
        assert total.gains(1).observed == pytest.approx([(count * gain + 20) / (count + 20)])
        assert_allclose(total.farthest.proba, [0.45, 0.2, 0.35])


@since_0_3
def test_the_calibrated_classifier_predicts_as_it_did(load, values):
    model = load("calibrated")
    assert_allclose(model.predict_proba(values["X"]), values["predict_proba"]["calibrated"])
    assert_array_equal(model.predict_interval(values["X"]), values["predict_interval"])


def assert_calibrates(calibration, proba, expected):
    assert_allclose(om.to_proba(proba, calibration=calibration, **KEYWORDS), expected["to_proba"])
    assert_array_equal(
        om.interval(proba, calibration=calibration, **KEYWORDS), expected["interval"]
    )


@since_0_3
@pytest.mark.parametrize("method", METHODS)
def test_a_calibration_file_gives_what_it_did_also_when_saved_again(
    folder, values, rows, tmp_path, method
):
    calibration = om.Calibration.load(folder / f"calibration-{method}.json")
    calibration.save(tmp_path / "again.json")
    for own in calibration, om.Calibration.load(tmp_path / "again.json"):
        assert_calibrates(own, rows[1], values["calibrated"][method])


@since_0_3
def test_the_pickled_calibration_is_that_of_its_file(folder, load, values, rows, tmp_path):
    calibration = load("calibration")
    assert calibration == om.Calibration.load(folder / "calibration-ordinal.json")
    assert_calibrates(calibration, rows[1], values["calibrated"]["ordinal"])
    calibration.save(tmp_path / "again.json")
    assert om.Calibration.load(tmp_path / "again.json") == calibration


@since_0_3
def test_the_groups_have_their_figures(load, values):
    groups = load("groups")
    assert_figures(groups.to_frame("pandas").to_dict("list"), values["groups"])
    assert groups.total.n == len(values["y"])


@since_0_3
def test_the_groups_add_to_new_ones(load, values):
    old, figures = load("groups"), values["groups"]
    by = {"site": [0, 99], "late": [False, True]}
    new = om.evaluate(["low", "low"], [[0, 1, 0]] * 2, by=by, **KEYWORDS)
    weight, crps = old[0, False].ord_map.confusion.sum(), figures["crps"][0]
    for total in old + new, new + old:
        assert len(total) == len(figures["n"]) + 1
        assert total[0, False].crps == pytest.approx(weight * crps / (weight + 1))


@since_0_3
def test_the_comparison_of_models_has_its_figures_and_adds_to_a_new_one(load, values, rows):
    old, figures, (y, proba) = load("models"), values["models"], rows
    assert_figures(old.to_dict(), figures)
    assert "link" in str(old)

    models = {"flat": np.full(proba.shape, 1 / 3), "link": proba}
    new = om.compare_models(y, models, clusters=np.arange(len(y)) + 1000, **KEYWORDS)
    difference = figures["models"]["link"]["crps"]["difference"]
    expected = {"n": 2 * len(y), "cluster_count": figures["cluster_count"] + len(y)}
    expected["models"] = {"link": {"crps": {"difference": difference}}}
    for total in old + new, new + old:
        assert_figures(total.to_dict(), expected)


@since_0_3
def test_the_reliability_has_its_figures_and_adds_to_a_new_one(load, values, rows):
    old, figures = load("reliability"), values["reliability"]
    assert_figures(old, figures)

    new = om.reliability(*rows, **KEYWORDS)
    same = {name: figures[name] for name in ("crps", "miscalibration", "uncertainty", "pit")}
    for total in old + new, new + old:
        assert_figures(total, same | {"n": 2 * figures["n"]})


def test_a_report_of_no_rows_leaves_a_new_one_as_it_is():
    stored = sys.modules["ordmap_fast._report"].Report()
    rule = sys.modules["ordmap_fast._confusion"].RuleReport(np.zeros((2, 2), int))
    stored.__setstate__(
        {"classes": (0, 1), "n": 0, "dropped": 0, "ord_map": rule, "mode": rule, "_sums": [0] * 7}
    )
    new = om.evaluate([0, 1], [[0.5, 0.5], [0.25, 0.75]])
    assert stored + new == new
