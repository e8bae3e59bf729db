"""Labels in a .npy file of their own, as one more column."""

from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ..._errors import keyword, mention
from ...files import naming
from ..formats import npy
from ..formats.part import Batches, Part, ReadRequest, with_column

LABEL_COLUMN = "label"


def with_labels(parts: list[Part], path: Path) -> Part:
    """Return the one part, with the labels at `path` as its column `LABEL_COLUMN`."""
    if len(parts) > 1:
        raise ValueError(mention("label_file") + " goes with one input file")
    (part,) = parts
    with naming(path):
        sample = npy.read_rows(path, 0, 1)
        if sample.ndim != 1 or sample.dtype.names:
            raise ValueError("an array of one label a row is needed")
        field = pa.field(LABEL_COLUMN, npy.as_column(sample).type)
    if LABEL_COLUMN in part.schema.names:
        with naming(part.path):
            cure = keyword("label", LABEL_COLUMN)
            raise ValueError(f"there is a column {LABEL_COLUMN!r} already: pass " + cure)

    def labels(start: int, count: int) -> pa.Array:
        found = npy.read_rows(path, start, count)
        if len(found) < count:
            raise ValueError(f"{path} has no label for row {start + len(found) + 1}")
        return npy.as_column(found)

    labelled = with_column(part, field, labels)

    def read(request: ReadRequest) -> Batches:
        count = 0
        for rows, share in labelled.read(request):
            count += len(rows)
            yield rows, share
        if len(npy.read_rows(path, count, 1)):
            raise ValueError(f"{path} has more labels than the {count} rows")

    return replace(labelled, read=read)
