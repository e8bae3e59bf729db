"""From the command's options to a `Scan`."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import click

import ordmap_fast as om
from ordmap_fast.files import File, refuse_to_clobber

DASH = Path("-")
"""Stands for standard input among the inputs, and for standard output after -o."""
LEAST_BYTES_FOR_A_BAR = 10_000_000


def scan_of(paths: Iterable[Path], **options: Any) -> om.Scan:
    """Return the scan of the inputs. The options are named after its keywords."""
    if options.get("label") is not None and options["label_file"]:
        raise click.UsageError("give --label or --label-file, not both")
    return om.scan(list(map(_input, paths)), **options)


def calibration_in(path: Path | None) -> om.Calibration | None:
    """Return what --calibration names."""
    return None if path is None else om.Calibration.load(path)


def output(path: Path, inputs: Iterable[Path | None]) -> File:
    """Return where -o points, unless it is one of the inputs that the options name."""
    file = sys.stdout.buffer if path == DASH else path
    refuse_to_clobber(file, map(_input, filter(None, inputs)))
    return file


def check_standard_output(name: str) -> None:
    """Refuse a format that standard output cannot take."""
    if name == "npy":
        raise click.UsageError("a .npy begins with its length, so it needs a file: -o FILE")
    if sys.stdout.isatty() and name not in ("csv", "tsv", "jsonl"):
        raise click.UsageError(f"{name} is not for a terminal: pass --output-format csv")


@contextmanager
def progress_bar() -> Iterator[Any]:
    """Give the keyword `progress`. A bar appears on a terminal, once an input proves large."""
    bars: list[Any] = []
    with ExitStack() as stack:

        def progress(bytes_read: int, total: int) -> None:
            if not bars:
                hidden = not sys.stderr.isatty() or total < LEAST_BYTES_FOR_A_BAR
                bar = click.progressbar(length=total, file=sys.stderr, hidden=hidden)
                bars.append(stack.enter_context(bar))
            bars[0].update(bytes_read - bars[0].pos)

        yield progress


def _input(path: Path) -> File:
    return sys.stdin.buffer if path == DASH else path
