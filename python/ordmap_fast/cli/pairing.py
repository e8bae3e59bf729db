"""Several models' rows, side by side: paired by position, or by an id."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli import cells
from ordmap_fast.cli.errors import Failure
from ordmap_fast.cli.inputs import Batch, failure_in
from ordmap_fast.cli.predictions import Predictions

BY_POSITION = "if the rows are in another order, pair them by an id with --on"


@contextmanager
def paired(models: dict[str, Predictions]) -> Iterator[Iterator[list[Batch]]]:
    """Each model's batch of the same rows, with the library's arguments and the keys as columns.

    The baseline comes first. Pairing by id holds all rows, and pairing by position none.
    """
    with ExitStack() as stack:
        streams: dict[str, Iterator[Batch]] = {}
        for name, model in models.items():
            mapped = model.inputs.mapped(partial(_rows, model), model.request, quiet=bool(streams))
            streams[name] = stack.enter_context(mapped)
        by_id = any(model.keys["--on"] for model in models.values())
        yield _side_by_side(_in_one_order(streams) if by_id else streams)


def _rows(model: Predictions, batch: Batch) -> Batch:
    with model.locating(batch):
        arguments = model.arguments(batch)
        # A bad row is found here, while its place in its own file is known.
        output = "ord_map" if model.label is None else "crps"
        om.score(arguments.y_true, arguments.proba, output, **model.keywords)
        columns = arguments.as_columns()
        for key in model.keys["--on"]:
            columns["--on"] = key.values(batch)
        for key in model.keys["--clusters"]:
            codes = key.codes(batch)
            codes = pc.if_else(pc.equal(codes, 0), None, codes) if key.is_text else codes
            columns[f"--clusters {key.name}"] = codes
    return replace(batch, rows=pa.record_batch(columns))


def _side_by_side(streams: dict[str, Iterator[Batch]]) -> Iterator[list[Batch]]:
    heads, done = {name: next(stream, None) for name, stream in streams.items()}, 0
    while going := {name: head for name, head in heads.items() if head}:
        if ended := [name for name in heads if name not in going]:
            raise Failure(
                f"{ended[0]} has {done:,} rows, and {next(iter(going))} has more: the models must"
                " predict the same rows"
            )
        count = min(len(head.rows) for head in going.values())
        first, *others = (replace(head, rows=head.rows[:count]) for head in going.values())
        for name, other in zip(list(going)[1:], others, strict=True):
            _check_labels(first, name, other.rows)
        yield [first, *others]
        done += count
        for name, head in going.items():
            rest = replace(head, first_row=head.first_row + count, rows=head.rows[count:])
            heads[name] = rest if len(rest.rows) else next(streams[name], None)


def _check_labels(batch: Batch, name: str, other: pa.RecordBatch) -> None:
    first = batch.rows
    if "y_true" not in other.schema.names:
        return
    own, others = _comparable(first["y_true"], other["y_true"])
    missing = [labels.is_null(nan_is_null=True) for labels in (own, others)]
    same = pc.or_(pc.equal(own, others).fill_null(False), pc.and_(*missing))
    if (row := same.index(False).as_py()) >= 0:
        cause = f"the label is {own[row].as_py()!r}, but {others[row].as_py()!r} in {name}"
        if "--on" in first.schema.names:
            raise batch.failure(row, None, f"{cause}, for the id {first['--on'][row].as_py()!r}")
        raise batch.failure(row, None, f"{cause}: {BY_POSITION}")


def _comparable(one: pa.Array, other: pa.Array) -> tuple[pa.Array, pa.Array]:
    """In one type: a number may be text in a CSV file."""
    if one.type == other.type:
        return one, other
    for own in (one, other):
        if not cells.is_text(own.type):
            with suppress(pa.ArrowException):
                return one.cast(own.type), other.cast(own.type)
    return one.cast(pa.large_string()), other.cast(pa.large_string())


def _in_one_order(streams: dict[str, Iterator[Batch]]) -> dict[str, Iterator[Batch]]:
    """The other models' rows in the baseline's order."""
    (baseline, stream), *others = streams.items()
    first = list(stream)
    ordered = {baseline: iter(first)}
    for name, stream in others:
        rows = list(stream)
        in_order = first and rows and _taken(rows, _places(first, baseline, rows, name))
        ordered[name] = iter(in_order or rows)
    return ordered


def _places(first: list[Batch], baseline: str, rows: list[Batch], name: str) -> np.ndarray:
    """Where each of the baseline's ids stands among `rows`."""
    sides = (first, rows)
    ids = _comparable(*(pa.chunked_array([r.rows["--on"] for r in own]) for own in sides))

    def refuse(side: int, bad: pa.Array, cause: str) -> None:
        if (row := pc.index(bad, True).as_py()) >= 0:
            value, others = ids[side][row].as_py(), pc.sum(bad).as_py() - 1
            cause = f"the id{'' if value is None else f' {value!r}'} {cause}"
            cause += f" (and {others:,} more)" * bool(others)
            raise failure_in(sides[side], row, None, cause)

    for side, own in enumerate(ids):
        refuse(side, own.is_null(nan_is_null=True), "is missing")
    found = pc.index_in(*ids)
    refuse(0, found.is_null(), f"is not in {name}")
    counts = np.bincount(found.to_numpy(), minlength=len(ids[1]))
    if (counts != 1).any():
        for side, own in enumerate(ids):
            again = pc.index_in(own, own).to_numpy() != np.arange(len(own))
            refuse(side, pa.array(again), "was there before, but --on needs one for each row")
        refuse(1, pa.array(counts == 0), f"is not in {baseline}")
    return found.to_numpy()


def _taken(rows: list[Batch], places: np.ndarray) -> Iterator[Batch]:
    table = pa.Table.from_batches(own.rows for own in rows).drop_columns("--on")
    return (replace(rows[0], rows=columns) for columns in table.take(places).to_batches())
