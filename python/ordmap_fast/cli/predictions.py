"""From the command's options and a batch of rows to the arguments of the library's functions."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import click
import pyarrow as pa
import pyarrow.compute as pc

import ordmap_fast as om
from ordmap_fast.cli import cells, proba_columns
from ordmap_fast.cli.commands.options import split
from ordmap_fast.cli.declared_order import DeclaredOrder
from ordmap_fast.cli.errors import NAME_THE_SCALE, Failure, as_flags, in_options, listing
from ordmap_fast.cli.formats.delimited import TextOptions
from ordmap_fast.cli.formats.part import Request, without_views
from ordmap_fast.cli.inputs import LABEL_COLUMN, Batch, Inputs, failure_in
from ordmap_fast.cli.keys import Key
from ordmap_fast.cli.listed_classes import ListedClasses

PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.0|\.\d*[1-9])?")
"""Text that a number is written back as. 007 and 1.10 are not."""
NO_NUMBER = f": {NAME_THE_SCALE}, or leave such rows out with --ignore-label"
IGNORED_WORD = -(2**53)
"""Stands for the word of --ignore-label in a column whose other labels are read as numbers."""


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
        proba = proba.to_struct_array() if isinstance(proba, pa.RecordBatch) else proba
        columns = {"y_true": y_true, "proba": proba, "sample_weight": self.sample_weight}
        return {name: column for name, column in columns.items() if column is not None}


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
        proba: str | None,
        label: str | None,
        label_file: Path | None,
        classes: str | None,
        columns: str | None,
        encoding: str,
        separator: str | None,
        skip_lines: int | None,
        quotes: str | None,
        decimal: str | None,
        ignore_label: str | None,
        sample_weight: str | None = None,
        calibration: Path | None = None,
        keys: Mapping[str, list[str]] = {},
        baseline: "Predictions | None" = None,
        **keywords: Any,
    ) -> None:
        if label is not None and label_file:
            raise click.UsageError("give --label or --label-file, not both")
        text = TextOptions(encoding, separator, skip_lines, quotes)
        self.inputs = Inputs(paths, text, label_file)
        self.files = [*paths, *(part.path for part in self.inputs.parts)]
        self.files += filter(None, [label_file, calibration])
        self.decimal = decimal
        if baseline and keys["--on"] and not self.inputs.matching(label or ""):
            label = None
        self.label = LABEL_COLUMN if label_file else self._find(label, "--label")
        self.weight = self._find(sample_weight, "--sample-weight")
        self.keys = {o: [Key(self.inputs, name, o) for name in names] for o, names in keys.items()}
        keyed = [key.name for own in self.keys.values() for key in own]
        others = [name for name in (self.label, self.weight, *keyed) if name is not None]

        scale = [cells.word(name) for name in split(classes)]
        fitted = None if calibration is None else om.Calibration.load(calibration)
        own = list(fitted.classes or ()) if fitted else []
        is_given = bool(scale or own)
        self._declared = None
        scale = scale or list(map(str, own))
        if not scale and self.label is not None:
            self._declared = DeclaredOrder(self.inputs, self.label)
            scale = self._declared.scale
        self.scale: list[str] = scale or (baseline.scale if baseline else [])
        scale = self.scale
        self.held = held = [cells.word(name) for name in split(columns)]
        self.class_type = self._class_type(scale or held, own)
        self.keywords: dict[str, Any] = keywords | {
            "classes": self.as_classes(scale, "--classes"),
            "columns": self.as_classes(held, "--columns"),
            "calibration": fitted,
        }
        self._ignored = None if ignore_label is None else cells.word(ignore_label)
        self._missing_labels = cells.MISSING_LABELS.difference(scale)
        self.keywords["ignore_label"] = self._ignore_label()
        if proba:
            self.proba = [self.inputs.find(name, "--proba") for name in split(proba)]
        else:
            in_names = self.keywords["columns"] or self.keywords["classes"]
            self.proba = proba_columns.choose(self.inputs, set(others), in_names, keywords["kind"])
            if held:  # --columns speaks of the columns as they stand in the file.
                self.proba.sort(key=self.inputs.schema.get_field_index)
        self._check_proba()
        # The library reads the names, so those that were made up are kept from it.
        self._names = self.proba if self.inputs.parts[0].named else [""] * len(self.proba)
        self._listed = ListedClasses(self.inputs, self.proba[0], scale, held)
        if scale and not is_given and not self._listed.names:
            self._check_declared()

        in_words = cells.is_text(self.class_type) or self.keywords["ignore_label"] == IGNORED_WORD
        numbers = {*self.proba, self.weight, None if in_words else self.label}
        numbers = set() if decimal == "," else numbers.difference(keyed)
        needed = [*self.proba, *others, *self._listed.names]
        self.request = Request(
            needed,
            frozenset(filter(None, numbers)),
            proba=frozenset(self.proba),
            keys=frozenset(keyed).difference(self.proba, [self.label, self.weight]),
        )

    def _ignore_label(self) -> Any:
        if self._ignored is None or self.label is None:
            return None
        if self._ignored in self._missing_labels:
            return math.nan
        is_word = not re.match(cells.NUMBER, self._ignored, re.IGNORECASE)
        if is_word and cells.is_text(self._type(self.label)) and not cells.is_text(self.class_type):
            return IGNORED_WORD
        return self.as_classes([self._ignored], "--ignore-label")[0]  # type: ignore[index]

    def _check_declared(self) -> None:
        """Let the library see, on no rows, that nothing but the labels gave the order."""
        none = pa.array([], pa.int32())
        labels = pa.DictionaryArray.from_arrays(none, self.keywords["classes"], ordered=True)
        in_lists = cells.is_list(self._type(self.proba[0]))
        proba = [] if in_lists else pa.record_batch([none] * len(self.proba), self._names)
        with in_options(self.inputs.parts[0].path):
            om.crps(labels, proba, kind=self.keywords["kind"], columns=self.keywords["columns"])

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

    def _find(self, name: str | None, option: str) -> str | None:
        return None if name is None else self.inputs.find(name, option)

    def _type(self, name: str) -> pa.DataType:
        return self.inputs.schema.field(name).type

    def _check_proba(self) -> None:
        if len(set(self.proba)) < len(self.proba) or self.label in self.proba:
            raise Failure("--proba names a column twice, or the column of labels")
        for name in self.proba:
            dtype = self._type(name)
            if not cells.may_hold_numbers(dtype) or (cells.is_list(dtype) and len(self.proba) > 1):
                raise Failure(
                    f"{self.inputs.parts[0].path}: column {name!r} has type {dtype}; --proba takes"
                    " columns of numbers, or one column of lists"
                )

    def _class_type(self, scale: list[str], calibrated: list[Any]) -> pa.DataType:
        """That of labels that have one, or of a calibration's classes; else numbers if all are."""
        if not scale:
            return pa.int64()
        if self.label is not None and self.inputs.parts[0].separator is None:
            dtype = self._type(self.label)
            return dtype.value_type if pa.types.is_dictionary(dtype) else dtype
        if calibrated:
            return pa.array(calibrated).type
        if not all(PLAIN_NUMBER.fullmatch(name) for name in scale):
            return pa.string()
        return pa.float64() if any("." in name for name in scale) else pa.int64()

    def as_classes(self, names: list[str], option: str) -> list[Any] | None:
        try:
            return pa.array(names, pa.string()).cast(self.class_type).to_pylist() or None
        except pa.ArrowException as error:
            raise Failure(
                f"{option} {listing(names)} does not fit labels of type {self.class_type}"
            ) from error

    def arguments(self, batch: Batch) -> Arguments:
        if self._declared:
            self._declared.check(batch)
        self._listed.check(batch)
        parsed = {}

        def numbers(name: str, counts: bool = False, cure: str = "") -> pa.Array:
            column = batch.rows[name]
            if cells.is_text(column.type):
                parsed[name] = cells.numbers(batch, name, self.decimal, counts=counts, cure=cure)
                return parsed[name][0]
            if batch.part.separator is not None and name in self.request.numbers:
                parsed[name] = column, column
            return column.cast(pa.float64()) if pa.types.is_decimal(column.type) else column

        def labels(name: str) -> pa.Array:
            column = batch.rows[name]
            if self.keywords["ignore_label"] == IGNORED_WORD:
                return self._beside_ignored_word(batch, name)
            if not cells.is_text(self.class_type):
                column = numbers(name, cure=NO_NUMBER)
                with suppress(pa.ArrowInvalid):  # The library names the row of a label like 1.5.
                    return column.cast(self.class_type) if name in parsed else column
                return column
            column = column.cast(without_views(column.type))
            if column.type not in (pa.string(), pa.large_string()):
                return column
            return cells.words(column, self._missing_labels)

        proba = [numbers(name, counts=self.keywords["kind"] == "weights") for name in self.proba]
        in_lists = cells.is_list(proba[0].type)
        return Arguments(
            None if self.label is None else labels(self.label),
            self._tied(proba[0]) if in_lists else pa.record_batch(proba, self._names),
            None if self.weight is None else numbers(self.weight, counts=True),
            parsed,
        )

    def _beside_ignored_word(self, batch: Batch, name: str) -> pa.Array:
        words = cells.words(batch.rows[name].cast(pa.string()))
        is_ignored = pc.equal(words, self._ignored)
        rows = pa.record_batch({name: pc.if_else(is_ignored, str(IGNORED_WORD), words)})
        return cells.numbers(replace(batch, rows=rows), name, self.decimal, cure=NO_NUMBER)[0]

    @cached_property
    def _list_length(self) -> int:
        """That of the first list in the input, or 0 if there is none."""
        for batch in self.inputs.batches(Request(self.proba)):
            for row in batch.rows[self.proba[0]].drop_null():
                return len(row)
        return 0

    def _tied(self, lists: pa.Array) -> pa.Array:
        """The library holds a batch's lists to the length of its first; this ties the batches."""
        row, length = lists.is_valid().index(True).as_py(), self._list_length
        if row >= 0 and len(lists[row]) != length:
            raise om.RowError(row, f"has {len(lists[row])} values, but the first row has {length}")
        if lists.null_count and length:  # Any slice of the rows then shows the length.
            return lists.fill_null(pa.scalar([None] * length, lists.type))
        return lists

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
