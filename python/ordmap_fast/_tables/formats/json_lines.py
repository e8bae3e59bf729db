"""JSON Lines: an object for each row."""

import gzip
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.json

from .batch_size import batch_bytes
from .part import Batches, Opener, Part, ReadRequest

IN_A_STREAM = "in a stream, the first lines settle the keys and their types: save it as a file"


def open_part(path: Path, compressed: bool) -> Part:
    """A key or a fraction may first come in any line, so all are read for the schema."""

    def blocks(is_final: bool = False) -> Iterator[tuple[int, bytes, float]]:
        size = path.stat().st_size
        with path.open("rb") as file:
            try:
                for line, block in _blocks(gzip.GzipFile(fileobj=file) if compressed else file):
                    yield line, block, file.tell() / size
            except zlib.error as error:
                raise ValueError(f"the compressed data is damaged ({error})") from error

    return _part(path, blocks, _schema(blocks()), "ignore")


def open_stream(path: Path, open_bytes: Opener) -> Part:
    def blocks(is_final: bool = False) -> Iterator[tuple[int, bytes, float]]:
        return ((line, block, 0.0) for line, block in _blocks(open_bytes(is_final)))

    return _part(path, blocks, _schema(islice(blocks(), 1)), "error")


def _part(path: Path, blocks: Callable[[bool], Iterator], schema: pa.Schema, others: str) -> Part:
    def read(request: ReadRequest) -> Batches:
        wanted = [field for field in schema if others == "error" or field.name in request.all]
        options = pa.json.ParseOptions(pa.schema(wanted or [schema[0]]), None, others)
        for line, block, share in blocks(request.is_final):
            for batch in _parsed(line, block, options, IN_A_STREAM).to_batches():
                yield batch, share

    return Part(path, schema, read, omits_keys=True)


def _blocks(file: BinaryIO | gzip.GzipFile) -> Iterator[tuple[int, bytes]]:
    """Whole lines, after the number of the first."""
    line = 1
    while block := file.read(batch_bytes() // 4) + file.readline():
        if not block.isspace():
            yield line, block
        line += block.count(b"\n")


def _parsed(line: int, block: bytes, options: pa.json.ParseOptions | None, cure: str) -> pa.Table:
    reading = pa.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
    try:
        return pa.json.read_json(pa.BufferReader(block), reading, options)
    except pa.ArrowInvalid as error:
        raise ValueError(f"{error} (row 0 is line {line}); {cure}") from error


def _schema(blocks: Iterable[tuple[int, bytes, float]]) -> pa.Schema:
    cure = "each line must be one JSON object, and each key keep its type"
    schemas = [
        pa.schema(_as_typed(pa.struct(_parsed(line, block, None, cure).schema)))
        for line, block, _ in blocks
    ]
    if not any(schemas):
        raise ValueError("the file is empty")
    return pa.unify_schemas(schemas, promote_options="permissive")


def _as_typed(dtype: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for a time, which would be written otherwise."""
    if pa.types.is_struct(dtype):
        return pa.struct({field.name: _as_typed(field.type) for field in dtype})
    if pa.types.is_list(dtype):
        return pa.list_(_as_typed(dtype.value_type))
    return pa.string() if pa.types.is_timestamp(dtype) else dtype


def write(
    file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch], compressed: bool
) -> None:
    from .printable import pl, printable  # Polars is slow to import.

    with ExitStack() as stack:
        sink = stack.enter_context(gzip.GzipFile("", "wb", 4, file, 0)) if compressed else file
        for batch in filter(len, batches):
            try:
                sink.write(pl.DataFrame(printable(batch, "JSON")).write_ndjson().encode())
            except pl.exceptions.PolarsError as error:
                raise ValueError(str(error)) from error
