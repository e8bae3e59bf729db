"""JSON Lines: an object for each row.

The lines are read twice: for their keys and types, and then for the keys that are requested. Both
times Arrow's parser tries first, with the types that are known. It leaves to Python's parser, which
is slower and exact, any block that does not fit them.
"""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from copy import deepcopy
from io import BufferedReader
from itertools import islice
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from .batch_size import batch_bytes, rows_per_batch
from .byte_source import ByteSource
from .json_shape import EXACT_IN_FLOAT, Shape
from .lines import blocks_of_lines
from .part import LINES, Batches, Part, ReadRequest, leaves_of

SAMPLED_LINES = 100
ONE_OBJECT = "each line must be one JSON object"
IN_A_STREAM = "in a stream, the first lines settle the keys and their types: save it as a file"


class Block(NamedTuple):
    first_line: int
    lines: list[bytes]
    """Without the spaces around them. Blank ones are kept, so that the others can be numbered."""

    def filled_lines(self) -> list[bytes]:
        return list(filter(None, self.lines))

    def split(self, count: int) -> Iterator["Block"]:
        for start in range(0, len(self.lines), count):
            yield Block(self.first_line + start, self.lines[start : start + count])


def open_source(source: ByteSource) -> Part:
    """A key or a fraction may first come in any line, so all those of a file are surveyed."""
    shape = Shape()
    with source.open(False) as (file, _):
        for block in islice(_blocks(file), 1 if source.is_stream else None):
            _survey(block, shape)
    if not shape.members:
        raise ValueError("the file is empty")
    schema = pa.schema(shape.arrow_type())
    return Part(source.path, schema, lambda request: _read(source, shape, request), omits_keys=True)


def _blocks(file: BufferedReader) -> Iterator[Block]:
    first_line = 1
    for text in blocks_of_lines(file, batch_bytes() // 4):
        if not text.isascii():
            text.decode()  # Arrow's parser does not check the encoding.
        lines = list(map(bytes.strip, text.splitlines()))
        if any(lines):
            yield Block(first_line, lines)
        first_line += len(lines)


def _survey(block: Block, shape: Shape) -> None:
    """Widen the shape of the rows, so that it holds those of the block."""
    if not shape.members:
        shape.add_members(_parsed_by_python(next(block.split(SAMPLED_LINES))))
    rows = _parsed_by_arrow(block.filled_lines(), shape, other_keys="error")
    if rows is None:
        shape.add_members(_parsed_by_python(block))
    else:
        shape.add_array(rows.to_struct_array())


def _read(source: ByteSource, shape: Shape, request: ReadRequest) -> Batches:
    copied, known = set(request.copied), set(shape.members)
    copies_lines = request.output in ("jsonl", "jsonl.gz") and copied == known
    requested = set(request.names if copies_lines else request.all)
    keys = [key for key in shape.members if key in requested] or list(shape.members)[:1]
    needed = deepcopy(shape.with_only(keys))
    if request.nulls_are_nan:
        for probabilities in _named_shapes(needed, request.proba):
            probabilities.take_nulls_for_nan()
    batch_rows = rows_per_batch(1, 8 * needed.column_count())

    with source.open(request.is_final) as (file, share_read):
        blocks = _blocks(file)
        if source.is_stream:
            blocks = _checked(blocks, shape, keys, refuse_new_keys=copied >= known)
        for block in blocks:
            for batch in block.split(batch_rows):
                rows = _rows(batch, needed, request.nulls_are_nan)
                if copies_lines:
                    rows = rows.append_column(LINES, pa.array(batch.filled_lines(), pa.binary()))
                yield rows, share_read()


def _named_shapes(shape: Shape, names: frozenset[str], prefix: str = "") -> Iterator[Shape]:
    """Yield those of the keys with these names, where `a.b` is the key `b` within `a`."""
    for key, member in shape.members.items():
        if prefix + key in names:
            yield member
        yield from _named_shapes(member, names, f"{prefix}{key}.")


def _checked(
    blocks: Iterable[Block], settled: Shape, keys: list[str], refuse_new_keys: bool
) -> Iterator[Block]:
    """Pass on the blocks of a stream, as long as these keys keep the type that was settled."""
    for block in blocks:
        seen = deepcopy(settled)
        _survey(block, seen)
        where = f"after line {block.first_line - 1}"
        for key in seen.members:
            if refuse_new_keys and key not in settled.members:
                raise ValueError(f"{where}, the key {key!r} is new; {IN_A_STREAM}")
        for key in keys:
            if seen.members[key].arrow_type() != settled.members[key].arrow_type():
                raise ValueError(f"{where}, the key {key!r} has a new type; {IN_A_STREAM}")
        yield block


def _rows(block: Block, shape: Shape, nulls_are_nan: bool) -> pa.RecordBatch:
    lines = block.filled_lines()
    # Arrow does not tell a null from an absent key.
    if not (nulls_are_nan and any(b"null" in line for line in lines)):
        rows = _parsed_by_arrow(lines, shape, other_keys="ignore")
        if rows is not None:
            return rows
    objects = [shape.converted(row) for row in _parsed_by_python(block)]
    return pa.RecordBatch.from_struct_array(pa.array(objects, shape.arrow_type()))


def _parsed_by_arrow(lines: list[bytes], shape: Shape, other_keys: str) -> pa.RecordBatch | None:
    """Return the rows, or None if they do not fit the shape or Python might read them otherwise."""
    text = b"\n".join(lines)
    is_mostly_nulls = len(lines) * shape.column_count() > len(text)
    are_objects = text.startswith(b"{") and text.count(b"\n{") == len(lines) - 1
    if is_mostly_nulls or not are_objects:
        return None
    reading = pa.json.ReadOptions(use_threads=False, block_size=len(text) + 1)
    parsing = pa.json.ParseOptions(
        explicit_schema=pa.schema(shape.arrow_type()), unexpected_field_behavior=other_keys
    )
    try:
        table = pa.json.read_json(pa.BufferReader(text), reading, parsing)
        table.validate(full=True)  # PyArrow 18 builds lists of nulls wrongly.
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return None
    if len(table) != len(lines):
        return None
    (rows,) = table.combine_chunks().to_batches()
    return None if any(map(_may_be_rounded, leaves_of(rows.columns))) else rows


def _may_be_rounded(values: pa.Array) -> bool:
    """Return whether any of the values is a float that may have been written as another integer."""
    if not pa.types.is_floating(values.type):
        return False
    is_large = pc.greater_equal(pc.abs(values), float(EXACT_IN_FLOAT))
    return pc.and_(is_large, pc.is_finite(values)).true_count > 0


def _parsed_by_python(block: Block) -> list[dict[str, Any]]:
    decoder = json.JSONDecoder(object_pairs_hook=_with_distinct_keys)
    objects = []
    for number, line in enumerate(block.lines, start=block.first_line):
        if not line:
            continue
        try:
            row = decoder.decode(line.decode())
        except json.JSONDecodeError as error:
            cause = f"line {number}, character {error.colno}: {error.msg}"
            raise ValueError(f"{cause}; {ONE_OBJECT}") from error
        except (ValueError, RecursionError) as error:
            raise ValueError(f"line {number}: {error}") from error
        if not isinstance(row, dict):
            raise ValueError(f"line {number} begins with {line.decode()[:20]!r}; {ONE_OBJECT}")
        objects.append(row)
    return objects


def _with_distinct_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"an object has the key {key!r} twice")
    return members
