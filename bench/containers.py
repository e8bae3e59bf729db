"""Time each container and type of label against arrays, and against the code that it replaces.

python -m bench.containers
"""

import argparse
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import ordmap_fast as om
from bench.rivals import plain
from bench.timing import best_seconds, markdown

ROWS = 4_000_000
SMALL_ROWS = (1, 1000)
CLASS_COUNTS = (5, 10)
ROW_GROUP = 1 << 17
WORDS = [
    *("very poor", "poor", "fair", "good", "very good"),
    *("excellent", "superb", "outstanding", "exceptional", "perfect"),
]

median = partial(plain.ord_map, None)


def prediction_cases(proba, words):
    """Yield the name, our call and a user's own code for each container of predictions."""

    def case(name, container, own, **keywords):
        return name, partial(om.ord_map, container, **keywords), partial(own, container)

    def own_pandas(frame):
        return pd.Series(median(frame.to_numpy(float)), frame.index)

    def own_table(table):
        return pa.array(median(np.column_stack([column.to_numpy() for column in table.columns])))

    def own_lists(lists):
        return pa.array(median(lists.flatten().to_numpy().reshape(len(lists), -1)))

    def own_words(frame):
        decided = pd.Categorical.from_codes(median(frame[words].to_numpy()), words, ordered=True)
        return pd.Series(decided, frame.index)

    columns = {word: np.ascontiguousarray(p) for word, p in zip(words, proba.T, strict=True)}
    frame, table, labels = pd.DataFrame(columns), pa.table(columns), np.array(words)
    chunked = pa.Table.from_batches(table.to_batches(ROW_GROUP))
    lists = pa.FixedSizeListArray.from_arrays(proba.reshape(-1), len(words))
    yield case("NumPy array", proba, median)
    yield case("NumPy array, words out", proba, lambda p: labels[median(p)], classes=words)
    yield case("pandas", frame, own_pandas)
    yield case("pandas, separate columns", pd.DataFrame(columns, copy=False), own_pandas)
    yield case("pandas, nullable", frame.astype("Float64"), own_pandas)
    yield case("pandas, by name, words out", frame[sorted(words)], own_words, classes=words)
    yield case("Polars", pl.DataFrame(columns), lambda f: pl.Series(median(f.to_numpy())))
    yield case("Polars, arrays", pl.Series(proba), lambda s: pl.Series(median(s.to_numpy())))
    yield case("Arrow table", table, own_table)
    yield case("Arrow table, in chunks", chunked, own_table)
    yield case("Arrow fixed-size lists", lists, own_lists)
    yield case("Arrow lists", lists.cast(pa.list_(pa.float64())), own_lists)


def label_cases(indices, proba, words):
    """Yield the same for each type of label."""
    index_of = {word: index for index, word in enumerate(words)}

    def case(name, labels, own, **keywords):
        return (
            name,
            partial(om.crps, labels, proba, **keywords),
            lambda: plain.crps(own(labels), proba),
        )

    def mapped(labels):
        series = labels if isinstance(labels, pd.Series) else pd.Series(labels, dtype=object)
        return series.map(index_of).to_numpy()

    def replaced(series):
        return series.replace_strict(index_of).to_numpy()

    ordered = pd.Series(pd.Categorical.from_codes(indices, words, ordered=True))
    text, from_one = np.array(words)[indices], range(1, len(words) + 1)
    enum = pl.Series(words, dtype=pl.Enum(words)).gather(indices)
    yield case("indices", indices, lambda y: y)
    yield case("integers from 1", indices + 1, lambda y: y - 1, classes=from_one)
    yield case("whole floats", indices.astype(float), lambda y: y.astype(int))
    yield case("pandas categorical", ordered, lambda y: y.array.codes, columns=words)
    yield case("Polars enum", enum, lambda y: y.to_physical().to_numpy(), columns=words)
    yield case("Arrow dictionary", pa.array(ordered), lambda y: y.indices.to_numpy(), columns=words)
    yield case("pandas strings", ordered.astype("str"), mapped, classes=words)
    yield case("pandas objects", ordered.astype(object), mapped, classes=words)
    yield case("pandas objects, all distinct", pd.Series(text, dtype=object), mapped, classes=words)
    yield case("NumPy strings", text, mapped, classes=words)
    yield case("Polars strings", enum.cast(pl.String), replaced, classes=words)


def measure(rows, class_count):
    """Yield each case's name, and the seconds of our call, the call on arrays and a user's code."""
    rng, words = np.random.default_rng(0), WORDS[:class_count]
    proba, indices = rng.dirichlet(np.ones(class_count), rows), rng.integers(0, class_count, rows)
    for function, on_arrays, cases in [
        ("ord_map", partial(om.ord_map, proba), prediction_cases(proba, words)),
        ("crps", partial(om.crps, indices, proba), label_cases(indices, proba, words)),
    ]:
        for name, ours, own in cases:
            if rows <= max(SMALL_ROWS):
                np.testing.assert_array_equal(*(_comparable(call()) for call in (ours, own)))
            seconds = best_seconds(ours, on_arrays, turns=11) + best_seconds(own, turns=11)
            yield f"`{function}`: {name}", seconds


def _comparable(result):
    values = np.asarray(result)
    return values.round(9) if values.dtype.kind == "f" else values


def table(rows=ROWS) -> str:
    """Return the ratios as a Markdown table."""
    small = [dict(measure(size, CLASS_COUNTS[0])) for size in SMALL_ROWS]
    large = [dict(measure(rows, class_count)) for class_count in CLASS_COUNTS]
    heads = [
        "Input",
        *(f"Time over arrays, K = {class_count}" for class_count in CLASS_COUNTS),
        *(f"Speed-up, K = {class_count}" for class_count in CLASS_COUNTS),
        *(f"Speed-up, {size:,} row{'s' * (size > 1)}" for size in SMALL_ROWS),
    ]
    lines = []
    for name in large[0]:
        over = [f"{ours / arrays:.2f}x" for ours, arrays, _ in (run[name] for run in large)]
        faster = [f"{own / ours:.1f}x" for ours, _, own in (run[name] for run in large + small)]
        lines.append([name, *over, *faster])
    key = (
        f"float64; {rows:,} rows unless stated, and K = {CLASS_COUNTS[0]} for the small sizes."
        " Arrays are a C-order matrix and int64 indices. The speed-up is over converting the input"
        " yourself (words with `Series.map`, or `replace_strict` in Polars) and running the plain"
        " NumPy expression, which checks nothing."
    )
    return f"{markdown(heads, lines)}\n\n{key}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=ROWS)
    print(table(parser.parse_args().rows))
