"""A column of lists that seems to name the classes of the probabilities, without --proba-labels."""

from ordmap_fast.cli import cells
from ordmap_fast.cli.errors import NAME_THE_SCALE, Failure, listing, option
from ordmap_fast.cli.formats.part import ReadRequest
from ordmap_fast.cli.inputs import Batch, Inputs


class ListedClasses:
    """Holds such columns to the order in which the probabilities are read.

    That is `held`, else `scale`. `held` overrules a column whose first row differs from it.
    """

    def __init__(
        self, inputs: Inputs, proba: str | None, scale: list[str], held: list[str]
    ) -> None:
        self.names: list[str] = []
        self._proba, self._order = proba, held or scale
        lists = [field.name for field in inputs.schema if cells.is_plain_list(field.type)]
        if proba is None or proba not in lists or len(lists) < 2:
            return
        filled = (
            batch.rows.select(lists).drop_null() for batch in inputs.batches(ReadRequest(lists))
        )
        first = next((rows.slice(0, 1).to_pylist()[0] for rows in filled if len(rows)), None)
        if first is None:
            return
        width = len(first.pop(proba))
        self._order = self._order or list(map(str, range(width)))
        for name, row in first.items():
            listed = _words(row)
            if not 1 < len(row) == len(set(listed)) == width or (held and listed != held):
                continue
            if set(listed) <= set(self._order):
                self.names.append(name)
            elif not scale and isinstance(row[0], str):
                raise Failure(
                    f"{inputs.parts[0].path}: column {name!r} may list the classes of {proba!r}:"
                    f" {NAME_THE_SCALE}, and if it does, pass {option('proba_labels', name)}"
                )

    def check(self, batch: Batch) -> None:
        for name in self.names:
            for row, listed in enumerate(batch.rows[name].to_pylist()):
                if listed and listed != self._order and _words(listed) != self._order:
                    raise batch.failure(
                        row,
                        f"column {name!r}",
                        f"lists the classes as {listing(_words(listed))}, but {self._proba!r} is"
                        f" read as {listing(self._order)}: pass {option('proba_labels', name)}",
                    )


def _words(row: list[object]) -> list[str]:
    return [cells.word(str(entry)) for entry in row]
