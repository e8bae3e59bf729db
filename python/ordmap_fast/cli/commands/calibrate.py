"""`ordmap calibrate`."""

from pathlib import Path
from typing import Any

import click

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.printing import gain
from ordmap_fast.cli.scanning import DASH, output, progress_bar, scan_of
from ordmap_fast.files import refuse_to_clobber


@click.command(epilog=options.FORMATS)
@options.paths
@click.option(
    "-o", "--output", "to", required=True, type=options.TABLE,
    help="The JSON file to write, for --calibration. With -, the gain goes to stderr.",
)  # fmt: skip
@options.layout()
@options.meaning
@options.sample_weight
@click.option(
    "--method", type=click.Choice(["ordinal", "temperature", "none"], case_sensitive=False),
    default="ordinal", help="How to correct the probabilities.",
)  # fmt: skip
@click.option(
    "--coverage", type=options.SHARE,
    help="Guarantee that intervals hold the true class this often.",
)  # fmt: skip
@click.option(
    "--miss-distance", type=click.FloatRange(0, min_open=True), metavar="STEPS",
    help="Instead, guarantee that it lies at most this far outside them on average.",
)  # fmt: skip
@click.option(
    "--random-state", type=click.IntRange(0), default=0, metavar="SEED",
    help="For the sample of a large input, and the splits of the rows.",
)  # fmt: skip
@options.reading
def calibrate(
    paths: tuple[Path, ...],
    to: Path,
    method: Any,
    coverage: float | None,
    miss_distance: float | None,
    random_state: int,
    **given: Any,
) -> None:
    """Fit a correction of the probabilities, and intervals with a guarantee.

    The input holds predictions on rows that the model was not trained on. Prints what the
    correction gains on rows that its fit did not see.

    \b
      ordmap calibrate held_out.parquet --label grade --coverage 0.9 -o model.json
    """
    if not options.labelled(given):
        raise click.UsageError("calibrating needs --label")
    if coverage and miss_distance:
        raise click.UsageError("give --coverage or --miss-distance, not both")
    file = output(to, paths)
    with progress_bar() as progress:
        data = scan_of(paths, progress=progress, **given)
        refuse_to_clobber(file, data.files)
        method = None if method == "none" else method
        trial = data.try_calibration(method, coverage, miss_distance, random_state)
    trial.calibration.save(file)
    click.echo(gain.as_text(trial, data, given["kind"]), err=to == DASH)
