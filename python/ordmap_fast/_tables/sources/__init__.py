"""From whatever `scan` is given to parts, each of which yields batches of Arrow columns."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..._intake import is_lazy
from ...files import is_path, naming
from ..formats.layout import TextOptions
from ..formats.part import Part
from . import frames, queries, streams
from .label_file import LABEL_COLUMN, with_labels
from .paths import file_parts
from .polars_enum import with_ordered_categories

__all__ = ["LABEL_COLUMN", "files_in", "files_of_dataset", "open_parts"]


def files_in(source: Any) -> list[Any]:
    """Return the paths and open files that `source` lists, or none if it is anything else."""
    listed = list(source) if isinstance(source, list | tuple) else [source]
    return listed if all(is_path(file) or _is_open_file(file) for file in listed) else []


def files_of_dataset(source: Any) -> list[Path]:
    """Return the files behind an Arrow dataset, and none for anything else."""
    return list(map(Path, getattr(source, "files", ()))) if hasattr(type(source), "scanner") else []


def open_parts(
    source: Any, format_name: str | None, text: TextOptions, label_file: Path | None
) -> list[Part]:
    """Return the parts of a source, in order."""
    if files := files_in(source):
        parts = file_parts(files, format_name, text)
    elif format_name or text != TextOptions():
        raise TypeError(f"the options of a format are for files, not {type(source).__name__}")
    elif isinstance(source, list | tuple) and source:
        first = streams.table_part(source[0], None)
        parts = [first, *(streams.table_part(table, first) for table in source[1:])]
    else:
        parts = [_part(source)]
    for part in parts:
        with naming(part.path):
            _refuse_repeated_names(part.schema)
    parts = list(map(with_ordered_categories, parts))
    return [with_labels(parts, label_file)] if label_file else parts


def _is_open_file(file: Any) -> bool:
    return hasattr(type(file), "read") and hasattr(type(file), "closed")


def _part(source: Any) -> Part:
    if is_lazy(source):
        return queries.dask_part(source)
    if part := frames.frame_part(source) or queries.query_part(source):
        return part
    if hasattr(source, "__arrow_c_stream__"):
        return streams.reader_part(pa.RecordBatchReader.from_stream(source))
    if isinstance(source, Iterable) and not hasattr(source, "ndim"):
        return streams.tables_part(iter(source))
    raise TypeError(
        f"scan takes paths, a table, a query or an iterable of tables, not {type(source).__name__}:"
        " an array goes to functions such as evaluate"
    )


def _refuse_repeated_names(schema: pa.Schema) -> None:
    for name, count in Counter(schema.names).items():
        if count > 1:
            raise ValueError(f"the table has {count} columns called {name!r}")
