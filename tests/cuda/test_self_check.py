"""The check before a kernel's first use, tried against headers that are broken on purpose."""

import shutil

import numpy as np
import pytest
import torch

import ordmap_fast as om
from ordmap_fast._backends import cuda
from ordmap_fast._backends.cuda.source import HEADERS
from ordmap_fast._engine import recall
from tests.cuda import host
from tests.cuda.gpu import mover

# Each is right until a block goes on to further rows.
FAULTS = {
    "rows": ("staging.start(first + stride);", "staging.start(first);"),
    "labels": ("code = code_of(row + stride);", "code = code_of(row);"),
}


@pytest.fixture(params=FAULTS)
def broken_headers(request, tmp_path, monkeypatch):
    folder = shutil.copytree(HEADERS, tmp_path / "cpp")
    right, wrong = FAULTS[request.param]
    text = (folder / "cuda/sweep.hpp").read_text()
    assert text.count(right) == 1
    (folder / "cuda/sweep.hpp").write_text(text.replace(right, wrong))
    monkeypatch.setattr(cuda, "_trusted", {})
    recall._kept.clear()
    return folder


def assert_refused(put):
    with pytest.raises(RuntimeError, match="differs from the CPU"):
        om.crps(put(np.array([0])), put(np.full((1, 5), 0.2, "f4")))


def test_a_broken_prefetch_is_refused_however_many_blocks_would_fit(broken_headers, monkeypatch):
    monkeypatch.setattr(host, "HEADERS", broken_headers)
    monkeypatch.setattr(host, "built", host.built.__wrapped__)
    with host.on_host(constant=True) as gpu:
        monkeypatch.setattr(gpu, "processors", 132)
        assert_refused(torch.tensor)


@pytest.mark.gpu
def test_a_broken_prefetch_is_refused_on_a_gpu(broken_headers, tmp_path, monkeypatch):
    put = mover("torch")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr("ordmap_fast._backends.cuda.compiling.HEADERS", broken_headers)
    assert_refused(put)
