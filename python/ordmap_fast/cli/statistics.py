"""The columns that `ordmap score` can add."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np

from ordmap_fast.cli.errors import blaming

OPTIONS = ("add", "quantile", "loss", "normalize", "threshold_weights", "eps", "base")
NEED_LABELS = ("crps", "brier", "log_loss")
LOSSES = ("absolute", "zero_one", "squared")


class Statistic(NamedTuple):
    column: str
    function: str
    """Its name in the library."""
    options: dict[str, Any]


def wanted(
    *,
    labelled: bool,
    add: tuple[str, ...],
    quantile: tuple[str, ...],
    loss: str | None,
    normalize: bool,
    threshold_weights: str | None,
    eps: float | None,
    base: float | None,
) -> list[Statistic]:
    """The usual statistics, those of --add, and any whose own option is given."""
    weights = _numbers([threshold_weights], "--threshold-weights") if threshold_weights else None
    costs = loss if loss is None or loss in LOSSES else _loss_matrix(Path(loss))
    given: dict[str, dict[str, Any]] = {
        "ord_map": {},
        "unimodality_deviation": {},
        "crps": {"normalize": normalize or None, "threshold_weights": weights},
        "mode": {},
        "entropy": {"base": base},
        "is_unimodal": {},
        "brier": {},
        "log_loss": {"eps": eps},
        "bayes_decision": {"loss": costs},
        "to_proba": {},
        "project_unimodal": {},
        "expected_loss": {},
    }
    options = {
        name: {key: value for key, value in each.items() if value is not None}
        for name, each in given.items()
    }
    names = ["ord_map", "unimodality_deviation", *["crps"] * labelled, *_items(add)]
    names += [name for name in options if options[name]]
    for name in ("bayes_decision", "expected_loss"):
        options[name] = {"loss": "absolute" if costs is None else costs}
    for name in names:
        if name not in options:
            raise click.BadParameter(
                f"{name!r} is not one of {', '.join(options)}", None, None, "--add"
            )
        if name in NEED_LABELS and not labelled:
            raise click.UsageError(f"{name} needs --label")
    levels = dict.fromkeys(_numbers(quantile, "--quantile"))
    return [
        *(Statistic(name, name, options[name]) for name in dict.fromkeys(names)),
        *(Statistic(f"quantile_{q}", "quantile", {"q": q}) for q in levels),
    ]


def _items(lists: Sequence[str]) -> list[str]:
    return [item.strip() for text in lists for item in text.split(",")]


def _numbers(lists: Sequence[str], option: str) -> list[float]:
    try:
        return [float(item) for item in _items(lists)]
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=option) from error


def _loss_matrix(path: Path) -> np.ndarray:
    if not path.is_file():
        cause = f"{str(path)!r} is not a file, nor one of {', '.join(LOSSES)}"
        raise click.BadParameter(cause, param_hint="--loss")
    with blaming(path):
        return np.loadtxt(path.read_text("utf-8-sig").splitlines(), delimiter=",", ndmin=2)
