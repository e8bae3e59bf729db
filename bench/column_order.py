"""How often the labels overrule the order of the columns, rightly and wrongly.

ORDMAP_DATA=FOLDER python -m bench.column_order [--write]
"""

import argparse
import os
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import ordmap_fast as om
from bench import pages
from bench.timing import markdown

TEST_ROWS = (50, 300, 2000)
TRAINING_ROWS = (25, 100, 500)
MODELS = (
    LogisticRegression(max_iter=200),
    GaussianNB(var_smoothing=1e-2),
    RandomForestClassifier(30, random_state=0),
)
NETWORKS = 5  # Of each depth, for each data set.
WORDS = ["alpha", "bravo", "charlie", "delta", "echo", "fox", "golf", "hotel", "india", "juliet"]
LARGE_ROWS, LARGE_CALLS = 200_000, 20
# The shares of the classes, the distance between their means, and the share of rows with a label.
LARGE_CASES = {
    "Three classes, 0.5% labelled": ([1 / 3] * 3, 2, 0.005),
    "Three classes, 0.05% labelled": ([1 / 3] * 3, 2, 0.0005),
    "0.1% events, a strong model": ([0.999, 0.001], 5, 1),
    "0.1% events, a fair model": ([0.999, 0.001], 2, 1),
    "0.1% events, a weak model": ([0.999, 0.001], 0.5, 1),
    "0.01% events, a strong model": ([0.9999, 0.0001], 5, 1),
}


def data_sets(rng):
    """Yield the features and class indices of Yamasaki's 21 data sets, shuffled."""
    for path in sorted(Path(os.environ["ORDMAP_DATA"], "datasets").glob("*.csv.gz")):
        table = pd.read_csv(path).sample(frac=1, random_state=rng)
        yield table.drop(columns="y").to_numpy(), table["y"].to_numpy() - 1


def trained(model, features, labels, rows, test_features):
    """Return the probabilities of a model that is fitted on the first rows."""
    model.fit(features[:rows], labels[:rows])
    proba = np.zeros((len(test_features), labels.max() + 1))
    proba[:, model.classes_] = model.predict_proba(test_features)
    return proba


def untrained(features, widths, rng):
    """Return the softmax of a network whose weights are as torch first draws them."""
    values = features
    for layer, width in enumerate(widths):
        bound = 1 / np.sqrt(values.shape[1])
        weights = rng.uniform(-bound, bound, (values.shape[1] + 1, width))
        values = (values.clip(0) if layer else values) @ weights[1:] + weights[0]
    return om.to_proba(values, kind="logits")


def another_order(size, rng):
    while ((order := rng.permutation(size)) == np.arange(size)).all():
        pass
    return order


def by_words(labels, proba):
    """Return the arguments of a call without a scale, on columns that are named by words."""
    return labels, pd.DataFrame(proba, columns=WORDS[: proba.shape[1]]), None


def beside_classes(labels, proba, order):
    """Return those of a call on an array, with classes that sorting would put in this order."""
    classes = np.take(WORDS, np.argsort(order))
    return classes[labels], proba, classes


def of_trained(labels, proba, rng):
    """Yield each case of one trained model, with the arguments of its call."""
    size = proba.shape[1]
    order = another_order(size, rng)
    yield "Words: reversed", by_words(labels, proba[:, ::-1])
    yield "Words: a random order", by_words(labels, proba[:, order])
    yield "Array beside `classes`: sorted", beside_classes(labels, proba[:, order], order)
    upper = labels >= size // 2
    for y, p in [
        (labels, proba),
        (np.minimum(labels + 1, size - 1), proba),
        (rng.permutation(labels), proba),
        (labels[upper], proba[upper]),
    ]:
        yield "Words: the right order", by_words(y, p)
        yield "Array beside `classes`: the right order", beside_classes(y, p, order)


def of_untrained(labels, proba, rng):
    """Yield each case of one untrained network, with the arguments of its call."""
    order = another_order(proba.shape[1], rng)
    yield "Words: an untrained network", by_words(labels, proba)
    yield "Array beside `classes`: an untrained network", beside_classes(labels, proba, order)
    yield "Array with index labels: an untrained network", (labels, proba, None)


def is_refused(labels, proba, classes, **keywords):
    try:
        om.crps(labels, proba, classes=classes, **keywords)
    except ValueError as error:
        if "far better" not in str(error):
            raise
        return True
    return False


def table():
    rng = np.random.default_rng(0)
    refusals = defaultdict(lambda: defaultdict(list))
    for features, labels in data_sets(rng):
        held_out = slice(max(TRAINING_ROWS), max(TRAINING_ROWS) + max(TEST_ROWS))
        x, y, size = features[held_out], labels[held_out], labels.max() + 1
        forecasts = [
            (of_trained, trained(model, features, labels, rows, x))
            for model in MODELS
            for rows in TRAINING_ROWS
        ]
        forecasts += [
            (of_untrained, untrained(x, widths, rng)) for widths in [(size,), (64, size)] * NETWORKS
        ]
        for cases, proba in forecasts:
            for rows in TEST_ROWS:
                for case, arguments in cases(y[:rows], proba[:rows], rng):
                    refusals[case][rows].append(is_refused(*arguments))
    lines = [
        [case, len(by_rows[TEST_ROWS[0]]), *(sum(by_rows[rows]) for rows in TEST_ROWS)]
        for case, by_rows in sorted(refusals.items(), key=lambda item: item[0].partition(":")[0])
    ]
    first, *others = (f"{rows:,}" for rows in TEST_ROWS)
    return markdown(["Columns", "Calls", f"Refused at {first} rows", *others], lines)


def simulated(shares, separation, rng):
    """Return labels with these shares, and their exact forecasts from one normal feature."""
    means = separation * np.arange(len(shares))
    labels = rng.choice(len(shares), LARGE_ROWS, p=shares)
    feature = means[labels] + rng.normal(size=LARGE_ROWS)
    return labels, om.to_proba(np.log(shares) - (feature[:, None] - means) ** 2 / 2, kind="logits")


def large_table():
    rng = np.random.default_rng(0)
    lines = []
    for case, (shares, separation, share_labelled) in LARGE_CASES.items():
        order, refused = np.roll(np.arange(len(shares)), 1), np.zeros(3, int)
        for _ in range(LARGE_CALLS):
            labels, proba = simulated(shares, separation, rng)
            y, _, classes = beside_classes(labels, proba, order)
            y[rng.random(LARGE_ROWS) > share_labelled] = "?"
            unrelated = proba[::-1, order]
            for column, p in enumerate([proba[:, order], proba, unrelated]):
                refused[column] += is_refused(y, p, classes, ignore_label="?")
        lines.append([case, LARGE_CALLS, *refused.tolist()])
    return markdown(["Input", "Calls", "Refused: sorted", "The right order", "No skill"], lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--write", action="store_true", help="update docs/columns.md")
    options = parser.parse_args()
    # scikit-learn wonders whether 25 rows of ten classes are a regression.
    warnings.filterwarnings("ignore", "The number of unique classes")
    for name, text in {"order": table(), "large": large_table()}.items():
        print(text)
        if options.write:
            pages.write("docs/columns.md", name, text)


if __name__ == "__main__":
    main()
