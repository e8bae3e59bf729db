import numpy as np
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import entr

import ordmap_fast as om
from tests.kernels import oracles

CLASS_COUNTS = [*range(2, 71), 100, 128, 129, 257, 1000]


def labelled_rows(classes, dtype):
    y = np.random.default_rng(classes).integers(0, classes, 203)
    return y, oracles.mixed_rows(classes, len(y), dtype)


def test_crps_matches_its_definition_in_every_layout(build, dtype):
    for classes in CLASS_COUNTS:
        y, x = labelled_rows(classes, dtype)
        expected = oracles.crps(y, x)
        for laid_out in oracles.layouts(x):
            oracles.assert_close(om.crps(y, laid_out), expected, dtype)


@pytest.mark.parametrize("classes", [2, 5, 10, 33])
def test_crps_matches_scoringrules(build, dtype, classes):
    y, x = labelled_rows(classes, dtype)
    expected = scoringrules.rps_score(y + 1, oracles.normalised(x).astype(float))
    oracles.assert_close(om.crps(y, x), expected, dtype)


@pytest.mark.parametrize("classes", [64, 100, 128])
def test_small_masses_after_a_large_one_are_not_lost(build, classes):
    x = np.full((classes, classes), 5.9e-8, np.float32)
    x[:, 0] = 1
    y, p = np.arange(classes), oracles.normalised(x)
    oracles.assert_close(om.crps(y, x), oracles.crps(y, x), x.dtype)
    oracles.assert_close(om.crps(y, np.log(x), kind="logits"), oracles.crps(y, x), x.dtype)
    oracles.assert_close(om.entropy(x, 1.01), entr(p.astype(float)).sum(1) / np.log(1.01), x.dtype)
    gaps = abs(y[:, None] - y)
    for loss in "absolute", gaps:
        oracles.assert_close(om.expected_loss(x, loss), p @ gaps, x.dtype)


@pytest.mark.parametrize("classes", [1024, 1025, 20_000])
def test_the_total_of_a_long_row_has_its_small_masses(build, classes):
    x = np.full((9, classes), 5.9e-8, np.float32)
    x[:, 3] = 1
    y, p = np.arange(len(x)), oracles.normalised(x)
    oracles.assert_close(om.to_proba(x), p, x.dtype)
    oracles.assert_close(om.log_loss(y, x), -np.log(p[y, y]), x.dtype)
    assert om.mode(x).tolist() == [3] * len(x)
    flat = np.zeros_like(x)
    assert om.ord_map(flat, kind="logits").tolist() == [(classes - 1) // 2] * len(x)


def test_large_threshold_weights_keep_their_digits(build, dtype):
    x = np.tile(np.array([0.3, 0.699, 0.001], dtype), (200, 1))
    p = oracles.normalised(x)[0]
    found = om.crps(np.zeros(200, int), x, threshold_weights=[0, 1e6])
    oracles.assert_close(found, 1e6 * p[2] ** 2, dtype)


def test_the_other_scores_match_their_definitions(build, dtype):
    for classes in CLASS_COUNTS:
        y, x = labelled_rows(classes, dtype)
        p, observed = oracles.normalised(x), y[:, None] == np.arange(classes)
        oracles.assert_close(om.to_proba(x), p, dtype)
        oracles.assert_close(om.brier(y, x), ((p - observed) ** 2).sum(axis=1), dtype)
        oracles.assert_close(om.entropy(x, np.e), entr(p.astype(float)).sum(axis=1), dtype)
        with np.errstate(divide="ignore"):
            oracles.assert_close(om.log_loss(y, x), -np.log(p[observed]), dtype)


def test_log_loss_is_right_down_to_the_smallest_float(build, dtype):
    info = np.finfo(dtype)
    small = np.geomspace(float(info.smallest_subnormal), 0.5, 999).astype(dtype)
    x = np.column_stack([small, 1 - small])
    expected = -np.log(oracles.normalised(x)[:, 0])
    oracles.assert_close(om.log_loss(np.zeros(len(x), int), x), expected, dtype)


@pytest.mark.parametrize("label_type", ["int8", "int16", "int32", "int64"])
def test_labels_of_any_width_and_stride_are_read(build, label_type):
    y, x = labelled_rows(20, "float64")
    for labels in y.astype(label_type), np.repeat(y, 3).astype(label_type)[::3]:
        oracles.assert_close(om.crps(labels, x), oracles.crps(y, x), "float64")
        named = om.crps(5 - labels, x, classes=range(5, -15, -1))
        oracles.assert_close(named, oracles.crps(y, x), "float64")


@given(st.integers(2, 12), st.integers(0, 2**32 - 1), st.sampled_from([om.crps, om.brier]))
def test_no_forecast_expects_a_better_score_than_the_truth(build, classes, seed, score):
    truth, other = np.random.default_rng(seed).dirichlet(np.ones(classes), 2)

    def expected_score(forecast):
        return truth @ score(np.arange(classes), np.tile(forecast, (classes, 1)))

    assert expected_score(truth) <= expected_score(other) + 1e-12
