"""Arrow IPC, as a file (Feather 2) or as a stream."""

import mmap
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from .batch_size import rows_per_batch
from .part import (
    Batches,
    Opener,
    Part,
    ReadRequest,
    size_of,
    without_views,
)


def open_part(path: Path) -> Part:
    def read(request: ReadRequest) -> Batches:
        # One stored batch may be the whole file, so it is mapped, and its pages are given back.
        with path.open("rb") as file:
            pages = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        before = 0.0
        for stored, after in _open(pa.BufferReader(pages))[1]:
            stored.validate()
            rows = rows_per_batch(len(stored), size_of(stored))
            for start in range(0, len(stored), rows):
                share = before + (after - before) * min(1, (start + rows) / len(stored))
                yield stored.slice(start, rows), share
                if hasattr(pages, "madvise"):
                    pages.madvise(mmap.MADV_DONTNEED)
            before = after

    with pa.OSFile(str(path)) as source:
        return Part(path, _open(source)[0], read)


def open_stream(path: Path, open_bytes: Opener) -> Part:
    def read(request: ReadRequest) -> Batches:
        for stored in pa.ipc.open_stream(open_bytes(request.is_final)):
            stored.validate()
            rows = rows_per_batch(len(stored), size_of(stored))
            for start in range(0, len(stored), rows):
                yield stored.slice(start, rows), 0.0

    return Part(path, pa.ipc.open_stream(open_bytes(False)).schema, read)


def _open(source: pa.NativeFile) -> tuple[pa.Schema, Batches]:
    # Both layouts go by the suffix .arrow.
    is_file = source.read(6) == b"ARROW1"
    source.seek(0)
    if is_file:
        file = pa.ipc.open_file(source)
        count = file.num_record_batches
        return file.schema, ((file.get_batch(i), (i + 1) / count) for i in range(count))
    stream = pa.ipc.open_stream(source)
    return stream.schema, ((batch, source.tell() / source.size()) for batch in stream)


def write_stream(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    with pa.ipc.new_stream(file, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)


def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    options = pa.ipc.IpcWriteOptions(emit_dictionary_deltas=True)
    with pa.ipc.new_file(file, schema, options=options) as writer:
        for batch in _with_growing_dictionaries(batches):
            writer.write_batch(batch)


def _with_growing_dictionaries(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The file layout lets a column's dictionary grow from batch to batch, but not change."""
    seen: dict[int, pa.Array] = {}
    for batch in batches:
        columns = batch.columns
        for i, column in enumerate(columns):
            if not pa.types.is_dictionary(column.type):
                continue
            values = column.dictionary
            if not seen.setdefault(i, values).equals(values):
                seen[i] = pa.concat_arrays([seen[i], values]).unique()
                plain = without_views(values.type)
                indices = pc.index_in(values.cast(plain), seen[i].cast(plain)).take(column.indices)
                columns[i] = pa.DictionaryArray.from_arrays(
                    indices.cast(column.type.index_type), seen[i], ordered=column.type.ordered
                )
        yield pa.RecordBatch.from_arrays(columns, schema=batch.schema)
