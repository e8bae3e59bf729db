"""The public functions on arrays of each library: on a GPU, and with the host standing in."""

import sys
from contextlib import nullcontext
from functools import partial
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import ordmap_fast as om
from ordmap_fast import _intake
from ordmap_fast._backends import cuda
from ordmap_fast._engine import recall
from ordmap_fast._intake.device import CuPy, Library, Torch
from tests.cuda.gpu import mover
from tests.cuda.host import on_host
from tests.cuda.test_kernel import assert_same_report

RNG = np.random.default_rng(0)
P = RNG.dirichlet(np.ones(4), 600).astype(np.float32)
Y = (RNG.random((600, 1)) > P.cumsum(axis=1)[:, :-1]).sum(axis=1).astype(np.int32)
WEIGHTS, GROUPS = RNG.integers(4, size=600).astype("f4"), RNG.integers(3, 8, 600, dtype="i4")
WORDS = ["none", "mild", "marked", "severe"]


def on_gpu(*libraries):
    return [pytest.param(library, marks=pytest.mark.gpu) for library in libraries]


@pytest.fixture(params=["torch_on_host", "jax_on_host", *on_gpu("torch", "cupy", "jax")])
def put(request):
    """A function that moves an array to the device."""
    library, _, host = request.param.partition("_")
    if not host:
        yield mover(library)
        return
    if library == "jax":
        pytest.importorskip("cuda.core")
    with on_host():
        yield torch.tensor if library == "torch" else pytest.importorskip("jax.numpy").asarray


with_torch = pytest.mark.parametrize("put", ["torch_on_host", *on_gpu("torch")], indirect=True)
writable = pytest.mark.parametrize(
    "put", ["torch_on_host", *on_gpu("torch", "cupy")], indirect=True
)


def fetched(array):
    return np.reshape(array.tolist(), array.shape)


def assert_like(found, expected, example):
    assert (type(found), found.device) == (type(example), example.device)
    assert tuple(found.shape) == expected.shape
    assert_allclose(fetched(found), expected, 1e-5, 1e-6)


FUNCTIONS = [
    *(om.ord_map, om.mode, om.mean, om.variance, om.entropy, om.to_proba),
    *(om.is_unimodal, om.unimodality_deviation, om.project_unimodal),
    *(partial(score, Y) for score in (om.crps, om.brier, om.log_loss)),
    partial(om.quantile, q=[0.1, 0.9]),
    partial(om.interval, coverage=0.8),
    partial(om.exceedance, at_least=2),
    partial(om.bayes_decision, loss="squared"),
    partial(om.expected_loss, loss=np.triu(np.ones((4, 4)))),
]


def test_results_are_arrays_of_the_same_library_and_device(put):
    for function in FUNCTIONS:
        assert_like(function(put(P)), function(P), put(P))


def test_one_row_no_rows_and_images_keep_their_shape(put):
    images = P.reshape(2, 15, 20, 4).transpose(0, 3, 1, 2).copy()
    for x, axis in (P[0], -1), (P[:0], -1), (images, 1):
        for function in om.ord_map, om.to_proba:
            assert_like(function(put(x), axis=axis), np.array(function(x, axis=axis)), put(P))
    labels = put(Y.reshape(2, 15, 20))
    assert_same_report(om.evaluate(labels, put(images), axis=1), om.evaluate(Y, P))
    assert om.evaluate(put(Y[:0]), put(P[:0]), by=put(Y[:0])).total.n == 0


def test_several_results_come_from_one_call(put):
    own = {"q": [0.1, 0.9], "classes": [0, 1, 2, 3]}
    found, expected = om.score(put(Y), put(P), **own), om.score(Y, P, **own)
    assert list(found) == list(expected)
    for name in expected:
        assert_like(found[name], expected[name], put(P))


def test_decisions_are_on_the_device_unless_it_has_no_type_for_them(put):
    x = P.copy()
    x[5] = np.nan
    for p, own in (P, {"classes": [9, -3, 70_000, 1]}), (x, {"classes": [0.5, 1.5, 2, 4]}):
        own["nan_policy"] = "propagate" if p is x else "raise"
        assert_like(om.ord_map(put(p), **own), om.ord_map(p, **own), put(P))
    assert om.ord_map(put(x), nan_policy="propagate")[5] == -1
    assert_array_equal(om.ord_map(put(P), classes=WORDS), om.ord_map(P, classes=WORDS), strict=True)
    for classes in [0.1, 0.2, 0.3, 0.4], [0, 1, 2, 2**40]:
        assert om.mode(put(P), classes=classes).tolist() == om.mode(P, classes=classes).tolist()
    mixed = om.score(None, put(P), classes=WORDS)
    assert_array_equal(mixed["ord_map"], om.ord_map(P, classes=WORDS))
    assert_like(mixed["unimodality_deviation"], om.unimodality_deviation(P), put(P))


@pytest.mark.parametrize("sides", ["dddd", "dhhh", "hddd", "dhdh"])
def test_labels_weights_and_groups_may_lie_on_either_side(put, sides):
    given = (P, np.where(np.arange(600) % 9, Y, -100).astype("i4"), WEIGHTS, GROUPS)
    p, y, weights, by = (put(x) if side == "d" else x for x, side in zip(given, sides, strict=True))
    found = om.evaluate(y, p, weights, by, ignore_label=-100)
    expected = om.evaluate(given[1], P, WEIGHTS, GROUPS, ignore_label=-100)
    assert list(found) == list(expected)
    for key in expected:
        assert_same_report(found[key], expected[key])


def test_labels_and_keys_of_any_type_are_read(put):
    for y, own in [
        (put(Y.astype("u1") + 200), {"classes": range(200, 204)}),
        (put(Y.astype("f4")), {}),
        (put(np.repeat(Y, 2)[:, None])[::2], {}),
        (put(Y * 10**6), {"classes": [0, 10**6, 2 * 10**6, 3 * 10**6]}),
        (pd.Categorical.from_codes(Y, WORDS), {"classes": WORDS}),
    ]:
        assert_like(om.crps(y, put(P), **own), om.crps(Y, P), put(P))
    assert_like(om.brier(put(Y > 1), put(P)), om.brier(Y > 1, P), put(P))
    for by in GROUPS * 10**6, GROUPS / np.float32(2), GROUPS > 4, {"a": GROUPS, "b": Y}:
        moved = {name: put(key) for name, key in by.items()} if type(by) is dict else put(by)
        found, expected = om.evaluate(put(Y), put(P), by=moved), om.evaluate(Y, P, by=by)
        assert {key: found[key].n for key in found} == {key: expected[key].n for key in expected}


def test_the_other_summaries_are_those_of_the_cpu(put):
    y, p, weights, groups = map(put, (Y, P, WEIGHTS, GROUPS))
    assert om.compare_rules(y, p, groups).p_value == om.compare_rules(Y, P, GROUPS).p_value
    found, expected = om.Profile.of(y, p, weights), om.Profile.of(Y, P, WEIGHTS)
    assert found.unimodality_rate == expected.unimodality_rate
    assert_allclose(found.farthest.nearest, expected.farthest.nearest, 1e-5)
    found = om.calibrate(y, p, coverage=0.8, sample_weight=weights)
    expected = om.calibrate(Y, P, coverage=0.8, sample_weight=WEIGHTS)
    assert_allclose([found.tail, *found.map], [expected.tail, *expected.map], 1e-6, 1e-9)
    assert_like(om.interval(p, calibration=found), om.interval(P, calibration=found), p)
    assert_same_report(om.evaluate(y, p, calibration=found), om.evaluate(Y, P, calibration=found))


def test_reliability_and_a_comparison_of_models_are_those_of_the_cpu(put):
    y, p, weights, groups = map(put, (Y, P, WEIGHTS, GROUPS))
    found, expected = om.reliability(y, p, weights), om.reliability(Y, P, WEIGHTS)
    assert found.to_dict(flat=True) == pytest.approx(expected.to_dict(flat=True))
    assert_allclose(found.pit, expected.pit)
    models = {"flat": np.full(4, 0.25, "f4"), "own": P, "reversed": P[::-1].copy()}
    expected = om.compare_models(Y, models, GROUPS, sample_weight=WEIGHTS)
    for on_the_host in (), ("own",):
        moved = {name: x if name in on_the_host else put(x) for name, x in models.items()}
        found = om.compare_models(y, moved, groups, sample_weight=weights)
        for name in "own", "reversed":
            assert found[name].crps.difference == pytest.approx(
                expected[name].crps.difference, 1e-5
            )
            assert found[name].mae.low == pytest.approx(expected[name].mae.low)


@pytest.mark.parametrize("rows", [slice(0, 1), slice(17, 18), slice(3, 21)])
def test_rows_come_to_the_host_in_the_order_of_the_pixels(put, rows):
    images = put(P.reshape(2, 15, 20, 4).transpose(0, 3, 1, 2).copy())
    source = _intake.open_matrix(images, 1).read(290, 600)
    assert_array_equal(source.on_host(rows), P[290:][rows], strict=True)


def changed(array, row, value):
    array = array.copy()
    array[row::70] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "keywords"),
    [
        ((Y, changed(P, 300, [0.5, 0.6, 0, 0])), {}),
        ((Y, changed(P, 599, [0.5, np.nan, 0, 0])), {}),
        ((Y, changed(P, 2, [0.5, np.inf, -np.inf, 0])), {"nan_policy": "propagate"}),
        ((Y, changed(P, 7, np.inf).T.copy()), {"axis": 0, "kind": "logits"}),
        ((Y, (P * 100).astype("i2")), {}),
        ((changed(Y, 257, 4), changed(P, 258, 0)), {}),
        ((Y + 1, P), {}),
        ((changed(Y.astype("f4"), 3, np.nan), P), {}),
        ((Y, P, changed(WEIGHTS, 400, -1.5)), {}),
        ((Y, P.cumsum(axis=1)), {"kind": "cdf"}),
        ((np.eye(4, dtype="f4")[Y], P), {}),
        ((Y, np.eye(4, dtype="f4")[Y]), {"classes": [3, 2, 1, 0]}),
    ],
)
def test_errors_are_those_of_the_cpu(put, arguments, keywords):
    messages = []
    for given in arguments, map(put, arguments):
        with pytest.raises(ValueError, match=r"\w") as error:
            om.evaluate(*given, **keywords)
        messages.append(str(error.value))
    assert messages[0] == messages[1]


@writable
def test_out_may_be_a_view_on_the_device_or_an_array_on_the_host(put):
    whole = put(np.zeros((2, 301, 2, 3), np.int8))
    out = whole[:, 1:, :, 1]
    assert om.quantile(put(P.reshape(2, 300, 4)), [0.2, 0.8], classes=[5, 6, 7, 8], out=out) is out
    expected = np.zeros(whole.shape)
    expected[:, 1:, :, 1] = om.quantile(P, [0.2, 0.8]).reshape(2, 300, 2) + 5
    assert_array_equal(fetched(whole), expected)
    out = np.zeros(1200, np.float32)[::-2]
    assert_allclose(om.crps(Y, put(P), out=out), om.crps(Y, P), 1e-5)


@writable
def test_an_out_that_cannot_take_the_result_is_refused(put):
    both, y = put(np.c_[P, P[:, 0]]), put(Y)
    p = both[:, :4]
    assert_like(om.mean(p, out=both[:, 4]), om.mean(P), p)
    for call, words in [
        (partial(om.mean, p, out=both[:, 3]), "overlaps the input"),
        (partial(om.mean, p, out=both[1:, 4]), r"shape \(599,\)"),
        (partial(om.mean, p, out=y), "dtype int32"),
        (partial(om.mean, p, out=[0] * 600), "or one of proba's library"),
        (partial(om.mean, P, out=both[:, 4]), "plain NumPy array, not"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            call()


@with_torch
def test_torch_gradients_are_neither_needed_nor_silently_spoilt(put):
    logits = put(P).log().bfloat16().requires_grad_()
    expected = om.crps(Y, fetched(logits).astype("f4"), kind="logits")
    assert_like(om.crps(Y, logits, kind="logits"), expected, logits)
    with pytest.raises(om.RowError, match="look like log-probabilities"):
        om.crps(Y, logits)
    with pytest.raises(ValueError, match="read-only"):
        om.mean(put(P), out=put(WEIGHTS).requires_grad_())
    with pytest.raises(ValueError, match="overlaps itself"):
        om.mean(put(P), out=put(WEIGHTS)[:1].expand(600))
    saved = put(WEIGHTS)
    loss = (logits[:, 0] * saved).sum()
    om.mean(put(P), out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        assert_like(om.mean(put(P), out=put(WEIGHTS)), om.mean(P), saved)


@with_torch
def test_what_the_device_cannot_read_is_refused(put):
    for x, words in [
        (put(P).to_sparse(), "dense copy"),
        (put(P).to(torch.complex64), "real numbers"),
        (put(P).to(torch.float8_e5m2), "16 bits or more"),
    ]:
        with pytest.raises(TypeError, match=words):
            om.ord_map(x)


def test_only_the_input_chooses_this_backend(put, monkeypatch):
    monkeypatch.setenv("ORDMAP_BACKEND", "numpy")
    assert_like(om.ord_map(put(P)), om.ord_map(P), om.ord_map(put(P), backend="cuda"))
    with pytest.raises(ValueError, match="move proba to the CPU"):
        om.ord_map(put(P), backend="numpy")
    with pytest.raises(ValueError, match="chosen by itself for proba on a GPU"):
        om.ord_map(P, backend="cuda")


def test_a_report_takes_one_launch_and_moves_only_totals(monkeypatch):
    given = [torch.tensor(np.concatenate([x] * 9)) for x in (Y, P, WEIGHTS, GROUPS)]
    monkeypatch.delattr(Torch, "to_host")
    with on_host() as gpu:
        om.evaluate(*given)
        gpu.launches = gpu.uploaded = gpu.downloaded = 0
        om.evaluate(*given)
    assert gpu.launches == 1
    assert gpu.uploaded + gpu.downloaded < len(given[0]) / 2


def test_no_memory_of_the_library_is_relied_on_after_a_call(put, monkeypatch):
    """JAX lets a program delete every live array, and then hands their memory out again."""
    taken, allocate = [], Library.allocate

    def recorded(place, size):
        owner, address = allocate(place, size)
        taken.append((place, owner, address, size))
        return owner, address

    monkeypatch.setattr(Library, "allocate", recorded)
    recall._kept.clear()
    om.quantile(put(P), 0.7)
    assert taken
    for place, _, address, size in taken:
        with (gpu := cuda.gpu(place.device)).current():
            gpu.clear(address, size, place.stream)
    assert_like(om.quantile(put(P), 0.7), om.quantile(P, 0.7), put(P))


def test_a_kernel_starts_on_its_own_device_though_allocating_left_another_current(monkeypatch):
    events, allocate = [], Library.allocate

    def wandering(place, size):
        events.append("elsewhere")
        return allocate(place, size)

    monkeypatch.setattr(Library, "allocate", wandering)
    with on_host() as gpu:
        monkeypatch.setattr(gpu, "make_current", lambda: events.append("back"))
        om.crps(Y, torch.tensor(P))
    assert events[:2] == ["elsewhere", "back"]
    assert events == events[:2] * (len(events) // 2)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, f"{cuda.__name__}.driver", raising=False)
    monkeypatch.setitem(sys.modules, "cuda.core", None)
    with pytest.raises(ModuleNotFoundError, match="'cuda' extra"):
        cuda.gpu.__wrapped__(0)


@pytest.mark.gpu
def test_work_waits_for_the_callers_stream():
    p = mover("torch")(P)
    om.ord_map(p)
    with torch.cuda.stream(torch.cuda.Stream()):
        late, square = torch.zeros_like(p), torch.ones(8192, 8192, device="cuda")
        for _ in range(10):
            square @ square
        assert_like(om.ord_map(late.add_(p)), om.ord_map(P), p)


@pytest.mark.gpu
def test_work_runs_on_the_inputs_device_and_leaves_the_current_one():
    p = mover("torch")(P)
    if torch.cuda.device_count() < 2:
        pytest.skip("needs two GPUs")
    other = p.to("cuda:1")
    assert_like(om.crps(mover("torch")(Y), other), om.crps(Y, P), other)
    assert torch.cuda.current_device() == 0


@pytest.mark.gpu
def test_more_than_two_billion_rows_are_counted_exactly():
    rows = 2**31 + 5
    x = mover("torch")(np.array([[0.25, 0.75]], "f2"))
    if torch.cuda.mem_get_info()[0] < 6 * rows:
        pytest.skip("needs 13 GB on the GPU")
    x = x.repeat(rows, 1)
    x[-1] = x[-1].flip(0)
    report = om.evaluate(torch.ones(rows, dtype=torch.int8, device="cuda"), x)
    assert report.ord_map.confusion.tolist() == [[0, 0], [1, rows - 1]]
    x[-2] = 1
    with pytest.raises(om.RowError, match=f"row {rows - 2}"):
        om.evaluate(None, x)


@with_torch
def test_a_result_too_large_for_the_device_says_so(put):
    with pytest.raises(RuntimeError, match="memory"):
        om.ord_map(put(P[:1]).expand(1 << 50, 4))


@pytest.mark.parametrize(("handle", "code"), [(0, 1), (2, 2), (4096, 4096)])
def test_dlpack_is_asked_for_the_default_stream_by_its_own_code(handle, code):
    pytest.importorskip("cuda.core")
    asked = []

    class Exporter:
        shape = P.shape

        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream=None, **options):
            asked.append(stream)
            return P.__dlpack__(**options)

    cupy = SimpleNamespace(cuda=SimpleNamespace(Device=nullcontext))
    address, _ = CuPy(0, handle, cupy, None).memory(Exporter())
    assert (address, asked) == (P.ctypes.data, [code])
