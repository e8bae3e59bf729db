"""What the command adds up over many batches is what the definitions give for all the rows."""

import json
import re

import matplotlib.image
import numpy as np
import pyarrow as pa
import pytest

SCALE = ["low", "mid", "high"]


def crps(table):
    cumulative = np.cumsum([table[f"p{k}"] for k in range(3)], axis=0).T
    return ((cumulative - (table["y"].to_numpy()[:, None] <= np.arange(3))) ** 2).sum(axis=1)


def assert_groups(groups, keys, scores):
    assert [group["n"] for group in groups] == np.bincount(keys).tolist()
    means = np.bincount(keys, scores) / np.bincount(keys)
    assert [group["crps"] for group in groups] == pytest.approx(means)


@pytest.mark.parametrize("count", [100, 150, 200, 250, 300, 400, 500])
def test_any_number_of_batches_is_added_up(run, save, many, small_batches, count):
    save(many[:count], "in.arrow")
    report = run.report("in.arrow --label y")
    assert (report["n"], report["crps"]) == (count, pytest.approx(crps(many[:count]).mean()))


def test_groups_that_dwindle_are_all_added_up(run, save, many, small_batches):
    keys = np.concatenate([np.arange(30), np.zeros(2970, int)])
    table = pa.concat_tables([many] * 6).append_column("key", [keys])
    save(table, "in.arrow")
    assert_groups(run.report("in.arrow --label y --by key")["groups"], keys, crps(table))


@pytest.mark.parametrize("labels", [[0, 1, 2], SCALE])
def test_groups_span_parts_that_store_a_column_differently(run, save, many, small_batches, labels):
    y = pa.array(np.take(labels, many["y"]))
    other = y.cast(pa.large_string() if labels == SCALE else pa.float64())
    for number, column in enumerate([y, other, y, other]):
        save(many.set_column(2, "y", column).slice(125 * number, 125), f"in/{number}.parquet")
    report = run.report(f"in --label y --classes {','.join(map(str, labels))} --by fold")
    assert_groups(report["groups"], many["fold"].to_numpy(), crps(many))


@pytest.mark.parametrize("cell", [None, "NA", "NaN"])
def test_groups_span_batches_of_which_few_lack_a_label(run, save, many, small_batches, cell):
    missing = np.arange(500) % 110 == 109
    labels = [cell if lacks else str(y) for lacks, y in zip(missing, many["y"], strict=True)]
    save(many.set_column(2, "y", [labels]), "in.csv")
    report = run.report("in.csv --label y --by fold --nan-policy propagate")
    assert_groups(report["groups"], many["fold"].to_numpy()[~missing], crps(many)[~missing])


def test_groups_span_parts_that_name_other_classes(run, save, many, small_batches):
    for number, names in enumerate([SCALE, SCALE[:2], SCALE[1:], SCALE]):
        rows = [[(name, float(name == "mid")) for name in names]] * 125
        part = many.select(["fold", "y"]).slice(125 * number, 125)
        part = part.set_column(1, "y", [np.take(SCALE, part["y"])])
        proba = pa.array(rows, pa.map_(pa.string(), pa.float64()))
        save(part.append_column("p", proba), f"in/{number}.parquet")
    report = run.report("in --label y --classes low,mid,high --by fold")
    assert_groups(report["groups"], many["fold"].to_numpy(), many["y"].to_numpy() != 1)


def test_each_of_very_many_groups_is_written(run, save, load, many):
    table = pa.concat_tables([many] * 140).set_column(0, "id", [np.arange(70_000)]).combine_chunks()
    save(table, "in.npy")
    run("evaluate in.npy --label y --by id -o groups.parquet")
    groups = load("groups.parquet")
    np.testing.assert_array_equal(groups["id"], table["id"])
    np.testing.assert_allclose(groups["crps"], crps(table))


def test_the_page_and_the_reliability_do_not_depend_on_the_batches(run, save, many, request):
    save(many, "in.npy")
    whole = run.report("in.npy --label y --plot whole.png")["reliability"]
    request.getfixturevalue("small_batches")
    added = run.report("in.npy --label y --plot added.png")["reliability"]
    assert (added["n"], added["crps"]) == (500, pytest.approx(crps(many).mean()))
    assert added["miscalibration"] == pytest.approx(whole["miscalibration"])
    pages = [matplotlib.image.imread(name) for name in ("added.png", "whole.png")]
    np.testing.assert_allclose(*pages, atol=0.02)


@pytest.mark.parametrize("pairing", ["", "--on id"])
def test_a_comparison_weighs_the_rows_of_every_batch(run, save, many, small_batches, pairing):
    weights = np.arange(500) % 7 + 0.5
    old = many.append_column("w", [weights])
    new = old.set_column(3, "p0", old["p2"]).set_column(5, "p2", old["p0"])
    save(old, "old.parquet")
    save(new, "new.csv")
    line = f"compare old.parquet new.csv --label y --sample-weight w --json {pairing}"
    found = json.loads(run(line).stdout)
    difference = np.average(crps(new) - crps(old), weights=weights)
    assert found["n"] == 500
    assert found["models"]["new.csv"]["crps"]["difference"] == pytest.approx(difference)


def test_calibrate_counts_the_rows_of_every_batch(run, save, many, small_batches):
    save(many.set_column(2, "y", [np.where(np.arange(500) % 50, many["y"], 9)]), "in.parquet")
    text = run("calibrate in.parquet --label y --ignore-label 9 -o c.json").stdout
    assert re.search(r"\b490 rows \(10 more ignored\)", text)
