"""What NVRTC makes of the kernels, which needs no GPU."""

import io
import re
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import ordmap_fast as om
from ordmap_fast._backends import cuda
from ordmap_fast._backends.cuda.source import source_of
from ordmap_fast._engine.sweep import Sweep
from tests.cuda.host import on_host
from tests.cuda.test_kernel import STATISTICS, labelled_rows, step_of
from tests.kernels import oracles

pytest.importorskip("cuda.core")
from ordmap_fast._backends.cuda import compiling

ARCHITECTURES = ["sm_75", "sm_90"]


class Designed(Exception):
    pass


def source_for(call):
    """Return the text of the first kernel that `call` needs."""

    def loaded(design):
        raise Designed(source_of(design))

    with on_host(numpy=True) as gpu, pytest.MonkeyPatch.context() as patch:
        patch.setattr(gpu, "loaded", loaded)
        patch.setattr(cuda, "_trusted", {})
        with pytest.raises(Designed) as designed:
            call()
    return str(designed.value)


def bytes_outside_registers(call, architecture):
    log = io.StringIO()
    assert compiling.compiled(source_for(call), architecture, log).startswith(b"\x7fELF")
    assert "warning" not in log.getvalue()
    sizes = re.findall(r"(\d+) bytes (?:stack frame|spill)", log.getvalue())
    assert sizes
    return sum(map(int, sizes))


def of(function, classes, dtype="float32", kind="proba", **keywords):
    y, x = np.zeros(9, int), oracles.as_kind(np.full((9, classes), 1 / classes), kind)
    labels = [y] if function in (om.crps, om.log_loss, om.evaluate, om.reliability) else []
    return partial(function, *labels, x.astype(dtype), kind=kind, **keywords)


SHORT = {
    "ord_map-5": of(om.ord_map, 5),
    "ord_map-16-half-logits": of(om.ord_map, 16, "float16", "logits"),
    "ord_map-100": of(om.ord_map, 100),
    "crps-10-double": of(om.crps, 10, "float64"),
    "crps-16-logits": of(om.crps, 16, kind="logits", columns=np.roll(range(16), 1)),
    "crps-100": of(om.crps, 100),
    "deviation-10": of(om.unimodality_deviation, 10),
    "deviation-16": of(om.unimodality_deviation, 16),
    "evaluate-5": of(om.evaluate, 5),
    "evaluate-10-groups": of(om.evaluate, 10, by=np.arange(9) % 2, sample_weight=np.ones(9)),
    "evaluate-10-logits": of(om.evaluate, 10, kind="logits", ignore_label=-100),
    "images": partial(om.ord_map, np.ones((2, 5, 4, 4), "f4"), kind="logits", axis=1),
    **{kind: of(om.log_loss, 8, kind=kind) for kind in ("cdf", "survival", "coral", "corn")},
    "weights": of(om.to_proba, 8, "int32", "weights"),
}
LONG = {
    "repair": of(om.crps, 5, kind="coral", repair=True),
    "reliability-12": of(om.reliability, 12),
    "evaluate-100": of(om.evaluate, 100),
    "projection-65536": of(om.project_unimodal, 65_536),
}


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("name", SHORT)
def test_short_rows_stay_in_registers(name, architecture):
    assert bytes_outside_registers(SHORT[name], architecture) == 0


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("name", LONG)
def test_long_rows_need_little_local_memory(name, architecture):
    """The driver sets it aside for as many threads as the GPU could hold."""
    assert bytes_outside_registers(LONG[name], architecture) <= 2048


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_every_statistic_compiles_after_a_calibration(architecture):
    def request(context):
        return context.plan(step_of(context, each) for each in STATISTICS)

    def call():
        sweep = Sweep(request, (), y, x, {"calibration": calibration})
        sweep.fill_all(sweep.new_outs(len(y)))

    y, x = labelled_rows(5)
    calibration = om.calibrate(y, x)
    assert bytes_outside_registers(call, architecture) <= 2048


@pytest.fixture
def compilations(tmp_path, monkeypatch):
    made = []
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(compiling, "compiled", lambda *given: made.append(given) or b"\x7fELF")
    return made


def load(source, architecture="sm_90", passes=True):
    with suppress(ArithmeticError), compiling.on_trial(source, architecture) as cubin:
        assert cubin == b"\x7fELF"
        if not passes:
            raise ArithmeticError


def test_a_kernel_is_kept_on_disk_once_it_has_passed(compilations, monkeypatch):
    for passes in False, True, True:
        load("a", passes=passes)
    assert len(compilations) == 2
    load("b"), load("a", "sm_75")
    monkeypatch.setattr(compiling, "_headers_digest", lambda: b"of another release")
    load("a")
    assert len(compilations) == 5


def test_a_cache_that_cannot_be_written_only_costs_time(compilations, tmp_path):
    (tmp_path / "cache").write_text("a file, where a folder would be")
    load("a"), load("a")
    assert len(compilations) == 2


def test_a_gpu_or_driver_that_nvrtc_cannot_serve_is_named_with_a_cure():
    compiling.check_compiler(90, 99)
    for capability, driver_major, words in [
        (90, 11, "too new for this NVIDIA driver, which is for CUDA 11.*'cuda12'"),
        (30, 99, "compute capability 3.0: install the extra 'cuda12'"),
        (990, 99, "compute capability 99.0: update NVRTC"),
    ]:
        with pytest.raises(RuntimeError, match=words):
            compiling.check_compiler(capability, driver_major)


def test_a_missing_nvrtc_is_named_with_the_extra_that_has_it(monkeypatch):
    def missing():
        raise RuntimeError("libnvrtc.so.13: no such file")

    monkeypatch.setattr(compiling.nvrtc, "nvrtcVersion", missing)
    with pytest.raises(RuntimeError, match=r"cannot load NVRTC.*'cuda12'.*no such file"):
        compiling.check_compiler(90, 13)


def test_a_missing_driver_or_device_is_named():
    with pytest.raises(RuntimeError, match=r"(?s)cannot use GPU 999.*NVIDIA driver"):
        cuda.gpu(999)
