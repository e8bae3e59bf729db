"""Parquet."""

from base64 import b64decode
from collections.abc import Iterable, Iterator
from functools import partial
from inspect import signature
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from . import int96, parquet_batches, spark_schema
from .batch_size import batch_bytes
from .part import Batches, Part, ReadRequest, size_of, without_views
from .write_behind import write_behind

SAMPLE_ROWS = 4096
WRITING = {"write_batch_size": 1 << 14}
if "max_rows_per_page" in signature(pq.ParquetWriter).parameters:
    WRITING["max_rows_per_page"] = 1 << 17  # Pages of 1 MB, as in versions without this limit.
SCHEMAS = (b"parquet.avro.schema", b"avro.schema", b"iceberg.schema")
"""Lists of the columns that other programs trust over the file: they would hide added columns."""


def open_part(path: Path) -> Part:
    def read(request: ReadRequest) -> Batches:
        with pa.OSFile(str(path)) as source:
            names, done = [name for name in request.all if name in schema.names], 0
            footer = pq.read_metadata(source)
            open_file, coded = partial(_open, source, footer), request.keys & texts
            batches = parquet_batches.read(partial(open_file, times.unit), names, coded)
            if times.needs_mending:
                fine = parquet_batches.read(partial(open_file, "ns"), names, coded)
                batches = map(int96.mended, batches, fine)
            for batch in batches:
                done += len(batch)
                yield batch, done / footer.num_rows

    with pa.OSFile(str(path)) as source:
        footer = pq.read_metadata(source)
        files = {unit: _open(source, footer, unit) for unit in ("us", "ns")}
        pairs = zip(files["us"].schema_arrow, files["ns"].schema_arrow, strict=True)
        instants = [coarse.name for coarse, fine in pairs if coarse.type != fine.type]
        times = int96.reading(files["us"], files["ns"], instants)
        schema = spark_schema.with_instants(files[times.unit].schema_arrow, instants)
    texts = _text_columns(schema)
    metadata = {key: text for key, text in (schema.metadata or {}).items() if key not in SCHEMAS}
    return Part(path, schema.with_metadata(metadata), read, lost_orders=_lost_orders(footer))


def _text_columns(schema: pa.Schema) -> set[str]:
    return {field.name for field in schema if field.type in (pa.string(), pa.large_string())}


def _lost_orders(footer: pq.FileMetaData) -> frozenset[str]:
    """The order of categories is that of a dictionary page, and is written only for text."""
    saved = (footer.metadata or {}).get(b"ARROW:schema")
    fields = pa.ipc.read_schema(pa.py_buffer(b64decode(saved))) if saved else []
    ordered = {field.name for field in fields if getattr(field.type, "ordered", False)}
    groups = map(footer.row_group, range(footer.num_row_groups if ordered else 0))
    return frozenset(
        chunk.path_in_schema
        for group in groups
        for chunk in map(group.column, range(footer.num_columns if group.num_rows else 0))
        if chunk.path_in_schema in ordered
        and not (chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page)
    )


def _open(
    source: pa.NativeFile, footer: pq.FileMetaData, int96_unit: str, **options: Any
) -> pq.ParquetFile:
    return pq.ParquetFile(
        source,
        metadata=footer,
        # A buffer keeps a huge row group from being loaded at once. Pages bypass a small one.
        buffer_size=1 << 16,
        pre_buffer=False,
        page_checksum_verification=True,
        coerce_int96_timestamp_unit=int96_unit,
        **options,
    )


def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    schema = pa.schema([f.with_type(without_views(f.type)) for f in schema], schema.metadata)
    groups = _row_groups(batches, schema)
    first = next(groups)
    options = _encodings(first.slice(0, SAMPLE_ROWS)) | WRITING
    with write_behind(file) as sink, pq.ParquetWriter(sink, schema, **options) as writer:
        writer.write_table(first)
        del first
        for group in groups:
            writer.write_table(group)


def _row_groups(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.Table]:
    group, size = [], 0
    for batch in batches:
        group.append(batch if batch.schema == schema else batch.cast(schema))
        size += size_of(batch)
        if size >= batch_bytes() // 2:
            yield pa.Table.from_batches(group)
            group, size = [], 0
    if group:
        yield pa.Table.from_batches(group)


def _encodings(sample: pa.Table) -> dict[str, Any]:
    """For each column, a dictionary and Snappy only where they shrink the sample.

    On probabilities at full precision they save nothing, and take most of the time. Delta encoding
    would be faster for integers, but fastparquet reads it as other numbers.
    """

    def chunks(**options: Any) -> list[pq.ColumnChunkMetaData]:
        footers: list[pq.FileMetaData] = []
        pq.write_table(sample, pa.MockOutputStream(), metadata_collector=footers, **options)
        return list(map(footers[0].row_group(0).column, range(footers[0].num_columns)))

    if len(sample) < SAMPLE_ROWS:
        return {}
    coded, compression = [], {}
    texts = _text_columns(sample.schema)
    for plain, listed in zip(chunks(use_dictionary=False), chunks(), strict=True):
        path, enough = plain.path_in_schema, 0.9 * plain.total_uncompressed_size
        # Categories always get one, since that is where their order is kept.
        may_be_categories = plain.physical_type == "BYTE_ARRAY" and path not in texts
        if may_be_categories or listed.total_uncompressed_size < enough:
            coded.append(path)
        is_random = (
            plain.physical_type in ("FLOAT", "DOUBLE") and plain.total_compressed_size > enough
        )
        compression[path] = "none" if is_random else "snappy"
    return {"use_dictionary": coded, "compression": compression}
