"""What release 0.2.0 pickled still opens, and gives what it gave then."""

import json
import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast import plot

SCALE = ["low", "medium", "high"]
MODELS = ["classifier", "cumulative_link", "network"]
KEYWORDS = {"classes": SCALE, "columns": sorted(SCALE)}


@pytest.fixture(scope="module")
def folder(data_folder):
    return data_folder / "stored" / "d3be432"


@pytest.fixture(scope="module")
def load(folder):
    return lambda name: pickle.loads((folder / f"{name}.pickle").read_bytes())


@pytest.fixture(scope="module")
def values(folder):
    return json.loads((folder / "values.json").read_text())


def assert_figures(holder, figures):
    for name, value in figures.items():
        if isinstance(value, dict):
            assert_figures(getattr(holder, name), value)
        elif isinstance(value, list):
            assert_array_equal(getattr(holder, name), value)
        else:
            assert getattr(holder, name) == pytest.approx(value, rel=1e-12), name


def test_every_pickle_has_a_test(folder):
    names = {file.stem for file in folder.glob("*.pickle")}
    assert names == {*MODELS, "comparison", "profile", "report", "scorer"}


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


def test_the_report_adds_to_a_new_one(load, values):
    rows = values["y"], np.array(values["predict_proba"]["cumulative_link"])
    old, new, figures = load("report"), om.evaluate(*rows, **KEYWORDS), values["report"]
    doubled = figures | {"n": 2 * figures["n"]}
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


def test_the_profile_is_drawn(load, tmp_path):
    figure = plot.summary(load("report"), load("profile"))
    figure.savefig(tmp_path / "summary.png", dpi=20)
    assert figure.get_suptitle() == "60 rows"


def test_the_profile_adds_to_a_new_one(load, values):
    old, figures = load("profile"), values["report"]
    gain = figures["mode"]["mae"] - figures["ord_map"]["mae"]
    assert old.unimodality_rate == figures["unimodality_rate"] == 1
    assert old.gains(1).observed == pytest.approx([gain])

    # Each of these 20 rows has two peaks, and the median is right where the mode is one off.
    new = plot.Profile.of(["medium"] * 20, [[0.35, 0.45, 0.2]] * 20, **KEYWORDS)
    for total in old + new, new + old:
        assert total.unimodality_rate == 60 / 80
        assert total.gains(1).observed == pytest.approx([(60 * gain + 20) / 80])
        assert_allclose(total.farthest.proba, [0.45, 0.2, 0.35])


def test_a_report_of_no_rows_leaves_a_new_one_as_it_is():
    stored = sys.modules["ordmap_fast._report"].Report()
    rule = sys.modules["ordmap_fast._confusion"].RuleReport(np.zeros((2, 2), int))
    stored.__setstate__(
        {"classes": (0, 1), "n": 0, "dropped": 0, "ord_map": rule, "mode": rule, "_sums": [0] * 7}
    )
    new = om.evaluate([0, 1], [[0.5, 0.5], [0.25, 0.75]])
    assert stored + new == new
