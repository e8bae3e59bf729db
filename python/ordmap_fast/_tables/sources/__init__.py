"""From whatever `scan` is given to parts, each of which yields batches of Arrow columns."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from ..._intake import is_lazy
from ...files import is_path
from ..formats.layout import TextOptions
from ..formats.part import Part
from . import frames, queries, streams
from .common_schema import refuse_repeated_names
from .label_file import LABEL_COLUMN, with_labels
from .once import claim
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
    parts = _parts(source, format_name, text)
    if parts[0].path is None and (format_name or text != TextOptions()):
        raise TypeError(f"the options of a format are for files, not {type(source).__name__}")
    for part in parts:
        refuse_repeated_names(part)
    parts = list(map(with_ordered_categories, parts))
    return [with_labels(parts, label_file)] if label_file else parts


def _is_open_file(file: Any) -> bool:
    return hasattr(type(file), "read") and hasattr(type(file), "closed")


def _parts(source: Any, format_name: str | None, text: TextOptions) -> list[Part]:
    if files := files_in(source):
        return file_parts(files, format_name, text)
    if isinstance(source, list | tuple) and source:
        return list(streams.table_parts(source))
    if is_lazy(source):
        return [queries.dask_part(source)]
    if part := frames.frame_part(source) or queries.query_part(source):
        return [part]
    if isinstance(source, Iterator):
        claim(source)
    if hasattr(source, "__arrow_c_stream__"):
        return [streams.reader_part(pa.RecordBatchReader.from_stream(source))]
    if not isinstance(source, Iterable) or hasattr(source, "ndim"):
        raise TypeError(
            "scan takes paths, a table, a query or an iterable of tables, not"
            f" {type(source).__name__}: an array goes to functions such as evaluate"
        )
    items = iter(source)
    first = list(islice(items, 1))
    if files_in(first) and not isinstance(source, Mapping):
        return _parts([*first, *items], format_name, text)
    return [streams.tables_part(chain(first, items))]
