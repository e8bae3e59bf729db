"""Reproduce Yamasaki's tables and curves. A run that is stopped resumes where it was."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from . import datasets, experiment, figures, tables
from .offsets import STARTS
from .protocol import METHODS, QUICK, Protocol

_ALWAYS_RUN = ("AUL", "ML", "UL")


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse(arguments: Sequence[str] | None) -> tuple[argparse.Namespace, Protocol]:
    parser = argparse.ArgumentParser(prog="python -m bench.papers.yamasaki", description=__doc__)
    add = parser.add_argument
    add("data_folder", type=Path, help="holds datasets/swd.csv.gz and the others")
    add("--out", type=Path, default=Path("build/papers/yamasaki"), help="default: %(default)s")
    add("--jobs", type=int, default=-1, help="processes; default: one for each core")
    add("--quick", action="store_true", help="a few seconds, to see that it runs")
    add = parser.add_argument_group("cuts to the full protocol").add_argument
    add("--datasets", nargs="+", choices=datasets.FILES, metavar="NAME", help="as on the slides")
    add("--methods", nargs="*", choices=METHODS, help="AUL, ML and UL are always run")
    add("--sizes", nargs="+", type=positive, help="numbers of training rows")
    add("--trials", type=positive)
    add("--survey-trials", type=positive, help="trials for Tables 1 and 2")
    add("--rates", nargs="+", type=float, help="candidates for r")
    add("--penalties", nargs="+", type=float, help="candidates for the penalty's weight")
    add("--starts", nargs="+", choices=STARTS, help="where the offsets of POCL and POUL start")
    add("--epochs", type=positive)
    add("--seed", type=int)
    options = parser.parse_args(arguments)

    if options.methods is not None:
        options.methods = [*_ALWAYS_RUN, *options.methods]
    cuts = {
        field.name: tuple(dict.fromkeys(value)) if isinstance(value, list) else value
        for field in dataclasses.fields(Protocol)
        if (value := getattr(options, field.name)) is not None
    }
    protocol = dataclasses.replace(QUICK if options.quick else Protocol(), **cuts)
    if not all(0 < rate < 1 for rate in protocol.rates):
        parser.error("--rates must lie between 0, which is UL, and 1, which is ML")
    if protocol.seed < 0:
        parser.error("--seed must be at least 0")
    if not all(penalty > 0 for penalty in protocol.penalties):
        parser.error("--penalties must be positive")
    for name in protocol.datasets:
        if not (path := datasets.path_of(options.data_folder, name)).is_file():
            parser.error(f"{path} does not exist")
        _, classes = datasets.load(options.data_folder, name)
        for size in (min(protocol.sizes), max(protocol.sizes)):
            try:
                datasets.split(classes, size, seed=0)
            except ValueError as error:
                parser.error(f"--sizes {size} does not suit {name}: {error}")
    return options, protocol


def main(arguments: Sequence[str] | None = None) -> None:
    options, protocol = parse(arguments)
    results, survey = (
        experiment.run(pieces, options.data_folder, options.out / "pieces", options.jobs)
        for pieces in (protocol.comparison(), protocol.survey())
    )
    unimodality = tables.unimodality(pd.concat([survey, tables.uniform_rows(protocol.seed)]))
    curves = tables.error_by_rate(results)
    report = "\n\n".join(
        [
            f"# Yamasaki (2025)\n\n`{protocol}`",
            "## Tables 1 and 2: unimodality rate and mean unimodality deviation",
            tables.markdown(unimodality),
            "## Tables 3 and 4 and the appendix: AUL's wins, and the rival's",
            tables.markdown(tables.wins(results)),
            "## Mean test errors",
            tables.markdown(tables.mean_errors(results)),
            "The face-age experiment is not run: its images are not among the data.\n",
        ]
    )
    (options.out / "tables.md").write_text(report, encoding="utf-8")
    results.to_csv(options.out / "trials.csv", index=False)
    curves.to_csv(options.out / "error-by-rate.csv")
    figures.rate_curves(curves).savefig(options.out / "error-by-rate.png", dpi=90)
    print(report)
    print(f"Tables, the figure and every trial's errors are in {options.out}")


if __name__ == "__main__":
    main()
