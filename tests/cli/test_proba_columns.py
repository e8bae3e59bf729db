from pathlib import Path

import numpy as np
import pytest

SCALE = "--classes low,mid,high"


@pytest.fixture
def decide(run, load):
    def decide(header, row, flags=""):
        Path("in.csv").write_text(f"{header}\n{row}\n")
        run(f"score in.csv -o out.csv {flags}")
        return load("out.csv")["ord_map"][0].as_py()

    return decide


def test_twelve_columns_stay_in_file_order_or_in_the_order_given(decide):
    names = [f"p{k}" for k in range(1, 13)]
    header, row = ",".join(names), ",".join("1" if name == "p10" else "0" for name in names)
    assert decide(header, row) == 9
    assert decide(header, row, f"--proba {','.join(reversed(names))}") == 2


@pytest.mark.parametrize(
    "pattern", ["{}", "p_{}", "{}_prob", "P({})", ".pred_{}", "prob.{}", "proba[{}]"]
)
@pytest.mark.parametrize("case", [str.lower, str.upper])
def test_columns_named_after_the_classes_are_matched_by_name(decide, pattern, case):
    header = ",".join(case(pattern.format(name)) for name in ("high", "low", "mid"))
    assert decide(header, "0.7,0.2,0.1", SCALE) == "high"
    assert decide(header, "0.7,0.2,0.1", f"{SCALE} --proba {header}") == "high"


def test_columns_speaks_of_the_order_in_the_file(decide):
    flags = f"{SCALE} --columns high,low,mid"
    assert decide("p_high,p_low,p_mid", "0.7,0.2,0.1", flags) == "high"
    assert decide("p0,p1,p2", "0.7,0.2,0.1", flags) == "high"
    assert decide("p0,p1,p2", "0.7,0.2,0.1", "--columns 2,0,1") == 2
    assert decide("p_high,p_low", "0.7,0.3", f"{SCALE} --columns high,low") == "high"


def test_the_made_up_names_of_a_npy_matrix_are_not_matched(run, load):
    np.save("p.npy", [[0.7, 0.2, 0.1]])
    run("score p.npy -o out.csv --classes 2,1,0")
    assert load("out.csv")["ord_map"].to_pylist() == [2]


def test_numbered_features_are_not_taken_for_probabilities(decide):
    assert decide("x1,x2,age,p0,p1", "3.5,1.2,40.5,0.2,0.8") == 1


@pytest.mark.parametrize(
    ("text", "candidates"),
    [
        ("a0,a1,b0,b1\n.5,.5,.1,.9\n", ["a0,a1", "b0,b1"]),
        ("id,high,low\n1,.5,.5\n", ["high,low"]),
        ("p1,p10,p2\n.2,.3,.5\n", ["p1,p2,p10"]),
        ("p1,p0\n.2,.8\n", ["p0,p1"]),
        ("id,name\n1,x\n", []),
    ],
)
def test_without_one_sensible_reading_the_candidates_are_listed(run, text, candidates):
    Path("in.csv").write_text(text)
    lines = run.fails("evaluate in.csv").splitlines()
    assert "name the probability columns with --proba" in lines[0]
    assert [line.split()[1] for line in lines if line.startswith("  --proba")] == candidates


def test_columns_that_count_from_one_get_a_note(run):
    Path("in.csv").write_text("y,p1,p2,p3\n1,1,0,0\n")
    assert "pass --classes 1,2,3" in run("evaluate in.csv --label y").stderr
    assert run("evaluate in.csv --label y --classes 1,2,3").stderr == ""
