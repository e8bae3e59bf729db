import io
import subprocess
import sys
from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import ordmap_fast as om
from ordmap_fast import plot

P = np.array(
    [[0.125, 0.25, 0.5, 0.125], [0.375, 0.125, 0.0625, 0.4375], [0.0625, 0.3125, 0.25, 0.375]]
)
Y = np.array([2, 0, 3])
SCALE = ["d", "c", "b", "a"]
LABELS = ["b", "d", "a"]


@pytest.fixture
def ax():
    return Figure().subplots()


def sample(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(classes, size=rows), rng.dirichlet(np.ones(classes), rows)


def lines(ax):
    return {line.get_label(): line for line in ax.lines}


def test_the_confusion_matrices_show_each_rule_on_one_colour_scale():
    axes = Figure().subplots(1, 2)
    left, right = plot.confusion_matrices(om.evaluate(LABELS, P, classes=SCALE), axes=axes)
    assert [left, right] == list(axes)
    assert np.argwhere(left.images[0].get_array()).tolist() == [[0, 3], [2, 2], [3, 3]]
    assert np.argwhere(right.images[0].get_array()).tolist() == [[0, 1], [2, 2], [3, 2]]
    assert left.images[0].get_clim() == right.images[0].get_clim()
    assert [label.get_text() for label in left.get_yticklabels()] == SCALE
    assert right.get_title() == "Median (Ord-MAP): MAE 0.667"


def test_a_long_scale_loses_no_row(ax):
    plot.confusion_matrix(om.evaluate(*sample(50, 301)), ax=ax)
    assert ax.images[0].get_array().sum() == 50


@pytest.mark.parametrize(("row", "kind"), [(P[1], "proba"), (np.log(P[1]), "logits")])
def test_a_row_stands_beside_its_projection(ax, row, kind):
    assert plot.projection(row, kind=kind, classes=SCALE, ax=ax) is ax
    given, nearest = ([bar.get_height() for bar in bars] for bars in ax.containers)
    assert given == pytest.approx(P[1])
    assert nearest == pytest.approx([0.1875, 0.1875, 0.1875, 0.4375])
    assert [lines(ax)[name].get_xdata()[0] for name in ("Mode", "Median")] == [3, 1]


def test_the_bars_hold_the_rows_that_are_not_unimodal(ax):
    plot.deviations(P, [1, 2, 5], ax=ax)
    heights, edges, _ = ax.patches[0].get_data()
    bars = np.searchsorted(edges, [0.044194, 0.233853]) - 1
    assert heights[bars] == pytest.approx([5 / 8, 2 / 8])
    assert heights.sum() == pytest.approx(7 / 8)
    assert ax.get_title() == "12.5% of rows are unimodal"


def test_the_gain_is_the_mode_s_error_less_the_median_s(ax):
    plot.gain_against_entropy(Y, P, ax=ax)
    entropy, observed = ax.containers[0].lines[0].get_data()
    assert list(entropy) == pytest.approx([1.677421, 1.75, 1.805037])
    assert list(observed) == [2, 0, -1]
    assert lines(ax)["Expected by the model"].get_ydata() == pytest.approx([0.125, 0, 0.25])


def test_the_error_bar_is_the_standard_error_of_the_mean():
    y, proba = sample(400, 5)
    gain = abs(proba.argmax(axis=1) - y) - abs((proba.cumsum(axis=1) >= 0.5).argmax(axis=1) - y)
    gains = plot.Profile.of(y, proba).gains(1)
    assert gains.observed == pytest.approx([gain.mean()])
    assert gains.standard_error == pytest.approx([gain.std() / 20])


@given(st.integers(0, 30), st.integers(2, 9), st.integers(0, 99))
def test_profiles_of_parts_add_up_to_that_of_the_whole(cut, classes, seed):
    y, proba = sample(30, classes, seed)
    whole = plot.Profile.of(y, proba)
    parts = plot.Profile.of(y[:cut], proba[:cut]) + plot.Profile.of(y[cut:], proba[cut:])
    np.testing.assert_array_equal(parts.deviation_weights, whole.deviation_weights)
    np.testing.assert_allclose(parts.gains(4), whole.gains(4), atol=1e-7)
    assert parts.largest_deviation == whole.largest_deviation


@pytest.mark.parametrize(
    ("y", "proba", "keywords"),
    [
        (
            pd.Series(pd.Categorical(LABELS, SCALE, ordered=True)),
            pd.DataFrame(P, columns=SCALE),
            {},
        ),
        (pd.Series(LABELS), pd.DataFrame(P, columns=SCALE)[sorted(SCALE)], {"classes": SCALE}),
        (pl.Series(Y), pl.DataFrame(P), {}),
        (pl.Series(Y), pl.Series(P.tolist()), {}),
        (pa.chunked_array([Y[:1], Y[1:]]), pa.chunked_array([P[:2].tolist(), P[2:].tolist()]), {}),
        (Y[None], P.T[None], {"axis": 1}),
        (Y, P.cumsum(axis=1)[:, :-1], {"kind": "cdf"}),
        ([*Y, np.nan, 1], [*P, P[0], [np.nan] * 4], {"nan_policy": "propagate"}),
    ],
)
def test_any_input_gives_the_same_profile(y, proba, keywords):
    np.testing.assert_allclose(
        plot.Profile.of(y, proba, **keywords).gains(3), plot.Profile.of(Y, P).gains(3), atol=1e-7
    )


def tied_rows(kind, dtype):
    """Votes out of 10 and 20: plateaus and ties at 1/2 everywhere, which rounding could upset."""
    rng = np.random.default_rng(0)
    votes = np.vstack([np.full((1, 5), 4), 2 + 2 * rng.multinomial(5, [0.2] * 5, 60)])
    above = (20 - votes.cumsum(axis=1))[:, :-1]
    return {
        "proba": votes / 20,
        "weights": votes,
        "logits": np.log(votes),
        "cdf": (20 - above) / 20,
        "survival": above / 20,
        "coral": np.log(above / (20 - above)),
        "corn": np.log(above / votes[:, :-1]),
    }[kind].astype(dtype)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("kind", ["proba", "weights", "logits", "cdf", "survival", "coral", "corn"])
def test_the_pictures_show_the_public_functions_figures_for_every_kind(ax, kind, dtype):
    x = tied_rows(kind, dtype)
    y, weights = np.arange(len(x)) % 5, np.arange(len(x)) % 3
    report, profile = (of(y, x, weights, kind=kind) for of in (om.evaluate, plot.Profile.of))
    assert profile.unimodality_rate == pytest.approx(report.unimodality_rate)
    gains = profile.gains(1)
    assert gains.observed == pytest.approx([report.mode.mae - report.ord_map.mae])
    assert gains.entropy == pytest.approx([np.average(om.entropy(x, kind=kind), weights=weights)])
    for row in x[:20]:
        ax.clear()
        plot.projection(row, kind=kind, ax=ax)
        marks = [lines(ax)[name].get_xdata()[0] for name in ("Mode", "Median")]
        assert marks == [om.mode(row, kind=kind), om.ord_map(row, kind=kind)]
        nearest = [bar.get_height() for bar in ax.containers[1]]
        assert nearest == pytest.approx(om.project_unimodal(row, kind=kind))


def test_an_evenly_rising_cdf_is_unimodal_with_the_lowest_mode():
    cdf = [np.arange(1, 10) / 10]
    profile = plot.Profile.of(None, cdf, kind="cdf")
    assert profile.unimodality_rate == 1
    row = plot.summary(om.evaluate(None, cdf, kind="cdf"), profile).axes[1]
    assert [lines(row)[name].get_xdata()[0] for name in ("Mode", "Median")] == [0, 4]


def test_only_profiles_of_one_scale_go_together():
    rising, falling = (plot.Profile.of(LABELS, P, classes=c) for c in (SCALE, SCALE[::-1]))
    assert sum([rising, rising]).deviation_weights.sum() == 6
    with pytest.raises(ValueError, match="different scales"):
        rising + falling
    with pytest.raises(ValueError, match="same classes"):
        plot.summary(om.evaluate(LABELS, P, classes=SCALE), falling)


@pytest.mark.parametrize(
    "classes",
    [
        [f"Neither agree nor disagree with the statement {letter}" for letter in "ABCDE"],
        [f"Somewhat agree with statement {letter}" for letter in "ABCDEFG"],
        [f"Somewhat agree with statement {letter}" for letter in "ABCDEFGHIJKL"],
        [1, "1", "1 "],
    ],
)
def test_distinct_names_stay_distinct_whole_and_apart(classes):
    data = (classes, sample(len(classes), len(classes))[1])
    page = plot.summary(*(of(*data, classes=classes) for of in (om.evaluate, plot.Profile.of)))
    page.draw_without_rendering()
    for ticks in (page.axes[0].get_xticklabels(), page.axes[0].get_yticklabels()):
        texts = [" ".join(tick.get_text().split()) for tick in ticks]
        assert len(set(texts)) == len(classes)
        assert all(str(name) in " ".join([*texts, page.get_supxlabel()]) for name in classes)
        boxes = [tick.get_window_extent() for tick in ticks if tick.get_rotation() % 90 == 0]
        assert not any(a.overlaps(b) for a, b in pairwise(boxes))


def test_a_single_picture_spells_out_the_names_that_it_cuts(ax):
    name = r"From $0 to $\oops a year, before tax and benefits"
    plot.projection([0.5, 0.5], classes=["none", name], ax=ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["none", r"[1] From $0 to $\…"]
    assert [text.get_text().split() for text in ax.texts] == [["[1]", *name.split()]]
    ax.figure.savefig(io.BytesIO(), dpi=30)


@pytest.mark.parametrize(
    ("y", "proba", "panels"), [(*sample(20, 2), 6), (None, P, 3), (*sample(20, 70), 6)]
)
def test_the_summary_is_drawn_without_a_warning(recwarn, y, proba, panels):
    page = plot.summary(om.evaluate(y, proba), plot.Profile.of(y, proba))
    page.savefig(io.BytesIO(), dpi=30)
    assert len(page.axes) == panels
    assert [str(w.message) for w in recwarn if w.category is UserWarning] == []


def test_names_with_dollar_signs_stay_text():
    classes = ["$0-$9", r"$\oops$", "<b>", "_x"]
    data = ([classes[y] for y in Y], P)
    report, profile = om.evaluate(*data, classes=classes), plot.Profile.of(*data, classes=classes)
    picture = io.StringIO()
    with plt.rc_context({"svg.fonttype": "none"}):
        found = om.reliability(*data, classes=classes)
        plot.summary(report, profile, found, r"$\a$.csv").savefig(picture, format="svg")
    for text in (">$0-$9<", r">≤ $\oops$<", r">$\oops$<", ">&lt;b&gt;<", r">$\a$.csv: 3 rows<"):
        assert text in picture.getvalue()


def test_without_an_axes_pyplot_makes_one():
    plt.switch_backend("agg")
    ax = plot.deviations(P)
    assert ax.figure is plt.gcf()
    plt.close()


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda ax: plot.confusion_matrix(om.evaluate(None, P), ax=ax), "needs labels"),
        (lambda ax: plot.confusion_matrix(om.evaluate(Y, P), "mean", ax=ax), "rule must be"),
        (lambda ax: plot.projection(P, ax=ax), "one row is needed"),
        (lambda ax: plot.projection([0.5, 0.9], ax=ax), "sums to"),
        (lambda ax: plot.deviations(P[:0], ax=ax), "no rows"),
        (lambda ax: plot.deviations(P, bars=0, ax=ax), "bars must be"),
        (lambda ax: plot.gain_against_entropy(Y, P, groups=0, ax=ax), "groups must be"),
        (lambda ax: plot.gain_against_entropy(P, ax=ax), "y_true and proba"),
        (lambda ax: plot.Profile.of(Y, P) + plot.Profile.of(None, P), "both or neither"),
    ],
)
def test_what_cannot_be_drawn_is_explained(ax, draw, message):
    with pytest.raises((ValueError, TypeError), match=message):
        draw(ax)


def test_a_missing_matplotlib_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import ordmap_fast.plot"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'plot' extra" in result.stderr


def test_a_profile_takes_the_default_of_out():
    assert plot.Profile.of(Y, P, out=None).unimodality_rate == pytest.approx(1 / 3)


def test_the_profile_of_a_dask_array_is_that_of_its_rows():
    lazy = pytest.importorskip("dask.array").from_array(P, (2, -1))
    got, expected = plot.Profile.of(None, lazy).compute(), plot.Profile.of(None, P)
    np.testing.assert_allclose(got.entropy_sums, expected.entropy_sums)
    assert got.largest_deviation == expected.largest_deviation


def test_each_threshold_has_its_curve_and_the_title_gives_the_verdict(ax):
    found = om.reliability([*"abcc"] * 25, [[0.75, 0.125, 0.125]] * 100, classes=[*"abc"])
    assert plot.reliability_curves(found, ax=ax) is ax
    assert lines(ax)["≤ a"].get_xydata().tolist() == [[0.75, 0.25]]
    assert lines(ax)["≤ b"].get_xydata().tolist() == [[0.875, 0.5]]
    assert ax.get_title() == "Miscalibration 0.391: beyond noise"


def test_a_long_scale_shows_six_curves_from_all_along_it(ax):
    plot.reliability_curves(om.reliability(*sample(20, 61)), ax=ax)
    assert [text.get_text() for text in ax.get_legend().texts] == [
        f"≤ {k}" for k in range(5, 60, 10)
    ]


def test_the_pit_stands_against_the_level_of_calibrated_forecasts(ax):
    plot.pit_histogram(om.reliability([0], [[0.25, 0.75]]), ax=ax)
    assert ax.patches[0].get_data().values == pytest.approx([0.2] * 5 + [0] * 15)
    assert lines(ax)["Calibrated"].get_ydata()[0] == 0.05


@pytest.mark.parametrize("draw", [plot.reliability_curves, plot.pit_histogram])
def test_only_a_reliability_with_rows_is_drawn(ax, draw):
    with pytest.raises(ValueError, match="no rows to draw"):
        draw(om.reliability([], np.empty((0, 3))), ax=ax)
    with pytest.raises(TypeError, match="pass what ordmap_fast"):
        draw(P, ax=ax)


def test_the_summary_shows_a_reliability_of_its_own_scale():
    report, profile = om.evaluate(LABELS, P, classes=SCALE), plot.Profile.of(Y, P)
    curves, pit, parts = plot.summary(report, profile, om.reliability(Y, P)).axes[6:]
    assert [text.get_text() for text in curves.get_legend().texts] == ["≤ d", "≤ c", "≤ b"]
    assert "PIT" in pit.get_title()
    assert f"{report.crps:.4f}" in parts.texts[0].get_text()
    with pytest.raises(ValueError, match="the report and the reliability must have the same"):
        plot.summary(report, profile, om.reliability(LABELS, P, classes=SCALE[::-1]))
