from functools import partial

import pytest
import torch

from bench import gpu
from tests.cuda.host import on_host


def test_the_rivals_compute_the_same_and_each_table_has_its_lines():
    bench = gpu.Bench("cpu", 4000, 1, lambda function, dynamic: function)
    y, p = bench.rows(7)
    with on_host():
        for ours, plain, _ in gpu.JOBS["ord_map"], gpu.JOBS["crps"]:
            torch.testing.assert_close(ours(y, p), plain(y, p))
            logits = partial(ours, kind="logits")
            torch.testing.assert_close(logits(y, p.log()), gpu.after_softmax(plain, y, p.log()))
        tables = bench.against_memory([5]), bench.from_logits([5]), bench.few_rows()
    assert [table.count("\n") - 1 for table in tables] == [4, 2, 2]


def test_without_a_gpu_the_benchmark_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(SystemExit, match="no NVIDIA GPU"):
        gpu.main()
