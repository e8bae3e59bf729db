"""The comparison of several tables' models, added up batch by batch."""

from typing import Any

from .._engine.batches import Subtotal
from .._engine.binding import Excerpt
from .._engine.keywords import EXCERPT
from .._engine.model import called
from .._errors import RowError
from .._reports.comparing import compare_models
from .._reports.differences import ModelComparison
from .._reports.model import OWN_KEYWORDS
from ..files import naming
from ..text import listing
from .arguments import Arguments
from .columns.labels import NAME_THE_SCALE
from .pairing import Side, paired

_SHARED = ("values", "ignore_label", "nan_policy")


def compare_all(sides: list[Side], level: float, eps: float) -> ModelComparison:
    """Return the comparison with the first side, whose labels, weights and clusters count."""
    own_keywords = [_own_keywords(side, sides[0]) for side in sides]

    def compared(batches: list[Arguments], first_row: int) -> Subtotal:
        excerpts = [Excerpt(side.reading.binding, first_row) for side in sides]
        models = {
            side.name: {"proba": side.reading.proba_in(rows), EXCERPT: excerpt, **keywords}
            for side, rows, excerpt, keywords in zip(
                sides, batches, excerpts, own_keywords, strict=True
            )
        }
        baseline, rows = sides[0].reading, batches[0]
        shared = {k: v for k, v in baseline.keywords.items() if k not in OWN_KEYWORDS}
        clusters, weights = baseline.keys_in(rows, "clusters"), rows.get("sample_weight")
        try:
            found = compare_models(
                rows.get("y_true"), models, clusters, level, weights, eps=eps, **shared
            )
        except RowError as error:
            names = [called(side.name) for side in sides]
            blamed = names.index(error.argument) if error.argument in names else 0
            raise sides[blamed].reading.located(error, batches[blamed]) from None
        return Subtotal.of(found, *excerpts)

    total, first_row = None, 0
    with paired(sides) as stream:
        for batches in stream:
            added = compared(batches, first_row)
            total = added if total is None else total + added
            first_row += len(batches[0])
    if total is None:
        total = compared([side.reading.no_rows(side.table) for side in sides], 0)
    return total.judged(*(naming(side.table.path) for side in sides))


def _own_keywords(side: Side, baseline: Side) -> dict[str, Any]:
    """Return how a model is read, with its classes in the baseline's type."""
    keywords, labels = side.reading.keywords, baseline.reading.labels
    if list(map(str, side.reading.labels.scale)) != list(map(str, labels.scale)):
        scale = listing(side.reading.labels.scale, between=" < ")
        raise ValueError(
            f"the labels of {side.name} have the scale {scale}, and the baseline's have another: "
            + NAME_THE_SCALE
        )
    for name in _SHARED:
        given = side.options.keywords.get(name)
        if given is not None and repr(given) != repr(baseline.options.keywords.get(name)):
            raise ValueError(
                f"{side.name} has another {name} than the baseline: pass the same to both"
            )
    own = {name: keywords[name] for name in OWN_KEYWORDS if keywords.get(name) is not None}
    if "columns" in own:
        own["columns"] = labels.as_classes(side.options.keywords["columns"], "columns")
    return own
