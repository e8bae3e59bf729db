"""Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ordmap_fast.cli.formats.part import BATCH_BYTES, Batches, Part, rows_per_batch


def open_part(path: Path) -> Part:
    def read(names: list[str]) -> Batches:
        # A buffer keeps a huge row group from being loaded at once.
        with pa.OSFile(str(path)) as source:
            file = pq.ParquetFile(
                source, buffer_size=1 << 18, pre_buffer=False, page_checksum_verification=True
            )
            if not file.metadata.num_rows:
                return
            # The sizes in the footer are those before decoding, which can be far smaller.
            sample = next(file.iter_batches(256, columns=names, use_threads=False))
            rows, done = rows_per_batch(len(sample), sample.nbytes), 0
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                done += len(batch)
                yield batch, done / file.metadata.num_rows

    with pa.OSFile(str(path)) as source:
        return Part(path, pq.read_schema(source), read)


def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    # Building a dictionary of numbers that rarely repeat would take most of the time.
    repetitive = [field.name for field in schema if not pa.types.is_primitive(field.type)]
    with pq.ParquetWriter(
        file, schema, use_dictionary=repetitive, write_batch_size=1 << 14
    ) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= BATCH_BYTES // 2:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
