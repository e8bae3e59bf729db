"""The summaries of a `Scan`: each is that of the array function, added up batch by batch."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa

from .._calibration.sample import Sample, sample_of
from .._calibration.settings import Settings
from .._engine.keywords import Keywords
from .._intake import is_lazy
from .._intake.frames import library_of
from .._reports.evaluation import evaluate
from .._reports.groups import Reports
from .._reports.keys import listed
from .._reports.profile import Profile
from .._reports.reliability import reliability
from .._reports.rules import RuleComparison
from ..files import naming
from .adding import Summarise, subtotal_of
from .arguments import Arguments
from .columns.keys import by_number
from .reading import Reading
from .table import Table


@dataclass(frozen=True)
class _Several:
    """Summaries of the same rows by name, which add one by one."""

    summaries: dict[str, Any]

    def __add__(self, later: _Several) -> _Several:
        return _Several({name: own + later.summaries[name] for name, own in self.summaries.items()})

    @property
    def is_a_sample(self) -> bool:
        return any(isinstance(summary, Sample) for summary in self.summaries.values())

    @property
    def group_count(self) -> int:
        report = self.summaries.get("report")
        return len(report) if isinstance(report, Reports) else 0


def summaries_of(
    source: Any, table: Table, reading: Reading, wanted: dict[str, Summarise]
) -> dict[str, Any]:
    """Return each of the summaries `wanted`, from one reading."""
    summarise = partial(_several, wanted)
    if is_lazy(source):
        from .partitions import subtotal_of_partitions

        total = subtotal_of_partitions(source, table, reading, summarise)
    else:
        total = subtotal_of(table, reading, summarise)
    found = total.judged(naming(table.path)).summaries
    if isinstance(found.get("report"), Reports):
        found["report"] = replace(_in_order(found["report"], table), _library=library_of(source))
    return found


def report(reading: Reading, rows: Arguments, keywords: Keywords) -> Any:
    """Return the `Report` of some rows, or their `Reports`."""
    return evaluate(*_arrays(reading, rows), by=reading.keys_in(rows, "by"), **keywords)


def reliability_of(reading: Reading, rows: Arguments, keywords: Keywords) -> Any:
    """Return the `Reliability` of some rows."""
    return reliability(*_arrays(reading, rows), **keywords)


def profile(reading: Reading, rows: Arguments, keywords: Keywords) -> Any:
    """Return the `Profile` of some rows."""
    return Profile.of(*_arrays(reading, rows), **keywords)


def sample(settings: Settings, reading: Reading, rows: Arguments, keywords: Keywords) -> Sample:
    """Return the sample of some rows that a calibration is fitted on."""
    return sample_of(*_arrays(reading, rows), keywords, settings)


def paired_test(groups: Reports) -> RuleComparison:
    """Return the test of the median against the mode across groups, in their order."""
    keys, reports = list(groups), list(groups.values())
    several = len(groups.by) > 1
    missing = [key for key in keys if None in (key if several else [key])]
    if lacking := sum(groups[key].n for key in missing):
        raise ValueError(f"the paired test needs a group for each row; {lacking:,} have none")
    test = RuleComparison.from_reports(dict(enumerate(reports)))
    return replace(test, groups=tuple(keys[number] for number in test.groups))


def _several(
    wanted: dict[str, Summarise], reading: Reading, rows: Arguments, keywords: Keywords
) -> _Several:
    return _Several({name: of(reading, rows, keywords) for name, of in wanted.items()})


def _arrays(reading: Reading, rows: Arguments) -> tuple[Any, Any, Any]:
    return rows.get("y_true"), reading.proba_in(rows), rows.get("sample_weight")


def _in_order(groups: Reports, table: Table) -> Reports:
    """Put fold 2 before fold 10 where the keys are text only because the source has no types."""
    orders = dict(groups._orders)
    for name, keys in groups._totals.keys.items():
        if _is_untyped(table, table.field(name)) and (order := by_number(listed(keys))):
            orders[name] = order
    return replace(groups, _orders=orders)


def _is_untyped(table: Table, field: pa.Field) -> bool:
    return any(part.separator is not None or field.name in part.in_folders for part in table.parts)
