"""`ordmap compare`."""

from pathlib import Path
from typing import Any

import click

import ordmap_fast as om
from ordmap_fast.cli.commands import options
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.printing import differences, text
from ordmap_fast.cli.scanning import DASH, progress_bar, scan_of

EACH_MODEL = ("proba", "proba_labels", "columns", "kind")


@click.command(epilog=options.FORMATS)
@click.argument("baseline", type=options.INPUT)
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=options.INPUT)
@options.layout(each_model=True)
@options.meaning
@options.sample_weight
@click.option("--on", metavar="COL", help="Pair the rows by this id.  [default: by position]")
@click.option(
    "--clusters", metavar="COL,...", multiple=True, callback=options.items,
    help="The independent units, such as patients, where the rows are not.",
)  # fmt: skip
@click.option("--level", type=options.SHARE, default=0.95, help="The intervals' confidence.")
@click.option("--eps", type=float, default=0, help="The least probability that log loss takes.")
@options.as_json
@options.reading
def compare(
    baseline: Path,
    others: tuple[Path, ...],
    on: str | None,
    clusters: list[str],
    level: float,
    eps: float,
    sample_weight: str | None,
    as_json: bool,
    **given: Any,
) -> None:
    """Test whether models score better than a baseline on the same rows.

    Each input holds one model's predictions. Weights and clusters are read from the baseline's.
    Without --on, the rows are paired by position, and their labels must agree.

    \b
      ordmap compare old.parquet new.parquet --label grade --on id --clusters patient
    """
    if not options.labelled(given):
        raise click.UsageError("comparing needs --label")
    paths = (baseline, *others)
    if paths.count(DASH) > 1:
        raise click.UsageError("standard input can hold only one of the models")
    names = [
        str(path) if paths.count(path) == 1 else f"{path} ({place + 1})"
        for place, path in enumerate(paths)
    ]
    layouts = {name: _for_each(given.pop(name), name, len(paths)) for name in EACH_MODEL}

    def model(place: int, **changed: Any) -> om.Scan:
        layout = {name: values[place] for name, values in layouts.items()}
        return scan_of([paths[place]], **(given | layout | changed))

    with progress_bar() as progress:
        first = model(0, sample_weight=sample_weight, progress=progress)
        label = given["label"] if on is None else None  # With ids, only the baseline needs labels.
        rest = {names[place]: model(place, label=label) for place in range(1, len(paths))}
        found = first.compare(rest, on, clusters, level, eps=eps, name=names[0])
    if not found.n:
        raise Failure(f"{names[0]}: there are no rows to compare")
    if as_json:
        click.echo(text.as_json(found.to_dict()))
    else:
        click.echo(differences.as_text(found, [first, *rest.values()], layouts["kind"]))


def _for_each(values: tuple[Any, ...], name: str, count: int) -> tuple[Any, ...]:
    if len(values) not in (0, 1, count):
        raise click.UsageError(
            f"give --{name.replace('_', '-')} once, or once for each of the {count} models"
        )
    return values if values[1:] else (values or (None,)) * count
