"""Inputs on which other tools give a plausible wrong number, and values shared with peers."""

import math
import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pytest import approx  # noqa: PT013

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]
P = np.array(
    [[0.125, 0.25, 0.5, 0.125], [0.375, 0.125, 0.0625, 0.4375], [0.0625, 0.3125, 0.25, 0.375]]
)
Y = np.array([2, 0, 3])
CRPS = [0.171875, 0.83203125, 0.53515625]


def test_a_tie_hidden_by_rounding_is_a_tie():
    assert om.ord_map([0.04, 0.35, 0.11, 0.17, 0.33]) == 2
    assert om.ord_map(np.float32([0.02, 0.48, 0.5])) == 1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_median_of_a_uniform_row_is_the_lower_middle_class(dtype):
    for k in [*range(2, 130), 1000, 65_536]:
        assert om.ord_map(np.full((1, k), 1 / k, dtype))[0] == (k - 1) // 2, k


def test_columns_says_which_class_each_column_holds():
    score = om.crps("low", [0.2, 0.1, 0.7], columns=["medium", "high", "low"], classes=L)
    assert score == approx(0.10)


def test_a_classifier_trained_on_words_decides_as_if_trained_on_indices():
    from sklearn.naive_bayes import GaussianNB

    rng = np.random.default_rng(0)
    x = rng.normal(size=(500, 1))
    y = np.digitize(x[:, 0] + rng.normal(size=500), [-0.6, 0.6])
    on_words, on_indices = GaussianNB().fit(x, np.array(L)[y]), GaussianNB().fit(x, y)
    assert list(on_words.classes_) == ["high", "low", "medium"]
    expected = np.array(L)[(on_indices.predict_proba(x).cumsum(axis=1) >= 0.5).argmax(axis=1)]
    proba = on_words.predict_proba(x)
    assert_array_equal(om.ord_map(proba, classes=L, columns=on_words.classes_), expected)
    frame = pd.DataFrame(proba, columns=on_words.classes_)
    assert_array_equal(om.ord_map(frame, classes=L), expected)


@pytest.mark.parametrize("labels", [L, np.array(L), pd.Series(L), pd.Categorical(L), pa.array(L)])
def test_an_order_of_words_is_asked_for_and_never_guessed(labels):
    with pytest.raises(ValueError, match=r"order is never guessed: pass classes="):
        om.crps(labels, np.eye(3))


def test_a_class_without_a_column_stays_on_the_scale():
    assert om.crps(2, [0.25, 0.75], columns=[0, 2], classes=[0, 1, 2]) == approx(0.125)


def test_crps_is_not_capped_at_one():
    assert om.crps(0, [0, 0, 0, 1]) == 3
    assert om.crps(0, [0, 0, 0, 1], normalize=True) == approx(1)


@pytest.mark.parametrize("label", [-1, 4, 1.5, math.nan])
def test_a_label_off_the_scale_is_an_error_that_names_the_row(label):
    with pytest.raises(ValueError, match="y_true, row 1: "):
        om.crps([2, label, 3], P)


def test_too_few_labels_are_an_error_that_names_the_row():
    with pytest.raises(ValueError, match="row 2 is in only one"):
        om.crps(Y[:2], P)


def test_a_whole_float_is_a_label():
    assert_allclose(om.crps([2.0, 0.0, 3.0], P), CRPS)


def test_rows_rounded_to_two_decimals_are_accepted():
    assert om.crps(1, [0.33, 0.56, 0.11]) == approx(0.121)
    assert om.crps(1, [0.33, 0.33, 0.33]) == approx(2 / 9)


@pytest.mark.parametrize("row", [[[0, np.nan, 1]], np.ma.array([[0, 0, 1]], mask=[[0, 1, 0]])])
def test_a_missing_entry_is_an_error_or_a_missing_result(row):
    with pytest.raises(ValueError, match=r"row 0, column 1: .* missing"):
        om.crps([2], row)
    assert np.isnan(om.crps([2], row, nan_policy="propagate")[0])
    assert om.ord_map(row, nan_policy="propagate")[0] == -1


@pytest.mark.parametrize(
    ("kind", "nothing"), [("proba", 0.0), ("weights", 0.0), ("logits", -math.inf)]
)
def test_a_row_without_mass_is_missing(kind, nothing):
    with pytest.raises(om.RowError, match=r'any probability.*nan_policy="propagate"'):
        om.ord_map([[nothing] * 3], kind=kind)
    rows = [[nothing] * 3, [nothing, nothing, 1]]
    assert om.ord_map(rows, kind=kind, nan_policy="propagate").tolist() == [-1, 2]


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (np.log(P) + 1.5, "logits"),
        (np.log(P) + 9, "logits"),
        (np.log(P), "logits"),
        (P * 100, "weights"),
    ],
)
def test_other_numbers_given_as_probabilities_are_an_error_that_names_their_kind(values, kind):
    with pytest.raises(ValueError, match=f'kind="{kind}"'):
        om.crps(Y, values)
    assert_allclose(om.crps(Y, values, kind=kind), CRPS)


def test_three_survival_values_are_four_classes():
    assert_allclose(om.to_proba([0.9, 0.6, 0.4], kind="survival"), [0.1, 0.3, 0.2, 0.4])
    assert om.ord_map([0.9, 0.6, 0.4], kind="survival") == 2


def test_survival_values_that_cross_are_an_error_unless_repaired():
    with pytest.raises(ValueError, match="repair=True"):
        om.to_proba([0.4, 0.6, 0.1], kind="survival")
    repaired = om.to_proba([0.4, 0.6, 0.1], kind="survival", repair=True)
    assert_allclose(repaired, [0.5, 0, 0.4, 0.1], atol=1e-15)


def test_corn_logits_are_conditional():
    conditional = np.array([0.8, 0.75, 0.5])
    logits = np.log(conditional / (1 - conditional))
    assert_allclose(om.to_proba(logits, kind="corn"), [0.2, 0.2, 0.3, 0.3])


def test_unseen_classes_do_not_shrink_the_scale():
    assert om.evaluate([0, 3], np.eye(4)[[3, 0]]).ord_map.amae == 3


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_half_precision_softmax_acts_as_the_same_values_in_float32(dtype):
    import torch

    logits = torch.randn(2000, 100, generator=torch.Generator().manual_seed(0))
    narrow = logits.softmax(dim=1).to(getattr(torch, dtype))
    wide, labels = narrow.float().numpy(), np.arange(2000) % 100
    assert_array_equal(om.ord_map(narrow), om.ord_map(wide))
    assert_array_equal(om.crps(labels, narrow), om.crps(labels, wide), strict=True)


def test_the_array_of_a_frame_is_not_copied():
    rows = np.tile(P, (300_000, 1))
    values = pd.DataFrame(dict(enumerate(rows.T))).to_numpy()
    values.flags.writeable = False
    assert values.flags.f_contiguous
    expected, out = om.ord_map(rows), np.empty(len(rows), np.int8)
    om.ord_map(values[:9], out=out[:9])
    tracemalloc.start()
    om.ord_map(values, out=out, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4
    assert_array_equal(out, expected)


def test_a_parquet_column_of_lists_acts_as_the_matrix(tmp_path):
    pq.write_table(pa.table({"p": np.tile(P, (3, 1)).tolist()}), tmp_path / "p.parquet", 2)
    lists = pq.read_table(tmp_path / "p.parquet")["p"][3:6]
    assert lists.num_chunks > 1
    assert_allclose(om.crps(Y, lists), CRPS)
    assert_allclose(om.crps(Y, pd.read_parquet(tmp_path / "p.parquet")["p"][3:6]), CRPS)


def test_a_class_called_none_is_a_class():
    scale = ["None", "Mild", "Severe"]
    frame = pd.DataFrame({"Severe": [0.1], "None": [0.7], "Mild": [0.2]})
    assert om.ord_map(frame, classes=scale).tolist() == ["None"]
    assert om.crps(pd.Series(["None"]), frame, classes=scale).item() == approx(0.10)


def test_numbered_columns_keep_their_order():
    frame = pd.DataFrame(np.eye(12), columns=[f"p{k}" for k in range(1, 13)])
    assert om.ord_map(frame, classes=range(12)).tolist() == list(range(12))
    assert om.ord_map(frame, classes=range(1, 13)).tolist() == list(range(1, 13))


def test_crps_is_the_rps_of_scoringrules():
    import scoringrules

    assert_allclose(om.crps(Y, P), CRPS, rtol=1e-14)
    assert_allclose(scoringrules.rps_score(Y + 1, P, backend="numpy"), CRPS)


def test_mean_crps_is_that_of_skordinal():
    assert om.evaluate(Y, P).crps == approx(0.5130208333333334, rel=1e-14)
    assert om.evaluate(Y, P, [1, 2, 5]).crps == approx(0.56396484375, rel=1e-14)


def test_threshold_weights_are_the_gaps_between_class_values():
    import scoringrules

    expected = [0.265625, 1.98046875, 0.0625**2 + 0.375**2 + 7 * 0.625**2]
    assert_allclose(om.crps(Y, P, threshold_weights=[1, 1, 7]), expected, rtol=1e-14)
    values = np.array([0.0, 1, 2, 9])
    members = np.array([values.repeat(counts) for counts in (P * 16).astype(int)])
    peer = scoringrules.crps_ensemble(values[Y], members, estimator="nrg", backend="numpy")
    assert_allclose(peer, expected)


def test_the_rules_are_numpys_weighted_quantile_and_argmax():
    peer = [np.quantile(range(4), 0.5, weights=row, method="inverted_cdf") for row in P]
    assert om.ord_map(P).tolist() == peer == [2, 1, 2]
    assert om.mode(P).tolist() == [2, 3, 3]


def test_log_loss_brier_and_kappa_are_those_of_scikit_learn():
    from sklearn import metrics

    report, labels, expected = om.evaluate(Y, P), range(4), [0.8849352288611326, 0.5, 0.625]
    peers = [
        metrics.log_loss(Y, P, labels=labels),
        metrics.brier_score_loss(Y, P, labels=labels),
        metrics.cohen_kappa_score(Y, [2, 1, 2], labels=labels, weights="quadratic"),
    ]
    assert_allclose(peers, expected)
    assert_allclose([report.log_loss, report.brier, report.ord_map.qwk], expected, rtol=1e-12)
    assert_allclose([om.log_loss(Y, P).mean(), om.brier(Y, P).mean()], expected[:2], rtol=1e-12)


def test_the_deviation_and_projection_are_the_best_of_every_split():
    deviation = [0, 0.23385358667337133, 0.04419417382415922]
    assert_allclose(om.unimodality_deviation(P), deviation, rtol=1e-12)
    nearest = [P[0], [0.1875, 0.1875, 0.1875, 0.4375], [0.0625, 0.28125, 0.28125, 0.375]]
    assert_allclose(om.project_unimodal(P), nearest, rtol=1e-12)


@pytest.mark.parametrize(
    ("k", "slides"), [(4, 0.0752), (5, 0.1000), (6, 0.1162), (9, 0.1365), (10, 0.1385)]
)
def test_uniform_rows_deviate_as_in_yamasakis_table(k, slides):
    n, rate = 50_000, 2 ** (k - 1) / math.factorial(k)
    report = om.evaluate(None, np.random.default_rng(k).dirichlet(np.ones(k), n))
    assert report.unimodality_rate == approx(rate, abs=4 * math.sqrt(rate / n))
    assert report.mean_unimodality_deviation == approx(slides, abs=0.0015)
