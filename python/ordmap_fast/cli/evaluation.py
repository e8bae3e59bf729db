"""The summaries of `ordmap evaluate`, added up batch by batch."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa

import ordmap_fast as om
from ordmap_fast._tables.formats.part import size_of
from ordmap_fast.cli.adding import added
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.groups import Groups
from ordmap_fast.cli.inputs import Batch
from ordmap_fast.cli.predictions import Predictions, of_columns

# A call has a cost for each group, so batches are gathered until their rows outweigh it.
ROWS_PER_GROUP, MOST_BYTES = 64, 192 << 20


class Evaluation(NamedTuple):
    overall: om.Report
    groups: Groups | None
    profile: om.Profile | None
    reliability: om.Reliability | None


class _Summaries(dict[str, Any]):
    def __add__(self, other: "_Summaries") -> "_Summaries":
        return _Summaries({name: summary + other[name] for name, summary in self.items()})

    @property
    def size(self) -> int:
        return len(self["report"]) if isinstance(self["report"], om.Reports) else 1


def evaluate_all(predictions: Predictions, with_profile: bool) -> Evaluation:
    work, of_run = partial(_arguments, predictions), partial(_of_run, predictions, with_profile)
    with predictions.inputs.mapped(work, predictions.request) as batches:
        total = added(_in_runs(batches, of_run), lambda summaries: summaries.size)
    by = predictions.keys["--by"]
    overall = total and (total["report"].total if by else total["report"])
    if not (overall and overall.n):
        raise Failure(f"{predictions.inputs.parts[0].path}: there are no rows to evaluate")
    groups = Groups(total["report"], by) if by else None
    return Evaluation(overall, groups, total.get("profile"), total.get("reliability"))


def _arguments(predictions: Predictions, batch: Batch) -> Batch:
    """The batch with the library's arguments in place of its columns."""
    with predictions.locating(batch):
        columns = predictions.arguments(batch).as_columns(decoded=False)
        columns |= {f"by {key.name}": key.codes(batch) for key in predictions.keys["--by"]}
    return replace(batch, rows=pa.record_batch(columns))


def _in_runs(
    batches: Iterable[Batch], summarise: Callable[[list[Batch]], _Summaries]
) -> Iterator[_Summaries]:
    run: list[Batch] = []
    rows = size = groups = 0
    for batch in batches:
        if run and batch.rows.schema != run[0].rows.schema:
            yield summarise(run)
            run, rows, size = [], 0, 0
        run.append(batch)
        rows, size = rows + len(batch.rows), size + size_of(batch.rows)
        if rows >= ROWS_PER_GROUP * groups or size >= MOST_BYTES:
            summaries, run, rows, size = summarise(run), [], 0, 0
            groups = summaries.size
            yield summaries
    if run:
        yield summarise(run)


def _of_run(predictions: Predictions, with_profile: bool, run: list[Batch]) -> _Summaries:
    table, keywords = pa.Table.from_batches(batch.rows for batch in run), predictions.keywords
    data, keys = of_columns(table), predictions.keys["--by"]
    by = {key.name: table[f"by {key.name}"] for key in keys}
    with predictions.locating(*run):
        found = _Summaries(report=om.evaluate(*data, by=by or None, **keywords))
        if with_profile:
            found["profile"] = om.Profile.of(*data, **keywords)
    if predictions.label is not None:
        with suppress(ValueError):  # The rows have passed, so the scale is too long for it.
            found["reliability"] = om.reliability(*data, **keywords)
    return found
