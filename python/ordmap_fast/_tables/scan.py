"""`scan`: the one way in for tables.

Its other modules need PyArrow, so they are imported when a method runs.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

from .._calibration.calibrating import calibration_of
from .._calibration.calibration import Calibration
from .._calibration.settings import Settings
from .._calibration.trial import CalibrationTrial, trial_of
from .._engine.keywords import checked
from .._errors import keyword
from .._intake import is_lazy
from .._reports.differences import ModelComparison
from .._reports.groups import Reports
from .._reports.profile import Profile
from .._reports.reliability import MOST_CLASSES, Reliability
from .._reports.report import Report
from .._reports.rules import RuleComparison
from ..extras import needs_extra
from ..files import File, name_of, naming
from .options import Options

if TYPE_CHECKING:
    from .columns.keys import Key
    from .output import Output
    from .reading import Reading

Names = str | Sequence[str]
Method = Literal["ordinal", "temperature"] | None


def scan(
    source: Any,
    label: str | None = None,
    proba: Names | None = None,
    sample_weight: str | None = None,
    **keywords: Any,
) -> Scan:
    """Return a `Scan` of a table of predictions, whose methods read it a batch at a time.

    `source` is a path, a folder or a list of them; a file that is open for bytes; a table of
    pandas, Polars or PyArrow; a Polars `LazyFrame`, a DuckDB relation, an Arrow dataset or a Dask
    frame; or an Arrow reader or any other iterable of tables. `label`, `proba` and `sample_weight`
    name its columns. Without `proba`, the probabilities are the one set of columns that can be.

    The keywords are those of every function, such as `classes` and `kind`, and the command's
    options for input: `proba_labels`, `label_file`, `format`, `encoding`, `separator`, `decimal`,
    `skip_lines`, `quotes` and `no_header`. ``progress(bytes_read, total)`` is called after each
    batch of files.

    >>> import pyarrow as pa
    >>> data = scan(pa.table({"y": [0, 1], "p0": [0.75, 0.5], "p1": [0.25, 0.5]}), label="y")
    >>> data.proba, data.evaluate().crps
    (('p0', 'p1'), 0.15625)
    """
    return Scan(
        source, Options.of(label=label, proba=proba, sample_weight=sample_weight, **keywords)
    )


class Overview(NamedTuple):
    """What `Scan.overview` found. All but `report` are None unless they apply or were asked for."""

    report: Report
    groups: Reports | None
    reliability: Reliability | None
    profile: Profile | None
    paired_test: RuleComparison | None


class Scan:
    """A table of predictions, made by `scan`.

    Each method reads the source once, and gives what the array function gives for all its rows.
    Each takes a `calibration` to apply, in place of any that `scan` was given.
    """

    def __init__(self, source: Any, options: Options) -> None:
        with needs_extra("tables"):
            from .formats.layout import TextOptions
            from .sources import LABEL_COLUMN, files_in, open_parts
            from .table import Table

        parts = open_parts(source, options.format, TextOptions(**options.text), options.label_file)
        files = files_in(source)
        folder = name_of(files[0]) if len(files) == 1 else None
        self._source, self._table = source, Table(parts, options.progress, folder)
        label = LABEL_COLUMN if options.label_file else self._find(options.label, "label")
        weight = self._find(options.sample_weight, "sample_weight")
        self._options = replace(options, label=label, sample_weight=weight)
        self._readings: dict[Any, Reading] = {}
        self._latest: Reading | None = None

    @property
    def classes(self) -> tuple[Any, ...]:
        """The scale, lowest first."""
        with naming(self._table.path):
            return (self._latest or self._reading()).classes

    @property
    def proba(self) -> tuple[str, ...]:
        """The names of the columns that hold the probabilities."""
        return tuple((self._latest or self._reading()).proba)

    @property
    def label(self) -> str | None:
        """The name of the column of labels."""
        return self._options.label

    @property
    def sample_weight(self) -> str | None:
        """The name of the column of weights."""
        return self._options.sample_weight

    @property
    def files(self) -> list[File]:
        """The files and folders that are read, none of which an output may replace."""
        from .sources import files_in, files_of_dataset

        paths = [part.path for part in self._table.parts if part.size]
        others = [*paths, self._options.label_file, *files_of_dataset(self._source)]
        return [*files_in(self._source), *filter(None, others)]

    @overload
    def evaluate(self, by: None = None, *, calibration: Calibration | None = None) -> Report: ...
    @overload
    def evaluate(self, by: Names, *, calibration: Calibration | None = None) -> Reports: ...
    def evaluate(
        self, by: Names | None = None, *, calibration: Calibration | None = None
    ) -> Report | Reports:
        """Return the `Report` of all rows, or `Reports` for the groups of the columns `by`."""
        from .summaries import report

        reading = self._reading(calibration, self._keys(by, "by"))
        return self._summaries(reading, report=report)["report"]

    def reliability(self, *, calibration: Calibration | None = None) -> Reliability:
        """Return the `Reliability` of all rows."""
        from .summaries import reliability_of

        self._require_labels("reliability")
        return self._summaries(self._reading(calibration), found=reliability_of)["found"]

    def overview(
        self,
        by: Names | None = None,
        *,
        profile: bool = False,
        paired_test: bool = False,
        to: File | None = None,
        output_format: str | None = None,
        calibration: Calibration | None = None,
    ) -> Overview:
        """Return all that `ordmap evaluate` shows, from one reading.

        That is the report, those of the groups of `by`, and with labels the reliability. `profile`
        adds what the pictures need, and `paired_test` the test of the median against the mode
        across the groups. `to` is a file for the table of ``Reports.to_frame()``. A table without
        rows is an error.
        """
        from . import summaries

        keys = self._keys(by, "by", are_units=paired_test)
        if not keys and (paired_test or to is not None):
            raise TypeError("a paired test, or a file of the groups, needs " + keyword("by"))
        output = None if to is None else self._output(to, output_format)
        reading = self._reading(calibration, keys)
        wanted = {"report": summaries.report}
        if profile:
            wanted["profile"] = summaries.profile
        if self.label is not None and len(self.classes) <= MOST_CLASSES:
            wanted["reliability"] = summaries.reliability_of
        with output.open() if output else nullcontext() as file:
            found = self._summaries(reading, **wanted)
            groups = found["report"] if keys else None
            report = found["report"].total if keys else found["report"]
            with naming(self._table.path):
                if not report.n:
                    raise ValueError("there are no rows to evaluate")
                test = summaries.paired_test(found["report"]) if paired_test else None
            if output and file:
                output.write_table(file, found["report"].to_frame("pyarrow"))
        return Overview(report, groups, found.get("reliability"), found.get("profile"), test)

    def calibrate(
        self,
        method: Method = "ordinal",
        coverage: float | None = None,
        miss_distance: float | None = None,
        random_state: int | None = 0,
        *,
        calibration: None = None,
    ) -> Calibration:
        """Return the `Calibration` that `ordmap_fast.calibrate` fits to all rows."""
        from .summaries import sample

        reading = self._reading(calibration)
        settings = self._settings(reading, method, coverage, miss_distance, random_state)
        found = self._summaries(reading, sample=partial(sample, settings))
        with naming(self._table.path):
            return calibration_of(found["sample"], settings)

    def try_calibration(
        self,
        method: Method = "ordinal",
        coverage: float | None = None,
        miss_distance: float | None = None,
        random_state: int | None = 0,
    ) -> CalibrationTrial:
        """Return that calibration with its cross-validated gain, as `ordmap calibrate` shows it."""
        from .summaries import report, sample

        reading = self._reading()
        settings = self._settings(reading, method, coverage, miss_distance, random_state)
        found = self._summaries(reading, report=report, sample=partial(sample, settings))
        with naming(self._table.path):
            return trial_of(found["report"], found["sample"], settings)

    def compare(
        self,
        others: Mapping[Any, Scan],
        on: str | None = None,
        clusters: Names | None = None,
        level: float = 0.95,
        *,
        eps: float = 0,
        name: Any = "baseline",
        calibration: Calibration | None = None,
    ) -> ModelComparison:
        """Test how the models of `others` differ from this one, which is called `name`.

        Rows are paired by the id in the column `on`, which holds them in memory, or else by
        position, which a source without a fixed order does not allow. Labels, weights and
        `clusters` are this scan's. Where another table has labels too, they must agree. The other
        arguments are those of `compare_models`.
        """
        from .comparing import compare_all
        from .pairing import Side

        self._require_labels("comparing models")
        if not isinstance(others, Mapping) or not all(isinstance(s, Scan) for s in others.values()):
            raise TypeError("others must be a dictionary of names and scans")
        if name in others:
            raise ValueError(f"{name!r} is the name of the baseline: give the other model another")
        if not isinstance(on, str | int | None):
            raise TypeError(f"on takes the name of one column, not {on!r}")
        keys = self._keys(on, "on", are_units=True) + self._keys(
            clusters, "clusters", are_units=True
        )
        baseline = self._reading(calibration, keys)
        sides = [Side(name, self._source, self._table, self._options, baseline)]
        for other_name, other in others.items():
            keys = other._keys(on, "on", are_units=True)
            reading = other._reading(calibration, keys, baseline)
            sides.append(Side(other_name, other._source, other._table, other._options, reading))
        baseline.check_scale(self._table)
        return compare_all(sides, level, eps)

    def score(
        self,
        outputs: Names | None = None,
        keep: Names | None = None,
        prefix: str = "",
        to: File | None = None,
        *,
        output_format: str | None = None,
        calibration: Calibration | None = None,
        **arguments: Any,
    ) -> Any:
        """Give the rows with the columns of `ordmap_fast.score`, whose `arguments` it takes too.

        `keep` lists the columns to copy, by default all, and `prefix` goes before each new name.
        With `to` the rows are written to that file, whole or not at all. Without it they come as a
        `pyarrow.RecordBatchReader`, or for a Dask frame as a Dask frame.
        """
        from .scoring import Scoring, scored_reader, write_scored

        output = None if to is None else self._output(to, output_format)
        scoring = Scoring.of(
            self._table, self._reading(calibration), outputs, arguments, keep, prefix
        )
        scoring.reading.check_scale(self._table)
        if output is not None:
            return write_scored(self._table, scoring, output)
        if is_lazy(self._source):
            from .partitions import scored_frame

            return scored_frame(self._source, self._table, scoring)
        return scored_reader(self._table, scoring)

    def __repr__(self) -> str:
        return f"<Scan of {self._table.path or type(self._source).__name__}>"

    def _reading(
        self,
        calibration: Calibration | None = None,
        keys: Sequence[Key] = (),
        baseline: Reading | None = None,
    ) -> Reading:
        """Return how to read the table for a call. It is settled once for each scale brought."""
        from .reading import Reading

        options = self._options
        if calibration is None:
            calibration = options.keywords.get("calibration")
        checked({"calibration": calibration})
        brought = None if calibration is None else calibration.classes
        if baseline is not None:
            brought = brought or tuple(baseline.labels.scale) or None
            if options.label is None and self._table.matching(str(baseline.label)):
                options = replace(options, label=baseline.label)
        names = () if calibration is None else calibration.names or ()
        settled = brought, names, options.label
        if settled not in self._readings:
            self._readings[settled] = Reading(
                self._table, options, keys, list(brought or ()), names
            )
        self._latest = self._readings[settled].for_call(keys, calibration)
        return self._latest

    def _summaries(self, reading: Reading, **wanted: Any) -> dict[str, Any]:
        from .summaries import summaries_of

        reading.check_scale(self._table)
        return summaries_of(self._source, self._table, reading, wanted)

    def _settings(self, reading: Reading, *arguments: Any) -> Settings:
        """A fit is in steps, so `values` only change the figures of a trial."""
        self._require_labels("calibrate")
        return Settings.of(*arguments, keywords=reading.keywords | {"values": None})  # type: ignore[misc]

    def _output(self, to: File, output_format: str | None) -> Output:
        from .output import Output

        return Output(to, output_format, self._options.format, self.files)

    def _keys(self, names: Any, argument: str, are_units: bool = False) -> list[Key]:
        from .columns.keys import keys_named

        return keys_named(self._table, names, argument, are_units)

    def _find(self, name: Any, argument: str) -> str | None:
        return None if name is None else self._table.find(name, argument)

    def _require_labels(self, task: str) -> None:
        if self.label is None:
            raise TypeError(f"{task} needs labels: name their column with " + keyword("label"))
