import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

pytestmark = pytest.mark.usefixtures("backend")

SPLIT = [0.4, 0.3, 0.3]  # Its mode is 0 and its median 1.


def with_gains(gains, size=10):
    """Return labels, rows and groups whose error sums under the two rules differ by `gains`."""
    labels, rows = [], []
    for gain in gains:
        labels += [int(gain > 0)] * abs(gain) + [0] * (size - abs(gain))
        rows += [SPLIT] * abs(gain) + [[1, 0, 0]] * (size - abs(gain))
    return labels, rows, np.repeat(range(len(gains)), size)


def test_each_groups_errors_are_those_of_its_rows():
    rng = np.random.default_rng(0)
    y, p = rng.integers(0, 5, 140_000), rng.dirichlet(np.ones(5), 140_000)
    groups = rng.choice([30, 10, 20], len(y))
    errors = {"mode": p.argmax(axis=1), "median": (p.cumsum(axis=1) >= 0.5).argmax(axis=1)}
    expected = pd.DataFrame(errors).sub(y, axis=0).abs().groupby(groups).mean()
    result = om.compare_rules(y, p, groups)
    assert result.groups == (10, 20, 30)
    assert_allclose(result.mae_mode, expected["mode"])
    assert_allclose(result.mae_ord_map, expected["median"])


def test_without_ties_the_p_value_counts_the_sign_patterns_as_extreme():
    gains = [5, -1, 3, 7, -4, 2, 8]
    ranks = np.argsort(np.argsort(np.abs(gains))) + 1
    sums = np.array(list(itertools.product([0, 1], repeat=7))) @ ranks
    expected = (sums >= ranks[np.greater(gains, 0)].sum()).mean()
    assert om.compare_rules(*with_gains(gains)).p_value == pytest.approx(expected)


def test_with_ties_the_p_value_is_the_corrected_normal_one():
    # The zero drops out. The ranks are 2, 2, 2, 4, 5, of which the positive ones sum to 13.
    z = (13 - 7.5 - 0.5) / math.sqrt(5 * 6 * 11 / 24 - (3**3 - 3) / 48)
    result = om.compare_rules(*with_gains([1, 1, -1, 0, 3, 4]))
    assert result.p_value == pytest.approx(math.erfc(z / math.sqrt(2)) / 2)


def test_rules_that_never_differ_give_no_evidence():
    assert om.compare_rules(*with_gains([0, 0, 0])).p_value == 1


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_groups_are_of_any_type_and_container(container):
    result = om.compare_rules([1, 0, 1], [SPLIT] * 3, container(["b", "a", "a"]))
    assert result.groups == ("a", "b")
    assert_array_equal([result.mae_mode, result.mae_ord_map], [[0.5, 1], [0.5, 0]])


def test_a_group_without_scored_rows_is_left_out():
    result = om.compare_rules([1, None, 0], [SPLIT] * 3, [1, 2, 3], nan_policy="propagate")
    assert result.groups == (1, 3)


def test_reports_of_the_groups_give_the_same_test():
    y, p, groups = map(np.array, with_gains([5, -1, 3, 7]))
    reports = {group: om.evaluate(y[groups == group], p[groups == group]) for group in range(4)}
    result = om.RuleComparison.from_reports(reports)
    assert result.p_value == om.compare_rules(y, p, groups).p_value == 2 / 16
    assert_allclose(result.mae_mode - result.mae_ord_map, [0.5, -0.1, 0.3, 0.7])


@pytest.mark.parametrize(
    ("labels", "groups", "words"),
    [
        ([0, 1], ["a", "a"], "at least 2 groups with rows, not 1"),
        ([0, 1], ["a", None], "groups, row 1: the group is missing"),
        ([0, 1], [np.nan, 1], "groups, row 0: the group is missing"),
        ([0, 1], ["a"], "groups has length 1"),
        ([0, 1], None, "groups is None"),
        (None, ["a", "b"], "needs labels"),
    ],
)
def test_what_cannot_be_compared_is_an_error(labels, groups, words):
    with pytest.raises((ValueError, TypeError), match=words):
        om.compare_rules(labels, [SPLIT] * 2, groups)
