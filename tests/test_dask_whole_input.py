"""Dask input gives the result or the refusal of one call on all its rows, however it is cut."""

import weakref
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import ordmap_fast as om

L = ["low", "medium", "high"]
SORTED = [2, 0, 1]
rng = np.random.default_rng(0)
P, OTHER = rng.dirichlet(np.full(3, 0.3), (2, 600))
Y = (rng.random((600, 1)) > P.cumsum(axis=1)).sum(axis=1)
SIZES = pd.Categorical.from_codes(np.arange(600) // 200, ["S", "M", "L"], ordered=True)
SMALL = range(0, 601, 6)


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set({"scheduler": "synchronous", "dataframe.convert-string": False}):
        yield


def partitions(table, cuts):
    parts = [table.iloc[start:stop] for start, stop in pairwise(cuts)]
    return dd.from_map(lambda part: part, parts, meta=table.iloc[:0], enforce_metadata=False)


def as_array(y, proba, cuts):
    return y, da.from_array(proba, (tuple(np.diff(cuts)), -1))


def as_frame(y, proba, cuts):
    frame = partitions(pd.DataFrame({"y": y, "p": list(proba)}), cuts)
    return frame.y, frame.p


def as_unknown_blocks(y, proba, cuts):
    labels = partitions(pd.Series(y), cuts).map_partitions(np.asarray, meta=np.asarray(y)[:0])
    return labels, partitions(pd.DataFrame(proba), cuts).to_dask_array()


def as_grid(y, proba, _):
    cube = xr.DataArray(proba.reshape(6, 10, 10, -1), dims=["time", "lat", "lon", "k"])
    return xr.DataArray(np.reshape(y, (6, 10, 10)), dims=cube.dims[:3]), cube.chunk(lat=1, lon=3)


each_form = pytest.mark.parametrize("form", [as_array, as_frame, as_unknown_blocks, as_grid])


def refusal(call):
    with pytest.raises(ValueError, match="pass ") as caught:
        dask.compute(call())
    return str(caught.value)


@each_form
@pytest.mark.parametrize("cuts", [SMALL, [0, 0, 1, 350, 350, 600]])
def test_the_same_rows_and_seed_give_the_same_calibration(monkeypatch, form, cuts):
    monkeypatch.setattr("ordmap_fast._calibration.sample.calibration_rows", lambda *_: 200)
    keywords = {"coverage": 0.8, "random_state": 3, "classes": [0, 1, 2]}
    assert om.calibrate(*form(Y, P, cuts), **keywords).compute() == om.calibrate(Y, P, **keywords)


MIX_UPS = {
    "sorted columns": (np.take(L, Y), P[:, SORTED], {"classes": L}),
    "probabilities as logits": (Y, P, {"kind": "logits", "classes": [0, 1, 2]}),
}


@each_form
@pytest.mark.parametrize("mix_up", MIX_UPS)
def test_small_blocks_do_not_hide_a_mix_up(form, mix_up):
    y, proba, keywords = MIX_UPS[mix_up]
    for function in om.evaluate, om.crps, om.score:
        expected = refusal(lambda: function(y, proba, **keywords))  # noqa: B023
        assert refusal(lambda: function(*form(y, proba, SMALL), **keywords)) == expected  # noqa: B023


@pytest.mark.parametrize("form", [as_array, as_unknown_blocks, as_grid])
def test_a_block_is_not_refused_for_what_the_whole_passes(form):
    cdf = np.array([[0.25, 1]] * 599 + [[0.25, 0.5]])
    y, lazy = form(np.zeros(600, int), cdf, [0, 300, 600])
    scores = [0.5625] * 599 + [0.8125]
    assert om.evaluate(y, lazy, kind="cdf").compute().crps == pytest.approx(np.mean(scores))
    assert_allclose(np.ravel(om.crps(y, lazy, kind="cdf")), scores)


def test_the_labels_are_sampled_where_they_are_in_memory():
    """Only the rows that the sample takes, 64 of every 256, show the columns to be sorted."""
    y = np.arange(16_000) % 3
    is_sampled = np.arange(16_000)[:, None] % 256 < 64
    cuts = [*range(0, 16_000, 1100), 16_000]
    hidden = np.where(is_sampled, np.eye(3)[y], np.eye(3)[y][:, SORTED])
    shown = np.where(is_sampled, np.eye(3)[y][:, SORTED], np.eye(3)[y])
    for form in as_array, as_frame:
        found = om.evaluate(*form(np.take(L, y), hidden, cuts), classes=L).compute()
        assert found.crps == pytest.approx(om.evaluate(np.take(L, y), hidden, classes=L).crps)
        with pytest.raises(ValueError, match="go far better"):
            om.evaluate(*form(np.take(L, y), shown, cuts), classes=L).compute()


@pytest.mark.parametrize("cuts", [[0, 30, 31], [0, 0, 15, 31]])
def test_the_scores_of_a_frame_are_judged_as_a_whole(cuts):
    frame = partitions(pd.DataFrame([[0.25, 1]] * 30 + [[0.25, 0.5]], columns=["a", "b"]), cuts)
    means = [0.75] * 30 + [1.25]
    assert frame.assign(mean=om.mean(frame, kind="cdf"))["mean"].compute().tolist() == means
    scored = om.scan(frame, proba=["a", "b"], kind="cdf").score("mean")
    assert scored["mean"].compute().tolist() == means


def test_the_first_partition_clears_a_frame_of_logits():
    starts = []

    def read(start):
        starts.append(start)
        return pd.DataFrame(np.log(P[start : start + 6]))

    frame = dd.from_map(read, SMALL[:-1], meta=pd.DataFrame(P[:0]))
    medians = om.ord_map(frame, kind="logits")
    assert starts == []
    assert frame.assign(median=medians)["median"].compute().tolist() == om.ord_map(P).tolist()
    assert sorted(starts) == [0, *SMALL[:-1]]


def test_a_query_of_polars_says_that_it_judged_only_a_batch():
    query = pl.LazyFrame({"a": [0.0] * 20, "b": [0.5] * 20})
    with pytest.raises(ValueError, match=r"in a batch of the query: .* classes=range\(0, 3\)"):
        query.select(om.mean(pl.all(), kind="cdf")).collect()
    means = query.select(om.mean(pl.all(), kind="cdf", classes=range(3))).collect()
    assert means["mean"].to_list() == [1.5] * 20


@pytest.mark.parametrize("form", [as_array, as_frame])
@pytest.mark.parametrize("dtype", ["Int64", "int64[pyarrow]"])
def test_nullable_integers_from_another_frame_stay_exact(form, dtype):
    keys = pd.Series([2**60 + 1] * 300 + [2**60 + 2] * 299 + [None], dtype=dtype)
    labels = pd.Series([None, *Y[1:]], dtype=dtype)
    _, proba = form(Y, P, [0, 250, 600])
    by, y = (partitions(column, [0, 100, 600]) for column in (keys, labels))
    groups = om.evaluate(y, proba, by=by, classes=[0, 1, 2], nan_policy="propagate").compute()
    sizes = {key: report.n for key, report in groups.items()}
    assert sizes == {2**60 + 1: 299, 2**60 + 2: 299, None: 1}


def test_lists_of_a_cdf_may_end_in_one():
    y, lists = as_frame(Y, P.cumsum(axis=1).clip(0, 1), [0, 0, 300, 600])
    report = om.evaluate(y, lists, kind="cdf", classes=[0, 1, 2]).compute()
    assert report.crps == pytest.approx(om.crps(Y, P).mean())


@pytest.mark.parametrize(
    "call",
    [
        lambda frame: om.calibrate(frame.y, frame[L]).compute(),
        lambda frame: om.evaluate(frame.y, frame[L]).compute(),
        lambda frame: om.ord_map(frame[L].values, kind="corn").sum().compute(),
        lambda frame: om.scan(frame, "y", L).calibrate(),
        lambda frame: om.scan(frame, "y", L).score().crps.sum().compute(),
    ],
)
def test_partitions_are_read_once_and_not_held(call):
    alive, counts = set(), []

    def read(start):
        proba = P[start : start + 6].copy()
        alive.add(start)
        weakref.finalize(proba, alive.discard, start)
        counts.append(len(alive))
        partition = pd.DataFrame(proba, columns=L, copy=False)
        partition["y"] = Y[start : start + 6]
        return partition

    meta = pd.DataFrame(P[:0], columns=L).assign(y=Y[:0])
    call(dd.from_map(read, SMALL[:-1], meta=meta, enforce_metadata=False))
    assert len(counts) in (100, 101)  # A scan looks at the first one.
    assert max(counts) <= 3


def test_rows_are_not_counted_where_their_positions_do_not_matter():
    frame = partitions(pd.DataFrame(P, columns=L).assign(y=np.take(L, Y)), SMALL)
    for function, counts in (om.evaluate, False), (om.calibrate, True):
        graph = function(frame.y, frame[L], classes=L).dask
        assert any("count-rows" in str(key) for key in graph) == counts


@pytest.mark.parametrize(
    "by",
    [
        lambda: SIZES,
        lambda: pl.Series(list(SIZES), dtype=pl.Enum(["S", "M", "L"])),
        lambda: partitions(pd.Series(SIZES), [0, 250, 600]),
        lambda: partitions(pd.Series(SIZES), [0, 0, 250, 600]).cat.as_unknown(),
    ],
)
@pytest.mark.parametrize("form", [as_array, as_frame])
def test_groups_keep_the_order_of_their_categories(form, by):
    arguments = form(Y, P, [0, 100, 100, 450, 600])
    groups = om.evaluate(*arguments, by=by(), classes=[0, 1, 2]).compute()
    assert list(groups) == ["S", "M", "L"]
    assert groups["M"].crps == pytest.approx(om.crps(Y, P)[200:400].mean())


def test_groups_of_the_same_frame_keep_the_order_of_their_categories():
    frame = partitions(pd.DataFrame(P).assign(y=Y, size=SIZES), [0, 100, 100, 450, 600])
    groups = om.evaluate(frame.y, frame[[0, 1, 2]], by=frame["size"]).compute()
    assert list(groups) == ["S", "M", "L"]


FORECAST = xr.DataArray(P, {"k": L}, ["row", "k"])


@pytest.mark.parametrize("lazy", ["a", "b", "ab"])
def test_chunked_models_are_read_by_their_own_coordinates(lazy):
    def compared(second, **own):
        models = {"a": FORECAST, "b": second}
        models |= {name: models[name].chunk(row=250) for name in lazy}
        models["b"] = {"proba": models["b"], **own}
        return om.compare_models(np.take(L, Y), models, classes=L).compute()["b"].crps

    backwards = xr.DataArray(P[:, ::-1], {"name": ("k", L[::-1])}, ["row", "k"])
    assert compared(backwards).difference == 0
    counted = backwards.assign_coords(k=[0, 1, 2])
    with pytest.raises(ValueError, match=r"models\['b'\] as proba: .* is not their index"):
        compared(counted)
    assert compared(counted, columns=L[::-1]).difference == 0
    with pytest.raises(ValueError, match=r'models\[.b.\] as proba: .* pass dim="k"'):
        compared(backwards.T)
    assert compared(backwards.T, dim="k").difference == 0


def test_a_plain_model_pairs_with_the_labels_beside_a_chunked_xarray():
    labels = xr.DataArray(Y, {"row": range(600)})
    turned = xr.DataArray(P, {"row": range(600), "k": range(3)})[::-1].chunk(row=250)
    found = om.compare_models(labels, {"turned": turned, "plain": P}).compute()
    assert found["plain"].crps.difference == 0


OTHERS = {
    "array": lambda: OTHER,
    "lists": OTHER.tolist,
    "named columns": lambda: pl.DataFrame(OTHER[:, ::-1], ["p2", "p1", "p0"]),
    "dictionaries": lambda: [dict(enumerate(row)) for row in OTHER],
    "pandas lists": lambda: pd.Series(list(OTHER)),
    "lazy array": lambda: da.from_array(OTHER, (170, 2)),
    "lazy frame": lambda: partitions(
        pd.DataFrame(OTHER).add_prefix("p").iloc[:, ::-1], [0, 9, 600]
    ),
    "lazy lists": lambda: partitions(pd.Series(list(OTHER)), [0, 9, 600]),
    "lazy column": lambda: partitions(pd.DataFrame({"p": list(OTHER)}), [0, 9, 600]),
}


@pytest.mark.parametrize("form", [as_array, as_frame])
@pytest.mark.parametrize("other", OTHERS)
def test_another_model_may_be_in_any_container(form, other):
    y, proba = form(Y, P, [0, 0, 1, 350, 600])
    found = om.compare_models(y, {"a": proba, "b": OTHERS[other]()}, classes=[0, 1, 2]).compute()
    assert found["b"].crps.difference == pytest.approx((om.crps(Y, OTHER) - om.crps(Y, P)).mean())


def test_a_mix_up_in_small_blocks_names_its_model():
    y, lazy = as_array(np.take(L, Y), P, SMALL)
    with pytest.raises(ValueError, match=r"^with models\['b'\] as proba: the labels go far better"):
        om.compare_models(y, {"a": lazy, "b": P[:, SORTED]}, classes=L).compute()


def test_a_partition_of_one_row_is_no_constant_forecast():
    frame = partitions(pd.DataFrame(P).assign(y=Y, first=np.arange(600) % 6 == 0), SMALL)
    models = {"a": frame[[0, 1, 2]], "b": frame[frame["first"]][[0, 1, 2]]}
    with pytest.raises(ValueError, match=r"models\['b'\] has 1 rows, and models\['a'\] 6"):
        om.compare_models(frame.y, models).compute()
