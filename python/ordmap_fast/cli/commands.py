"""The commands and their options. Heavy imports wait until a command runs, to keep --help quick."""

from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, get_args

import click

import ordmap_fast as om
from ordmap_fast.cli.errors import Failure, as_flags
from ordmap_fast.cli.whole_file import refuse_to_clobber, whole_file
from ordmap_fast.extras import needs_extra

KINDS = get_args(om.Kind)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
FORMATS = """\
INPUT is a file or a folder of parts: .parquet, .csv, .tsv, .csv.gz, .tsv.gz, .arrow, .feather,
.arrows or .npy."""


def _separator(context: click.Context, option: click.Parameter, text: str | None) -> str | None:
    mark = "\t" if text in ("tab", r"\t") else text
    if mark is not None and (len(mark.encode()) != 1 or mark in '"\r\n'):
        raise click.BadParameter("give one ASCII character, or the word tab")
    return mark


def _encoding(context: click.Context, option: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except LookupError as error:
        raise click.BadParameter(str(error)) from error
    return name


INPUT_OPTIONS = [
    click.argument(
        "paths", metavar="INPUT...", nargs=-1, required=True,
        type=click.Path(exists=True, path_type=Path),
    ),
    click.option(
        "--proba", metavar="COL,...",
        help="The probability columns, lowest class first, or one column of lists. Needed only"
        " where the file allows more than one reading.",
    ),
    click.option("--label", metavar="COL", help="The column of true classes."),
    click.option("--label-file", type=FILE, help="A .npy of true classes, in place of --label."),
    click.option(
        "--classes", metavar="A,B,...", help="The scale, lowest first.  [default: 0,1,...,K-1]"
    ),
    click.option(
        "--columns", metavar="A,B,...",
        help="The class that each probability column holds, if that is not --classes in order.",
    ),
    click.option(
        "--kind", type=click.Choice(KINDS), default="proba", metavar="KIND",
        help=f"What the numbers are: {', '.join(KINDS)}.",
    ),
    click.option("--repair", is_flag=True, help="Mend cumulative values that cross."),
    click.option(
        "--nan-policy", type=click.Choice(["raise", "propagate"]), default="raise",
        help="At a row with a missing value, stop or go on without scoring it.",
    ),
    click.option("--sum-tolerance", type=float, help="How far a row's total may be from 1."),
]  # fmt: skip

LAST_OPTIONS = [
    click.option("--encoding", default="utf-8", callback=_encoding, help="CSV: the text encoding."),
    click.option(
        "--separator", metavar="CHAR", callback=_separator,
        help="CSV: what separates the fields.  [default: comma, semicolon, tab, | or space]",
    ),
    click.option(
        "--decimal", type=click.Choice([".", ","]), help="CSV: the decimal mark.  [default: either]"
    ),
    click.option(
        "--skip-lines", type=click.IntRange(0), metavar="N",
        help="CSV: the number of lines above the header.  [default: any title]",
    ),
    click.option(
        "--quotes", type=click.Choice(["enclosing", "literal"]),
        help="CSV: whether double quotes enclose cells or are text.  [default: as the file shows]",
    ),
    click.option(
        "--backend", type=click.Choice(get_args(om.Backend)),
        help="What does the arithmetic.  [default: the first that loads]",
    ),
    click.option(
        "--threads", type=click.IntRange(1), metavar="N",
        help="Threads for the arithmetic.  [default: all cores]",
    ),
]  # fmt: skip


def _with(options: list[Callable[..., Any]]) -> Callable[..., Any]:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("Interrupted", err=True)
            ctx.exit(130)  # Click's own status, 1, would pass for bad input.
        except BrokenPipeError:
            raise  # Click ends quietly.
        except (ImportError, MemoryError, OSError, ValueError) as error:
            raise Failure(as_flags(error) or type(error).__name__) from error


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
@click.version_option(om.__version__)
def ordmap() -> None:
    """Decisions, scores and unimodality checks for files of ordinal predictions."""


@ordmap.command(epilog=FORMATS)
@_with(INPUT_OPTIONS)
@click.option("-o", "--output", required=True, type=NEW_FILE, help="Its suffix sets its format.")
@click.option(
    "--add", metavar="NAME,...", multiple=True,
    help="More columns: mode, entropy, is_unimodal, brier, log_loss, bayes_decision; and, with a"
    " column for each class, to_proba, project_unimodal, expected_loss.",
)  # fmt: skip
@click.option("--quantile", metavar="Q,...", multiple=True, help="Add these quantiles, as 0.1,0.9.")
@click.option(
    "--loss", metavar="LOSS",
    help="Add bayes_decision for this loss: absolute, zero_one, squared, or a file of K lines of K"
    " numbers between commas, a line for each true class.",
)  # fmt: skip
@click.option("--normalize", is_flag=True, help="Divide crps by K-1.")
@click.option("--threshold-weights", metavar="W,...", help="Weigh the K-1 thresholds of crps.")
@click.option("--eps", type=float, help="The least probability that log_loss takes.  [default: 0]")
@click.option("--base", type=float, help="The base of entropy's logarithm.  [default: 2]")
@click.option("--keep", metavar="COL,...", help="The input columns to copy.  [default: all]")
@click.option(
    "--prefix",
    default="",
    show_default=False,
    help="Put this before the name of each added column.",
)
@_with(LAST_OPTIONS)
def score(output: Path, keep: str | None, prefix: str, **options: Any) -> None:
    """Copy the rows, adding each one's decision and scores.

    Adds the columns ord_map (the median class), unimodality_deviation and, with labels, crps. The
    output appears whole or not at all.

    \b
      ordmap score parts/ -o out.parquet --label grade --classes low,mid,high
    """
    with needs_extra("cli"):
        from ordmap_fast.cli import statistics
        from ordmap_fast.cli.predictions import Predictions
        from ordmap_fast.cli.score import write_scored

    refuse_to_clobber(output, _files_read(options))
    asked = {name: options.pop(name) for name in statistics.OPTIONS}
    predictions = Predictions(**options)
    refuse_to_clobber(output, [part.path for part in predictions.inputs.parts])
    wanted = statistics.wanted(labelled=predictions.label is not None, **asked)
    write_scored(predictions, wanted, output, keep, prefix)
    click.echo(f"Scored {predictions.taken}", err=True)


@ordmap.command(epilog=FORMATS)
@_with(INPUT_OPTIONS)
@click.option("--sample-weight", metavar="COL", help="The column of row weights.")
@click.option("--by", metavar="COL", help="Also report on each group of this column.")
@click.option(
    "--paired-test", is_flag=True,
    help="Test whether the mode's MAE exceeds the median's across the groups of --by (Wilcoxon).",
)  # fmt: skip
@click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")
@click.option("--plot", type=NEW_FILE, help="Draw a one-page summary: .png, .pdf or .svg.")
@_with(LAST_OPTIONS)
def evaluate(paired_test: bool, as_json: bool, plot: Path | None, **options: Any) -> None:
    """Report on the probabilities, and on the median against the mode.

    Without labels, gives the part of the report that needs none. --json has every figure and the
    confusion matrices, for each group too.

    \b
      ordmap evaluate examples/anes96.csv --label party --by fold --paired-test
    """
    with needs_extra("cli"):
        from ordmap_fast.cli import printing
        from ordmap_fast.cli.evaluate import compare_rules, evaluate_all
        from ordmap_fast.cli.predictions import Predictions

    if paired_test and (options["by"] is None or not _labelled(options)):
        raise click.UsageError("--paired-test needs --by and --label")
    if plot:
        from ordmap_fast.plot import summary

        if plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise click.BadParameter("the name must end in .png, .pdf or .svg", param_hint="--plot")
        refuse_to_clobber(plot, _files_read(options))
    predictions = Predictions(**options)
    # The picture's file is opened first, so that a bad path is known before a long read.
    with whole_file(plot) if plot else nullcontext() as picture:
        evaluation = evaluate_all(predictions, with_profile=plot is not None)
        comparison = compare_rules(evaluation.groups) if paired_test else None
        if plot and picture and evaluation.profile:
            title = ", ".join(path.resolve().name for path in options["paths"][:3])
            title += ", ..." if len(options["paths"]) > 3 else ""
            page = summary(evaluation.overall, evaluation.profile, title=title)
            page.savefig(picture, format=plot.suffix[1:].lower())
    show = printing.as_json if as_json else printing.as_text
    click.echo(show(evaluation, predictions, comparison))


@ordmap.command()
def info() -> None:
    """Show the backend, instruction set and threads in use."""
    om.show_config()


def _labelled(options: dict[str, Any]) -> bool:
    return options["label"] is not None or options["label_file"] is not None


def _files_read(options: dict[str, Any]) -> list[Path]:
    others = [Path(name) for name in (options["label_file"], options.get("loss")) if name]
    return [*options["paths"], *(path for path in others if path.exists())]
