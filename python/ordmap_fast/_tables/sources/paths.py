"""From files and folders to parts."""

import errno
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from ...files import File, is_path, name_of, naming
from ..formats import notes
from ..formats.by_suffix import FORMATS, format_of
from ..formats.layout import TextOptions
from ..formats.part import Part, with_column
from . import pandas_metadata
from .byte_streams import stream_part
from .managed_tables import refuse_managed


def file_parts(sources: Sequence[File], name: str | None, text: TextOptions) -> list[Part]:
    """`name` is that of the format, where the suffixes are not to tell it."""
    files = [(file, source) for source in sources for file in _files_of(source, name, text)]
    identities = Counter(name_of(file).resolve() if is_path(file) else file for file, _ in files)
    for file, count in identities.items():
        if count > 1:
            raise ValueError(f"{name_of(file)} is given {count} times")
    # For a partition without rows, Spark and Hive write a file of no bytes.
    files = [(file, source) for file, source in files if not _is_empty(file)] or files
    indexed = pandas_metadata.with_index_columns([_open(file, name, text) for file, _ in files])
    return [
        reduce(_with_partition, name_of(file).relative_to(name_of(source)).parts[:-1], part)
        for part, (file, source) in zip(indexed, files, strict=True)
    ]


def _is_empty(file: File) -> bool:
    return is_path(file) and not name_of(file).stat().st_size


def _files_of(source: File, name: str | None, text: TextOptions) -> Sequence[File]:
    if not is_path(source):
        return [source]
    path = name_of(source)
    if not path.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), str(path))
    found = list(_files_below(path)) if path.is_dir() else [path]
    files = [file for file in found if file == path or not notes.is_named_as_a_note(file)]
    # Spark's JSON Lines end in .json, and so do the notes beside other data.
    if all(map(_is_empty, files)):
        files += [file for file in found if file != path and file.suffix.lower() == ".json"]
    refuse_managed([path, *files])
    for file in files:
        if not file.is_file():
            raise ValueError(
                f"{file}: this is not a regular file; a pipe is read as standard input, or as"
                " another open file"
            )
    if not files:
        raise ValueError(f"{path} holds no files to read")
    if len(files) == len(found):
        return found

    first = next((file for file in files if not _is_empty(file)), None)
    columns = set(_open(first, name, text).schema.names) if first else set()
    data = set(files)
    return [file for file in found if file in data or notes.holds_rows(file, columns)]


def _open(file: File, name: str | None, text: TextOptions) -> Part:
    path = name_of(file)
    with naming(path):
        if not is_path(file):
            return stream_part(file, format_of(path, name or default_format(file), "format"), text)
        part = FORMATS[format_of(path, name, "format")].open_part(path, text)
        return replace(part, size=path.stat().st_size)


def default_format(file: File) -> str | None:
    """Return CSV for an open file whose name has no suffix to tell its format."""
    return None if is_path(file) or name_of(file).suffix else "csv"


def _natural_order(name: str) -> list[str | int]:
    """Return a sorting key that puts part-2 before part-10."""
    pieces = re.split(r"(\d+)", name)
    return [int(piece) if i % 2 else piece for i, piece in enumerate(pieces)]


def _files_below(folder: Path) -> Iterator[Path]:
    for name in sorted(os.listdir(folder), key=_natural_order):
        path = folder / name
        if name.startswith(".") or (name.startswith("_") and "=" not in name):
            continue
        if path.is_dir():
            yield from _files_below(path)
        else:
            yield path


def _with_partition(part: Part, folder: str) -> Part:
    """Spark and Hive leave a column out of the files, and name the folder `column=value`."""
    name, equals, value = map(unquote, folder.partition("="))
    if not equals or name in part.schema.names:
        return part
    cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
    part = replace(part, in_folders=part.in_folders | {name})
    return with_column(part, pa.field(name, cell.type), lambda _, count: pa.repeat(cell, count))
