from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

SCALE = "--classes low,mid,high"


@pytest.fixture
def decide(run, load):
    def decide(header, row, flags=""):
        Path("in.csv").write_text(f"{header}\n{row}\n")
        run(f"score in.csv -o out.csv {flags}")
        return load("out.csv")["ord_map"][0].as_py()

    return decide


def test_columns_numbered_from_zero_are_taken_by_number(decide):
    names = sorted(f"p{k}" for k in range(12))
    header, row = ",".join(names), ",".join("1" if name == "p10" else "0" for name in names)
    assert decide(header, row) == 10
    assert decide(header, row, f"--proba {header}") == 10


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
        ("site_1,site_2,high,low\n0,1,30,70\n", ["site_1,site_2"]),
        ("y_0,y_1,logit_0,logit_1\n1,0,-2.5,3\n", ["y_0,y_1", "logit_0,logit_1"]),
        ("p0,p1,p2,tail\n.5,.3,.19,.01\n", ["p0,p1,p2", "p0,p1,p2,tail"]),
        ("id,name\n1,x\n", []),
    ],
)
def test_without_one_sensible_reading_the_candidates_are_listed(run, text, candidates):
    Path("in.csv").write_text(text)
    lines = run.fails("evaluate in.csv").splitlines()
    assert "name the probability columns with --proba" in lines[0]
    assert [line.split()[1] for line in lines if line.startswith("  --proba")] == candidates


def test_columns_numbered_from_three_get_both_cures(run, decide):
    header, row = "p_3,p_4,p_5,p_6", "0,0,1,0"
    Path("in.csv").write_text(f"{header}\n{row}\n")
    error = run.fails("score in.csv -o out.csv")
    assert "--classes 3,4,5,6 if these are the classes" in error
    assert decide(header, row, "--classes 3,4,5,6") == 5
    assert decide(header, row, "--classes 0,1,2,3") == 2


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
    ("header", "row", "flags", "proba", "expected"),
    [
        ("n0,n1,n2,severe", "1,2,1,20", "--kind weights", "n0,n1,n2,severe", 3),
        ("n0,n1,n2,n3plus", "1,2,1,20", "--kind weights", "n0,n1,n2,n3plus", 3),
        ("id,n0,n1,n2", "7,1,2,20", "--kind weights", "n0,n1,n2", 2),
        ("x1,x2,x3,logit", "3,2,1,-4", "--kind coral", "logit", 0),
        ("y_0,y_1,l_0,l_1", "1,0,-2.5,3", "--kind logits", "l_0,l_1", 1),
        ("y_0,y_1,l_0,l_1", "1,0,-2.5,3", "--kind logits --classes 0,1", "l_0,l_1", 1),
        ("x1,x2,l_0,l_1", "4.5,2,-2.5,3", "--kind logits --classes 1,2", "l_0,l_1", 2),
        ("y_low,y_mid,y_high,p0,p1,p2", "1,0,0,.1,.2,.7", SCALE, "p0,p1,p2", "high"),
    ],
)
def test_what_no_total_confirms_needs_proba(run, decide, header, row, flags, proba, expected):
    Path("in.csv").write_text(f"{header}\n{row}\n")
    assert f"The columns are {header}" in run.fails(f"evaluate in.csv {flags}")
    assert decide(header, row, f"{flags} --proba {proba}") == expected


@pytest.mark.parametrize(
    ("header", "row", "flags"),
    [
        ("p0,p1,p2,p_max", ".1,.2,.7,.7", ""),
        ("p0,p1,p2,y", ".1,.2,.69,0", ""),
        ("y_0,y_1,y_2,p0,p1,p2", "1,0,0,.1,.2,.7", ""),
        ("y_0,y_1,y_2,p0,p1,p2", "1,0,0,.1,.2,.7", "--classes 0,1,2"),
        ("name,note1,note2,l0,l1,l2", "a,b,c,0,1,4", "--kind logits"),
        ("le_1.75,le_10,le_2", ".1,.9,.2", "--kind cdf"),
    ],
)
def test_other_neighbours_of_a_series_raise_no_doubt(decide, header, row, flags):
    assert decide(header, row, flags) == 2


def test_columns_named_after_the_classes_are_taken_whatever_they_sum_to(run, decide):
    header, row = "site_1,site_2,site_3,p_low,p_mid,p_high", "1,0,0,10,20,70"
    Path("in.csv").write_text(f"{header}\n{row}\n")
    assert "percentages: pass --kind weights" in run.fails(f"evaluate in.csv {SCALE}")
    assert decide(header, row, f"{SCALE} --kind weights") == "high"


def test_classes_do_not_pick_a_part_of_a_series(run):
    Path("in.csv").write_text("l0,l1,l2\n9,1,2\n")
    error = run.fails("evaluate in.csv --kind logits --classes 1,2")
    assert "3 columns, but there are 2 classes" in error


def test_dots_in_names_stand_for_the_spaces_in_classes(run):
    Path("in.csv").write_text("y,high.risk,low.risk,medium.risk\nhigh risk,.7,.1,.2\n")
    line = "in.csv --label y --classes 'low risk,medium risk,high risk'"
    for flags in ("", "--proba high.risk,low.risk,medium.risk"):
        assert run.report(f"{line} {flags}")["crps"] == pytest.approx(0.10)


def test_a_class_is_written_as_it_was_typed(run):
    Path("in.csv").write_text("y,p0,p1,p2\n1.10,.1,.2,.7\n")
    run("score in.csv -o out.csv --label y --classes 1.8,1.9,1.10 --keep y")
    assert Path("out.csv").read_text().splitlines()[1].startswith("1.10,1.10,")


def test_one_column_of_lists_is_taken_beside_other_numbers(run, save, load):
    save(pa.table({"id": [7], "age": [1.5], "z": [[0, 1, 4.0]]}), "in.parquet")
    result = run("score in.parquet -o out.parquet --kind logits")
    assert result.stderr == "Scored the logits in z\n"
    assert load("out.parquet")["ord_map"].to_pylist() == [2]


def test_a_list_of_classes_beside_the_probabilities_is_not_ignored(run, save, load):
    table = pa.table({"labels": [["high", "mid", "low"]], "scores": [[0.7, 0.2, 0.1]]})
    save(table, "in.parquet")
    line = "score in.parquet -o out.parquet"
    assert "with --classes" in run.fails(line)
    for flags in (SCALE, f"{SCALE} --proba scores"):
        assert "pass --proba-labels labels" in run.fails(f"{line} {flags}")
        for cure in ("--proba-labels labels", "--columns high,mid,low"):
            run(f"{line} {flags} {cure}")
            assert load("out.parquet")["ord_map"].to_pylist() == ["high"]
    other = table.set_column(0, "labels", [[["low", "mid", "high"]]])
    save(pa.concat_tables([table, other]), "in.parquet")
    assert "row 2, column 'labels'" in run.fails(f"{line} {SCALE} --columns high,mid,low")
    run(f"{line} {SCALE} --proba-labels labels")
    assert load("out.parquet")["ord_map"].to_pylist() == ["high", "low"]
