import os
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.delayed import Delayed
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast._engine.sweep import Sweep

SCALE = ["none", "mild", "marked", "severe"]
rng = np.random.default_rng(0)
P = rng.dirichlet(np.ones(4), 90)
Y = rng.integers(0, 4, 90)
WEIGHT = rng.random(90)
TEXT = np.array(SCALE)[Y]
TABLE = pd.DataFrame(P, np.arange(90) * 2 + 7, SCALE).assign(
    y=Y, text=TEXT, grade=pd.Categorical(TEXT, SCALE, ordered=True), weight=WEIGHT, fold=Y % 3
)
CALLS = {
    "ord_map": lambda y, p: om.ord_map(p),
    "labels": lambda y, p: om.mode(p, classes=SCALE),
    "quantiles": lambda y, p: om.quantile(p, [0.1, 0.5, 0.9], classes=SCALE),
    "one quantile in a list": lambda y, p: om.quantile(p, [0.3]),
    "bayes_decision": lambda y, p: om.bayes_decision(p, np.triu(np.ones((4, 4)), 1)),
    "expected_loss": lambda y, p: om.expected_loss(p, "squared"),
    "crps": lambda y, p: om.crps(y, p, threshold_weights=[1, 2, 3]),
    "brier": om.brier,
    "log_loss": om.log_loss,
    "entropy": lambda y, p: om.entropy(p),
    "deviation": lambda y, p: om.unimodality_deviation(p),
    "projection": lambda y, p: om.project_unimodal(p),
    "is_unimodal": lambda y, p: om.is_unimodal(p),
    "to_proba": lambda y, p: om.to_proba(p, kind="corn"),
}


@pytest.fixture(autouse=True)
def _in_this_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


def never_computing():
    return dask.config.set(scheduler=lambda *_, **__: pytest.fail("the call was not lazy"))


def partitions(count=4, table=TABLE):
    return dd.from_pandas(table, npartitions=count)


def assert_same_report(got, expected):
    got, expected = (pd.json_normalize(r.to_dict()).iloc[0] for r in (got, expected))
    assert list(got.index) == list(expected.index)
    for name, value in expected.items():
        assert got[name] == value or np.allclose(got[name], value, rtol=1e-12, atol=0), name


@pytest.mark.parametrize("name", CALLS)
def test_an_array_stays_lazy_and_gives_the_local_result(backend, name):
    proba = P.astype(np.float32)
    with never_computing():
        lazy = CALLS[name](da.from_array(Y, 25), da.from_array(proba, (40, 3)))
    expected = CALLS[name](Y, proba)
    assert (lazy.shape, lazy.dtype, lazy.chunks[0]) == (
        expected.shape,
        expected.dtype,
        (40, 40, 10),
    )
    assert_array_equal(lazy.compute(), expected, strict=True)


@pytest.mark.parametrize("name", CALLS)
def test_a_frame_stays_lazy_and_gives_the_local_result(name):
    frame = partitions()
    with never_computing():
        lazy = CALLS[name](frame.y, frame[SCALE])
    assert lazy.divisions == frame.divisions
    dd.assert_eq(lazy, CALLS[name](TABLE.y, TABLE[SCALE]), check_dtype=True)


def test_a_lazy_result_can_become_a_column_of_its_frame():
    frame = partitions()
    scored = frame.assign(crps=om.crps(frame.grade, frame[SCALE[::-1]])).compute()
    assert_array_equal(scored.crps, om.crps(Y, P))


def test_arrays_of_any_rank_take_any_class_axis():
    cube, labels = P.reshape(9, 10, 4).transpose(0, 2, 1), Y.reshape(9, 10)
    lazy = da.from_array(cube, (4, 2, 3))
    assert_array_equal(om.crps(labels, lazy, axis=1).compute(), om.crps(Y, P).reshape(9, 10))
    assert_array_equal(om.to_proba(lazy, axis=1).compute(), om.to_proba(cube, axis=1))
    assert_same_report(om.evaluate(labels, lazy, axis=1).compute(), om.evaluate(Y, P))
    assert om.crps(Y[0], da.from_array(P[0], 2)).compute() == om.crps(Y[0], P[0])


PREDICTIONS = {
    "array": lambda: da.from_array(P, (32, 4)),
    "array of unknown blocks": lambda: partitions()[SCALE].to_dask_array(),
    "frame": lambda: partitions()[SCALE],
}
LABELS = {
    "list": TEXT.tolist,
    "numpy": lambda: TEXT,
    "pandas": lambda: TABLE.text,
    "array": lambda: da.from_array(TEXT, 50),
    "array of unknown blocks": lambda: partitions().text.map_partitions(np.asarray, meta=TEXT[:0]),
    "series": lambda: partitions().text,
    "series cut elsewhere": lambda: partitions(3).text,
    "series in one partition": lambda: partitions(1).text,
}


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("proba", PREDICTIONS)
def test_labels_pair_by_position_however_they_are_cut(proba, labels):
    lazy = om.crps(LABELS[labels](), PREDICTIONS[proba](), classes=SCALE)
    assert_array_equal(lazy.compute(), om.crps(Y, P))


@pytest.mark.parametrize("proba", PREDICTIONS)
@pytest.mark.parametrize(
    "labels",
    [TABLE.grade, partitions().grade, partitions().grade.cat.as_unknown()],
    ids=["local", "lazy", "categories unknown"],
)
def test_an_ordered_categorical_gives_the_scale(proba, labels):
    report = om.evaluate(labels, PREDICTIONS[proba](), columns=SCALE).compute()
    assert_same_report(report, om.evaluate(TEXT, P, classes=SCALE, columns=SCALE))


def test_missing_labels_that_are_not_text_stay_what_they_are():
    labels = [None, *Y[1:].tolist()]
    lazy = om.crps(labels, partitions()[SCALE], nan_policy="propagate")
    assert_array_equal(lazy.compute(), om.crps(labels, P, nan_policy="propagate"))


def test_a_parquet_folder_is_scored_from_columns_or_from_lists(tmp_path):
    for part in range(3):
        TABLE.assign(row=list(P)).iloc[part * 30 : part * 30 + 30].to_parquet(
            tmp_path / f"{part}.parquet"
        )
    frame = dd.read_parquet(tmp_path)
    expected = om.evaluate(TABLE.grade, TABLE[SCALE])
    assert_same_report(om.evaluate(frame.grade, frame[SCALE]).compute(), expected)
    assert_same_report(om.evaluate(frame.text, frame.row, classes=SCALE).compute(), expected)


def test_empty_blocks_change_nothing():
    frame, table = partitions(), TABLE[TABLE.index > 120]
    frame = frame[frame.index.to_series() > 120]
    assert_array_equal(om.ord_map(frame[SCALE]).compute(), om.ord_map(table[SCALE]))
    report = om.evaluate(frame.y, frame[SCALE]).compute()
    assert_same_report(report, om.evaluate(table.y, table[SCALE]))


@pytest.mark.parametrize("count", [1, 2, 90])
def test_evaluate_is_a_delayed_report_of_the_whole(backend, count):
    proba = da.from_array(P, (90 // count, 4))
    with never_computing():
        weighted, unlabelled = om.evaluate(Y, proba, WEIGHT), om.evaluate(None, proba)
    assert isinstance(weighted, Delayed)
    assert_same_report(weighted.compute(), om.evaluate(Y, P, WEIGHT))
    assert_same_report(unlabelled.compute(), om.evaluate(None, P))


def test_reports_are_added_in_a_tree():
    graph = om.evaluate(Y, da.from_array(P, (1, 4))).dask
    assert max(map(len, graph.get_all_dependencies().values())) == 8


def test_compare_rules_adds_each_group_across_blocks():
    frame = partitions()
    with never_computing():
        lazy = om.compare_rules(frame.y, frame[SCALE], frame.fold)
    got, expected = lazy.compute(), om.compare_rules(Y, P, TABLE.fold)
    assert (got.groups, got.p_value) == ((0, 1, 2), expected.p_value)
    assert_array_equal(got.mae_mode, expected.mae_mode)


def test_calls_that_differ_only_in_a_parameter_are_different_tasks():
    for proba in (da.from_array(P, (40, 4)), partitions()[SCALE]):
        levels = [0.1, 0.9, np.float32(0.2), np.float32(0.8)]
        results = dask.compute(*(om.quantile(proba, q) for q in levels))
        for q, result in zip(levels, results, strict=True):
            assert_array_equal(result, om.quantile(P, q))


def test_a_block_runs_on_one_thread_unless_told_otherwise(monkeypatch):
    seen = set()
    opened = Sweep.__init__

    def spy(sweep, *arguments):
        opened(sweep, *arguments)
        seen.add(sweep.keywords["threads"])

    monkeypatch.setattr(Sweep, "__init__", spy)
    om.evaluate(Y, da.from_array(P, (40, 4))).compute()
    om.ord_map(partitions()[SCALE]).compute()
    assert seen == {1}
    om.ord_map(da.from_array(P, (40, 4)), threads=3).compute()
    assert seen == {1, 3}


def test_an_error_names_the_block_and_the_row_in_it(backend):
    bad = P.copy()
    bad[65, 2] = np.nan
    frame = partitions(3, pd.DataFrame(bad))
    for lazy in (om.ord_map(da.from_array(bad, (30, 4))), om.mode(frame), om.evaluate(None, frame)):
        with pytest.raises(om.RowError, match=r"proba, block 2, row 5, column 2: .* missing"):
            lazy.compute()
    with pytest.raises(om.RowError, match=r"block \(2, 1\), row 0,"):
        om.ord_map(da.from_array(bad.reshape(9, 10, 4), (3, 5, 4))).compute()


def test_bad_arguments_are_refused_before_anything_is_computed():
    proba = da.from_array(P, (40, 4))
    with never_computing():
        with pytest.raises(ValueError, match="4 columns, but there are 3 classes"):
            om.evaluate(None, proba, classes=SCALE[:3])
        with pytest.raises(ValueError, match=r"y_true has shape \(89,\)"):
            om.crps(Y[1:], proba)
        with pytest.raises(TypeError, match="out cannot be filled lazily"):
            om.ord_map(proba, out=np.empty(90, int))
        with pytest.raises(TypeError, match="column 'text' of proba"):
            om.ord_map(partitions())
        with pytest.raises(TypeError, match="compute y_true first"):
            om.crps(da.from_array(Y), P)


@pytest.mark.parametrize(
    "index", [pd.date_range("2020", periods=90, tz="CET"), [f"id {i:02}" for i in range(90)]]
)
def test_series_cut_elsewhere_may_have_an_index_of_any_type(index):
    table = TABLE.set_axis(index)
    for labels in (table.y, partitions(2, table).y):
        assert_array_equal(om.crps(labels, partitions(3, table)[SCALE]), om.crps(Y, P))


def test_labels_on_a_multiindex_pair_with_a_frame_that_counts_its_rows():
    labels = TABLE.set_index(["fold", "weight"]).y
    frame = partitions(1, TABLE.reset_index(drop=True))
    assert_array_equal(om.crps(labels, frame[SCALE]), om.crps(Y, P))


def test_a_series_on_the_default_index_is_refused_beside_a_reordered_frame():
    table = TABLE.reset_index(drop=True)
    frame, unsorted = partitions(3, table), dd.from_pandas(table.sort_values("weight"), 3, False)
    with pytest.raises(ValueError, match="same index in different orders"):
        om.evaluate(table.y, unsorted[SCALE])
    report = om.evaluate(table.y.loc[unsorted.index], unsorted[SCALE]).compute()
    assert_same_report(report, om.evaluate(Y, P))
    for same_rows in frame, frame.reset_index(drop=True), partitions():
        assert_same_report(om.evaluate(table.y, same_rows[SCALE]).compute(), om.evaluate(Y, P))


def test_arguments_changed_after_the_call_do_not_change_its_result():
    def calls(proba):
        return (
            om.ord_map(proba, classes=classes, columns=columns),
            om.crps(Y, proba, threshold_weights=weights),
            om.expected_loss(proba, loss),
        )

    classes, columns, weights, loss = list(SCALE), sorted(SCALE), [1, 2, 3], np.tri(4).tolist()
    lazy, expected = calls(da.from_array(P, (40, 4))), calls(P)
    for argument in classes, columns, weights, loss:
        argument.append(argument.pop(0))
    for result, local in zip(lazy, expected, strict=True):
        assert_array_equal(result, local)


def test_series_of_other_rows_are_refused():
    frame = partitions(3)
    local = TABLE.y.sample(frac=1, random_state=0)
    for shuffled in [local, *(dd.from_pandas(local, count, sort=False) for count in (2, 3))]:
        with pytest.raises(ValueError, match=r"block \d: .* different indexes"):
            om.crps(shuffled, frame[SCALE]).compute()
        assert_array_equal(om.crps(shuffled.values, frame[SCALE]), om.crps(local.values, P))
    with pytest.raises(ValueError, match=r"block \d: y_true has length"):
        om.crps(frame[frame.y > 0].y, frame[SCALE]).compute()


def test_a_series_of_the_same_frame_in_another_order_is_refused():
    frame = partitions(3).reset_index(drop=True)
    with pytest.raises(ValueError, match=r"block \d: .* different indexes"):
        om.crps(frame.y.map_partitions(lambda y: y[::-1]), frame[SCALE]).compute()


@pytest.fixture(params=["csv", "parquet"])
def parts(request, tmp_path):
    """Nine equal files, each of which numbers its rows from 0. Most columns are not needed."""
    table = TABLE.assign(id=range(90), **{f"spare {k}": WEIGHT + k for k in range(12)})
    for part in range(9):
        write = getattr(table.iloc[part * 10 : part * 10 + 10], f"to_{request.param}")
        write(tmp_path / f"{part}.{request.param}", index=False)
    return getattr(dd, f"read_{request.param}")(tmp_path / f"*.{request.param}")


def merged(frame):
    labels = dd.from_pandas(pd.DataFrame({"id": range(90), "label": Y})[::-1], 4, sort=False)
    return frame.merge(labels, on="id", broadcast=False)


def assert_each_score_is_beside_its_row(scored):
    assert_allclose(scored.compute().sort_values("id").crps, om.crps(Y, P), rtol=1e-12)


def test_scores_of_files_take_their_labels_from_the_same_frame(parts):
    for labels in Y, parts.y.values, partitions(9).y:
        with pytest.raises(ValueError, match=r"wrong row\. .* merging on an id .* compute both"):
            om.crps(labels, parts[SCALE])
    frame = merged(parts)
    assert_each_score_is_beside_its_row(frame.assign(crps=om.crps(frame.label, frame[SCALE])))
    assert_each_score_is_beside_its_row(parts.assign(crps=om.crps(parts.y, parts[SCALE])))
    assert_allclose(om.crps(Y, parts[SCALE].compute()), om.crps(Y, P), rtol=1e-12)


def test_scores_of_local_labels_join_a_frame_whose_divisions_are_known(tmp_path):
    table = TABLE.assign(id=range(90), **{f"spare {k}": WEIGHT + k for k in range(12)})
    partitions(9, table).to_parquet(tmp_path)
    repeating = partitions(9, table.set_axis(np.arange(90) // 5))
    for frame in repeating, dd.read_parquet(tmp_path, calculate_divisions=True):
        assert_each_score_is_beside_its_row(frame.assign(crps=om.crps(Y, frame[SCALE])))


def test_summaries_of_files_take_local_labels_weights_and_groups(parts):
    for labels in Y, parts.y:
        report = om.evaluate(labels, parts[SCALE], WEIGHT).compute()
        assert_same_report(report, om.evaluate(Y, P, WEIGHT))
    comparison = om.compare_rules(parts.y, parts[SCALE], Y % 3).compute()
    assert_array_equal(comparison.mae_mode, om.compare_rules(Y, P, Y % 3).mae_mode)


@pytest.mark.parametrize("function", [om.crps, om.evaluate])
@pytest.mark.parametrize(
    "move", [merged, lambda f: f.shuffle("id"), lambda f: f.set_index("fold")], ids="msi"
)
def test_rows_that_have_changed_partitions_are_not_paired_by_position(function, move):
    unmoved = partitions(3, TABLE.assign(id=range(90)))
    frame = move(unmoved)
    for labels, proba in [
        (Y, frame[SCALE]),
        (frame.y.values, frame[SCALE]),
        (frame.y, frame[SCALE].values),
        (frame.y, unmoved[SCALE]),
        (frame.y.values, frame[SCALE].values),
        (Y, frame[SCALE].values),
    ]:
        with pytest.raises(ValueError, match=r"by position: .* columns of one frame"):
            function(labels, proba)
    assert_same_report(om.evaluate(frame.y, frame[SCALE]).compute(), om.evaluate(Y, P))


@pytest.mark.parametrize("method", ["disk", "tasks", "p2p"])
def test_arrays_that_are_shuffled_apart_are_refused_whatever_the_method(method):
    frame = partitions().merge(partitions(3)[["weight"]], on="weight", shuffle_method=method)
    with pytest.raises(ValueError, match="by position"):
        om.evaluate(frame.y.values, frame[SCALE].values)


def test_arrays_that_are_reordered_together_are_paired():
    both, order = partitions().shuffle("fold")[["y", *SCALE]].values, np.argsort(WEIGHT)
    for labels, proba in (both[:, 0], both[:, 1:]), (Y[order], da.from_array(P, 25)[order]):
        assert_same_report(om.evaluate(labels, proba).compute(), om.evaluate(Y, P))


@pytest.fixture(scope="module")
def client():
    from distributed import Client, LocalCluster

    settings = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **settings) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_of_two_processes_gives_the_local_result(client):
    assert len({*client.run(os.getpid).values(), os.getpid()}) == 3
    frame = partitions()
    scores = om.crps(frame.grade, frame[SCALE])
    report = om.evaluate(Y, da.from_array(P, (10, 4)), WEIGHT)
    assert_array_equal(client.compute(scores).result(), om.crps(Y, P))
    assert_same_report(client.compute(report).result(), om.evaluate(Y, P, WEIGHT))
    with pytest.raises(ValueError, match="look like probabilities"):
        client.compute(om.mean(frame[SCALE], kind="logits")).result()
    with pytest.raises(om.RowError, match="y_true, block 8, row 9") as caught:
        client.compute(om.crps([*Y[:-1], 4], da.from_array(P, (10, 4)))).result()
    assert (caught.value.block, caught.value.row) == (8, 9)


def test_a_worker_killed_mid_job_changes_nothing(client, tmp_path):
    def stall_once(block):
        """The sixth block to start reports its worker, and waits to be killed."""
        if len(list(tmp_path.iterdir())) >= 5:
            try:
                (tmp_path / "stalled").mkdir()
            except FileExistsError:
                return block
            (tmp_path / "stalled" / str(os.getpid())).touch()
            time.sleep(600)
        (tmp_path / str(block[0, 0])).touch()
        return block

    proba = da.from_array(P, (3, 4)).map_blocks(stall_once, meta=P[:0])
    workers = set(client.run(os.getpid).values())
    report, decisions = client.compute([om.evaluate(Y, proba), om.ord_map(proba)])
    deadline = time.monotonic() + 300
    while not (stalled := list(tmp_path.glob("stalled/*"))):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    assert int(stalled[0].name) in workers
    os.kill(int(stalled[0].name), 9)
    assert_same_report(report.result(300), om.evaluate(Y, P))
    assert_array_equal(decisions.result(300), om.ord_map(P))
