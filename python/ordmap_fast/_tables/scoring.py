"""The result of `Scan.score`: the table's rows, with columns added."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._engine.batches import Subtotal, subtotal
from .._errors import keyword
from .._intake.arrow.chunks import one_array
from .._rows.several import ARGUMENTS, score
from ..files import naming
from .arguments import Arguments
from .columns import cells
from .columns.keys import as_names
from .formats import spark_schema
from .formats.part import LINES, ReadRequest
from .output import Output
from .reading import Reading
from .sources import pandas_metadata, polars_enum
from .sources.common_schema import as_type, conformed, holding
from .table import Batch, Table


@dataclass(frozen=True)
class Scoring:
    """What to add to each row.

    Attributes:
        asked: The arguments of `score`.
        kept: The fields of the columns to copy.
        as_text: Whether they go to delimited text, where numbers need not be printed anew.
    """

    reading: Reading
    asked: dict[str, Any]
    kept: list[pa.Field]
    prefix: str
    as_text: bool = False

    @classmethod
    def of(
        cls,
        table: Table,
        reading: Reading,
        outputs: Any,
        arguments: dict[str, Any],
        keep: Any,
        prefix: str,
    ) -> "Scoring":
        """Return the scoring for the arguments of `Scan.score`."""
        if unknown := arguments.keys() - set(ARGUMENTS):
            raise TypeError(
                f"unexpected keyword argument {min(unknown)!r}: score takes {list(ARGUMENTS)},"
                " and scan the keywords that describe the input"
            )
        asked = arguments | {"outputs": [outputs] if isinstance(outputs, str) else outputs}
        if asked.get("at_least") is not None:
            asked["at_least"] = reading.labels.in_type(asked["at_least"], "at_least")
        names = (
            table.schema.names if keep is None else [table.find(n, "keep") for n in as_names(keep)]
        )
        return cls(reading, asked, list(map(table.field, dict.fromkeys(names))), prefix)

    @property
    def kept_names(self) -> list[str]:
        return [field.name for field in self.kept]

    def request(self, output: str | None = None) -> ReadRequest:
        """Return what `scored` needs of each batch, for an output in this format."""
        return replace(self.reading.request, copied=self.kept_names, output=output)

    def scored(self, batch: Batch, first_row: int) -> tuple[pa.RecordBatch, Subtotal]:
        """Return the output for a batch that starts at `first_row`, and its evidence."""
        numbers = self.reading.numbers(batch)
        added, evidence = self.added(self.reading.arguments(batch, numbers), first_row)
        if LINES in batch.rows.schema.names:
            fields, columns = [batch.rows.schema.field(LINES)], [batch.rows[LINES]]
        else:
            columns = [self._copied(field, batch, numbers) for field in self.kept]
            fields = [f.with_type(c.type) for f, c in zip(self.kept, columns, strict=True)]
        fields += [polars_enum.field_for(name, column) for name, column in added.items()]
        rows = pa.RecordBatch.from_arrays([*columns, *added.values()], schema=pa.schema(fields))
        return rows, evidence

    def added(self, arguments: Arguments, first_row: int) -> tuple[dict[str, pa.Array], Subtotal]:
        """Return the new columns for rows that start at `first_row`, and their evidence."""
        reading = self.reading
        y_true, proba = arguments.get("y_true"), reading.proba_in(arguments)
        with reading.locating(arguments):
            found = subtotal(
                lambda keywords: self._results(y_true, proba, keywords),
                reading.keywords,
                reading.binding,
                first_row,
            )
            added = {self.prefix + name: column for name, column in found.summary.items()}
            if taken := added.keys() & self.kept_names:
                raise ValueError(
                    f"the table already has a column {next(n for n in added if n in taken)!r}: name"
                    " the new ones with "
                    + keyword("prefix")
                    + ", or leave it out with "
                    + keyword("keep")
                )
        return added, replace(found, summary=0)

    def _results(self, y_true: Any, proba: Any, keywords: Any) -> dict[str, pa.Array]:
        """In a table, -1 and false would pass for answers. So a row without one gets nulls."""
        asked, outputs = self.asked, self.asked["outputs"]
        may_be_unscored = keywords.get("nan_policy") == "propagate" or (
            keywords.get("ignore_label") is not None
        )
        lacks_median = may_be_unscored and outputs is not None and "ord_map" not in outputs
        if lacks_median:
            asked = asked | {"outputs": [*outputs, "ord_map"]}
        table: Any = score(y_true, proba, **asked, **keywords)
        results = {name: one_array(table[name], 0, len(table)) for name in table.column_names}
        if not may_be_unscored:
            return results
        median = results.pop("ord_map") if lacks_median else results["ord_map"]
        unscored = median.is_null() if self.reading.labels.scale else pc.less(median, 0)
        for name, column in results.items():
            if unscored.true_count and not pa.types.is_floating(column.type):
                results[name] = pc.if_else(unscored, pa.scalar(None, column.type), column)
        return results

    def _copied(self, field: pa.Field, batch: Batch, numbers: cells.Numbers) -> pa.Array:
        """Return a column as it came. Of a CSV file, only those that were parsed are numbers."""
        name = field.name
        if batch.part.separator is None or name not in numbers.parsed:
            column = batch.rows[name]
            is_narrower = column.type != field.type == holding(field.type, column.type)
            return as_type(column, field) if is_narrower else column
        values, text = numbers.parsed[name]
        if self.as_text:
            return text
        if name == self.reading.label:
            return pc.if_else(pc.is_nan(values), None, values).cast(self.reading.labels.type)
        return values


def write_scored(table: Table, scoring: Scoring, output: Output) -> None:
    """Write the scored rows. The file takes its place only once the whole input has passed."""
    scoring = replace(scoring, as_text=output.is_text)
    scorer, request = _Scorer(table, scoring), scoring.request(output.format)
    with output.open() as file, table.mapped(scorer.score, request) as batches:
        schema, rows = scorer.with_schema(batches, request)
        output.write(file, spark_schema.for_output(schema, scoring.kept_names), rows)


def scored_reader(table: Table, scoring: Scoring) -> pa.RecordBatchReader:
    """Return the scored rows as a stream, which reads the table as it is read itself."""
    scorer, request = _Scorer(table, scoring), replace(scoring.request(), is_final=True)
    schema, rows = scorer.with_schema(map(scorer.score, table.batches(request)), request)
    return pa.RecordBatchReader.from_batches(schema, rows)


class _Scorer:
    """Scores the batches of one reading in turn, and judges the whole input after the last."""

    def __init__(self, table: Table, scoring: Scoring) -> None:
        self._table, self._scoring = table, scoring
        self._rows_done = 0
        self._evidence: Subtotal | None = None

    def score(self, batch: Batch) -> pa.RecordBatch:
        rows, evidence = self._scoring.scored(batch, self._rows_done)
        self._rows_done += len(rows)
        self._evidence = evidence if self._evidence is None else self._evidence + evidence
        return rows

    def with_schema(
        self, batches: Iterator[pa.RecordBatch], request: ReadRequest
    ) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
        """Return the output's schema, which the first batch shows, and all the batches."""
        first = next(batches, None)
        if first is None:
            first = self.score(self._table.no_rows(request.all))
        schema = first.schema
        if LINES in schema.names:
            schema = pa.schema([*self._scoring.kept, *schema.remove(0)])
        notes = pandas_metadata.for_output(self._table.schema, self._scoring.kept_names)
        schema = schema.with_metadata(notes)
        return schema, self._judged(chain([first], batches), schema)

    def _judged(
        self, batches: Iterable[pa.RecordBatch], schema: pa.Schema
    ) -> Iterator[pa.RecordBatch]:
        is_file = self._table.parts[0].path is not None  # Files have one schema already.
        for rows in batches:
            with naming(None):
                rows = rows if is_file else conformed(rows, schema)
            yield rows
        if self._evidence is not None:
            self._evidence.judged(naming(self._table.path))
