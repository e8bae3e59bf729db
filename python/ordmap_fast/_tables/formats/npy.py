"""NumPy's .npy: a matrix, whose columns are named p0, p1, ..., or an array of records."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa

from ..._errors import keyword
from .batch_size import rows_per_batch
from .part import Batches, Part, ReadRequest

LONGEST_HEADER = 1 << 20
WIDEST_MATRIX = 1 << 16
"""No scale is longer, and a column of its own for each number is slow to make."""
OTHER_OUTPUT = "write Parquet, or choose other columns with " + keyword("keep")


def open_part(path: Path) -> Part:
    array = _mapped(path)
    if array.ndim != (1 if array.dtype.names else 2):
        raise ValueError(
            f"the array has shape {array.shape}; a matrix of rows by classes, or one record a row,"
            " is needed"
        )
    if array.shape[1:] > (WIDEST_MATRIX,):
        raise ValueError(
            f"the array has shape {array.shape}, which is over {WIDEST_MATRIX:,} classes: if each"
            " row is a class, save its transpose"
        )
    count, rows = len(array), rows_per_batch(len(array), array.nbytes)

    def read(request: ReadRequest) -> Batches:
        for start in range(0, count, rows):
            yield _as_batch(read_rows(path, start, rows)), min(1, (start + rows) / count)

    return Part(path, _as_batch(read_rows(path, 0, 1)).schema, read, named=bool(array.dtype.names))


def read_rows(path: Path, start: int, count: int) -> np.ndarray:
    """A copy of some rows. The file is mapped anew, as pages of a kept map count as memory used."""
    rows = _mapped(path)[start : start + count]
    return np.array(rows, dtype=rows.dtype.newbyteorder("="), order="F")


def _mapped(path: Path) -> np.ndarray:
    return np.lib.format.open_memmap(path, "r", max_header_size=LONGEST_HEADER)


def as_column(values: np.ndarray) -> pa.Array:
    if values.ndim == 2:
        return pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
    return pa.array(values)


def _as_batch(rows: np.ndarray) -> pa.RecordBatch:
    if rows.dtype.names:
        return pa.record_batch({name: as_column(rows[name]) for name in rows.dtype.names})
    return pa.record_batch({f"p{k}": as_column(column) for k, column in enumerate(rows.T)})


def write(file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
    dtype = np.dtype([(field.name, _number_type(field)) for field in schema])
    # NumPy pads the header so that the row count can be filled in afterwards.
    file.write(_header(dtype, 0))
    count = 0
    for batch in batches:
        records = np.empty(len(batch), dtype)
        for name, column in zip(schema.names, batch.columns, strict=True):
            if column.null_count and not pa.types.is_floating(column.type):
                raise ValueError(f".npy cannot hold the missing values of column {name!r}")
            records[name] = column.to_numpy(zero_copy_only=False)
        file.write(records.data)
        count += len(batch)
    file.seek(0)
    file.write(_header(dtype, count))


def _header(dtype: np.dtype, count: int) -> bytes:
    """One that `np.load` reads with its default settings."""
    header, descr = io.BytesIO(), np.lib.format.dtype_to_descr(dtype)
    try:
        np.lib.format.write_array_header_2_0(
            header, {"descr": descr, "fortran_order": False, "shape": (count,)}
        )
        header.seek(np.lib.format.MAGIC_LEN)
        np.lib.format.read_array_header_2_0(header)
    except ValueError as error:
        raise ValueError(
            f".npy cannot hold the names of these {len(descr):,} columns, as its header has room"
            f" for 10,000 Latin-1 characters: " + OTHER_OUTPUT
        ) from error
    return header.getvalue()


def _number_type(field: pa.Field) -> np.dtype:
    dtype = pa.array([], field.type).to_numpy(zero_copy_only=False).dtype
    if dtype.kind not in "biuf":
        raise ValueError(
            f".npy cannot hold column {field.name!r}, of type {field.type}: " + OTHER_OUTPUT
        )
    return dtype
