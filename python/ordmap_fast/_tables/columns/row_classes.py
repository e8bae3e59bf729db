"""Columns that list each row's own classes, as they do beside scores that were sorted.

They are names like any others, so they are never ignored. Unless `proba_labels` says to go by
them, they must agree in every row with the order in which the probabilities are read.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..._errors import keyword
from ..._intake.names import column_sets
from ...text import listing
from ..table import Batch, Table
from . import cells
from .labels import NAME_THE_SCALE

_ENTRY = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,\[\]]+)""")
_BETWEEN = "\x1f"


class RowClasses:
    """The sets of columns whose first rows list as many distinct classes as `proba` has numbers.

    `held` is what `columns` says. It overrules a set whose first row says something else.
    """

    def __init__(
        self, table: Table, proba: list[str], taken: set[str], scale: list[Any], held: list[Any]
    ) -> None:
        self._proba, self._scale = proba, scale
        self._sets: list[list[str]] = []
        self._overrulable: list[list[str]] = []
        fields = [field for field in table.fields if field.name not in {*taken, *proba}]
        if len(proba) == 1:
            sets = [
                [f.name] for f in fields if cells.is_plain_list(f.type) or cells.is_text(f.type)
            ]
        else:
            scalars = [field.name for field in fields if not pa.types.is_nested(field.type)]
            sets = [[*names] for names in column_sets(scalars) if len(names) == len(proba)]
        if not sets:
            return
        head = table.head([*proba, *(name for names in sets for name in names)])
        numbers = np.hstack([cells.as_matrix(head[name].to_pylist()) for name in proba])
        if len(proba) == 1 and not _holds_lists(head[proba[0]]):
            return
        if len(proba) > 1 and (np.diff(numbers) > 0).any():
            return  # Beside scores in the order of their names, such columns are ranks or dummies.
        self._indices = list(map(str, range(numbers.shape[1])))
        self._classes = held or scale or list(range(len(self._indices)))
        self._order = [_plain(str(label)) for label in self._classes]
        for names in sets:
            if len(names) == 1 and not _holds_lists(head[names[0]]):
                continue
            rows = list(filter(None, map(_entries, _as_text(head, names).to_pylist())))
            if not (rows and self._are_classes(rows)):
                continue
            if self._agrees(rows[0]):
                self._sets.append(names)
            elif not held:
                self._sets.append(names)
                self._overrulable.append(names)

    @property
    def names(self) -> list[str]:
        """The columns that `check` needs."""
        return [name for names in self._sets for name in names]

    def check(self, batch: Batch) -> None:
        """Refuse the first row that lists its classes in another order."""
        for names in self._sets:
            texts = _as_text(batch.rows, names)
            for text in texts.unique().to_pylist():
                if (entries := _entries(text)) and not self._agrees(entries):
                    cause = (
                        f"lists the classes as {listing(entries)}, but {listing(self._proba)} is"
                        f" read as {listing(self._order)}: " + self._cure(batch, names)
                    )
                    raise batch.error(texts.index(text).as_py(), names, cause)

    def _are_classes(self, rows: list[list[str]]) -> bool:
        if any(not len(row) == len(set(row)) == len(self._indices) for row in rows):
            return False
        seen = {entry for row in rows for entry in row}
        if seen <= {*self._order, *self._indices}:
            return True
        if any(re.fullmatch(r"-?\d*\.\d+(e.*)?", entry) for entry in seen):
            return False  # These are scores too.
        are_words = not all(re.match(cells.NUMBER, entry) for entry in seen)
        return len(seen) == len(self._indices) or (are_words and not self._scale)

    def _agrees(self, entries: list[str]) -> bool:
        if entries == self._order or (entries == self._indices and set(entries) != {*self._order}):
            return True
        named = column_sets(entries, self._order)
        return bool(named) and list(map(named[0].get, entries)) == self._order

    def _cure(self, batch: Batch, names: list[str]) -> str:
        cure: str
        if all(cells.is_plain_list(batch.rows[name].type) for name in [*names, *self._proba]):
            cure = "pass " + keyword("proba_labels", names[0])
            cure += "" if self._scale else ", and " + NAME_THE_SCALE
        else:
            cure = "save each row's numbers in the order of the scale"
        cure += "; or if these are not its classes, "
        if names in self._overrulable:
            return cure + "pass " + keyword("columns", self._classes)
        return cure + "leave them out of the table"


def _holds_lists(column: pa.Array) -> bool:
    return cells.is_plain_list(column.type) or (
        cells.is_text(column.type) and cells.holds_rows(column)
    )


def _as_text(rows: pa.RecordBatch, names: list[str]) -> pa.Array:
    """Return each row's list as one text, so that equal rows need to be read only once."""
    if len(names) > 1:
        columns = [rows[name].cast(pa.string()) for name in names]
        return pc.binary_join_element_wise(*columns, _BETWEEN)
    column = rows[names[0]]
    if cells.is_text(column.type):
        return column.cast(pa.string())
    return pc.binary_join(column.cast(pa.list_(pa.string())), _BETWEEN)


def _entries(text: Any) -> list[str]:
    if not text:
        return []
    if _BETWEEN in text or not cells.spells_list(text):
        entries = text.split(_BETWEEN)
    else:
        entries = ["".join(groups) for groups in _ENTRY.findall(text)]
    return list(map(_plain, entries))


def _plain(entry: str) -> str:
    """Return one spelling for 2, 2. and 2.0."""
    return re.sub(r"^(-?\d+)\.0*$", r"\1", cells.word(entry))
