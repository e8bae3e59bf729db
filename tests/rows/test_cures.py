"""Following the advice of an error gives the right result."""

import re

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

L = ["low", "medium", "high"]
P = np.array([0.5, 0.125, 0.375])
NONE = [np.nan] * 3


def cures(call, *arguments, **keywords):
    """Return the keywords that the call's error advises, in order."""
    with pytest.raises(ValueError, match="pass") as caught:
        call(*arguments, **keywords)
    message = getattr(caught.value, "cause", caught.value.args[0])
    return [part for part in message.parts if not isinstance(part, str)]


@pytest.mark.parametrize(
    ("row", "kind", "cure", "expected"),
    [
        (np.log(P), "proba", ("kind", "logits"), P),
        (np.log(P) + 1, "weights", ("kind", "logits"), P),
        (np.log(P) + 3, "proba", ("kind", "logits"), P),
        ([0, -np.inf, 0], "proba", ("kind", "logits"), [0.5, 0, 0.5]),
        (P * 100, "proba", ("kind", "weights"), P),
        (P * 8, "proba", ("kind", "weights"), P),
        (P * 7, "proba", ("kind", "weights"), P),
        (P / 2, "proba", ("kind", "weights"), P),
        ([0.5, 0.625], "proba", ("kind", "cdf"), P),
        ([0.5, 0.375], "proba", ("kind", "survival"), P),
        ([0.5, 0.375], "cdf", ("kind", "survival"), P),
        ([0.5, 0.625], "survival", ("kind", "cdf"), P),
        ([0, np.log(0.6)], "survival", ("kind", "coral"), P),
        ([0, np.log(3)], "coral", ("kind", "corn"), P),
        ([0, np.log(3)], "coral", ("repair", True), [0.375, 0, 0.625]),
        ([0.5, 0.25], "cdf", ("repair", True), [0.375, 0, 0.625]),
        ([0.5, np.nan, 0.5], "proba", ("nan_policy", "propagate"), NONE),
        ([0.5, np.nan], "cdf", ("nan_policy", "propagate"), NONE),
        ([0, 0, 0], "proba", ("nan_policy", "propagate"), NONE),
        ([0, 0, 0], "weights", ("nan_policy", "propagate"), NONE),
        ([-np.inf] * 3, "logits", ("nan_policy", "propagate"), NONE),
    ],
)
def test_the_cure_for_a_row_works(row, kind, cure, expected):
    assert cure in cures(om.to_proba, [row], kind=kind)
    assert cure in cures(om.evaluate, [0], [row], [2], by=["a"], kind=kind)
    assert_allclose(om.to_proba(row, **{"kind": kind} | dict([cure])), expected, atol=1e-15)


@pytest.mark.parametrize(
    ("row", "keywords", "expected"),
    [
        ([0.5, 1.0001], {"kind": "cdf"}, [0.5, 0.5, 0]),
        ([0.5, 1.0001], {"kind": "cdf", "repair": True}, [0.5, 0.5, 0]),
        ([0.5, -0.0001], {"kind": "survival"}, [0.5, 0.5, 0]),
        ([0.5, 1.0, 0.9999], {"kind": "cdf", "classes": L}, [0.5, 0.5, 0]),
        ([50, 62.5], {"kind": "cdf"}, P),
    ],
)
def test_cumulative_values_out_of_range_get_an_expression_that_works(row, keywords, expected):
    with pytest.raises(om.RowError, match="outside") as caught:
        om.to_proba([row], **keywords)
    assert ("coral" in str(caught.value)) == (max(row) > 2)
    expression = re.search(r"pass (np\.clip\(.*?\)|proba / 100)", str(caught.value))[1]
    mended = eval(expression, {"np": np, "proba": np.array([row])})
    assert_allclose(om.to_proba(mended, **keywords), [expected])


def test_rising_logits_are_told_to_change_their_sign():
    logits = np.array([-np.log(3), np.log(3)])
    with pytest.raises(om.RowError, match='pass -proba with kind="coral"'):
        om.to_proba(logits, kind="cdf")
    assert_allclose(om.to_proba(-logits, kind="coral"), [0.25, 0.5, 0.25])


def test_cures_that_leave_the_value_to_the_user_work():
    assert ("sum_tolerance", ...) in cures(om.to_proba, P * 0.9)
    assert_allclose(om.to_proba(P * 0.9, sum_tolerance=0.2), P)
    assert cures(om.to_proba, [0.5, -0.25, 0.75]) == [("kind", ...), ("repair", True)]
    assert ("classes", ...) in cures(om.crps, ["low"], [P])
    assert om.crps(["low"], [P], classes=L) == 0.390625


@pytest.mark.parametrize(
    ("kind", "row", "advised"),
    [("logits", [-1, np.nan, -1], "-inf"), ("proba", [0.5, None, 0.5], "0")],
)
def test_a_class_that_a_model_did_not_list_may_be_given_no_probability(kind, row, advised):
    with pytest.raises(om.RowError, match=f"put {advised} there"):
        om.to_proba([row], kind=kind)
    assert_allclose(om.to_proba([row[0], float(advised), row[2]], kind=kind), [0.5, 0, 0.5])


@pytest.mark.parametrize(
    ("y", "classes", "cure", "expected"),
    [
        ([1, 3], None, ("classes", [1, 2, 3]), [0.390625, 0.640625]),
        ([0, 255], None, ("ignore_label", 255), [0.390625, np.nan]),
        (
            np.array([0, -9.9], "f4"),
            None,
            ("ignore_label", float(np.float32(-9.9))),
            [0.390625, np.nan],
        ),
        (["low", "?"], L, ("ignore_label", "?"), [0.390625, np.nan]),
        (["low", None], L, ("nan_policy", "propagate"), [0.390625, np.nan]),
    ],
)
def test_the_cure_for_a_label_works(y, classes, cure, expected):
    assert cure in cures(om.crps, y, [P, P], classes=classes)
    assert_allclose(om.crps(y, [P, P], **{"classes": classes} | dict([cure])), expected)


def test_a_cdf_that_always_ends_in_one_asks_for_the_classes():
    rows = np.tile([0.2, 0.5, 1], (50, 1))
    closed, unused = (dict([cure]) for cure in cures(om.to_proba, rows, kind="cdf"))
    assert_allclose(om.to_proba(rows, kind="cdf", **closed)[0], [0.2, 0.3, 0.5])
    assert_allclose(om.to_proba(rows, kind="cdf", **unused)[0], [0.2, 0.3, 0.5, 0])
    for others in [rows.astype("f2"), rows.reshape(5, 10, 3), pd.DataFrame(rows)]:
        assert cures(om.evaluate, None, others, kind="cdf")
    rows[-1, -1] = 0.9
    assert om.to_proba(rows, kind="cdf").shape == (50, 4)


@pytest.mark.parametrize("chunk", [25, 5])
def test_a_dask_cdf_that_always_ends_in_one_gets_no_further_class(chunk):
    rows = da.from_array(np.tile([0.2, 0.5, 1], (50, 1)), chunk)
    with pytest.raises(ValueError, match="1 in every row"):
        om.evaluate(None, rows, kind="cdf").compute()


def test_a_dask_cdf_with_one_block_of_certain_rows_is_accepted():
    rows = np.tile([0.2, 0.5, 1], (50, 1))
    rows[:25, -1] = 0.9
    lazy = om.to_proba(da.from_array(rows, 25), kind="cdf")
    assert_allclose(lazy, om.to_proba(rows, kind="cdf"))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_repaired_logits_keep_a_finite_log_loss_far_in_the_tail(dtype):
    logits = np.array([[-1, 0, -40]], dtype)
    assert_allclose(om.log_loss([3], logits, kind="coral", repair=True), 40, 1e-6)
    assert_allclose(om.log_loss([0], -logits[:, ::-1], kind="coral", repair=True), 40, 1e-6)
    assert om.evaluate([3], logits, kind="coral", repair=True).log_loss == pytest.approx(40)


def drawn(n, concentration, seed):
    """Return forecasts of a given sharpness, and labels drawn from them."""
    rng = np.random.default_rng(seed)
    proba = rng.dirichlet(concentration, n)
    return np.take(L, (proba.cumsum(axis=1)[:, :-1] < rng.random((n, 1))).sum(axis=1)), proba


@pytest.mark.parametrize("n", [300, 100_000])
@pytest.mark.parametrize("summary", [om.evaluate, om.Profile.of])
def test_columns_that_the_labels_show_to_be_sorted_are_refused(summary, n):
    y, proba = drawn(n, [0.5] * 3, 0)
    by_name = proba[:, [2, 0, 1]]
    assert cures(summary, y, by_name, classes=L) == [("columns", sorted(L)), ("columns", L)]
    right = om.evaluate(y, proba, classes=L)
    assert om.evaluate(y, by_name, classes=L, columns=sorted(L)).crps == pytest.approx(right.crps)
    assert om.evaluate(y, by_name, classes=L, columns=L).crps > right.crps


@pytest.mark.parametrize("n", [3, 30, 3000])
def test_a_weak_or_constant_model_is_never_taken_for_sorted_columns(n):
    for seed in range(8):
        y, weak = drawn(n, [90, 8, 2], seed)
        unrelated = drawn(n, [0.1, 0.3, 2], seed + 100)[1]
        constant = np.tile(np.float32([0.02, 0.9, 0.08]), (n, 1))
        for proba in [weak, unrelated, constant]:
            assert om.evaluate(y, proba, classes=L).n == n
            assert om.evaluate(np.sort(y), proba, classes=L).n == n


def test_a_model_without_skill_is_not_refused_for_rows_that_repeat():
    for seed in range(10):
        y, proba = drawn(30, [1, 1, 1], seed)[0], drawn(30, [1, 1, 1], seed + 100)[1]
        assert om.evaluate(y.repeat(100), proba.repeat(100, axis=0), classes=L).n == 3000
