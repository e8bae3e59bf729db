import csv
import gzip
import io
import re
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ordmap_fast._tables.formats import lines, plain_lines
from ordmap_fast._tables.formats.by_suffix import FORMATS
from ordmap_fast._tables.formats.layout import TextOptions
from ordmap_fast._tables.formats.part import ReadRequest

CLEAN = """\
id,name,grade,p_None,p_Mild,p_Severe
007,Zoë,None,0.5,0.25,0.25
010,NA,Severe,0.125,0.125,0.75
1e3,,Mild,0.25,0.5,0.25
"""
SCORED = """\
id,name,grade,p_None,p_Mild,p_Severe,ord_map,unimodality_deviation,crps
007,Zoë,None,0.5,0.25,0.25,None,0.0,0.3125
010,NA,Severe,0.125,0.125,0.75,Severe,0.0,0.078125
1e3,,Mild,0.25,0.5,0.25,Mild,0.0,0.125
"""
FLAGS = "--label grade --classes None,Mild,Severe"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": re.sub(r"0\.(\d+)", r'"0,\1"', CLEAN),
    "tabs": CLEAN.replace(",", "\t"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "all quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "title": "Predictions, March\n\n" + CLEAN,
    "padded title": "Predictions,,,,,\n,,,,,\n" + CLEAN,
    "title one cell short": "a,b,c,d,e\n" + CLEAN,
    "sep line": "sep=;\n" + EUROPEAN,
    "empty rows": CLEAN.replace("\n0", "\n\n,,,,,\n  \n0") + "\n\n",
    "all at once": "\ufeffBericht;;;;;\r\n\r\n" + EUROPEAN.replace("\n", "\r\n;;;;;\r\n"),
}


@pytest.mark.parametrize("form", SAVED)
def test_csv_as_people_save_it_gives_the_clean_result(run, form):
    Path("in.csv").write_bytes(SAVED[form].encode())
    run(f"score in.csv -o out.csv {FLAGS}")
    assert Path("out.csv").read_bytes().decode() == SCORED


def test_none_and_007_stay_as_typed_in_parquet(run, load):
    Path("in.csv").write_bytes(EUROPEAN.encode())
    run(f"score in.csv -o out.parquet {FLAGS}")
    first = load("out.parquet").to_pylist()[0]
    assert [first[n] for n in ("id", "grade", "ord_map", "p_None")] == ["007", "None", "None", 0.5]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_asked_for_and_then_read(run, encoding):
    Path("in.csv").write_bytes(CLEAN.encode(encoding))
    assert "pass --encoding" in run.fails(f"score in.csv -o out.csv {FLAGS}")
    run(f"score in.csv -o out.csv {FLAGS} --encoding {encoding}")
    assert Path("out.csv").read_bytes().decode() == SCORED


def test_na_is_a_missing_label_unless_it_is_a_class(run):
    Path("in.csv").write_text("y,p0,p1\nNA,0,1\n EU ,0,1\n")
    line = "in.csv --label y --nan-policy propagate --classes"
    assert run.report(f"{line} NA,EU")["dropped"] == 0
    assert run.report(f"{line} US,EU")["dropped"] == 1


def test_a_count_with_two_readings_needs_the_decimal_mark(run):
    Path("in.csv").write_text("n0;n1\n1.200;300\n")
    assert "may have a thousands separator" in run.fails("evaluate in.csv --kind weights")
    assert run.report("in.csv --kind weights --decimal .")["n"] == 1


@pytest.mark.parametrize("mark", [",", "\t", " ", ";"])
@pytest.mark.parametrize("quote", ['"', ""])
@pytest.mark.parametrize("count", [1, 3, 300])
def test_r_gives_no_name_to_its_row_names(run, load, small_batches, mark, quote, count):
    rows = ["'y' 'p0' 'p1'", *(f"'{i}' 'b' 0.25 0.75" for i in range(count))]
    Path("in.csv").write_text("\n".join(rows).replace("'", quote).replace(" ", mark))
    run("score in.csv -o out.parquet --label y --classes a,b --proba p0,p1")
    assert load("out.parquet")[""].to_pylist() == [str(i) for i in range(count)]
    assert load("out.parquet")["crps"].to_pylist() == [0.0625] * count


def test_a_title_with_a_comma_is_not_a_header_one_name_short(run):
    Path("in.csv").write_text("Forecasts, March\ny,0,1\n1,.25,.75\n0,1,0\n")
    assert run.report("in.csv --label y")["crps"] == 0.03125


@pytest.mark.parametrize("before", [0, 1, 400])
@pytest.mark.parametrize("gap", [1, 300])
def test_empty_cells_are_a_row_where_all_columns_are_probabilities(
    run, load, small_batches, before, gap
):
    Path("in.csv").write_text("p0,p1\n" + "1.0,0.0\n" * before + ",\n" * gap + "\n0,1\n,\n,\n")
    assert f"row {before + 1}," in run.fails("evaluate in.csv --proba p0,p1")
    run("score in.csv -o out.parquet --proba p0,p1 --nan-policy propagate")
    assert load("out.parquet")["ord_map"].to_pylist() == [0] * before + [None] * gap + [1]


def test_empty_cells_at_the_end_of_a_part_keep_the_next_part_in_place(run, load):
    Path("a.csv").write_text("p0,p1\n.75,.25\n,\n")
    Path("b.csv").write_text("p0,p1\n.25,.75\n")
    run("score a.csv b.csv -o out.parquet --nan-policy propagate")
    assert load("out.parquet")["ord_map"].to_pylist() == [0, None, 1]


@pytest.mark.parametrize("row", [0, 150, 299])
@pytest.mark.parametrize("note", ["x" * 200_000, "x\n" * 100_000], ids=["line", "lines"])
def test_a_cell_may_be_longer_than_a_block(run, load, small_batches, row, note):
    notes = [note if i == row else str(i) for i in range(300)]
    with open("in.csv", "w", newline="") as file:
        csv.writer(file).writerows([["note", "p0", "p1"], *([n, 0.25, 0.75] for n in notes)])
    run("score in.csv -o out.parquet")
    assert load("out.parquet")["note"].to_pylist() == notes


def test_a_row_beyond_the_longest_is_refused(run, small_batches, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_ROW", 1000)
    Path("in.csv").write_text(f"note,p0,p1\n{'x' * 9000},.25,.75\n")
    assert "a row is longer than" in run.fails("evaluate in.csv")


def test_the_layout_can_be_given(run):
    Path("in.csv").write_text("a b\nc d\np0 p1\n0.5 0.5\n")
    assert run.report("in.csv --separator ' ' --skip-lines 2")["n"] == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p0,p1,x\n1,0,a\n1,0\n1,0,c\n", "row 2 has 2 fields and the header has 3"),
        ("p0,p1,x\n1,0,a\n1,0,b,c\n1,0,c\n", "row 2 has 4 fields and the header has 3"),
        ('p0,p1,x\n1,0,"a\n1,0,b\n', "the quote before 'a' is never closed"),
        ("p0,p1\n1,0\n#DIV/0!,0\n", "row 2, column 'p0': '#DIV/0!' is not a number"),
        ("p0,p1\n1,0,\n0,1,\n", "names 2 columns and the rows have 3 fields: add the name"),
        ("p0,p1\n.2,.8,5\n.4,.6,7\n", "names 2 columns and the rows have 3 fields: add the name"),
        ("0.5,0.5\n0.2,0.8\n", "line 1 holds numbers"),
    ],
)
def test_a_broken_table_is_refused(run, text, message):
    Path("in.csv").write_text(text)
    assert message in run.fails("evaluate in.csv")


@given(st.lists(st.text('ab ,;"\n\té=#'), min_size=1, max_size=5))
def test_any_text_passes_through(run, notes):
    rows = [["note", "p0", "p1"], *([note, "0.25", "0.75"] for note in notes)]
    with open("in.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    run("score in.csv -o out.csv")
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert [row[:3] for row in csv.reader(file)] == rows


ODD_LINES = [
    b"",
    b"  ",
    b",,,,",
    b"007,1,0.50,5e-1,",
    b"1,1.0,.5,+.5,x",
    b'1,1,0.5,0.5,"a,\nb"',
    b'1,1,0.5,0.5,5" disk',
    b"1,1,0.5,0.5,x\r",
    b"1,1,0.5,0.5,x\r1,1,0.5,0.5,x",
    b"1,,0.5,0.5,x",
    b"1,1,NA,0.5,x",
    b"1,1,nan,0.5,x",
    b"#1,1,0.5,0.5, x\x00 ",
    b"1,1,0.5,0.5,\xc3\xa9",
]
REFUSED_LINES = [
    b"1,1,0.5,0.5,x\ry",
    b"1,1,0.5,0.5",
    b"1,1,0.5,0.5,x,\n1,1,0.5,0.5",
    b"1,1,0.5x,0.5,x",
    b"1,1,0.5,0.9,x",
    b"1,9,0.5,0.5,x",
]


@pytest.mark.parametrize("odd", ODD_LINES + REFUSED_LINES)
def test_the_fast_reader_agrees_with_the_general_one(run, small_batches, monkeypatch, odd):
    def outcomes():
        for output in ("out.csv", "out.tsv", "out.csv --keep p1,note"):
            result = run.attempt(f"score in.csv --label y --nan-policy propagate -o {output}")
            assert result.exit_code == (odd in REFUSED_LINES)
            yield result.output, result.exit_code or Path(output[:7]).read_bytes()

    plain = b"".join(b"%d,0,0.25,0.75,n\n" % row for row in range(150))
    Path("in.csv").write_bytes(b"Title\nid,y,p0,p1,note\n" + plain + odd + b"\n" + plain)
    blocks, cells = [], plain_lines._cells
    monkeypatch.setattr(plain_lines, "_cells", lambda *a: blocks.append(a) or cells(*a))
    fast = list(outcomes())
    assert len(blocks) >= 9
    monkeypatch.setattr(plain_lines, "rows_of", lambda *arguments: None)
    assert fast == list(outcomes())


@pytest.mark.parametrize("name", ["in.csv", "in.csv.gz"])
def test_an_empty_last_line_may_begin_a_block(run, small_batches, name):
    for rows in range(98, 104):
        with pa.output_stream(name) as file:
            file.write(b"p0,p1\n" + b"0.25,0.75\n" * rows + b"\n")
        assert run.report(name)["n"] == rows


def test_another_encoding_is_noticed_late_in_a_file(run, small_batches):
    Path("in.csv").write_bytes(b"p0,p1,x\n" + b"0.25,0.75,a\n" * 3000 + b"0,1,\xe9\n")
    assert "pass --encoding" in run.fails("score in.csv -o out.csv")


def test_a_class_with_a_comma_is_quoted_beside_whole_lines(run, small_batches):
    Path("in.csv").write_text("p0,p1\n" + "0.25,0.75\n" * 600)
    run("""score in.csv -o out.csv --classes 'no,"yes, ""sure""\"'""")
    rows = list(csv.DictReader(io.StringIO(Path("out.csv").read_text())))
    assert [row["ord_map"] for row in rows] == ['yes, "sure"'] * 600


def write_notes(name, notes):
    """A file from a program that quotes nothing. Row i favours class i % 2."""
    rows = [["id", "note", "p0", "p1"]]
    rows += [
        [str(i), note, "0.25" if i % 2 else "0.75", "0.75" if i % 2 else "0.25"]
        for i, note in enumerate(notes)
    ]
    mark = "\t" if name.endswith("tsv") else ","
    Path(name).write_text("".join(mark.join(row) + "\n" for row in rows))


@pytest.mark.parametrize("before", [0, 500])
@pytest.mark.parametrize("output", ["out.tsv", "out.parquet"])
@pytest.mark.parametrize(
    "notes",
    [
        ["fine", '"so bad', "ok", 'a 12" record'],
        ['"Great" film'],
        ['"never closed', "ok", "a, b, c"],
        ['"Wow"', 'a 12" record'],
        ['"Wow" '],
        ['"so bad', 'a 12"', '"Great" film'],
    ],
)
def test_stray_quotes_in_a_tsv_are_text(run, load, small_batches, notes, output, before):
    notes = ["plain"] * before + notes
    write_notes("in.tsv", notes)
    run(f"score in.tsv -o {output}")
    assert load(output)["note"].to_pylist() == notes
    assert load(output)["ord_map"].to_pylist() == [i % 2 for i in range(len(notes))]


@pytest.mark.parametrize(
    ("name", "notes", "message"),
    [
        ("in.csv", ["a", '"so bad', "ok", 'a 12" record'], "line 3: the quote before 'so bad' is"),
        ("in.csv", ['"Great" film'], "line 2: the quote before 'Great\" film' is never closed"),
        ("in.csv", ['"so bad', 'a 12"'], "lines that look like rows"),
        ("in.tsv", ['"so bad', "ok", 'a 12"'], "lines that look like rows"),
    ],
)
def test_unclear_quotes_are_asked_about(run, load, name, notes, message):
    write_notes(name, notes)
    assert message in run.fails(f"score {name} -o out.parquet")
    run(f"score {name} -o out.parquet --quotes literal")
    assert load("out.parquet")["note"].to_pylist() == notes


def test_a_cell_may_hold_lines_that_look_like_rows(run):
    write_notes("in.tsv", ['"so bad', "ok", 'a 12"'])
    assert run.report("in.tsv --quotes enclosing")["n"] == 1


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_tsv_may_enclose_its_cells(run, load, monkeypatch, quoting):
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", "160")
    notes = ['"Great" film', "a\tb", 'one\n"two"\n\nthree', '12"', "plain"]
    with open("in.tsv", "w", newline="", encoding="utf-8-sig") as file:
        rows = [["note", "p0", "p1"], *([note, 0, 1] for note in notes)]
        csv.writer(file, delimiter="\t", quoting=quoting).writerows(rows)
    run("score in.tsv -o out.parquet")
    assert load("out.parquet")["note"].to_pylist() == notes


def test_a_stray_quote_late_in_a_large_file_gets_its_line(run, small_batches):
    write_notes("in.csv", ["plain"] * 500 + ['"so bad', "ok"])
    assert "line 502: the quote before 'so bad'" in run.fails("evaluate in.csv")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_through_blocks_of_every_kind(run, small_batches, end):
    rows = ["a,0.5,0.5"] * 300 + ['"two\nlines",0.5,0.5', ""] * 100 + ["a,0.5,0.5"] * 300
    text = "\n".join(["Title", "note,p0,p1", *rows, '"open,0.5,0.5\n'])
    Path("in.csv").write_bytes(text.replace("\n", end).encode())
    assert "line 903: the quote before 'open'" in run.fails("evaluate in.csv")


def test_a_late_stray_quote_makes_the_early_quotes_of_a_file_text(run, load, small_batches):
    notes = ['"Wow"', *["plain"] * 500, 'a 12" record']
    write_notes("in.tsv", notes)
    run("score in.tsv -o out.parquet")
    assert load("out.parquet")["note"].to_pylist() == notes


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_no_size_of_a_block_changes_the_cells(run, load, monkeypatch, end, encoding):
    notes = ["é", f'a{end}"b"{end}', "c,d", "plain", end + end] * 3
    with open("in.csv", "w", newline="", encoding=encoding) as file:
        rows = [["note", "p0", "p1"], *([note, 0.25, 0.75] for note in notes)]
        csv.writer(file, lineterminator=end).writerows(rows)
    for size in range(16, 64, 4):
        monkeypatch.setenv("ORDMAP_BATCH_BYTES", str(size))
        run(f"score in.csv -o out.parquet --encoding {encoding}")
        assert load("out.parquet")["note"].to_pylist() == notes


@pytest.mark.parametrize(
    ("name", "flags"),
    [("in.dat", "--format csv.gz"), ("in.csv.gz", "--format csv"), ("in.csv", "")],
)
def test_compressed_text_is_read_under_any_name(run, name, flags):
    Path(name).write_bytes(gzip.compress(CLEAN.encode()))
    run(f"score {name} {flags} -o out.csv {FLAGS}")
    assert Path("out.csv").read_bytes().decode() == SCORED


def test_the_share_read_rises_through_a_file(tmp_path, small_batches):
    path = tmp_path / "in.csv"
    path.write_text("p0,p1\n" + "0.25,0.75\n" * 10_000)
    part = FORMATS["csv"].open_part(path, TextOptions())
    shares = [share for _, share in part.read(ReadRequest(["p0"]))]
    assert shares == sorted(shares)
    assert shares[len(shares) // 2] == pytest.approx(0.5, abs=0.1)
    assert shares[-1] == 1


def test_a_cure_names_a_keyword_in_python(tmp_path):
    path = tmp_path / "in.csv"
    path.write_text('note,p0,p1\n"Great" film,0,1\n')
    request = ReadRequest(["note"])
    with pytest.raises(ValueError, match='pass quotes="literal"'):
        list(FORMATS["csv"].open_part(path, TextOptions()).read(request))
    ((rows, _),) = FORMATS["csv"].open_part(path, TextOptions(quotes="literal")).read(request)
    assert rows["note"].to_pylist() == ['"Great" film']


def test_an_open_quote_in_the_header_takes_no_rows(run):
    rows = "0.5\t0.5\t7\n" * 300
    Path("in.tsv").write_text(f'p0\tp1\t"size\n{rows}0.5\t0.5\t12"\n{rows}')
    assert "line 1: the quote before 'size'" in run.fails("evaluate in.tsv")
    assert run.report("in.tsv --quotes literal")["n"] == 601


def test_a_quote_in_the_header_does_not_take_in_rows(run):
    rows = ['p0,p1,"size', ".5,.5,3", '.5,.5,12"', ".5,.5,4", ".5,.5,5"]
    Path("in.csv").write_text("\n".join(rows))
    assert "lines that look like rows" in run.fails("evaluate in.csv")
    assert run.report("in.csv --quotes literal")["n"] == 4
    Path("in.csv").write_text('p0,p1,"size\nin inches"\n.5,.5,3\n')
    assert run.report("in.csv")["n"] == 1
