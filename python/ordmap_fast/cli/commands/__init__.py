"""The commands and their options. Each makes one call of a `Scan`, and prints the result."""

import sys
from typing import Any

import click

import ordmap_fast as om
from ordmap_fast.cli.commands.calibrate import calibrate
from ordmap_fast.cli.commands.compare import compare
from ordmap_fast.cli.commands.evaluate import evaluate
from ordmap_fast.cli.commands.score import score
from ordmap_fast.cli.errors import Failure, described


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            result = super().invoke(ctx)
            sys.stdout.flush()
            return result
        except KeyboardInterrupt:
            click.echo("Interrupted", err=True)
            ctx.exit(130)  # Click's own status, 1, would pass for bad input.
        except BrokenPipeError:
            ctx.exit(141)  # The reader has what it wants.
        except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
            raise Failure(described(error)) from error


@click.group(
    cls=_Group,
    commands=[calibrate, compare, evaluate, score],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(om.__version__)
def ordmap() -> None:
    """Decide, score, calibrate and compare files of ordinal predictions."""


@ordmap.command()
def info() -> None:
    """Show the backend, instruction set and threads in use."""
    om.show_config()
