import json
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]


def sample(n, k, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(0, k, n), rng.dirichlet(np.ones(k), n), rng.random(n)


def figures(report, *without):
    flat = pd.json_normalize(report.to_dict()).drop(columns=["classes", *without]).iloc[0]
    return np.concatenate([np.ravel(value).astype(float) for value in flat])


def assert_same(a, b, *without):
    assert a.classes == b.classes
    assert_allclose(figures(a, *without), figures(b, *without), rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "k"), [(300, 2), (70_000, 5), (300, 40)])
def test_every_figure_is_that_of_a_peer_or_of_its_definition(n, k, weighted):
    y, p, w = sample(n, k)
    w = w if weighted else None
    report = om.evaluate(y, p, w)

    def mean(values, rows=slice(None)):
        return np.average(values[rows], weights=None if w is None else w[rows], axis=0)

    observed = y[:, None] <= np.arange(k)
    median, mode = (p.cumsum(axis=1) >= 0.5).argmax(axis=1), p.argmax(axis=1)
    falls, rises = np.diff(p) < 0, np.diff(p) > 0
    crps = mean(((p.cumsum(axis=1) - observed) ** 2).sum(axis=1))
    expected = {
        "n": n,
        "dropped": 0,
        "crps": crps,
        "crps_skill": 1 - crps / mean(((mean(observed) - observed) ** 2).sum(axis=1)),
        "brier": mean(((p - np.eye(k)[y]) ** 2).sum(axis=1)),
        "log_loss": metrics.log_loss(y, p, sample_weight=w, labels=range(k)),
        "unimodality_rate": mean(~(np.logical_or.accumulate(falls, axis=1) & rises).any(axis=1)),
        "mean_unimodality_deviation": mean(om.unimodality_deviation(p)),
        "disagreement": mean(median != mode),
    }
    assert {name: getattr(report, name) for name in expected} == pytest.approx(expected, 1e-10)
    for rule, decided in [(report.ord_map, median), (report.mode, mode)]:
        keywords, error = {"labels": range(k), "sample_weight": w}, abs(y - decided)
        assert_allclose(rule.confusion, metrics.confusion_matrix(y, decided, **keywords))
        expected = {
            "mae": mean(error),
            "mse": mean(error**2),
            "error_rate": mean(error > 0),
            "within_one": mean(error <= 1),
            "amae": np.mean([mean(error, y == label) for label in set(y.tolist())]),
            "qwk": metrics.cohen_kappa_score(y, decided, weights="quadratic", **keywords),
        }
        assert {name: getattr(rule, name) for name in expected} == pytest.approx(expected, 1e-10)


@given(
    k=st.sampled_from([2, 5, 40]),
    cuts=st.lists(st.integers(0, 60), max_size=4),
    missing=st.sets(st.integers(0, 59)),
    weighted=st.booleans(),
    labelled=st.booleans(),
)
def test_the_reports_of_parts_add_up_to_that_of_the_whole(k, cuts, missing, weighted, labelled):
    y, p, w = sample(60, k)
    p[list(missing), 0] = np.nan

    def report(rows):
        labels, weight = y[rows] if labelled else None, w[rows] if weighted else None
        return om.evaluate(labels, p[rows], weight, nan_policy="propagate")

    assert_same(sum(map(report, np.split(np.arange(60), sorted(cuts)))), report(slice(None)))


@given(st.permutations(range(6)), st.sampled_from(["proba", "weights", "logits"]))
def test_permuting_columns_changes_no_report(order, kind):
    y, p, _ = sample(50, 6)
    p = p - 1 if kind == "logits" else p
    assert om.evaluate(y, p[:, order], columns=order, kind=kind) == om.evaluate(y, p, kind=kind)


@given(st.lists(st.integers(0, 4), min_size=30, max_size=30).filter(any))
def test_a_whole_weight_repeats_its_row(repeats):
    y, p, _ = sample(30, 4)
    repeated = om.evaluate(y.repeat(repeats), p.repeat(repeats, axis=0))
    assert_same(om.evaluate(y, p, repeats), repeated, "n", "crps_standard_error")


def test_a_report_does_not_depend_on_the_threads():
    y, p, w = sample(150_000, 3)
    assert om.evaluate(y, p, w, threads=1) == om.evaluate(y, p, w, threads=5)


def test_float32_rows_are_totalled_in_float64():
    rows = np.broadcast_to(np.float32([0.1, 0.9]), (1_000_000, 2))
    assert om.evaluate(np.zeros(len(rows), int), rows).crps == pytest.approx(0.81, 1e-6)


def test_missing_rows_and_labels_are_dropped_and_counted():
    y, p, w = sample(20, 3)
    labels, holed = [None, *y[1:]], p.copy()
    holed[1:3, 1] = np.nan
    report = om.evaluate(labels, holed, w, nan_policy="propagate")
    assert (report.n, report.dropped) == (17, 3)
    assert_same(report, om.evaluate(y[3:], p[3:], w[3:]), "dropped")


def test_an_impossible_label_of_no_weight_leaves_the_log_loss_finite():
    rows = [[1, 0], [0.5, 0.5]]
    assert om.evaluate([1, 1], rows).log_loss == math.inf
    assert om.evaluate([1, 1], rows, [0, 1]).log_loss == pytest.approx(math.log(2))


@pytest.mark.parametrize(
    "container", [np.int8, pd.array, pa.array, lambda w: list(map(Decimal, w))]
)
def test_weights_are_numbers_of_any_type(container):
    assert om.evaluate([0, 1], [[1, 0], [1, 0]], container([1, 3])).crps == 0.75


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, None])
def test_a_bad_weight_is_an_error_that_names_the_row(weight):
    with pytest.raises(om.RowError, match="sample_weight, row 1: "):
        om.evaluate([0, 1, 2], np.eye(3), [1, weight, 1])


def test_without_labels_a_report_has_the_part_that_needs_none():
    report = om.evaluate(None, [[0.4, 0.2, 0.4], [0.1, 0.8, 0.1]])
    assert (report.unimodality_rate, report.disagreement) == (0.5, 0.5)
    assert report.crps is report.crps_skill is report.ord_map is report.mode is None
    assert "crps" not in repr(report)


def test_a_report_of_no_rows_has_nan_means_and_still_prints():
    report = om.evaluate([], np.empty((0, 3)))
    assert report.n == 0
    assert np.isnan([report.crps, report.crps_skill, report.mode.amae, report.mode.qwk]).all()
    assert "nan" in repr(report)


def test_only_reports_of_one_scale_add():
    words = om.evaluate(L, np.eye(3), classes=L)
    with pytest.raises(ValueError, match="different scales: low < medium < high and high < med"):
        words + om.evaluate(L, np.eye(3), classes=L[::-1])
    with pytest.raises(ValueError, match="with labels to one without"):
        words + om.evaluate(None, np.eye(3), classes=L)
    with pytest.raises(TypeError):
        words + 1


def test_a_report_is_immutable_also_after_pickling():
    report = om.evaluate(*sample(20, 3))
    copy = pickle.loads(pickle.dumps(report))
    assert (copy, hash(copy)) == (report, hash(report))
    for each in (report, copy, report + copy):
        with pytest.raises(AttributeError):
            each.n = 0
        with pytest.raises(AttributeError):
            each.crps = 0
        with pytest.raises(ValueError, match="read-only"):
            each.mode.confusion[0, 0] = 0
        with pytest.raises(ValueError, match="WRITEABLE"):
            each.mode.confusion.flags.writeable = True


def test_to_dict_holds_plain_values():
    report = om.evaluate(["low", "high"], [[0.4, 0.3, 0.3]] * 2, classes=np.array(L))
    plain = report.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert plain["classes"] == L
    assert_array_equal(plain["ord_map"]["confusion"], [[0, 1, 0], [0, 0, 0], [0, 1, 0]])


def test_a_report_prints_as_a_table_in_which_labels_stay_text():
    scale = ["<b>low</b>", "a & b"]
    report = om.evaluate(scale, [[0.75, 0.25]] * 2, classes=scale)
    lines = [line.split() for line in str(report).splitlines()]
    assert ["crps", "0.3125"] in lines
    assert ["mae", "0.5000", "0.5000"] in lines
    html = report._repr_html_()
    assert "&lt;b&gt;low&lt;/b&gt; &lt; a &amp; b" in html
    assert "<tr><th>crps</th><td>0.3125</td></tr>" in html


def test_the_standard_error_is_that_of_scipy_and_with_weights_of_statsmodels():
    y, p, w = sample(300, 5)
    scores = om.crps(y, p)
    assert om.evaluate(y, p).crps_standard_error == pytest.approx(stats.sem(scores))
    w[:50] = 0
    fit = sm.WLS(scores[50:], np.ones(250), w[50:]).fit(cov_type="HC1")
    for unit in (1, 1e-30, 1e30):
        assert om.evaluate(y, p, w * unit).crps_standard_error == pytest.approx(fit.bse[0])


def test_equal_scores_have_no_standard_error_and_one_row_an_unknown_one():
    assert om.evaluate([0] * 99, [[0.3, 0.7]] * 99).crps_standard_error < 1e-8
    assert math.isnan(om.evaluate([0], [[0.3, 0.7]]).crps_standard_error)
    assert om.evaluate(None, [[0.3, 0.7]]).crps_standard_error is None


@pytest.mark.parametrize("y", [None, L])
def test_mean_probabilities_and_decision_shares_need_no_labels(y):
    frame = pd.DataFrame({"high": [0, 1, 0], "low": [1, 0, 0.75], "medium": [0, 0, 0.25]})
    report = om.evaluate(y, frame, [1, 1, 2], classes=L)
    assert_array_equal(report.mean_proba, [0.625, 0.125, 0.25])
    assert_array_equal(report.decision_shares, [0.75, 0, 0.25])
    flat = report.to_dict(flat=True)
    assert {type(value) for value in flat.values()} == {int, float}
    assert (flat["mean_proba_medium"], flat["decision_shares_low"]) == (0.125, 0.75)
    assert ("ord_map_mae" in flat) == (y is not None)
