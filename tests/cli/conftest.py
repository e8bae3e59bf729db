import json
import shlex
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.json
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from ordmap_fast.cli.commands import ordmap

STORED_ROWS = 170
"""The rows in each row group or stored batch of a saved file."""


class Command:
    """`ordmap`, run in this process."""

    def __call__(self, line, stdin=None):
        result = self.attempt(line, stdin)
        assert result.exit_code == 0, result.output
        return result

    def fails(self, line, stdin=None):
        """The message. A traceback would be an exception here."""
        result = self.attempt(line, stdin)
        assert result.exit_code != 0
        assert result.stdout == ""
        return result.stderr

    def report(self, line):
        return json.loads(self(f"evaluate {line} --json").stdout, parse_constant=pytest.fail)

    def attempt(self, line, stdin=None):
        return CliRunner().invoke(ordmap, shlex.split(line), stdin, catch_exceptions=False)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    return Command()


@pytest.fixture
def small_batches(monkeypatch):
    """Make a few hundred rows a large file."""
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "2000")


@pytest.fixture
def parity():
    """Three rows whose scores are known by hand, and from other libraries."""
    rows = [
        [0.125, 0.25, 0.5, 0.125],
        [0.375, 0.125, 0.0625, 0.4375],
        [0.0625, 0.3125, 0.25, 0.375],
    ]
    return pa.table({"y": [2, 0, 3]} | {f"p{k}": p for k, p in enumerate(np.transpose(rows))})


@pytest.fixture
def many():
    """Five hundred rows of three classes."""
    rng = np.random.default_rng(0)
    proba = rng.dirichlet(np.ones(3), 500)
    others = {"id": np.arange(500), "fold": np.arange(500) % 12, "y": rng.integers(3, size=500)}
    return pa.table(others | {f"p{k}": column for k, column in enumerate(proba.T)})


@pytest.fixture
def save():
    """Write a table in the format that the name tells, without the code under test."""

    def save(table, name):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".parquet":
            pq.write_table(table, path, row_group_size=STORED_ROWS)
        elif path.suffix == ".npy":
            np.save(path, pl.DataFrame(table).to_numpy(structured=True))
        elif path.suffix in (".arrow", ".arrows"):
            new = pa.ipc.new_file if path.suffix == ".arrow" else pa.ipc.new_stream
            with new(path, table.schema) as writer:
                writer.write_table(table, STORED_ROWS)
        else:
            text = pl.DataFrame(table).write_csv(separator="\t" if ".tsv" in name else ",")
            text = pl.DataFrame(table).write_ndjson() if ".json" in name else text
            with pa.output_stream(path) as file:
                file.write(text.encode())

    return save


@pytest.fixture
def load():
    """Read a table, without the code under test."""

    def load(name):
        if name.endswith(".parquet"):
            return pq.read_table(name)
        if name.endswith(".npy"):
            records = np.load(name)
            return pa.table({field: records[field] for field in records.dtype.names})
        if ".json" in name:
            return pa.json.read_json(name)
        if ".arrow" in name:
            return (pa.ipc.open_stream if name.endswith("s") else pa.ipc.open_file)(name).read_all()
        options = pa.csv.ParseOptions(
            delimiter="\t" if ".tsv" in name else ",", newlines_in_values=True
        )
        return pa.csv.read_csv(name, parse_options=options)

    return load
