"""Tables that allow a second reading give the right one, or an error whose cure works."""

import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import ordmap_fast as om

SORTED_SCORES = {
    "cells.csv": ("classes,scores\n[2 1 0],[0.7 0.2 0.1]\n", "--proba scores"),
    "words.csv": (
        "labels,scores\n\"['high', 'mid', 'low']\",\"[0.7, 0.2, 0.1]\"\n",
        "--proba scores --classes low,mid,high",
    ),
    "wide.csv": ("index_0,index_1,index_2,prob_0,prob_1,prob_2\n2,1,0,.7,.2,.1\n", ""),
    "later.csv": ("index_0,index_1,index_2,p0,p1,p2\n0,1,2,.7,.2,.1\n2,1,0,.7,.2,.1\n", ""),
    "nested.jsonl": (
        '{"prediction": {"classes": [2, 1, 0], "scores": [0.7, 0.2, 0.1]}}\n',
        "--proba prediction.scores",
    ),
    "stars.jsonl": ('{"stars": [3, 2, 1], "scores": [0.7, 0.2, 0.1]}\n', "--proba scores"),
}


def candidates(error):
    lines = (line for line in error.splitlines() if line.startswith("  --proba"))
    return [shlex.split(line)[1] for line in lines]


@pytest.mark.parametrize("name", SORTED_SCORES)
def test_the_classes_beside_sorted_scores_are_not_ignored(run, load, name):
    text, flags = SORTED_SCORES[name]
    Path(name).write_text(text)
    error = run.fails(f"score {name} -o out.parquet {flags}")
    assert "lists the classes as" in error
    if name == "later.csv":  # Its first row agrees with --columns, so the others are held to it.
        assert "leave them out of the table" in error
    else:
        run(f"score {name} -o out.parquet {flags} {error.rpartition('pass ')[2]}")
        assert load("out.parquet")["ord_map"].to_pylist() in ([0], ["low"])


def test_a_field_of_classes_can_be_named_for_a_field_of_scores(run, load):
    text, flags = SORTED_SCORES["nested.jsonl"]
    Path("in.jsonl").write_text(text)
    line = f"score in.jsonl -o out.parquet {flags}"
    assert "pass --proba-labels prediction.classes" in run.fails(line)
    run(f"{line} --proba-labels prediction.classes --classes 0,1,2")
    assert load("out.parquet")["ord_map"].to_pylist() == [2]


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("rank_0,rank_1,rank_2,p0,p1,p2\n2,1,0,.1,.2,.7\n", ""),
        ("classes,scores\n[0 1 2],[0.1 0.2 0.7]\n", "--proba scores"),
        ("labels,scores\n[Low Mid High],[0.1 0.2 0.7]\n", "--proba scores --classes low,mid,high"),
        ("logits,scores\n[-1.5 0.5 2.5],[0.1 0.2 0.7]\n", "--proba scores"),
        ("tokens,scores\n[7 8 9],[0.1 0.2 0.7]\n[4 5 6],[0.1 0.2 0.7]\n", "--proba scores"),
    ],
)
def test_other_lists_beside_the_scores_raise_no_doubt(run, load, text, flags):
    Path("in.csv").write_text(text)
    run(f"score in.csv -o out.csv {flags}")
    assert load("out.csv")["ord_map"][0].as_py() in (2, "high")


def test_names_alone_do_not_choose_between_two_sets_of_weights(run, load):
    Path("in.csv").write_text("price_low,price_high,votes_0,votes_1\n10.5,30.5,9,2\n")
    line = "score in.csv -o out.csv --classes low,high --kind weights"
    assert candidates(run.fails(line)) == ["votes_0,votes_1", "price_low,price_high"]
    run(f"{line} --proba votes_0,votes_1")
    assert load("out.csv")["ord_map"].to_pylist() == ["low"]


def test_a_candidate_has_the_column_that_completes_its_total(run):
    Path("in.csv").write_text("id,prob1,prob2,probtie\n1,.5,.25,.25\n2,.2,.5,.3\n")
    assert candidates(run.fails("evaluate in.csv")) == ["prob1,prob2,probtie"]


@pytest.mark.parametrize("pattern", ["P(a {})", "$a;{}", "a, {}", "it's {}"])
def test_a_candidate_can_be_pasted_into_a_shell(run, save, pattern):
    names = [pattern.format(k) for k in range(30)]
    columns = {name: [1 / 30] for name in names} | {"b0": [0.5], "b1": [0.5]}
    save(pa.table(columns), "in.parquet")
    (offered,) = [
        line for line in run.fails("evaluate in.parquet").splitlines()[3:] if "29" in line
    ]
    assert len(run.report(f"in.parquet {offered}")["classes"]) == 30


def test_the_mean_is_of_the_numbers_that_the_classes_spell(run, save, load):
    save(pa.table({"y": ["3"], "a0": [0.25], "a1": [0.25], "a2": [0.5]}), "in.parquet")
    run("score in.parquet -o out.parquet --label y --classes 1,2,3 --add mean,variance")
    assert load("out.parquet").select(["mean", "variance"]).to_pylist() == [
        {"mean": 2.25, "variance": 0.6875}
    ]
    run("score in.parquet -o out.parquet --classes 0.50,1.00,1.50 --add mean")
    assert load("out.parquet")["mean"].to_pylist() == [1.125]
    assert om.mean([0.25, 0.25, 0.5], classes=["1.8", "1.9", "1.10"]) == 1.25


@pytest.mark.parametrize("missing", ["NA", "NULL", "nan"])
def test_rows_without_a_unit_do_not_pass_for_one_unit(run, missing):
    rows = [f"{unit},0,.5,.5" for unit in ("a", missing, "b", missing)]
    Path("in.csv").write_text("\n".join(["unit,y,p0,p1", *rows]))
    error = run.fails("compare in.csv in.csv --label y --clusters unit")
    assert "row 2, column 'unit': the cluster is missing" in error
    assert "2 have none" in run.fails("evaluate in.csv --label y --by unit --paired-test")
    groups = run.report("in.csv --label y --by unit")["groups"]
    assert {group["group"] for group in groups} == {"a", "b", missing}


def test_a_miscalibration_that_only_many_rows_show_is_called_small(run, save):
    def verdict(forecast):
        y = np.arange(200_000) % 2
        p = np.full(len(y), forecast)
        save(pa.table({"y": y, "p0": p, "p1": 1 - p}), "in.parquet")
        return run("evaluate in.parquet --label y").stdout.splitlines()[-1]

    assert verdict(0.53).startswith("Miscalibration is beyond noise, but small")
    assert verdict(0.53).endswith("0.4% of the CRPS.")  # 0.03² of 0.25 + 0.03²
    assert verdict(0.6).endswith("Try ordmap calibrate.")
