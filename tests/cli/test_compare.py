import json
import re

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

NAMES = ["p0", "p1", "p2"]


@pytest.fixture
def better(many):
    """The same rows from a model that moves some mass to the true class."""
    table = many
    for k, name in enumerate(NAMES):
        moved = 0.9 * many[name].to_numpy() + 0.1 * (many["y"].to_numpy() == k)
        table = table.set_column(3 + k, name, [moved])
    return table


@pytest.fixture
def crps_of(run):
    def crps_of(line):
        return list(json.loads(run(f"compare {line} --json").stdout)["models"].values())[-1]["crps"]

    return crps_of


def crps(table):
    below = np.cumsum([table[name] for name in NAMES], axis=0).T
    return ((below - (table["y"].to_numpy()[:, None] <= np.arange(3))) ** 2).sum(axis=1)


def assert_t_test(found, differences):
    test = stats.ttest_1samp(differences, 0)
    assert found["difference"] == pytest.approx(differences.mean())
    assert (found["low"], found["high"]) == pytest.approx(test.confidence_interval())
    assert found["p_value"] == pytest.approx(test.pvalue, rel=1e-6, abs=0)


@pytest.mark.parametrize("name", ["new.parquet", "new.csv"])
def test_rows_are_paired_by_position(run, crps_of, save, many, better, small_batches, name):
    save(many[:123], "old/a.parquet")
    save(many[123:], "old/b.parquet")
    save(better, name)
    differences = crps(better) - crps(many)
    assert_t_test(crps_of(f"old {name} --label y"), differences)
    text = run(f"compare old {name} --label y").stdout
    assert re.search(
        rf"\n  {name} +{crps(better).mean():.4f} +{differences.mean():.4f} .* better\n", text
    )


@pytest.mark.parametrize("name", ["new.parquet", "new.csv"])
@pytest.mark.parametrize("dropped", [[], ["y"]])
def test_rows_are_paired_by_id(crps_of, save, many, better, small_batches, name, dropped):
    save(many, "old.parquet")
    save(better.take(np.random.default_rng(0).permutation(500)).drop_columns(dropped), name)
    assert_t_test(crps_of(f"old.parquet {name} --label y --on id"), crps(better) - crps(many))


def test_rows_in_another_order_are_refused_without_an_id(run, save, many, better):
    save(many, "old.parquet")
    save(better[::-1], "new.parquet")
    error = run.fails("compare old.parquet new.parquet --label y")
    assert re.search(
        r"old.parquet, row 2, column 'y': the label is 0, but 1 in new.parquet: .* --on", error
    )
    save(better[:499], "new.parquet")
    error = run.fails("compare old.parquet new.parquet --label y")
    assert "new.parquet has 499 rows, and old.parquet has more" in error


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ([1, 2, 3], [1, 2, 4], "old.csv, row 3, column 'id': the id '3' is not in new.csv"),
        (
            [1, 2],
            [4, 1, 5, 2],
            "new.csv, row 1, column 'id': the id '4' is not in old.csv (and 1 more)",
        ),
        ([1, 2, 1], [1, 2], "old.csv, row 3, column 'id': the id '1' was there before"),
        ([1, 2], [2, 2, 1], "new.csv, row 2, column 'id': the id '2' was there before"),
        ([1, 2], [1, None], "new.csv, row 2, column 'id': the id is missing"),
    ],
)
def test_ids_must_pair_the_rows_one_to_one(run, save, old, new, message):
    for name, ids in (("old.csv", old), ("new.csv", new)):
        save(pa.Table.from_pylist([{"id": i, "y": 0, "p0": 0.5, "p1": 0.5} for i in ids]), name)
    assert message in run.fails("compare old.csv new.csv --label y --on id")


@pytest.mark.parametrize("name", ["old.parquet", "old.csv"])
def test_clusters_span_batches(crps_of, save, many, better, small_batches, name):
    save(many.append_column("patient", [np.arange(500) % 20]), name)
    save(better, "new.parquet")
    means = (crps(better) - crps(many)).reshape(-1, 20).mean(axis=0)
    assert_t_test(crps_of(f"{name} new.parquet --label y --clusters patient"), means)


def test_two_models_may_share_a_file(crps_of, save, many, better):
    save(many.append_column("z", [np.log([better[n] for n in NAMES]).T.tolist()]), "in.parquet")
    flags = "--label y --proba p0,p1,p2 --kind proba --proba z --kind logits"
    assert_t_test(crps_of(f"in.parquet in.parquet {flags}"), crps(better) - crps(many))


def test_a_bad_row_is_found_in_its_own_file(run, crps_of, save, many, better, small_batches):
    save(many, "old.parquet")
    p0 = pa.array(better["p0"].to_numpy(), mask=np.arange(500) == 321)
    save(better.set_column(3, "p0", p0), "new.csv")
    line = "old.parquet new.csv --label y"
    assert "new.csv, row 322, column 'p0'" in run.fails(f"compare {line}")
    found = crps_of(f"{line} --nan-policy propagate")
    assert_t_test(found, np.delete(crps(better) - crps(many), 321))


def test_an_infinite_log_loss_names_its_cure(run, save):
    save(pa.table({"y": [0, 1, 1], "p0": [0.5, 0.5, 1], "p1": [0.5, 0.5, 0]}), "in.csv")
    assert "--eps" in run("compare in.csv in.csv --label y").stdout
    assert "inf" not in run("compare in.csv in.csv --label y --eps 1e-15").stdout
