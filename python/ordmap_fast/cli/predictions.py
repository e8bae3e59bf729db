"""From the command's options and a batch of rows to the arguments of the library's functions."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import click
import pyarrow as pa

import ordmap_fast as om
from ordmap_fast._tables.formats.layout import TextOptions
from ordmap_fast._tables.formats.part import ReadRequest
from ordmap_fast.cli import cells, proba_columns
from ordmap_fast.cli.errors import Failure, as_flags, in_options, listing
from ordmap_fast.cli.inputs import Batch, Inputs, failure_in
from ordmap_fast.cli.keys import Key
from ordmap_fast.cli.labels import Labels
from ordmap_fast.cli.opening import LABEL_COLUMN, open_parts
from ordmap_fast.cli.probabilities import Probabilities


class Arguments(NamedTuple):
    y_true: pa.Array | None
    proba: pa.RecordBatch | pa.Array
    sample_weight: pa.Array | None
    parsed: dict[str, tuple[pa.Array, pa.Array]]
    """The text columns that were read as numbers: the numbers, and the text with decimal points."""

    def as_columns(self, decoded: bool = True) -> dict[str, pa.Array]:
        """Those that there are, each as one array that joins those of other batches.

        Labels that are categories become plain values if `decoded`.
        """
        y_true, proba = self.y_true, self.proba
        if decoded and y_true is not None and pa.types.is_dictionary(y_true.type):
            y_true = y_true.dictionary_decode()
        if isinstance(proba, pa.RecordBatch):
            proba = pa.StructArray.from_arrays(
                [*map(_without_nulls, proba.columns)], proba.schema.names
            )
        columns = {"y_true": y_true, "proba": proba, "sample_weight": self.sample_weight}
        return {name: column for name, column in columns.items() if column is not None}


def _without_nulls(numbers: pa.Array) -> pa.Array:
    """In a struct, a null could pass for a class that is left out. NaN is always missing."""
    if not pa.types.is_floating(numbers.type):
        numbers = numbers.cast(pa.float64(), safe=False)
    return pa.array(numbers.to_numpy(zero_copy_only=False)) if numbers.null_count else numbers


def of_columns(table: pa.Table) -> tuple[Any, Any, Any]:
    """The labels, probabilities and weights in a table of `Arguments.as_columns`."""
    columns = dict(zip(table.column_names, table.columns, strict=True))
    return columns.get("y_true"), columns["proba"], columns.get("sample_weight")


class Predictions:
    """The input's probabilities, labels and weights, and the keywords that describe them.

    `keys` has the columns, by option, that tell groups or rows apart. A model that is compared
    with a `baseline` takes its scale, and needs no labels if its rows have an id.
    """

    def __init__(
        self,
        paths: tuple[Path, ...],
        *,
        proba: list[str] | None,
        proba_labels: str | None,
        label: str | None,
        label_file: Path | None,
        classes: list[str],
        columns: list[str] | None,
        ignore_label: str | None,
        input_format: str | None,
        decimal: str | None,
        sample_weight: str | None = None,
        calibration: Path | None = None,
        keys: Mapping[str, list[str]] = {},
        by_units: bool = False,
        baseline: "Predictions | None" = None,
        **keywords: Any,
    ) -> None:
        if label is not None and label_file:
            raise click.UsageError("give --label or --label-file, not both")
        text = TextOptions(*map(keywords.pop, TextOptions._fields))
        self.inputs = inputs = Inputs(open_parts(paths, input_format, text, label_file))
        self.files = [*paths, *(part.path for part in inputs.parts)]
        self.files += filter(None, [label_file, calibration])
        self._decimal = decimal
        if baseline and keys["--on"] and not inputs.matching(label or ""):
            label = None
        self.label = LABEL_COLUMN if label_file else self._find(label, "--label")
        self.weight = self._find(sample_weight, "--sample-weight")
        self.keys = {
            option: [Key(inputs, name, option, option != "--by" or by_units) for name in names]
            for option, names in keys.items()
        }
        keyed = [key.name for own in self.keys.values() for key in own]
        others = [name for name in (self.label, self.weight, *keyed) if name is not None]

        fitted = None if calibration is None else om.Calibration.load(calibration)
        given, self.held = (list(map(cells.word, names or ())) for names in (classes, columns))
        calibrated = list(fitted.classes or ()) if fitted else []
        otherwise: list[str] = baseline.labels.scale if baseline else []
        labels = Labels(inputs, self.label, given, calibrated, otherwise, self.held, ignore_label)
        self.labels: Labels = labels
        self.keywords: dict[str, Any] = keywords | {
            "classes": labels.as_classes(labels.scale, "--classes") or None,
            "columns": labels.as_classes(self.held, "--columns") or None,
            "ignore_label": labels.ignore_label,
            "calibration": fitted,
        }

        listed_in = self._find(proba_labels, "--proba-labels")
        self.proba = self._proba_columns(proba, {*others, *filter(None, [listed_in])})
        self._rows = Probabilities(
            inputs, self.proba, listed_in, {*others}, labels.scale, self.held, self.keywords
        )
        if labels.is_declared:
            self._rows.check_declared_order()

        numbers = {*self._rows.as_numbers, self.weight, labels.are_numbers and self.label}
        grouping = [key.name for o, own in self.keys.items() if o != "--on" for key in own]
        self.request = ReadRequest(
            [*self._rows.needed, *others],
            frozenset(name for name in numbers - {*keyed} if name and decimal != ","),
            proba=frozenset(self.proba),
            keys=frozenset(grouping).difference(self.proba, [self.label, self.weight]),
        )

    def _find(self, name: str | None, option: str) -> str | None:
        return None if name is None else self.inputs.find(name, option)

    def _proba_columns(self, given: list[str] | None, taken: set[str]) -> list[str]:
        if given:
            names = [self.inputs.find(name, "--proba") for name in given]
            if len(set(names)) < len(names) or self.label in names:
                raise Failure("--proba names a column twice, or the column of labels")
            return names
        in_names = self.keywords["columns"] or self.keywords["classes"]
        names = proba_columns.choose(self.inputs, taken, in_names, self.keywords["kind"])
        # --columns speaks of the columns as they stand in the file.
        return sorted(names, key=self.inputs.schema.get_field_index) if self.held else names

    @property
    def taken(self) -> str:
        """Which columns are scored, and as what."""
        kind = self.keywords["kind"]
        return f"the {'probabilities' if kind == 'proba' else kind} in {listing(self.proba)}"

    @property
    def roles(self) -> str:
        """Which columns are read, and as what."""
        others = {"labels": self.label, "row weights": self.weight}
        roles = [f"{role} in {listing([name])}" for role, name in others.items() if name]
        text = ", ".join([self.taken.removeprefix("the "), *roles])
        return text[0].upper() + text[1:]

    def arguments(self, batch: Batch) -> Arguments:
        numbers = cells.Numbers(batch, self._decimal, self.request.numbers, {})
        proba = self._rows.read(batch, numbers)
        weights = None if self.weight is None else numbers.read(self.weight, counts=True)
        return Arguments(self.labels.read(batch, numbers), proba, weights, numbers.parsed)

    @contextmanager
    def locating(self, *batches: Batch) -> Iterator[None]:
        """Give the library's complaints about the batches' rows their file, row and column."""
        with in_options(batches[0].part.path):
            try:
                yield
            except om.RowError as error:
                cause = as_flags(error.cause)
                raise failure_in(batches, error.row, self._blamed(error), cause) from error

    def _blamed(self, error: om.RowError) -> str:
        clusters = [key.name for key in self.keys.get("--clusters", ())]
        roles = {"y_true": [self.label], "sample_weight": [self.weight], "clusters": clusters}
        names: Any = roles.get(error.argument)
        if names is None and error.column is not None and len(self.proba) > 1:
            names = [self.proba[error.column]]
        where = names or self.proba
        return f"columns {listing(where)}" if len(where) > 1 else f"column {where[0]!r}"
