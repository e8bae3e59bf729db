"""The options that several commands have."""

import csv
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, get_args

import click

import ordmap_fast as om

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

KINDS = get_args(om.Kind)
INPUT = click.Path(exists=True, allow_dash=True, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
TABLE = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)
SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
FORMAT = click.Choice(
    ["parquet", "csv", "csv.gz", "tsv", "tsv.gz", "jsonl", "jsonl.gz", "arrow", "arrows", "npy"]
)
FORMATS = f"""\
An input is a file, a folder of parts, or - for standard input. The formats, and their suffixes, are
{", ".join(FORMAT.choices)}."""


def split(names: str | None) -> list[str]:
    """The items of A,B,C. One that holds a comma goes in double quotes."""
    return next(csv.reader([names], skipinitialspace=True)) if names else []


def listed(context: click.Context, option: click.Parameter, given: Any) -> Any:
    """The items of an option, or those of each time that it is given."""
    return tuple(map(split, given)) if option.multiple else split(given)


def items(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """The distinct items of an option that takes A,B,C, and may be repeated."""
    return list(dict.fromkeys(item for text in given for item in split(text)))


def numbers(context: click.Context, option: click.Parameter, given: Any) -> list[float] | None:
    texts = given if option.multiple else [given]
    try:
        return [float(item) for text in texts for item in split(text)] or None
    except ValueError as error:
        raise click.BadParameter(str(error)) from error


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


def _together(*options: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def labelled(options: dict[str, Any]) -> bool:
    return options["label"] is not None or options["label_file"] is not None


def layout(each_model: bool = False) -> Decorator:
    """The options that say where the probabilities are, and what they are."""
    again = " Give it once, or once for each model." * each_model
    return _together(
        click.option(
            "--proba", metavar="COL,...", multiple=each_model, callback=listed,
            help="The probability columns, lowest class first, or one of lists, maps or structs."
            " a.b is a field of a struct. Needed only where the file allows more than one"
            f" reading.{again}",
        ),
        click.option(
            "--proba-labels", metavar="COL", multiple=each_model,
            help=f"A column of lists that names the classes of each row's list.{again}",
        ),
        click.option(
            "--columns", metavar="A,B,...", multiple=each_model,
            help=f"Each probability column's class, if that is not --classes in order.{again}",
        ),
        click.option(
            "--kind", type=click.Choice(KINDS), metavar="KIND", multiple=each_model,
            default=["proba"] if each_model else "proba",
            help=f"What the numbers are: {', '.join(KINDS)}.{again}",
        ),
    )  # fmt: skip


paths = click.argument("paths", metavar="INPUT...", nargs=-1, required=True, type=INPUT)
sample_weight = click.option("--sample-weight", metavar="COL", help="The column of row weights.")
calibration = click.option(
    "--calibration", type=FILE, help="Apply this file of ordmap calibrate. It brings its classes."
)
output_format = click.option(
    "--output-format", type=FORMAT, metavar="FORMAT",
    help="That of -o.  [default: by its suffix; for -, --format or csv]",
)  # fmt: skip
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of tables.")

meaning = _together(
    click.option("--label", metavar="COL", help="The column of true classes."),
    click.option("--label-file", type=FILE, help="A .npy of true classes, in place of --label."),
    click.option(
        "--classes", metavar="A,B,...",
        help="The scale, lowest first.  [default: 0,1,...,K-1]",
    ),
    click.option(
        "--values", metavar="X,Y,...", callback=numbers,
        help="A rising number for each class, to measure distances in.  [default: steps]",
    ),
    click.option("--repair", is_flag=True, help="Mend cumulative values that cross."),
    click.option(
        "--ignore-label", metavar="LABEL",
        help="Leave rows with this label out of the scores. NA stands for a missing label.",
    ),
    click.option(
        "--nan-policy", type=click.Choice(["raise", "propagate"]), default="raise",
        help="At a row with a missing value, stop or go on without scoring it.",
    ),
    click.option("--sum-tolerance", type=float, help="How far a row's total may be from 1."),
)  # fmt: skip

reading = _together(
    click.option(
        "--format", type=FORMAT, metavar="FORMAT",
        help="That of the input.  [default: by its suffix; for -, csv]",
    ),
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
        "--quotes", type=click.Choice(["enclosing", "literal", "escaped"]),
        help="CSV: whether double quotes enclose cells, are text, or enclose cells in which a"
        " backslash escapes them.  [default: as the file shows]",
    ),
    click.option(
        "--no-header", is_flag=True, help="CSV: call the columns column1, column2, ..."
    ),
    click.option(
        "--backend", type=click.Choice(get_args(om.Backend)),
        help="What does the arithmetic.  [default: the first that loads]",
    ),
    click.option(
        "--threads", type=click.IntRange(1), metavar="N",
        help="Threads for the arithmetic.  [default: all cores]",
    ),
)  # fmt: skip
