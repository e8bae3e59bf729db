"""Where a table goes: a path, whole or not at all, or an open file."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import pyarrow as pa

from ..files import File, is_path, name_of, naming, refuse_to_clobber, whole_file
from .formats.batch_size import rows_per_batch
from .formats.by_suffix import FORMATS, format_of
from .sources.paths import default_format


class Output:
    """Without `name`, a path's format is that of its suffix, and an open file's the input's."""

    def __init__(
        self, to: Any, name: str | None, input_name: str | None, inputs: list[File]
    ) -> None:
        if not (is_path(to) or hasattr(to, "write")):
            raise TypeError(f"to must be a path or a file open for bytes, not {type(to).__name__}")
        self._to = to
        if name is None and (default := default_format(to)):
            name = input_name or default
        with naming(name_of(to)):
            self.format = format_of(name_of(to), name, "output_format")
            if self.format == "npy" and not (is_path(to) or to.seekable()):
                raise ValueError("a .npy begins with its length, so it cannot go to a pipe")
        refuse_to_clobber(to, inputs)

    @property
    def is_text(self) -> bool:
        """Whether it is delimited text."""
        return FORMATS[self.format].separator is not None

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open it before the input is read, so that a bad path is known at once."""
        with whole_file(self._to) as file:
            yield file

    def write(self, file: BinaryIO, schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> None:
        """Write at least one batch to the file that `open` gave."""
        FORMATS[self.format].write(file, schema, batches)

    def write_table(self, file: BinaryIO, table: pa.Table) -> None:
        """Write a table that is in memory."""
        batches = table.to_batches(rows_per_batch(len(table), table.nbytes))
        self.write(file, table.schema, batches or [pa.RecordBatch.from_pylist([], table.schema)])
