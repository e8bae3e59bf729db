"""A name means the same in each model of a comparison, and in a calibration and its rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om

L = ["low", "medium", "high"]
RNG = np.random.default_rng(0)
P = RNG.dirichlet([0.4] * 3, 2000)
Y = (P.cumsum(axis=1)[:, :-1] < RNG.random((2000, 1))).sum(axis=1)
F = pd.DataFrame(P, columns=L)
SORTED = F[sorted(F)]
CRPS = ((P.cumsum(axis=1) - (np.arange(3) >= Y[:, None])) ** 2).sum(axis=1).mean()
MATCH = {"low": "away", "medium": "draw", "high": "home"}


def cures(call, *arguments, **keywords):
    """Return the keywords, with their values, that the call's error advises."""
    with pytest.raises(ValueError, match="pass") as caught:
        call(*arguments, **keywords)
    return [dict([part]) for part in caught.value.args[0].parts if not isinstance(part, str)]


def assert_both_are_right(result):
    assert result["b"].crps.difference == pytest.approx(0, abs=1e-12)
    assert result["b"].crps.mean == pytest.approx(CRPS)


def coverage(bounds):
    lower, upper = np.asarray(bounds).T
    return ((lower <= Y) & (upper >= Y)).mean()


@pytest.mark.parametrize(
    "other",
    [
        SORTED,
        SORTED.add_prefix("b_"),
        SORTED.rename(columns=str.upper),
        pl.from_pandas(SORTED),
        xr.DataArray(SORTED.to_numpy(), {"grade": sorted(L)}, ["row", "grade"]),
        P,
    ],
)
def test_models_are_matched_by_their_names_without_a_scale(other):
    assert_both_are_right(om.compare_models(Y, {"a": F, "b": other}))


def test_dask_models_are_matched_by_their_names():
    frame = dd.from_pandas(F.assign(y=Y), npartitions=3)
    result = om.compare_models(frame["y"], {"a": frame[L], "b": frame[sorted(L)]})
    assert_both_are_right(result.compute())


def test_what_columns_says_of_one_models_names_holds_for_the_others():
    a, b, labels = F.rename(columns=MATCH), SORTED.rename(columns=MATCH), np.take(L, Y)
    assert_both_are_right(om.compare_models(labels, {"a": a, "b": b}, classes=L, columns=L))
    models = {"a": a, "b": {"proba": b, "columns": sorted(L)}}
    assert_both_are_right(om.compare_models(labels, models, classes=L))


@pytest.mark.parametrize("named", [F, F.add_prefix("p_"), pl.from_pandas(F)])
def test_the_columns_of_the_call_do_not_overrule_names_that_are_classes(named):
    labels, keywords, array = np.take(L, Y), {"classes": L, "columns": sorted(L)}, SORTED.to_numpy()
    for a, b in [(array, named), (named, array), (named, named)]:
        assert_both_are_right(om.compare_models(labels, {"a": a, "b": b}, **keywords))


def test_the_columns_of_the_call_do_not_overrule_a_baseline_or_a_dask_frame():
    labels, keywords = np.take(L, Y), {"classes": L, "columns": sorted(L)}
    result = om.compare_models(labels, {"a": SORTED.to_numpy(), "b": F.mean()}, **keywords)
    baseline = ((P.mean(axis=0).cumsum() - (np.arange(3) >= Y[:, None])) ** 2).sum(axis=1).mean()
    assert result["b"].crps.mean == pytest.approx(baseline)
    frame = dd.from_pandas(F.assign(y=labels), npartitions=3)
    models = {"a": frame[sorted(L)].to_dask_array(lengths=True), "b": frame[L]}
    assert_both_are_right(om.compare_models(frame["y"], models, **keywords).compute())


def test_the_columns_of_the_call_do_not_reorder_words_beside_an_unnamed_model():
    array = SORTED.to_numpy()
    (cure,) = cures(om.compare_models, Y, {"a": array, "b": F}, columns=[2, 0, 1])
    assert_both_are_right(om.compare_models(Y, {"a": {"proba": array, **cure}, "b": F}))
    assert_both_are_right(om.compare_models(Y, {"a": P, "b": F}, columns=[0, 1, 2]))


def test_a_models_own_columns_overrule_its_names():
    models = {"a": F, "b": {"proba": SORTED.set_axis(L, axis=1), "columns": sorted(L)}}
    assert_both_are_right(om.compare_models(np.take(L, Y), models, classes=L))


def test_the_columns_of_the_call_overrule_numbers_only_if_all_models_have_them():
    array, numbered = SORTED.to_numpy(), F.set_axis(["p0", "p1", "p2"], axis=1)
    (cure,) = cures(om.compare_models, Y, {"a": array, "b": numbered}, columns=[2, 0, 1])
    assert_both_are_right(om.compare_models(Y, {"a": {"proba": array, **cure}, "b": numbered}))
    a = SORTED.set_axis(["p0", "p1", "p2"], axis=1)
    assert_both_are_right(om.compare_models(Y, {"a": a, "b": a.iloc[:, ::-1]}, columns=[2, 0, 1]))


def test_numbers_mean_nothing_across_models():
    a = {"proba": pd.DataFrame(SORTED.to_numpy()).add_prefix("p"), "columns": [2, 0, 1]}
    b = pd.DataFrame(P).add_prefix("p")
    assert_both_are_right(om.compare_models(Y, {"a": a, "b": b}))


def test_models_with_other_words_are_refused():
    other = F.rename(columns=MATCH)
    (cure,) = cures(om.compare_models, Y, {"a": F, "b": other})
    assert_both_are_right(om.compare_models(Y, {"a": F, "b": other}, **cure))


def test_a_constant_baseline_does_not_hide_a_wrong_order():
    better, _ = cures(om.compare_models, Y, {"a": SORTED.mean(), "b": F})
    result = om.compare_models(Y, {"a": SORTED.mean(), "b": {"proba": F, **better}})
    shares = P.mean(axis=0).cumsum()
    baseline = ((shares - (np.arange(3) >= Y[:, None])) ** 2).sum(axis=1).mean()
    assert result["b"].crps.difference == pytest.approx(CRPS - baseline)


@pytest.mark.parametrize("other", [SORTED, SORTED.add_suffix("_prob"), pl.from_pandas(SORTED)])
def test_a_calibration_knows_its_names_in_any_order(other, tmp_path):
    om.calibrate(Y, F, coverage=0.9).save(tmp_path / "c.json")
    calibration = om.Calibration.load(tmp_path / "c.json")
    bounds = om.interval(other, calibration=calibration)
    assert_array_equal(bounds, om.interval(P, calibration=calibration))
    assert coverage(bounds) > 0.88
    assert om.evaluate(Y, other, calibration=calibration).crps == pytest.approx(CRPS, rel=0.02)


@pytest.mark.parametrize("names", [["p0", "p1", "p2"], ["home", "away", "draw"]])
@pytest.mark.parametrize("classes", [None, range(3)])
def test_a_calibration_remembers_what_columns_said(names, classes):
    frame = SORTED.set_axis(names, axis=1)
    calibration = om.calibrate(Y, frame, None, 0.9, classes=classes, columns=[2, 0, 1])
    for rows in (frame, frame[names[::-1]], frame[names[::-1]].add_prefix("m_")):
        assert_allclose(om.to_proba(rows, calibration=calibration), P)
        assert om.evaluate(Y, rows, calibration=calibration).coverage > 0.88


@pytest.mark.parametrize("names", [range(3), ["p0", "p1", "p2"]])
def test_names_that_only_count_do_not_undo_the_order_of_a_calibration(names):
    calibration = om.calibrate(Y, SORTED.to_numpy(), None, 0.9, columns=[2, 0, 1])
    frame = SORTED.set_axis(names, axis=1)
    as_fitted, in_order = cures(om.to_proba, frame, calibration=calibration)
    assert_allclose(om.to_proba(frame, calibration=calibration, **as_fitted), P)
    assert_allclose(om.to_proba(frame, calibration=calibration, **in_order), frame)


@pytest.mark.parametrize("names", [["q2", "q0", "q1"], ["m_2", "m_0", "m_1"]])
def test_other_names_with_the_numbers_that_columns_overruled_are_refused(names):
    fitted = SORTED.set_axis(["p_0", "p_1", "p_2"], axis=1)
    calibration = om.calibrate(Y, fitted, None, 0.9, columns=[2, 0, 1])
    frame = fitted[["p_2", "p_0", "p_1"]].set_axis(names, axis=1)
    as_fitted, by_number = cures(om.to_proba, frame, calibration=calibration)
    assert_allclose(om.to_proba(frame, calibration=calibration, **as_fitted), P)
    assert_allclose(om.to_proba(frame, calibration=calibration, **by_number), fitted)


NAMES = [
    "0 1 2",
    "column_0 column_1 column_2",
    "p0 p1 p2",
    "p_1 p_2 p_3",
    "a b c",
    "0-5 10-20 5-10",
]
CONTAINERS = [
    lambda rows, names: pd.DataFrame(rows, columns=names),
    lambda rows, names: pl.DataFrame(rows, names, orient="row"),
    lambda rows, names: xr.DataArray(rows, {"grade": names}, ["row", "grade"]),
]


@settings(deadline=None, max_examples=300)
@given(
    function=st.sampled_from([om.to_proba, om.project_unimodal]),
    container=st.sampled_from(CONTAINERS),
    names=st.sampled_from(NAMES).map(str.split).flatmap(st.permutations),
    order=st.permutations(range(3)),
    classes=st.sampled_from([None, L, [2, 1, 0], [1, 2, 3]]),
    remembered=st.booleans(),
)
def test_a_result_for_each_class_reads_back_as_those_classes(
    function, container, names, order, classes, remembered
):
    scale, proba = classes or range(3), P[:20]
    labels, rows = np.take(scale, Y[:20]), container(proba[:, order], names)
    keywords = {"classes": classes, "columns": [scale[index] for index in order]}
    if remembered:
        keywords = {"calibration": om.calibrate(labels, rows, None, 0.5, **keywords)}
    read_back = om.crps(labels, function(rows, **keywords), classes=classes)
    assert_allclose(read_back, om.crps(Y[:20], function(proba)), atol=1e-12)


def test_a_calibration_refuses_other_words():
    calibration, other = om.calibrate(Y, F, None, 0.9), F.rename(columns=MATCH)
    (cure,) = cures(om.to_proba, other, calibration=calibration)
    assert_allclose(om.to_proba(other, calibration=calibration, **cure), P)


def test_thresholds_in_another_order_than_at_the_fit_are_refused():
    logits = pd.DataFrame(RNG.normal(size=(2000, 2)), columns=["over_low", "over_medium"])
    calibration = om.calibrate(Y, logits, None, 0.9, kind="corn")
    swapped = logits[["over_medium", "over_low"]]
    with pytest.raises(ValueError, match=r"give them as \['over_low', 'over_medium'\]"):
        om.interval(swapped, kind="corn", calibration=calibration)
    with pytest.raises(ValueError, match=r"give them as \['over_low', 'over_medium'\]"):
        om.compare_models(Y, {"a": logits, "b": swapped}, kind="corn")


def test_a_loss_frame_follows_the_classes_and_not_the_columns():
    calibration = om.calibrate(Y, F, None, 0.9)
    loss = pd.DataFrame(abs(np.arange(3) - np.arange(3)[:, None]), L, L)
    assert_allclose(om.expected_loss(SORTED, loss, calibration=calibration), P @ loss.to_numpy())
    with pytest.raises(ValueError, match="never guessed"):
        om.expected_loss(SORTED, loss.loc[sorted(L), sorted(L)], calibration=calibration)
