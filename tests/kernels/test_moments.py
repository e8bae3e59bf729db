"""The mean, the variance and the tails, against their definitions."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ordmap_fast as om
from tests.kernels import oracles

SCALES = {
    "steps": lambda k: k,
    "signed": lambda k: (k - k.mean()) * 10,
    "years": lambda k: k + 2000,
    "uneven": lambda k: 1.1**k,
}


def moments(p, values):
    mean = p @ values
    return mean, (p * (values - mean[:, None]) ** 2).sum(axis=1)


@pytest.mark.parametrize("scale", SCALES)
@pytest.mark.parametrize("classes", [2, 3, 5, 8, 10, 17, 128, 200])
def test_moments_are_those_of_the_values(build, dtype, classes, scale):
    x, values = oracles.mixed_rows(classes, 150, dtype), SCALES[scale](np.arange(float(classes)))
    mean, variance = moments(oracles.normalised(x), values)
    for layout in oracles.layouts(x):
        oracles.assert_close(om.mean(layout, values=values), mean, dtype)
        oracles.assert_close(om.variance(layout, values=values), variance, dtype)
    assert om.variance(x, values=values).min() >= 0


@pytest.mark.parametrize("classes", [2, 5, 10, 17, 200])
def test_tails_keep_their_digits_and_are_probabilities(build, dtype, classes):
    x = oracles.mixed_rows(classes, 150, dtype)
    tails = oracles.normalised(x)[:, ::-1].cumsum(axis=1)[:, ::-1].astype(float)
    for wanted in [0, classes - 1, [1, 0], range(classes)]:
        found = om.exceedance(x, wanted)
        np.testing.assert_allclose(
            found, tails[:, wanted], 1e-5 if dtype == "float32" else 1e-12, 1e-37
        )
        assert found.max() <= 1


@pytest.mark.parametrize("kind", ["weights", "logits", "cdf", "survival", "coral", "corn"])
def test_every_kind_has_the_moments_of_its_probabilities(build, dtype, kind):
    x = oracles.as_kind(np.random.default_rng(0).dirichlet(np.ones(6), 70), kind).astype(dtype)
    p = oracles.from_kind(x, kind)
    found = om.score(None, x, ["mean", "variance"], at_least=4, kind=kind)
    expected = [*moments(p, np.arange(6)), p[:, 4:].sum(axis=1)]
    oracles.assert_close(list(found.values()), expected, dtype)


@given(st.lists(st.integers(0, 9), min_size=2, max_size=20).filter(any))
def test_the_moments_of_votes_are_those_of_the_voters(votes):
    voters = np.arange(len(votes)).repeat(votes)
    found = om.score(None, votes, ["mean", "variance"], at_least=1, kind="weights")
    expected = [voters.mean(), voters.var(), (voters >= 1).mean()]
    assert list(found.values()) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("keywords", "values"),
    [
        ({"classes": ["a", "b", "c"]}, [0, 1, 2]),
        ({"classes": [10, 5, 1]}, [10, 5, 1]),
        ({"classes": [1, 2, 5], "columns": [5, 1, 2]}, [5, 1, 2]),
        ({"classes": [1, 2, 5], "values": [0, 1, 9]}, [0, 1, 9]),
    ],
)
def test_values_come_before_numeric_classes_and_those_before_indices(build, keywords, values):
    x = oracles.mixed_rows(3, 20, "float64")
    for given_as in (x, da.from_array(x, 7)):
        found = [om.mean(given_as, **keywords), om.variance(given_as, **keywords)]
        oracles.assert_close(found, moments(x, np.array(values)), "float64")


def test_numbered_columns_leave_no_doubt_about_the_values():
    stars = pd.DataFrame([[0, 0.5, 0.5]], columns=[1, 2, 3])
    for call in (om.mean, om.variance, lambda frame: om.exceedance(frame, 2)):
        with pytest.raises(ValueError, match=r"classes=\[1, 2, 3\]"):
            call(stars)
    assert om.mean(stars, classes=[1, 2, 3]).item() == 2.5
    tails = om.exceedance(stars, [3, 2], classes=[1, 2, 3])
    assert tails.to_dict("list") == {3: [0.5], 2: [1]}


@pytest.mark.parametrize("at_least", [3, -1, 0.5, "high", [], [1, 7], None])
def test_a_tail_starts_at_a_class(at_least):
    with pytest.raises(ValueError, match="at_least"):
        om.exceedance([[0.25, 0.25, 0.5]], at_least)


def test_tiny_values_do_not_vanish_from_a_report_of_float32(build):
    report = om.evaluate([0], np.float32([[0.5, 0.5]]), values=[0, 1e-50])
    assert report.crps == pytest.approx(2.5e-51, rel=1e-5, abs=0)
