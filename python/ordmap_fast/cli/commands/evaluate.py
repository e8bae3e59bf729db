"""`ordmap evaluate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.printing import report
from ordmap_fast.cli.scanning import (
    DASH,
    calibration_in,
    check_standard_output,
    output,
    progress_bar,
    scan_of,
)
from ordmap_fast.files import refuse_to_clobber, whole_file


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
    "-o", "--output", "to", type=options.TABLE,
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
    paths: tuple[Path, ...],
    by: list[str],
    to: Path | None,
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
    if paired_test and not (by and options.labelled(given)):
        raise click.UsageError("--paired-test needs --by and --label")
    if to and not by:
        raise click.UsageError("-o writes the groups, and so needs --by")
    if to == DASH:
        check_standard_output(output_format or given["format"] or "csv")
    if plot:
        from ordmap_fast.plot import summary

        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise click.BadParameter("the name must end in .png, .pdf or .svg", param_hint="--plot")
    inputs = [*paths, given["calibration"]]
    table, picture = (path and output(path, inputs) for path in (to, plot))
    calibration = given["calibration"] = calibration_in(given["calibration"])
    # The picture is opened first, so that a bad path is known before a long read.
    with progress_bar() as progress, whole_file(plot) if plot else nullcontext() as file:
        data = scan_of(paths, progress=progress, **given)
        if picture:
            refuse_to_clobber(picture, data.files)
        found = data.overview(
            by, profile=bool(plot), paired_test=paired_test, to=table, output_format=output_format
        )
        if plot and file and found.profile:
            title = ", ".join(path.resolve().name for path in paths[:3])
            title += ", ..." if len(paths) > 3 else ""
            page = summary(found.report, found.profile, reliability=found.reliability, title=title)
            page.savefig(file, format=plot.suffix[1:].lower())
    stream = sys.stderr if to == DASH else sys.stdout
    if as_json:
        stream.writelines(report.as_json(found))
    else:
        stream.write(report.as_text(found, data, given["kind"], calibration, written=to) + "\n")
    stream.flush()
