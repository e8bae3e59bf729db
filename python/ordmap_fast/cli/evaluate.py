"""`ordmap evaluate`: reports, added up batch by batch."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli import cells
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.formats.part import without_views
from ordmap_fast.cli.inputs import Batch, natural_order
from ordmap_fast.cli.predictions import Predictions

if TYPE_CHECKING:
    from ordmap_fast.plot import Profile


@dataclass
class Evaluation:
    overall: om.Report
    groups: dict[Any, om.Report]
    """The key None stands for the rows that have no group."""
    profile: Profile | None = None

    def include(self, other: Evaluation) -> Evaluation:
        self.overall += other.overall
        for key, report in other.groups.items():
            self.groups[key] = self.groups[key] + report if key in self.groups else report
        if self.profile and other.profile:
            self.profile += other.profile
        return self


def evaluate_all(predictions: Predictions, with_profile: bool) -> Evaluation:
    work = partial(_of_batch, predictions, with_profile)
    with predictions.inputs.mapped(work, predictions.request) as evaluations:
        first = next(evaluations, None)
        total = first and reduce(Evaluation.include, evaluations, first)
    if total is None or not total.overall.n:
        raise Failure(f"{predictions.inputs.parts[0].path}: there are no rows to evaluate")
    total.groups = {key: total.groups[key] for key in sorted(total.groups, key=_group_order)}
    return total


def compare_rules(groups: dict[Any, om.Report]) -> om.RuleComparison:
    if None in groups and groups[None].n:
        raise Failure(f"--paired-test needs a group for each row; {groups[None].n:,} have none")
    try:
        test = om.RuleComparison.from_reports(dict(enumerate(groups.values())))
    except ValueError as error:
        raise Failure(str(error)) from error
    # The groups went in by number to keep their order: sorted as text, fold 10 follows fold 1.
    keys = list(groups)
    return replace(test, groups=tuple(keys[number] for number in test.groups))


def _of_batch(predictions: Predictions, with_profile: bool, batch: Batch) -> Evaluation:
    with predictions.locating(batch):
        data = predictions.arguments(batch)[:3]
        # This checks the rows while they are still in file order.
        evaluation = Evaluation(om.evaluate(*data, **predictions.keywords), {})
        if predictions.group is not None:
            keys = _group_keys(batch, predictions.group)
            for key, rows in _grouped(keys, data):
                evaluation.groups[key] = om.evaluate(*rows, **predictions.keywords)
        if with_profile:
            from ordmap_fast.plot import Profile

            evaluation.profile = Profile.of(*data, **predictions.keywords)
    return evaluation


def _group_keys(batch: Batch, name: str) -> pa.Array:
    column = batch.rows[name]
    if pa.types.is_nested(column.type):
        raise TypeError(f"--by needs a column of plain values, and {name!r} has type {column.type}")
    if batch.part.separator is not None:
        return cells.words(column)
    column = column.cast(without_views(column.type))
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_nan(column), None, pc.add(column, 0))  # -0.0 joins 0.0.
    return column


def _grouped(keys: pa.Array, data: tuple[Any, ...]) -> Iterator[tuple[Any, list[Any]]]:
    encoded = keys.dictionary_encode(null_encoding="encode")
    codes = encoded.indices.to_numpy()
    order = pa.array(np.argsort(codes, kind="stable"))
    ordered = [None if argument is None else argument.take(order) for argument in data]
    start = 0
    for key, count in zip(encoded.dictionary.to_pylist(), np.bincount(codes), strict=True):
        yield key, [None if each is None else each.slice(start, count) for each in ordered]
        start += count


def _group_order(key: Any) -> tuple[bool, Any]:
    return key is None, natural_order(key) if isinstance(key, str) else key
