"""The few figures that open the performance page and stand in the README."""

from bench import headline
from bench.timing import figure, markdown

CLASSES = (5, 10, 100)
HEADLINE = [
    ("`ord_map`, `crps`: time over just reading the input and writing the output", "cpp", "floor"),
    ("`ord_map`, `crps`: faster than plain NumPy", "NumPy", "cpp"),
    ("`crps`: faster than `scoringrules`", "scoringrules", "cpp"),
    ("`unimodality_deviation`: faster than a threaded Numba loop", "loop", "cpp"),
    ("`evaluate`: faster than three such loops for three of its figures", "loop", "cpp"),
]
JOB = {
    "against Polars, 5,000 groups": "`evaluate(by=)`, 5,000 groups: the whole report, faster than"
    " Polars gives two of its means",
    "`compare_models` against NumPy": "`compare_models`: faster than plain NumPy",
}


def span(values):
    if not (values := [value for value in values if value is not None]):
        return ""
    return "-".join(dict.fromkeys(map(figure, (min(values), max(values))))) + "x"


def table(times, job):
    """`times` is from `headline.run`, and `job` from `job.run`."""
    rows = []
    for title, slow, fast in HEADLINE:
        jobs = [name.strip("`") for name in title.partition(":")[0].split(", ")]
        ratios = {
            column: [headline.ratio(times, name, slow, fast, column) for name in jobs]
            for column in headline.COLUMNS
            if all(
                (name, "cpp", *column) in times and (name, fast, *column) in times for name in jobs
            )
        }
        cells = [
            [r for column, own in ratios.items() if column[0] == k for r in own] for k in CLASSES
        ]
        rows.append([title, *map(span, cells)])
    for name, title in JOB.items():
        cells = [[own[name] for column, own in job.items() if column[0] == k] for k in CLASSES]
        rows.append([title, *map(span, cells)])
    return markdown(["", *(f"K = {k}" for k in CLASSES)], rows)
