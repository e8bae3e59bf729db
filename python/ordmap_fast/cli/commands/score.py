"""`ordmap score`."""

from pathlib import Path
from typing import Any

import click
import numpy as np

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.printing import text
from ordmap_fast.cli.scanning import (
    DASH,
    calibration_in,
    check_standard_output,
    output,
    progress_bar,
    scan_of,
)
from ordmap_fast.files import naming

LOSSES = ("absolute", "zero_one", "squared")
ONE_COLUMN = ("mode", "mean", "variance", "entropy", "is_unimodal", "brier", "log_loss")
BY_CLASS = ("to_proba", "project_unimodal", "expected_loss")
USUAL = ("ord_map", "unimodality_deviation", "crps")
OWN_OPTION = {"quantile": ("q", "--quantile"), "exceedance": ("at_least", "--at-least")}
NAMES = (*USUAL, *ONE_COLUMN, "bayes_decision", *BY_CLASS, "interval", *OWN_OPTION)
NEED_LABELS = ("crps", "brier", "log_loss")
ARGUMENTS = ("q", "at_least", "coverage", "loss", "normalize", "threshold_weights", "eps", "base")
"""The options that are arguments of `om.score`."""


@click.command(epilog=options.FORMATS)
@options.paths
@click.option(
    "-o",
    "--output",
    "to",
    required=True,
    type=options.TABLE,
    help="A file, or - for standard output.",
)
@options.output_format
@options.layout()
@options.meaning
@options.calibration
@click.option(
    "--add", metavar="NAME,...", multiple=True, callback=options.items,
    help=f"More columns: {', '.join(ONE_COLUMN)}, bayes_decision; and, with a column for each"
    f" class, {', '.join(BY_CLASS)}.",
)  # fmt: skip
@click.option(
    "--quantile", "q", metavar="Q,...", multiple=True, callback=options.numbers,
    help="Add these quantiles, as 0.1,0.9.",
)  # fmt: skip
@click.option(
    "--at-least", metavar="CLASS,...", multiple=True, callback=options.items,
    help="Add the probability of each of these classes or a higher one.",
)  # fmt: skip
@click.option(
    "--coverage", type=options.SHARE,
    help="Add lower and upper, the ends of an interval with this much probability.",
)  # fmt: skip
@click.option(
    "--loss", metavar="LOSS",
    help=f"Add bayes_decision for this loss: {', '.join(LOSSES)}, or a file of K lines of K"
    " numbers between commas, a line for each true class.",
)  # fmt: skip
@click.option("--normalize", is_flag=True, default=None, help="Divide crps by the scale's length.")
@click.option(
    "--threshold-weights", metavar="W,...", callback=options.numbers,
    help="Weigh the K-1 thresholds of crps.",
)  # fmt: skip
@click.option("--eps", type=float, help="The least probability that log_loss takes.  [default: 0]")
@click.option("--base", type=float, help="The base of entropy's logarithm.  [default: 2]")
@click.option("--keep", metavar="COL,...", help="The input columns to copy.  [default: all]")
@click.option(
    "--prefix", default="", show_default=False, help="Put this before each added column's name."
)
@options.reading
def score(
    paths: tuple[Path, ...],
    to: Path,
    output_format: str | None,
    add: list[str],
    keep: str | None,
    prefix: str,
    **given: Any,
) -> None:
    """Copy the rows, adding each one's decision and scores.

    Adds the columns ord_map (the median class), unimodality_deviation and, with labels, crps; and
    lower and upper if --calibration has a guarantee. The output appears whole or not at all.

    \b
      ordmap score parts/ -o out.parquet --label grade --classes low,mid,high
    """
    asked = {name: given.pop(name) for name in ARGUMENTS}
    asked = {name: value for name, value in asked.items() if value is not None and value != []}
    outputs = _outputs(add, asked, options.labelled(given))
    loss_file = None if asked.get("loss", LOSSES[0]) in LOSSES else Path(asked["loss"])
    file = output(to, [*paths, given["calibration"], loss_file])
    if to == DASH:
        check_standard_output(output_format or given["format"] or "csv")
    if loss_file:
        asked["loss"] = _loss_matrix(loss_file)
    if "q" in asked:
        asked["q"] = list(dict.fromkeys(asked["q"]))
    calibration = given["calibration"] = calibration_in(given["calibration"])
    if calibration and calibration.tail is not None and "interval" not in outputs:
        outputs.insert(2 + options.labelled(given), "interval")
    kept = None if keep is None else options.split(keep)
    with progress_bar() as progress:
        data = scan_of(paths, progress=progress, **given)
        data.score(outputs, kept, prefix, file, output_format=output_format, **asked)
    click.echo(f"Scored the {text.probabilities(data, given['kind'])}", err=True)


def _outputs(add: list[str], asked: dict[str, Any], labelled: bool) -> list[str]:
    """The usual ones and those of --add. The library adds any whose own option is given."""
    names = [*USUAL[: 2 + labelled], *add]
    names += ["crps"] * ("normalize" in asked or "threshold_weights" in asked)
    names += ["entropy"] * ("base" in asked) + ["log_loss"] * ("eps" in asked)
    names += ["bayes_decision"] * ("loss" in asked)
    for name in names:
        if name not in NAMES:
            cause = f"{name!r} is not one of {', '.join(NAMES)}"
            raise click.BadParameter(cause, param_hint="--add")
        if name in NEED_LABELS and not labelled:
            raise click.UsageError(f"{name} needs --label")
        if name in OWN_OPTION and OWN_OPTION[name][0] not in asked:
            raise click.UsageError(f"{name} needs {OWN_OPTION[name][1]}")
    return list(dict.fromkeys(names))


def _loss_matrix(path: Path) -> np.ndarray:
    if not path.is_file():
        cause = f"{str(path)!r} is not a file, nor one of {', '.join(LOSSES)}"
        raise click.BadParameter(cause, param_hint="--loss")
    with naming(path):
        return np.loadtxt(path.read_text("utf-8-sig").splitlines(), delimiter=",", ndmin=2)
