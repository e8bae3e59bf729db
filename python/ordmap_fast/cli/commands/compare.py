"""`ordmap compare`."""

from pathlib import Path
from typing import Any

import click

from ordmap_fast.cli.commands import options
from ordmap_fast.cli.standard_input import DASH
from ordmap_fast.extras import needs_extra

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
    with needs_extra("cli"):
        from ordmap_fast.cli.comparison import compare_all
        from ordmap_fast.cli.predictions import Predictions
        from ordmap_fast.cli.printing import differences, text

    if not options.labelled(given):
        raise click.UsageError("comparing needs --label")
    paths, ids = (baseline, *others), [] if on is None else [on]
    if paths.count(DASH) > 1:
        raise click.UsageError("standard input can hold only one of the models")
    layouts = {name: _for_each(given.pop(name), name, len(paths)) for name in EACH_MODEL}
    models: list[Predictions] = []
    for place, path in enumerate(paths):
        own: dict[str, Any] = given | {name: values[place] for name, values in layouts.items()}
        if models:
            own |= {"keys": {"--on": ids, "--clusters": []}, "baseline": models[0]}
        else:
            own |= {"keys": {"--on": ids, "--clusters": clusters}, "sample_weight": sample_weight}
        models.append(Predictions((path,), **own))
    named = {
        str(path) if paths.count(path) == 1 else f"{path} ({place + 1})": model
        for place, (path, model) in enumerate(zip(paths, models, strict=True))
    }
    found = compare_all(named, level, eps)
    click.echo(text.as_json(found.to_dict()) if as_json else differences.as_text(found, named))


def _for_each(values: tuple[Any, ...], name: str, count: int) -> tuple[Any, ...]:
    if len(values) not in (0, 1, count):
        raise click.UsageError(
            f"give --{name.replace('_', '-')} once, or once for each of the {count} models"
        )
    return values if values[1:] else (values or (None,)) * count
