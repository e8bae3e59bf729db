"""Batches of a Parquet file that fit in memory. A few stored bytes can stand for gigabytes."""

from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import accumulate, chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .batch_size import rows_per_batch
from .part import leaves_of, size_of

WIDTHS = {"BOOLEAN": 1, "INT32": 4, "FLOAT": 4, "BYTE_ARRAY": 4}
"""Bytes for each value, where that is not 8. Those of a text come on top."""
HEADROOM = 4
"""How many times too large a batch is if all its texts are the longest, which they seldom are."""
UNKNOWN_TEXT_BYTES = 16 << 10
"""Assumed where the length of the longest text cannot be had without decoding them all."""


def read(
    open_file: Callable[..., pq.ParquetFile], names: list[str], coded: Collection[str]
) -> Iterator[pa.RecordBatch]:
    """The named columns, the `coded` as categories. `open_file` takes `ParquetFile`'s keywords."""
    file = open_file(read_dictionary=coded)
    paths = [file.schema.column(i).path for i in range(file.metadata.num_columns)]
    wanted = set(names)
    leaves = [
        i
        for i, path in enumerate(paths)
        if not wanted.isdisjoint(accumulate(path.split("."), "{}.{}".format))
    ]
    undecoded = open_file(read_dictionary=leaves)
    sizes = (_size(undecoded, group, leaves, coded) for group in range(file.num_row_groups))
    runs = (file.iter_batches(n, groups, names, use_threads=False) for groups, n in _runs(sizes))
    return _joined(chain.from_iterable(runs))


def _runs(sizes: Iterable[tuple[int, int]]) -> Iterator[tuple[list[int], int]]:
    """Row groups that together make one batch, or one that makes several; and a batch's rows."""
    groups: list[int] = []
    rows = size = 0
    for group, (more_rows, more_size) in enumerate(sizes):
        if rows and rows_per_batch(rows + more_rows, size + more_size) < rows + more_rows:
            yield groups, rows_per_batch(rows, size)
            groups, rows, size = [], 0, 0
        groups.append(group)
        rows, size = rows + more_rows, size + more_size
    if rows:
        yield groups, rows_per_batch(rows, size)


def _size(
    undecoded: pq.ParquetFile, group: int, leaves: list[int], coded: Collection[str]
) -> tuple[int, int]:
    """The rows of a row group, and the bytes to allow for them."""
    footer, size = undecoded.metadata.row_group(group), 0
    for leaf in leaves if footer.num_rows else []:
        chunk = footer.column(leaf)
        width = undecoded.schema.column(leaf).length
        size += chunk.num_values * max(width, WIDTHS.get(chunk.physical_type, 8))
        if chunk.path_in_schema in coded:
            size += chunk.total_uncompressed_size
        elif chunk.physical_type == "BYTE_ARRAY":
            repeated = chunk.num_values * _longest_repeated(undecoded, group, chunk)
            size += max(chunk.total_uncompressed_size, repeated // HEADROOM)
    return footer.num_rows, size


def _longest_repeated(undecoded: pq.ParquetFile, group: int, chunk: pq.ColumnChunkMetaData) -> int:
    """The length of the longest text that many rows may have, though it is stored once."""
    if chunk.statistics and chunk.statistics.null_count == chunk.num_values:
        return 0
    if "DELTA_BYTE_ARRAY" in chunk.encodings:
        return UNKNOWN_TEXT_BYTES
    if not any(encoding.endswith("DICTIONARY") for encoding in chunk.encodings):
        return 0
    # The first value brings the whole dictionary.
    for batch in undecoded.iter_batches(256, [group], [chunk.path_in_schema], use_threads=False):
        for leaf in leaves_of(batch.columns):
            if not pa.types.is_dictionary(leaf.type):  # Such as JSON, which is always decoded.
                return UNKNOWN_TEXT_BYTES
            if len(leaf.dictionary):
                return pc.max(pc.binary_length(leaf.dictionary)).as_py()
    return 0


def _joined(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Join batches that caution made far too small. Each has a fixed cost further on."""
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        waiting.append(batch)
        rows, size = rows + len(batch), size + size_of(batch)
        if HEADROOM * rows >= rows_per_batch(rows, size):
            yield from _as_one(waiting)
            waiting, rows, size = [], 0, 0
    yield from _as_one(waiting)


def _as_one(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    """Ordered categories stay apart, since joining would hide that their orders differ."""
    if len(batches) < 2 or any(getattr(t, "ordered", False) for t in batches[0].schema.types):
        return batches
    return pa.Table.from_batches(batches).combine_chunks().to_batches()
