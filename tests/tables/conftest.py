import io
from itertools import count, pairwise

import dask.dataframe as dd
import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.dataset
import pyarrow.feather
import pyarrow.parquet as pq
import pytest

WRITERS = {
    "parquet": pq.write_table,
    "csv": pa.csv.write_csv,
    "jsonl": lambda table, path: pl.DataFrame(table).write_ndjson(path),
    "arrow": pa.feather.write_feather,
}


def as_bytes(table):
    file = io.BytesIO()
    pa.csv.write_csv(table, file)
    return io.BytesIO(file.getvalue())


def dask_frame(parts):
    frames = [part.to_pandas() for part in parts]
    return dd.from_map(pd.DataFrame.copy, frames, meta=frames[0][:0], enforce_metadata=False)


IN_MEMORY = {
    "open file": lambda parts: as_bytes(pa.concat_tables(parts)),
    "pandas": lambda parts: pa.concat_tables(parts).to_pandas(),
    "polars": lambda parts: pl.concat(map(pl.DataFrame, parts), rechunk=False),
    "lazy polars": lambda parts: pl.concat(map(pl.DataFrame, parts)).lazy(),
    "arrow table": pa.concat_tables,
    "dataset": lambda parts: pa.dataset.dataset(pa.concat_tables(parts)),
    "reader": lambda parts: pa.concat_tables(parts).to_reader(),
    "duckdb": lambda parts: duckdb.connect().from_arrow(pa.concat_tables(parts)),
    "list": list,
    "generator": lambda parts: (part.to_pandas() for part in parts),
    "dask": dask_frame,
}


class Sources:
    """Gives a table, cut at some rows, as each kind of source that `scan` takes."""

    FILES = tuple(WRITERS)
    ALL = (*WRITERS, *IN_MEMORY)

    def __init__(self, folder):
        self._folder, self._numbers = folder, count()

    def __call__(self, name, table, cuts=()):
        parts = [table[a:b] for a, b in pairwise([0, *cuts, len(table)])]
        if name in IN_MEMORY:
            return IN_MEMORY[name](parts)
        folder = self._folder / f"parts{next(self._numbers)}.{name}"
        folder.mkdir()
        for number, part in enumerate(parts):
            WRITERS[name](part, folder / f"{number}.{name}")
        return folder


@pytest.fixture
def sources(tmp_path):
    return Sources(tmp_path)


@pytest.fixture(params=Sources.ALL)
def source_name(request):
    return request.param
