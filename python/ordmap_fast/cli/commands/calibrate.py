"""`ordmap calibrate`."""

from pathlib import Path
from typing import Any

import click

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.errors import blaming
from ordmap_fast.cli.whole_file import refuse_to_clobber
from ordmap_fast.extras import needs_extra


@click.command(epilog=options.FORMATS)
@options.paths
@click.option(
    "-o", "--output", required=True, type=options.NEW_FILE,
    help="The JSON file to write, for --calibration.",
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
def calibrate(output: Path, method: str, **given: Any) -> None:
    """Fit a correction of the probabilities, and intervals with a guarantee.

    The input holds predictions on rows that the model was not trained on. Prints what the
    correction gains on rows that its fit did not see.

    \b
      ordmap calibrate held_out.parquet --label grade --coverage 0.9 -o model.json
    """
    with needs_extra("cli"):
        from ordmap_fast.cli.calibrating import Settings, calibrate_all
        from ordmap_fast.cli.predictions import Predictions
        from ordmap_fast.cli.printing import gain

    if not options.labelled(given):
        raise click.UsageError("calibrating needs --label")
    settings = Settings(None if method == "none" else method, *map(given.pop, Settings._fields[1:]))
    if settings.coverage and settings.miss_distance:
        raise click.UsageError("give --coverage or --miss-distance, not both")
    predictions = Predictions(**given)
    refuse_to_clobber(output, predictions.files)
    found = calibrate_all(predictions, settings)
    with blaming(output):
        found.calibration.save(output)
    click.echo(gain.as_text(found, predictions))
