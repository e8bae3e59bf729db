"""`ordmap score`: the input's rows, with columns added."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli import pandas_metadata, polars_enum
from ordmap_fast.cli.errors import Failure, blaming
from ordmap_fast.cli.formats import spark_schema
from ordmap_fast.cli.formats.by_suffix import format_of
from ordmap_fast.cli.formats.part import LINES
from ordmap_fast.cli.inputs import Batch
from ordmap_fast.cli.predictions import Arguments, Predictions, split
from ordmap_fast.cli.statistics import NEED_LABELS, Statistic
from ordmap_fast.cli.whole_file import whole_file


def write_scored(
    predictions: Predictions, wanted: list[Statistic], output: Path, keep: str | None, prefix: str
) -> None:
    inputs = predictions.inputs
    kept = inputs.schema.names if keep is None else [inputs.find(n, "--keep") for n in split(keep)]
    kept = list(dict.fromkeys(kept))
    with blaming(output):
        target = format_of(output)
    work = partial(_scored, predictions, wanted, kept, prefix, target.separator is not None)
    request = replace(predictions.request, copied=kept, separator=target.separator)
    with whole_file(output) as file, inputs.mapped(work, request) as batches:
        first = next(batches, None)
        if first is None:
            first = work(
                Batch(inputs.parts[0], 0, pa.RecordBatch.from_pylist([], inputs.schema), 0)
            )
        schema = first.schema
        if LINES in schema.names:
            schema = pa.schema([*map(inputs.schema.field, kept), *schema.remove(0)])
        schema = schema.with_metadata(pandas_metadata.for_output(inputs.schema, kept))
        target.write(file, spark_schema.for_output(schema, kept), chain([first], batches))


def _scored(
    predictions: Predictions,
    wanted: list[Statistic],
    kept: list[str],
    prefix: str,
    as_text: bool,
    batch: Batch,
) -> pa.RecordBatch:
    with predictions.locating(batch):
        arguments = predictions.arguments(batch)
        added = dict(_added_columns(predictions, wanted, arguments))
    schema = predictions.inputs.schema
    if LINES in batch.rows.schema.names:
        fields, columns = [batch.rows.schema.field(LINES)], [batch.rows[LINES]]
    else:
        columns = [_copied(name, batch, predictions, arguments, as_text) for name in kept]
        fields = [schema.field(n).with_type(c.type) for n, c in zip(kept, columns, strict=True)]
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
        return pc.if_else(pc.is_nan(numbers), None, numbers).cast(predictions.class_type)
    return numbers


def _added_columns(
    predictions: Predictions, wanted: list[Statistic], arguments: Arguments
) -> Iterator[tuple[str, pa.Array]]:
    keywords = predictions.keywords
    results = {}
    # Those that read the labels go first, so that the first bad row is the one reported.
    for name, function, options in sorted(wanted, key=lambda s: s.function not in NEED_LABELS):
        labels = [arguments.y_true] if function in NEED_LABELS else []
        results[name] = getattr(om, function)(*labels, arguments.proba, **options, **keywords)

    unscored = pc.is_nan(results["unimodality_deviation"])
    for name, _, _ in wanted:
        result = results[name]
        if isinstance(result, pa.Table | pa.FixedSizeListArray):
            columns = _class_columns(result)
            for label, column in zip(
                keywords["classes"] or range(len(columns)), columns, strict=True
            ):
                yield f"{name}_{label}", column
        elif unscored.true_count and not pa.types.is_floating(result.type):
            # In a file, -1 and false would pass for answers.
            yield name, pc.if_else(unscored, pa.scalar(None, result.type), result)
        else:
            yield name, result


def _class_columns(matrix: Any) -> list[pa.Array]:
    if isinstance(matrix, pa.Table):
        return [column.combine_chunks() for column in matrix.columns]
    return [pc.list_element(matrix, k) for k in range(matrix.type.list_size)]
