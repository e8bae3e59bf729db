"""The groups of `ordmap evaluate --by`."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.keys import Key
from ordmap_fast.cli.opening import natural_order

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


def _rank(value: Any) -> tuple[bool, Any]:
    return value is None, natural_order(value) if isinstance(value, str) else value
