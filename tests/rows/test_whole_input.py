"""Mix-ups that show only in many rows, and the same verdict however the rows are split."""

import operator
from functools import reduce
from itertools import pairwise, starmap

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast._engine.batches import subtotal
from ordmap_fast._engine.binding import bind
from ordmap_fast._engine.plausibility import evidence
from ordmap_fast._engine.sweep import Sweep
from ordmap_fast._rows.decisions import ord_map_step

L = ["low", "medium", "high"]
WORDS = ["none", "mild", "moderate", "severe", "extreme"]


def cures(call, *arguments, **keywords):
    """Return the keywords, with their values, that the call's error advises."""
    with pytest.raises(ValueError, match="pass") as caught:
        call(*arguments, **keywords)
    return [dict([part]) for part in caught.value.args[0].parts if not isinstance(part, str)]


def drawn(rows, size, seed=0):
    """Return labels, and the bell-shaped forecasts that they were drawn from."""
    rng = np.random.default_rng(seed)
    proba = np.exp(-((np.arange(size) - rng.uniform(0, size - 1, (rows, 1))) ** 2))
    proba /= proba.sum(axis=1, keepdims=True)
    return (proba.cumsum(axis=1)[:, :-1] < rng.random((rows, 1))).sum(axis=1), proba


def plain_crps(labels, proba):
    return ((proba.cumsum(axis=1) - (np.arange(proba.shape[1]) >= labels[:, None])) ** 2).sum(1)


@pytest.mark.parametrize("order", [sorted(WORDS), WORDS[::-1]])
@pytest.mark.parametrize("call", [om.evaluate, om.crps, om.score, om.calibrate, om.reliability])
def test_labels_overrule_columns_named_by_words(call, order):
    labels = np.arange(300) % 5
    frame = pd.DataFrame(np.eye(5)[labels], columns=WORDS)[order]
    better, as_they_stand = cures(call, labels, frame)
    assert better == {"columns": [WORDS.index(name) for name in order]}
    assert om.evaluate(labels, frame, **better).ord_map.mae == 0
    assert om.evaluate(labels, frame, **as_they_stand).ord_map.mae > 1


@pytest.mark.parametrize("rows", [300, 100_000])
def test_the_better_order_of_a_noisy_model_is_the_true_one(rows):
    labels, proba = drawn(rows, 5)
    frame = pd.DataFrame(proba, columns=WORDS)[sorted(WORDS)]
    better, _ = cures(om.crps, labels, frame)
    assert_allclose(om.crps(labels, frame, **better), plain_crps(labels, proba), atol=1e-12)


@pytest.mark.parametrize("rows", [30, 300, 3000])
def test_a_weak_constant_or_biased_model_is_not_refused(rows):
    for seed in range(10):
        labels, proba = drawn(rows, 5, seed)
        constant = np.tile([0.6, 0.2, 0.1, 0.05, 0.05], (rows, 1))
        for y, p in [
            (labels, proba),
            (np.minimum(labels + 2, 4), proba),
            (np.full(rows, 4), proba),
            (labels, drawn(rows, 5, seed + 100)[1]),
            (np.maximum(labels, 3), constant),
            (labels[:10].repeat(50), drawn(10, 5, seed + 100)[1].repeat(50, axis=0)),
        ]:
            assert_allclose(om.crps(y, pd.DataFrame(p, columns=WORDS)), plain_crps(y, p))


@pytest.mark.parametrize(
    "container", [np.array, pd.DataFrame, lambda rows: pd.DataFrame(rows, columns=[""] * 5)]
)
def test_unnamed_columns_with_index_labels_are_never_in_doubt(container):
    labels, proba = drawn(600, 5)
    swapped = proba[:, ::-1]
    assert_allclose(om.crps(labels, container(swapped)), plain_crps(labels, swapped))


@pytest.mark.parametrize("call", [om.crps, om.log_loss, om.score])
def test_a_score_of_each_row_refuses_sorted_columns(call):
    labels, proba = drawn(600, 3)
    y, by_name = np.take(L, labels), proba[:, [2, 0, 1]]
    is_sorted, _ = cures(call, y, by_name, classes=L)
    assert_allclose(om.crps(y, by_name, classes=L, **is_sorted), plain_crps(labels, proba))


def test_a_bad_row_is_reported_before_the_order():
    labels, proba = drawn(600, 5)
    proba[599] *= 2
    with pytest.raises(om.RowError, match="row 599"):
        om.crps(labels, pd.DataFrame(proba[:, ::-1], columns=WORDS))


def test_logits_that_are_all_probabilities_are_refused():
    labels, rows = np.full(100, 2), np.tile([0.05, 0.05, 0.9], (100, 1))
    (cure,) = cures(om.crps, labels, rows, kind="logits")
    assert_allclose(om.crps(labels, rows, **cure), 0.0125)
    softmax = np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)
    assert_allclose(om.to_proba(rows - 1, kind="logits"), softmax)
    rows[0] = np.nan
    assert cures(om.evaluate, labels, rows, kind="logits", nan_policy="propagate")


@pytest.mark.usefixtures("backend")
@pytest.mark.parametrize("row", [0, 7, 99])
@pytest.mark.parametrize(
    ("kind", "numbers", "message"),
    [("logits", [0.1, 0.2, 0.7], "like probabilities"), ("survival", [1, 0.8, 0.3], "every row")],
)
def test_a_row_that_is_left_out_rules_no_mix_up_out(kind, numbers, message, row):
    labels, rows = np.full(100, 2.0), np.tile(numbers, (100, 1))
    labels[row], rows[row] = -100, 0
    with pytest.raises(ValueError, match=message):
        om.evaluate(labels, rows, kind=kind, ignore_label=-100)
    labels[row] = np.nan
    with pytest.raises(ValueError, match=message):
        om.crps(labels, rows, kind=kind, nan_policy="propagate")
    rows[row] = [-1, np.nan, 0]
    with pytest.raises(ValueError, match=message):
        om.mean(rows, kind=kind, nan_policy="propagate")


def test_rows_that_are_left_out_show_no_mix_up():
    labels, rows = np.r_[2, np.full(99, -100)], np.tile([0.0, 0.0, 1.0], (100, 1))
    report = om.evaluate(labels, rows, kind="logits", ignore_label=-100)
    assert report.crps == pytest.approx(5 / (2 + np.e) ** 2)


def test_one_true_logit_or_a_uniform_forecast_passes_for_logits():
    rows = np.tile([0.05, 0.05, 0.9], (100_000, 1))
    rows[77_777] = [0, 0, 0]
    assert_allclose(om.to_proba(rows, kind="logits")[77_777], 1 / 3)
    assert_allclose(om.to_proba(np.full((20, 4), 0.25), kind="logits"), 0.25)


@pytest.mark.parametrize(
    ("kind", "row", "extra"),
    [
        ("survival", [1, 0.8, 0.3], 0),
        ("survival", [0.8, 0.3, 0], 2),
        ("cdf", [0, 0.2, 0.7], 0),
        ("coral", [np.inf, np.log(4), np.log(3 / 7)], 0),
        ("corn", [np.log(4), np.log(3 / 5), -np.inf], 2),
    ],
)
def test_a_column_at_its_bound_adds_no_class_unasked(kind, row, extra):
    rows, masses = np.tile(row, (20, 1)), [0.2, 0.5, 0.3]
    with pytest.raises(ValueError, match=r"in every row.*leave it out"):
        om.to_proba(rows, kind=kind)
    assert_allclose(om.to_proba(np.delete(rows, extra, axis=1), kind=kind)[0], masses)
    (cure,) = cures(om.to_proba, rows, kind=kind)
    padded = [*masses, 0] if extra else [0, *masses]
    assert_allclose(om.to_proba(rows, kind=kind, **cure)[0], padded, atol=1e-15)


def test_a_dask_block_at_the_bound_is_judged_with_the_others():
    rows = np.tile([1, 0.8, 0.3], (60, 1))
    with pytest.raises(ValueError, match="1 in every row"):
        om.to_proba(da.from_array(rows, 5), kind="survival").compute()
    rows[-1, 0] = 0.9
    lazy = om.to_proba(da.from_array(rows, 20), kind="survival")
    assert_allclose(lazy[-1], [0.1, 0.1, 0.5, 0.3])


def evidence_in_batches(labels, frame, cuts, **keywords):
    """Return the evidence of all batches, none of which is judged by itself."""

    def of_batch(start, stop):
        def call(own):
            return om.crps(labels[start:stop], frame[start:stop], **own).sum()

        return subtotal(call, keywords, bind(frame[:0], None, keywords), start)

    batches = starmap(of_batch, pairwise([0, *cuts, len(frame)]))
    (found,) = reduce(operator.add, batches).evidence
    return found


@pytest.mark.parametrize("rows", [40, 4096, 4097, 30_001])
@pytest.mark.parametrize("share_labelled", [0.9, 0.01])
def test_the_evidence_of_batches_is_that_of_all_their_rows(rows, share_labelled):
    (labels, proba), rng = drawn(rows, 5), np.random.default_rng(rows)
    labels[rng.random(rows) > share_labelled] = -1
    proba[::11] = np.nan
    frame, keywords = pd.DataFrame(proba, columns=WORDS), {"ignore_label": -1}
    keywords["nan_policy"] = "propagate"
    whole = evidence_in_batches(labels, frame, [], **keywords).sample
    assert_array_equal(whole.labels, labels[whole.positions])
    assert_allclose(whole.proba, proba[whole.positions])
    counts = np.bincount(labels[(labels >= 0) & ~np.isnan(proba[:, 0])], minlength=5)
    assert (np.bincount(whole.labels, minlength=5) >= np.minimum(counts, 200)).all()
    assert len(whole.labels) <= 5120
    assert_allclose(np.bincount(whole.labels, whole.class_weights()[whole.labels], 5), counts, 0.2)
    for count in (1, 5, 40):
        cuts = np.sort(rng.integers(0, rows + 1, count)).tolist()
        parts = evidence_in_batches(labels, frame, cuts, **keywords).sample
        assert_array_equal(parts.positions, whole.positions)
        assert_array_equal(parts.labels, whole.labels)
        assert_array_equal(parts.proba, whole.proba)


def assert_sorted_columns_are_refused(labels, proba, classes, **keywords):
    """Check the refusal, whole and in batches, its cure, and that the right order passes."""
    y, by_name = np.take([*classes, "?"], labels), proba[:, np.argsort(classes)]
    keywords |= {"classes": classes}
    is_sorted, _ = cures(om.evaluate, y, by_name, **keywords)
    expected = plain_crps(labels, proba)[labels >= 0].mean()
    assert om.evaluate(y, by_name, **keywords, **is_sorted).crps == pytest.approx(expected)
    assert om.evaluate(y, proba, **keywords).crps == pytest.approx(expected)
    cuts = range(7001, len(y), 30_000)
    evidence_in_batches(y, proba, cuts, **keywords).judge()
    with pytest.raises(ValueError, match="far better"):
        evidence_in_batches(y, by_name, cuts, **keywords).judge()


@pytest.mark.parametrize("labelled", [slice(-2000, None), slice(100, None, 256)])
def test_sorted_columns_are_found_where_few_rows_have_a_label(labelled):
    all_labels, proba = drawn(200_000, 3)
    labels = np.full(200_000, -1)
    labels[labelled] = all_labels[labelled]
    assert_sorted_columns_are_refused(labels, proba, L, ignore_label="?")


def rare_events(rate, separation, seed):
    """Return 200,000 labels, and the exact forecasts from one normal feature."""
    rng = np.random.default_rng(seed)
    labels = (rng.random(200_000) < rate).astype(int)
    feature = separation * labels + rng.normal(size=len(labels))
    odds = rate / (1 - rate) * np.exp(separation * feature - separation**2 / 2)
    return labels, np.c_[np.ones(len(labels)), odds] / (1 + odds[:, None])


@pytest.mark.parametrize(("rate", "separation"), [(0.001, 5), (0.001, 2), (0.05, 2)])
@pytest.mark.parametrize("seed", range(2))
def test_sorted_columns_are_found_where_a_class_is_rare(rate, separation, seed):
    labels, proba = rare_events(rate, separation, seed)
    assert_sorted_columns_are_refused(labels, proba, ["normal", "fraud"])
    frame = pd.DataFrame(proba[:, ::-1], columns=["fraud", "normal"])
    assert cures(om.crps, labels, frame)[0] == {"columns": [1, 0]}


@pytest.mark.parametrize("seed", range(3))
def test_a_weak_constant_or_biased_model_of_a_rare_class_is_not_refused(seed):
    labels, proba = rare_events(0.001, 2, seed)
    unrelated = rare_events(0.001, 2, seed + 100)[1]
    biased = om.to_proba(proba * [1, 1e5], kind="weights")
    for p in (np.tile([0.001, 0.999], (len(labels), 1)), unrelated, unrelated[:, ::-1], biased):
        found = om.crps(np.take(["normal", "fraud"], labels), p, classes=["normal", "fraud"])
        assert_allclose(found, plain_crps(labels, p), atol=1e-12)


def test_a_part_is_not_judged_but_the_sum_of_the_parts_is():
    labels, proba = drawn(300, 5)
    swapped = pd.DataFrame(proba[:, ::-1], columns=WORDS)
    for cuts in ([], range(3, 300, 3)):
        of_order = evidence_in_batches(labels, swapped, cuts)
        with pytest.raises(ValueError, match="far better"):
            of_order.judge()
        of_kind = evidence_in_batches(labels, proba, cuts, kind="logits")
        with pytest.raises(ValueError, match="look like probabilities"):
            of_kind.judge()


def test_plain_arrays_with_index_labels_need_no_evidence():
    labels, proba = drawn(300, 5)
    assert evidence(Sweep(ord_map_step, (), labels, proba, {})) is None
