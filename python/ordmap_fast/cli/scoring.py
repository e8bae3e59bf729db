"""The output of `ordmap score`: the input's rows, with columns added."""

from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast._tables.formats import spark_schema
from ordmap_fast._tables.formats.part import LINES
from ordmap_fast.cli import pandas_metadata, polars_enum
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.inputs import Batch
from ordmap_fast.cli.output import Output
from ordmap_fast.cli.predictions import Arguments, Predictions


def write_scored(
    predictions: Predictions,
    asked: dict[str, Any],
    output: Output,
    keep: list[str] | None,
    prefix: str,
) -> None:
    """`asked` has the arguments of `om.score`."""
    inputs, target = predictions.inputs, output.format
    kept = inputs.schema.names if keep is None else [inputs.find(n, "--keep") for n in keep]
    kept = list(dict.fromkeys(kept))
    work = partial(_scored, predictions, asked, kept, prefix, target.separator is not None)
    request = replace(predictions.request, copied=kept, output=output.name)
    with output.open() as file, inputs.mapped(work, request) as batches:
        first = next(batches, None)
        if first is None:
            none = pa.RecordBatch.from_pylist([], pa.schema(map(inputs.field, request.all)))
            first = work(Batch(inputs.parts[0], 0, none, 0))
        schema = first.schema
        if LINES in schema.names:
            schema = pa.schema([*map(inputs.schema.field, kept), *schema.remove(0)])
        schema = schema.with_metadata(pandas_metadata.for_output(inputs.schema, kept))
        target.write(file, spark_schema.for_output(schema, kept), chain([first], batches))


def _scored(
    predictions: Predictions,
    asked: dict[str, Any],
    kept: list[str],
    prefix: str,
    as_text: bool,
    batch: Batch,
) -> pa.RecordBatch:
    with predictions.locating(batch):
        arguments = predictions.arguments(batch)
        added = _added_columns(arguments, asked | predictions.keywords)
    inputs = predictions.inputs
    if LINES in batch.rows.schema.names:
        fields, columns = [batch.rows.schema.field(LINES)], [batch.rows[LINES]]
    else:
        columns = [_copied(name, batch, predictions, arguments, as_text) for name in kept]
        fields = [inputs.field(n).with_type(c.type) for n, c in zip(kept, columns, strict=True)]
    for name, column in added.items():
        if prefix + name in kept:
            raise Failure(
                f"{batch.part.path} already has a column {prefix + name!r}: name the new ones with"
                " --prefix, or leave it out with --keep"
            )
        fields.append(polars_enum.field_for(prefix + name, column))
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _copied(
    name: str, batch: Batch, predictions: Predictions, arguments: Arguments, as_text: bool
) -> pa.Array:
    """A column as it came. Only the probabilities and labels of a CSV file are known as numbers."""
    if batch.part.separator is None or name not in arguments.parsed:
        return batch.rows[name]
    numbers, text = arguments.parsed[name]
    if as_text:
        return text
    if name == predictions.label:
        return pc.if_else(pc.is_nan(numbers), None, numbers).cast(predictions.labels.type)
    return numbers


def _added_columns(arguments: Arguments, keywords: dict[str, Any]) -> dict[str, pa.Array]:
    table: Any = om.score(arguments.y_true, arguments.proba, **keywords)
    added = {name: table[name].chunk(0) for name in table.column_names}
    if keywords["nan_policy"] == "propagate":
        # In a file, -1 and false would pass for answers.
        unscored = pc.is_nan(added["unimodality_deviation"])
        for name, column in added.items():
            if unscored.true_count and not pa.types.is_floating(column.type):
                added[name] = pc.if_else(unscored, pa.scalar(None, column.type), column)
    return added
