"""Parquet."""

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from ordmap_fast.cli.formats.part import (
    BATCH_BYTES,
    Batches,
    Part,
    Request,
    rows_per_batch,
    without_views,
)

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
SCHEMAS = (SPARK_SCHEMA, b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
"""Lists of the columns that other programs trust over the file: they would hide added columns."""


def open_part(path: Path) -> Part:
    def read(request: Request) -> Batches:
        with pa.OSFile(str(path)) as source:
            file = _open(source)
            names = [name for name in request.all if name in schema.names]
            if not file.metadata.num_rows:
                return
            # The sizes in the footer are those before decoding, which can be far smaller.
            sample = next(file.iter_batches(256, columns=names, use_threads=False))
            rows, done = rows_per_batch(len(sample), sample.nbytes), 0
            for batch in file.iter_batches(rows, columns=names, use_threads=False):
                done += len(batch)
                yield batch, done / file.metadata.num_rows

    with pa.OSFile(str(path)) as source:
        schema = _open(source).schema_arrow
    metadata = {key: text for key, text in (schema.metadata or {}).items() if key not in SCHEMAS}
    return Part(path, schema.with_metadata(metadata), read)


def _open(source: pa.NativeFile) -> pq.ParquetFile:
    footer = pq.read_metadata(source)
    return pq.ParquetFile(
        source,
        metadata=footer,
        # A buffer keeps a huge row group from being loaded at once.
        buffer_size=1 << 18,
        pre_buffer=False,
        page_checksum_verification=True,
        # Spark's times are microseconds. Read as nanoseconds, the year 9999 would wrap around.
        coerce_int96_timestamp_unit="us" if SPARK_SCHEMA in (footer.metadata or {}) else "ns",
    )


def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    schema = pa.schema([f.with_type(without_views(f.type)) for f in schema], schema.metadata)
    # Building a dictionary of numbers that rarely repeat would take most of the time.
    repetitive = [field.name for field in schema if not pa.types.is_primitive(field.type)]
    with pq.ParquetWriter(
        file, schema, use_dictionary=repetitive, write_batch_size=1 << 14
    ) as writer:
        group, size = [], 0
        for batch in batches:
            group.append(batch if batch.schema == schema else batch.cast(schema))
            size += batch.nbytes
            if size >= BATCH_BYTES // 2:
                writer.write_table(pa.Table.from_batches(group))
                group, size = [], 0
        if group:
            writer.write_table(pa.Table.from_batches(group))
