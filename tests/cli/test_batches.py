"""Every row comes out once, in its place and with its own scores, however many batches it takes."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

FORMATS = ["parquet", "csv", "csv.gz", "tsv", "jsonl", "jsonl.gz", "arrow", "arrows", "npy"]

pytestmark = pytest.mark.usefixtures("small_batches")


def assert_scored(scored, many):
    """The rows are copied, and their scores are those of the definitions."""
    cumulative = np.cumsum([many[f"p{k}"] for k in range(3)], axis=0).T
    reached = many["y"].to_numpy()[:, None] <= np.arange(3)
    assert scored.select(many.column_names).cast(many.schema).equals(many)
    np.testing.assert_array_equal(scored["ord_map"], (cumulative >= 0.5).argmax(axis=1))
    np.testing.assert_allclose(scored["crps"], ((cumulative - reached) ** 2).sum(axis=1))


@pytest.mark.parametrize("name", FORMATS)
def test_a_file_is_read_in_many_batches(run, save, load, many, name):
    save(many, f"in.{name}")
    run(f"score in.{name} --label y -o out.arrow")
    assert pa.ipc.open_file("out.arrow").num_record_batches >= 10
    assert_scored(load("out.arrow"), many)


@pytest.mark.parametrize("name", FORMATS)
def test_a_pipe_is_read_in_many_batches(run, save, load, many, name):
    save(many, f"in.{name}")
    run(f"score - --format {name} --label y -o out.arrow", Path(f"in.{name}").read_bytes())
    assert pa.ipc.open_file("out.arrow").num_record_batches >= 10
    assert_scored(load("out.arrow"), many)


@pytest.mark.parametrize("name", FORMATS)
def test_every_batch_is_written(run, save, load, many, name):
    save(many, "in.arrow")
    run(f"score in.arrow --label y -o out.{name}")
    assert_scored(load(f"out.{name}"), many)


@pytest.mark.parametrize("name", FORMATS)
def test_a_short_last_batch_is_read_and_written(run, save, load, many, name):
    for count in (1, 2, 171, 172, 190, 341):
        save(many[:count], f"in.{name}")
        run(f"score in.{name} --label y -o out.{name}")
        assert_scored(load(f"out.{name}"), many[:count])


def test_parquet_is_written_in_many_row_groups(run, save, many):
    save(many, "in.arrow")
    run("score in.arrow --label y -o out.parquet")
    assert pq.read_metadata("out.parquet").num_row_groups >= 10


@pytest.mark.parametrize("name", ["csv", "csv.gz", "jsonl", "parquet", "arrow"])
def test_every_batch_is_written_to_a_pipe(run, save, load, many, name):
    save(many, "in.arrow")
    line = f"score in.arrow --label y -o - --output-format {name}"
    command = [sys.executable, "-m", "ordmap_fast.cli", *line.split()]
    Path(f"out.{name}").write_bytes(subprocess.check_output(command))
    assert_scored(load(f"out.{name}"), many)


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("name", ["parquet", "csv", "jsonl", "arrow"])
def test_a_failure_of_the_last_write_is_reported(run, save, parity, monkeypatch, name):
    save(parity, "in.arrow")
    monkeypatch.delenv("ORDMAP_BATCH_BYTES")
    # Without a buffer, no later flush can fail in its place.
    command = [sys.executable, "-u", "-m", "ordmap_fast.cli", "score", "in.arrow", "-o", "-"]
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [*command, "--output-format", name], stdout=full, stderr=subprocess.PIPE, text=True
        )
    assert result.returncode == 1
    assert "No space left" in result.stderr


@pytest.mark.parametrize("size", ["0", "1 MB", "-5", "99999999999"])
def test_a_bad_batch_size_is_named(run, save, parity, monkeypatch, size):
    save(parity, "in.csv")
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", size)
    assert f"ORDMAP_BATCH_BYTES is {size!r}: unset it" in run.fails("evaluate in.csv")
    monkeypatch.delenv("ORDMAP_BATCH_BYTES")
    assert run.report("in.csv")["n"] == 3
