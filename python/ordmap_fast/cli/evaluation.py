"""The summaries of `ordmap evaluate`, added up batch by batch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli.adding import added
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.inputs import Batch, natural_order
from ordmap_fast.cli.keys import Key
from ordmap_fast.cli.predictions import Predictions

ROWS_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class Groups:
    """Reports whose keys are the codes of the columns `by`. These methods give the values."""

    reports: om.Reports
    by: list[Key]

    def in_order(self) -> Iterator[tuple[Any, om.Report]]:
        """With fold 2 before fold 10, also where they are text."""
        for code in sorted(self.reports, key=lambda code: list(map(_rank, self._values(code)))):
            yield self._values(code), self.reports[code]

    def worst(self, count: int) -> list[tuple[Any, om.Report]]:
        return [(self._values(code), report) for code, report in self.reports.worst(count).items()]

    def batches(self) -> Iterator[pa.RecordBatch]:
        """A row for each group, sorted by its keys."""
        table = self.reports.to_frame("pyarrow")
        names = table.column_names[: len(self.by)]
        for place, key in enumerate(self.by):
            table = table.set_column(place, names[place], key.values_of(table[place]))
        order = pc.sort_indices(table, [(name, "ascending") for name in names])
        for start in range(0, len(order), ROWS_AT_ONCE):
            yield from table.take(order[start : start + ROWS_AT_ONCE]).to_batches()

    def compare_rules(self) -> om.RuleComparison:
        keys, reports = zip(*self.in_order(), strict=True)
        if lacking := sum(own.n for key, own in zip(keys, reports, strict=True) if None in key):
            raise Failure(f"--paired-test needs a group for each row; {lacking:,} have none")
        # The groups go in by number, to keep their order.
        test = om.RuleComparison.from_reports(dict(enumerate(reports)))
        return replace(test, groups=tuple(keys[number] for number in test.groups))

    def _values(self, code: Any) -> tuple[Any, ...]:
        return tuple(map(Key.value_of, self.by, code if self.by[1:] else [code]))


class Evaluation(NamedTuple):
    overall: om.Report
    groups: Groups | None
    profile: om.Profile | None


class _Summaries(dict[str, Any]):
    def __add__(self, other: _Summaries) -> _Summaries:
        return _Summaries({name: summary + other[name] for name, summary in self.items()})


def evaluate_all(predictions: Predictions, with_profile: bool) -> Evaluation:
    work, by = partial(_of_batch, predictions, with_profile), predictions.keys["--by"]
    with predictions.inputs.mapped(work, predictions.request) as summaries:
        total = added(summaries, lambda own: len(own["report"]) if by else 1)
    overall = total and (total["report"].total if by else total["report"])
    if not (overall and overall.n):
        raise Failure(f"{predictions.inputs.parts[0].path}: there are no rows to evaluate")
    return Evaluation(overall, Groups(total["report"], by) if by else None, total.get("profile"))


def _of_batch(predictions: Predictions, with_profile: bool, batch: Batch) -> _Summaries:
    with predictions.locating(batch):
        data, keywords = predictions.arguments(batch)[:3], predictions.keywords
        by = {key.name: key.codes(batch) for key in predictions.keys["--by"]}
        found = _Summaries(report=om.evaluate(*data, by=by or None, **keywords))
        if with_profile:
            found["profile"] = om.Profile.of(*data, **keywords)
    return found


def _rank(value: Any) -> tuple[bool, Any]:
    return value is None, natural_order(value) if isinstance(value, str) else value
