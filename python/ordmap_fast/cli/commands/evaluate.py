"""`ordmap evaluate`."""

import sys
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import Any

import click

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.whole_file import refuse_to_clobber, whole_file
from ordmap_fast.extras import needs_extra


@click.command(epilog=options.FORMATS)
@options.paths
@options.layout()
@options.meaning
@options.calibration
@options.sample_weight
@click.option(
    "--by", metavar="COL,...", multiple=True, callback=options.items,
    help="Also report on each group of these columns. Of many groups, the worst are shown.",
)  # fmt: skip
@click.option(
    "-o", "--output", type=options.TABLE,
    help="Write a row of figures for each group of --by. With -, the report goes to stderr.",
)  # fmt: skip
@options.output_format
@click.option(
    "--paired-test", is_flag=True,
    help="Test whether the mode's MAE exceeds the median's across the groups of --by (Wilcoxon).",
)  # fmt: skip
@options.as_json
@click.option("--plot", type=options.NEW_FILE, help="Draw a one-page summary: .png, .pdf or .svg.")
@options.reading
def evaluate(
    by: list[str],
    output: Path | None,
    output_format: str | None,
    paired_test: bool,
    as_json: bool,
    plot: Path | None,
    **given: Any,
) -> None:
    """Report on the probabilities, and on the median against the mode.

    Without labels, gives the part of the report that needs none. --json has every figure and the
    confusion matrices, for each group too.

    \b
      ordmap evaluate examples/anes96.csv --label party --by fold --paired-test
    """
    with needs_extra("cli"):
        from ordmap_fast.cli import evaluation
        from ordmap_fast.cli.output import Output
        from ordmap_fast.cli.predictions import Predictions
        from ordmap_fast.cli.printing import report

    if paired_test and not (by and options.labelled(given)):
        raise click.UsageError("--paired-test needs --by and --label")
    if output and not by:
        raise click.UsageError("-o writes the groups, and so needs --by")
    if plot:
        from ordmap_fast.plot import summary

        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise click.BadParameter("the name must end in .png, .pdf or .svg", param_hint="--plot")
    target = Output(output, output_format, given["input_format"]) if output else None
    predictions = Predictions(**given, keys={"--by": by}, by_units=paired_test)
    for path in filter(None, (output, plot)):
        refuse_to_clobber(path, predictions.files)
    # The files are opened first, so that a bad path is known before a long read.
    with (
        target.open() if target else nullcontext() as table,
        whole_file(plot) if plot else nullcontext() as picture,
    ):
        found = evaluation.evaluate_all(predictions, with_profile=plot is not None)
        test = found.groups.compare_rules() if paired_test and found.groups else None
        if target and table and found.groups:
            batches = found.groups.batches()
            first = next(batches)
            target.format.write(table, first.schema, chain([first], batches))
        if plot and picture and found.profile:
            title = ", ".join(path.resolve().name for path in given["paths"][:3])
            title += ", ..." if len(given["paths"]) > 3 else ""
            page = summary(found.overall, found.profile, reliability=found.reliability, title=title)
            page.savefig(picture, format=plot.suffix[1:].lower())
    stream = sys.stderr if target and target.is_standard else sys.stdout
    if as_json:
        stream.writelines(report.as_json(found, test))
    else:
        stream.write(report.as_text(found, predictions, test, written=output) + "\n")
    stream.flush()
