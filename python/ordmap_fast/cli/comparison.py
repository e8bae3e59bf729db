"""The summary of `ordmap compare`, added up batch by batch."""

from typing import Any

import ordmap_fast as om
from ordmap_fast.cli.adding import added
from ordmap_fast.cli.errors import NAME_THE_SCALE, Failure, listing
from ordmap_fast.cli.inputs import Batch
from ordmap_fast.cli.pairing import paired
from ordmap_fast.cli.predictions import Predictions


def compare_all(models: dict[str, Predictions], level: float, eps: float) -> om.ModelComparison:
    """The first model is the baseline."""
    first, baseline = next(iter(models.items()))
    readings = {name: _reading(name, model, baseline) for name, model in models.items()}

    def compared(batches: list[Batch]) -> om.ModelComparison:
        columns = [batch.rows for batch in batches]
        own = dict(zip(columns[0].schema.names, columns[0].columns, strict=True))
        clusters = {name: own[name] for name in own if name.startswith("--clusters")}
        each = {
            name: reading | {"proba": theirs["proba"]}
            for (name, reading), theirs in zip(readings.items(), columns, strict=True)
        }
        with baseline.locating(batches[0]):
            weights, keywords = own.get("sample_weight"), baseline.keywords
            return om.compare_models(
                own["y_true"], each, clusters or None, level, weights, eps=eps, **keywords
            )

    with paired(models) as rows:
        total = added(map(compared, rows), lambda own: own.cluster_count or 1)
    if total is None or not total.n:
        raise Failure(f"{first}: there are no rows to compare")
    return total


def _reading(name: str, model: Predictions, baseline: Predictions) -> dict[str, Any]:
    """A model's own keywords, with its classes in the baseline's type."""
    if model.labels.scale != baseline.labels.scale:
        raise Failure(
            f"the labels of {name} have the scale {listing(model.labels.scale, between=' < ')},"
            f" and the baseline's have another: {NAME_THE_SCALE}"
        )
    columns = baseline.labels.as_classes(model.held, "--columns") or None
    return {"kind": model.keywords["kind"], "columns": columns}
