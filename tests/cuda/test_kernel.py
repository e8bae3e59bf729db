"""Each part of the kernel against the NumPy backend. .ci/check-cuda repeats it with sanitizers."""

import numpy as np
import pytest

import ordmap_fast as om
from ordmap_fast._backends import cuda, statistics
from ordmap_fast._backends.plan import Step
from ordmap_fast._engine.rows import one_result
from ordmap_fast._engine.sweep import Sweep
from ordmap_fast._rows.decisions import mode_step
from tests.cuda.host import on_host
from tests.kernels import oracles

STATISTICS = [s for s in vars(statistics).values() if isinstance(s, statistics.Statistic)]
# A thread's tile is in registers, in shared memory, and with spare arrays in global memory.
CLASS_COUNTS = [5, 40, 700]


def labelled_rows(classes, count=777, dtype="float32"):
    rng = np.random.default_rng(classes)
    return rng.integers(classes, size=count), oracles.mixed_rows(classes, count, dtype)


def both(call, constant=False):
    """Return what the kernel gives, and what NumPy does."""
    with on_host(constant, numpy=True) as gpu:
        before, found = gpu.launches, call()
        assert gpu.launches > before
    return found, call(backend="numpy")


def assert_same_report(found, expected):
    figures = pytest.approx(expected.to_dict(flat=True), 1e-5, 1e-5, nan_ok=True)
    assert found.to_dict(flat=True) == figures
    np.testing.assert_array_equal(found.ord_map.confusion, expected.ord_map.confusion)
    np.testing.assert_array_equal(found.mode.confusion, expected.mode.confusion)


def step_of(context, statistic):
    size, name = context.size, statistic.name
    parameters = {"crps": np.ones(size - 1), "exceedance": [0, 3]}.get(name, context.positions)
    if name in ("risk", "least_risk"):
        parameters = np.random.default_rng(0).random((size, size))
    elif name in ("quantile", "interval", "interval_fit", "entropy", "log_loss"):
        parameters = 0.3
    elif name == "stretched_cumulative":
        parameters = [2, 0, 4, 1, 0.25, 1, 0.5]
    lengths = dict.fromkeys(["cumulative", "stretched_cumulative", "label_cumulative"], size - 1)
    lengths |= {"interval": 2, "exceedance": 2, "pit": 7}
    by_class = name in ("probabilities", "shares", "project_unimodal") or name.endswith("risk")
    length = size if by_class and name != "least_risk" else lengths.get(name)
    return Step(statistic, parameters, length and list(range(length)))


@pytest.mark.parametrize("statistic", STATISTICS, ids=lambda statistic: statistic.name)
def test_each_statistic_has_the_room_that_it_needs_in_each_memory(statistic):
    for classes in CLASS_COUNTS:
        y, x = labelled_rows(classes, 3000 // classes + 33, "float64")

        def call(y=y, x=x, **keywords):
            return one_result(step_of, (statistic,), y, x, keywords)

        np.testing.assert_allclose(*both(call), 1e-9, 1e-9)


@pytest.mark.parametrize("classes", CLASS_COUNTS)
def test_a_repair_and_a_calibration_have_the_room_that_they_need(classes):
    y, x = labelled_rows(classes, 100)
    calibration = om.calibrate(y, x, "temperature")
    logits = np.random.default_rng(0).normal(size=(40, classes - 1))
    for own in {"repair": True}, {"kind": "corn", "calibration": calibration}:
        own = {"kind": "coral"} | own
        found = both(lambda own=own, **keywords: om.to_proba(logits, **own, **keywords))
        np.testing.assert_allclose(*found, 1e-9, 1e-12)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "int8", "uint32", "bool"])
@pytest.mark.parametrize("classes", [2, 3, 8, 16, 100])
def test_rows_of_any_type_are_read_to_their_end_from_any_start(dtype, classes):
    votes = np.random.default_rng(classes).integers(0, 9, (770, classes)) + np.eye(1, classes)
    for rows in slice(0, 512), slice(0, 770), slice(1, 770), slice(4, 261):
        x = votes[: rows.stop].astype(dtype)[rows]
        found = both(lambda x=x, **keywords: om.mean(x, kind="weights", **keywords))
        np.testing.assert_allclose(*found, 1e-5)


@pytest.mark.parametrize("axis", [0, 1, 2, 3])
def test_any_axis_of_a_cropped_image_holds_the_classes(axis):
    x = np.random.default_rng(0).normal(size=(5, 7, 12, 16)).astype("f4")[:, 1:, ::-2, 3:]
    np.testing.assert_array_equal(*both(lambda **k: om.ord_map(x, kind="logits", axis=axis, **k)))


def test_rows_and_bytes_beyond_32_bits_are_reached(tmp_path):
    holes = np.memmap(tmp_path / "holes", np.float32, "w+", shape=(3, 1 << 30))
    holes[:, :3] = np.eye(3)
    many = np.broadcast_to(np.eye(5), (1 << 32, 5, 5))
    with on_host(numpy=True):
        assert om.mode(holes[:, :3]).tolist() == om.mode(holes[:, :3].T).tolist() == [0, 1, 2]
        sweep = Sweep(mode_step, (), None, many, {})
        sweep.fill(1 << 34, (1 << 34) + 3, outs := sweep.new_outs(3))
    assert outs[0].tolist() == [4, 0, 1]


@pytest.mark.parametrize("classes", [5, 55, 200])
@pytest.mark.parametrize("group_count", [1, 3, 30, 400])
def test_groups_add_up_whether_their_tables_are_near_far_or_lists(classes, group_count):
    y, x = labelled_rows(classes)
    rng = np.random.default_rng(0)
    by, weights = rng.integers(group_count, size=len(y)), rng.integers(3, size=len(y)) / 2
    x[::13, 1], y[::7] = np.nan, -100
    own = {"nan_policy": "propagate", "ignore_label": -100}
    for arguments in (None, by), (weights, np.sort(by)):
        found, expected = both(lambda a=arguments, **k: om.evaluate(y, x, *a, **own, **k))
        assert list(found) == list(expected)
        assert_same_report(found.total, expected.total)
        for key in list(found)[::50]:
            assert_same_report(found[key], expected[key])


@pytest.mark.parametrize("classes", [3, 30])
def test_a_table_for_each_threshold_adds_up(classes):
    y, x = labelled_rows(classes, dtype="float64")
    found, expected = both(lambda **keywords: om.reliability(y, x, **keywords))
    assert found.miscalibration == pytest.approx(expected.miscalibration, 1e-3)
    np.testing.assert_allclose(found.pit, expected.pit, atol=1e-9)


def test_histograms_of_many_bins_add_up():
    y, x = labelled_rows(6, 5000, "float64")
    found, expected = both(lambda **keywords: om.Profile.of(y, x, y + 0.5, **keywords))
    np.testing.assert_allclose(found.histogram(50)[0], expected.histogram(50)[0], atol=1e-12)
    np.testing.assert_allclose(found.gains(5), expected.gains(5), 1e-2)


@pytest.mark.parametrize(("classes", "dtype"), [(5, "float32"), (20, "float64")])
def test_the_text_that_nvrtc_gets_gives_the_report(classes, dtype):
    y, x = labelled_rows(classes, dtype=dtype)
    arguments = (y, x, y % 3, y % 2)
    found, expected = both(lambda **keywords: om.evaluate(*arguments, **keywords), constant=True)
    assert_same_report(found[1], expected[1])


def test_the_text_that_nvrtc_gets_gives_the_scores():
    y, x = labelled_rows(8)
    own = {"classes": range(9), "columns": [8, *range(7)], "kind": "logits", "q": [0.2, 0.7]}
    own["calibration"] = om.calibrate(y, np.c_[x, 0 * y], classes=range(9))
    logits = (4 * x).astype("f2")
    found, expected = both(lambda **k: om.score(y % 7, logits, **own, **k), constant=True)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), 1e-5)


@pytest.mark.parametrize("call", [om.crps, om.evaluate])
def test_a_kernel_that_differs_from_the_cpu_is_refused_each_time(call, monkeypatch):
    y, x = labelled_rows(4)
    with on_host(numpy=True) as gpu:
        loaded = gpu.loaded

        def miscompiled(design):
            steps = [(name.replace("crps", "brier"), stage) for name, stage in design.steps]
            return loaded(design._replace(steps=steps))

        monkeypatch.setattr(gpu, "loaded", miscompiled)
        monkeypatch.setattr(cuda, "_trusted", {})
        for _ in range(2):
            with pytest.raises(RuntimeError, match=r"crps.* differs from the CPU"):
                call(y, x)
