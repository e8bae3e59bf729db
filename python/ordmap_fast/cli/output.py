"""Where a table goes: a file, whole or not at all, or standard output."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from ordmap_fast._tables.formats.by_suffix import FORMATS, format_of
from ordmap_fast.cli.errors import blaming
from ordmap_fast.cli.standard_input import DASH
from ordmap_fast.cli.whole_file import whole_file


class Output:
    """Without `name`, a file's format is that of its suffix, and a stream's is the input's."""

    def __init__(self, path: Path, name: str | None, input_name: str | None) -> None:
        self.path, self.is_standard = path, path == DASH
        name = name or ((input_name or "csv") if self.is_standard else None)
        with blaming(path):
            self.name = format_of(path, name, "--output-format")
        self.format = FORMATS[self.name]
        if self.is_standard and name == "npy":
            raise click.UsageError("a .npy begins with its length, so it needs a file: -o FILE")
        if self.is_standard and sys.stdout.isatty() and name not in ("csv", "tsv", "jsonl"):
            raise click.UsageError(f"{name} is not for a terminal: pass --output-format csv")

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        if not self.is_standard:
            with whole_file(self.path) as file:
                yield file
            return
        with blaming(Path("<stdout>")):
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
