"""`calibration=` in every function, against the map written out from its definition."""

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import log_softmax, logit

import ordmap_fast as om

# Older SciPy warns of a Wilcoxon test of few groups.
pytestmark = pytest.mark.filterwarnings("error", "ignore:Sample size too small")

LEVELS = ["none", "mild", "bad", "severe", "grave"]
LOSS = np.triu(np.ones((5, 5)), 1) + 3 * np.tril(np.ones((5, 5)), -1)
FUNCTIONS = {
    "to_proba": (),
    "ord_map": (),
    "mode": (),
    "quantile": ([0.1, 0.8],),
    "interval": (0.8,),
    "bayes_decision": (LOSS,),
    "expected_loss": ("absolute",),
    "mean": (),
    "variance": (),
    "exceedance": (3,),
    "entropy": (),
    "is_unimodal": (),
    "unimodality_deviation": (),
    "project_unimodal": (),
}
KINDS = {
    "proba": lambda p: p,
    "weights": lambda p: 7 * p,
    "logits": lambda p: np.log(p) + 3,
    "cdf": lambda p: p.cumsum(axis=1)[:, :-1],
    "survival": lambda p: above(p)[:, 1:],
    "coral": lambda p: logit(above(p)[:, 1:]),
    "corn": lambda p: logit(above(p)[:, 1:] / above(p)[:, :-1]),
}


def above(p):
    return p[:, ::-1].cumsum(axis=1)[:, ::-1]


def bending(size):
    """A calibration in which every feature and offset counts."""
    numbers = (1e-6, 0.4, -0.3, 0.7, 0.2, 0.9, *np.sin(np.arange(size)).tolist())
    return om.Calibration(class_count=size, method="ordinal", map=numbers)


def log_mapped(p, calibration):
    floor, weights, offsets = np.split(calibration.map, [1, 6])
    k, at_most = np.arange(p.shape[1]), p.cumsum(axis=1)
    features = [
        np.log(p + floor),
        np.log(p + 0.01),
        -((at_most[:, None] - (k[:, None] <= k)) ** 2).sum(axis=2),
        np.log((at_most + floor) * (above(p) + floor)),
        -((k - (p @ k)[:, None]) ** 2) / k[-1],
    ]
    return log_softmax(np.tensordot(weights, features, 1) + offsets, axis=1)


def mapped(p, calibration):
    return np.exp(log_mapped(p, calibration))


def sample(size=5, rows=301):
    rng = np.random.default_rng(size)
    return rng.integers(size, size=rows), rng.dirichlet(np.full(size, 3), rows)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_function_sees_the_mapped_row(backend, name):
    (_, p), function, arguments = sample(), getattr(om, name), FUNCTIONS[name]
    expected = function(mapped(p, bending(5)), *arguments, backend="numpy")
    assert_allclose(function(p, *arguments, calibration=bending(5)), expected, atol=1e-10)
    assert not np.allclose(function(p, *arguments, backend="numpy"), expected)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-9), ("float32", 1e-4)])
def test_no_kinds_shortcut_skips_the_map(backend, kind, dtype, tolerance):
    y, p = sample()
    x, keywords = KINDS[kind](p).astype(dtype), {"kind": kind, "calibration": bending(5)}
    q = mapped(p, bending(5))
    expected = {
        "ord_map": (q.cumsum(axis=1) < 0.5).sum(axis=1),
        "mode": q.argmax(axis=1),
        "crps": ((q.cumsum(axis=1) - (y[:, None] <= np.arange(5))) ** 2).sum(axis=1),
        "brier": ((q - np.eye(5)[y]) ** 2).sum(axis=1),
        "log_loss": -np.log(q[np.arange(len(y)), y]),
    }
    together = om.score(y, x, list(expected), **keywords)
    for name, values in expected.items():
        assert_allclose(together[name], values, atol=tolerance)
        if backend == "cpp":
            given = (x,) if name in FUNCTIONS else (y, x)
            assert_allclose(getattr(om, name)(*given, **keywords), values, atol=tolerance)


@pytest.mark.parametrize("size", [2, 3, 4, 7, 8, 10, 16, 17, 33, 130])
@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray])
@pytest.mark.parametrize("backend", ["cpp", "numpy"], indirect=True)
def test_no_length_of_scale_or_layout_skips_the_map(backend, size, layout):
    (y, p), keywords = sample(size, 70), {"calibration": bending(size)}
    q, p = mapped(p, bending(size)), layout(p)
    assert_array_equal(om.ord_map(p, **keywords), (q.cumsum(axis=1) < 0.5).sum(axis=1))
    assert_array_equal(om.mode(p, **keywords), q.argmax(axis=1))
    assert_array_equal(om.interval(p, 0.8, **keywords), om.interval(q, 0.8))
    assert_allclose(om.crps(y, p, **keywords), om.crps(y, q), atol=1e-10)


def test_summaries_see_the_mapped_rows(backend):
    y, p = sample()
    q, weights, keywords = mapped(p, bending(5)), y % 3, {"calibration": bending(5)}
    expected = om.evaluate(y, q, weights, backend="numpy").to_dict(flat=True)
    assert om.evaluate(y, p, weights, **keywords).to_dict(flat=True) == pytest.approx(expected)
    profile = om.Profile.of(y, p, **keywords)
    assert profile.largest_deviation == pytest.approx(om.unimodality_deviation(q).max())
    groups = np.arange(len(y)) % 3
    found = om.compare_rules(y, p, groups, **keywords).mae_mode
    assert_allclose(found, om.compare_rules(y, q, groups, backend="numpy").mae_mode)


def test_zeros_are_lifted_and_a_mass_that_underflows_keeps_its_logarithm(backend):
    sharp = om.Calibration(class_count=3, method="temperature", map=(1e-300, 2.0, *[0.0] * 7))
    p = np.eye(3)
    assert_allclose(om.to_proba(p, calibration=bending(3)), mapped(p, bending(3)))
    assert_allclose(om.log_loss([1, 1, 1], p, calibration=sharp), np.log(10) * np.r_[600, 0, 600])


def test_a_map_hides_no_bad_row(backend):
    p, keywords = np.array([[0.2, 0.3, 0.5], [np.nan, 0.5, 0.5]]), {"calibration": bending(3)}
    for bad in (p[1], [0.5, 0.5, 0.5], [-0.2, 0.6, 0.6]):
        with pytest.raises(om.RowError) as caught:
            om.to_proba([p[0], bad], **keywords)
        assert caught.value.row == 1
    found = om.to_proba(p, nan_policy="propagate", **keywords)
    assert_allclose(found, [mapped(p[:1], bending(3))[0], [np.nan] * 3])


@pytest.fixture(scope="module")
def rows(simulate):
    y, p = simulate(400, sharpness=2)
    return np.array(LEVELS)[y], p, om.calibrate(y, p, coverage=0.8)


def frame(p):
    """Named columns, in another order than the scale's."""
    return pd.DataFrame(p, columns=[f"p_{name}" for name in LEVELS]).sort_index(axis=1)


@pytest.mark.parametrize(
    "container",
    [
        np.ndarray.tolist,
        frame,
        lambda p: pl.from_pandas(frame(p)),
        lambda p: pa.table(frame(p)),
        lambda p: pa.array(p.tolist()),
    ],
)
def test_any_container_and_scale_give_the_calibration_of_the_indices(backend, rows, container):
    labels, p, plain = rows
    calibration = om.calibrate(labels, container(p), coverage=0.8, classes=LEVELS)
    assert calibration.classes == tuple(LEVELS)
    assert_allclose([*calibration.map, calibration.tail], [*plain.map, plain.tail], atol=1e-8)
    medians = (mapped(p, plain).cumsum(axis=1) < 0.5).sum(axis=1)
    found = om.ord_map(container(p), calibration=calibration)
    assert np.asarray(found).tolist() == [LEVELS[k] for k in medians]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_calibration_of_its_probabilities(kind):
    y, p = sample()
    assert_allclose(om.calibrate(y, KINDS[kind](p), kind=kind).map, om.calibrate(y, p).map)


def test_another_scale_than_the_calibrations_is_refused(rows):
    labels, p, plain = rows
    named = om.calibrate(labels, p, classes=LEVELS)
    for calibration, classes in [(named, LEVELS[::-1]), (named, range(5)), (plain, LEVELS)]:
        with pytest.raises(ValueError, match="the calibration is for the classes"):
            om.ord_map(p, calibration=calibration, classes=classes)
    with pytest.raises(ValueError, match="the calibration is for the classes"):
        om.crps(pd.Categorical(labels, LEVELS[::-1], ordered=True), p, calibration=named)
    with pytest.raises(ValueError, match="the calibration is for 5 classes, but proba has 2"):
        om.ord_map([[0.5, 0.5]], calibration=plain)
    with pytest.raises(ValueError, match="5"):
        om.ord_map([[0.5, 0.5]], calibration=named)


@pytest.mark.parametrize("named", [False, True])
def test_a_calibration_from_moved_columns_asks_where_unnamed_ones_are(rows, named):
    labels, p, plain = rows
    moved, columns = frame(p).to_numpy(), sorted(LEVELS)
    given = {"proba": frame(p)} if named else {"proba": moved, "columns": columns}
    calibration = om.calibrate(labels, coverage=0.8, classes=LEVELS, **given)
    with pytest.raises(ValueError, match=r"columns=\['bad', 'grave', .* or else columns=\['none'"):
        om.to_proba(moved, calibration=calibration)
    for x, order in [(moved, columns), (p, LEVELS), (frame(p), None)]:
        assert_allclose(om.to_proba(x, columns=order, calibration=calibration), mapped(p, plain))


def test_a_class_that_the_model_has_no_column_for_gets_a_probability(backend, simulate):
    y, p = simulate(500, 3)
    keywords = {"classes": range(4), "columns": [0, 1, 2]}
    calibration = om.calibrate(np.where(np.arange(500) % 10, y, 3), p, **keywords)
    found = om.to_proba(p, calibration=calibration, **keywords)
    assert found[:, 3].mean() == pytest.approx(0.1, abs=0.01)


def test_weights_move_the_calibration_and_rows_left_out_do_not():
    p, y = np.full((2000, 2), 0.5), np.arange(2000) % 2
    weighted = om.calibrate(y, p, sample_weight=1 + 2 * y)
    assert_allclose(om.to_proba(p[0], calibration=weighted), [0.25, 0.75], atol=0.005)
    more = np.r_[y, 9, 0, 0], np.r_[p, [[1, 0], [np.nan] * 2, [0, 1]]]
    keywords = {"ignore_label": 9, "nan_policy": "propagate"}
    assert om.calibrate(*more, sample_weight=np.r_[1 + 2 * y, 1, 1, 0], **keywords) == weighted
    with pytest.raises(om.RowError, match="weight"):
        om.calibrate(y, p, sample_weight=y - 1)


@pytest.mark.parametrize(
    "lazy", [lambda p: da.from_array(p, (150, 5)), lambda p: dd.from_pandas(frame(p), 3)]
)
def test_dask_input_is_calibrated_and_mapped_lazily(rows, lazy):
    labels, p, plain = rows
    x = lazy(p)
    y = da.from_array(labels, 150) if hasattr(x, "chunks") else dd.from_pandas(pd.Series(labels), 3)
    calibration = om.calibrate(y, x, coverage=0.8, classes=LEVELS).compute()
    assert_allclose([*calibration.map, calibration.tail], [*plain.map, plain.tail], atol=1e-8)
    expected = np.array(LEVELS)[om.interval(p, calibration=plain)]
    assert_array_equal(om.interval(x, calibration=calibration).compute(), expected)


def test_a_sample_of_many_partitions_is_drawn_from_all_their_rows(monkeypatch):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_, **__: 400)
    # Each of the 200 partitions has the same pattern, as a panel of ten sensors would.
    y, p = np.tile([0] * 5 + [1] * 5, 200), np.full((2000, 2), 0.5)
    for seed in range(4):
        lazy = om.calibrate(da.from_array(y, 10), da.from_array(p, (10, 2)), random_state=seed)
        calibration = lazy.compute(scheduler="sync")
        assert calibration.map_rows == 400
        assert_allclose(om.to_proba(p[0], calibration=calibration), 0.5, atol=0.08)


@pytest.mark.parametrize("keywords", [{"calibration": bending(5)}, {"values": range(5)}])
def test_calibrate_takes_the_models_own_output_in_steps(keywords):
    with pytest.raises(TypeError, match="calibrate takes no"):
        om.calibrate(*sample(), **keywords)
