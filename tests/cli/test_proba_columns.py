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


@pytest.mark.parametrize(
    ("header", "row", "flags", "expected"),
    [
        ("id,n0,n1,n2,n3+", "a,1,2,1,20", "--kind weights", 3),
        ("id,n0,n1,n2,n3+", "a,1,2,1,20", "--kind weights --classes 0,1,2,3+", "3+"),
        ("n1,n2,n3+", "1,2,20", "--kind weights --classes 3,2,1", 3),
        ("p0,p1,p2,p3+", ".496,.204,.29,.01", "", 1),
        ("P(0),P(1),P(2+)", ".496,.494,.01", "", 1),
        ("# l0,l1,l2,l3", "0,1,0,4", "--kind logits", 3),
        ("# high,low,mid", ".7,.2,.1", SCALE, "high"),
    ],
)
def test_a_plus_or_a_hash_leaves_a_column_in_its_series(decide, header, row, flags, expected):
    assert decide(header, row, flags) == expected


@pytest.mark.parametrize(
    ("header", "row", "kind", "stray"),
    [
        ("n0,n1,n2,n3plus", "1,2,1,20", "weights", "n3plus"),
        ("n3_or_more,x,n0,n1,n2", "20,a,1,2,1", "weights", "n3_or_more"),
        ("n0,n1,n2,N3", "1,2,1,20", "weights", "N3"),
        ("n0,n1,n2,more", "1,2,1,20", "weights", "more"),
        ("0,1,2,>2", "1,2,1,20", "weights", ">2"),
        ("l<1,l1,l2", "4,1,0", "logits", "l<1"),
        ("c0,c1,c2-5", ".1,.2,.4", "cdf", "c2-5"),
        ("p0,p1,p2,tail", ".5,.3,.19,.01", "proba", "tail"),
        ("p0,p1,p2,p3plus", ".5,.3,.2,0", "proba", "p3plus"),
    ],
)
def test_a_column_that_may_be_a_class_is_not_left_out_silently(run, header, row, kind, stray):
    Path("in.csv").write_text(f"{header}\n{row}\n")
    assert f"leaves out {stray}, which may hold" in run.fails(f"evaluate in.csv --kind {kind}")


@pytest.mark.parametrize(
    ("header", "row", "kind"),
    [
        ("id,n0,n1,n2", "7,1,2,20", "weights"),
        ("n0,n1,n2,n_total", "1,2,20,23", "weights"),
        (",l0,l1,l2,label", "0,0.5,1,4,2", "logits"),
        ("p0,p1,p2,p_max", ".1,.2,.7,.7", "proba"),
        ("p0,p1,p2,y", ".1,.2,.69,0", "proba"),
    ],
)
def test_other_neighbours_of_a_series_raise_no_doubt(decide, header, row, kind):
    assert decide(header, row, f"--kind {kind}") == 2


@pytest.mark.parametrize("kind", ["logits", "weights"])
@pytest.mark.parametrize(
    ("header", "row"), [("y_pred,y_0,y_1,y_2", "2,1,1,9"), ("n_0,n_1,n_2,n_mean", "1,1,9,1.7")]
)
def test_a_figure_that_shares_the_stem_is_not_a_class(decide, kind, header, row):
    assert decide(header, row, f"--kind {kind}") == 2
