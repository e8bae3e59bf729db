import csv
import io
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from ordmap_fast._tables.formats.by_suffix import FORMATS
from ordmap_fast._tables.sources import byte_streams
from ordmap_fast.cli.commands import options


def test_every_format_can_be_named():
    assert list(options.FORMAT.choices) == list(FORMATS)


@pytest.mark.parametrize("name", sorted(FORMATS.keys() - {"npy"}))
def test_a_pipe_gives_what_a_file_does(run, save, load, many, small_batches, name):
    save(many, f"in.{name}")
    run(f"score in.{name} --label y -o file.{name}")
    piped = run(f"score - --format {name} --label y -o -", Path(f"in.{name}").read_bytes())
    Path(f"piped.{name}").write_bytes(piped.stdout_bytes)
    assert load(f"piped.{name}").equals(load(f"file.{name}"))
    assert len(load(f"piped.{name}")) == 500


def test_the_options_overrule_the_suffixes(run, save, parity):
    save(parity, "in.parquet")
    Path("in.parquet").rename("in.csv")
    run("score in.csv --format parquet --keep y -o out.txt --output-format jsonl")
    assert Path("out.txt").read_text().startswith('{"y":2,"ord_map":2,')
    assert "needs a file" in run.fails("score - --format npy -o -")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_cells_of_several_lines_cross_the_blocks_of_a_stream(run, load, small_batches, end):
    notes = [f'{i}, "said"{end}' * (i % 90) + "é" for i in range(300)]
    text = io.StringIO()
    rows = [["note", "p0", "p1"], *([note, 0.5, 0.5] for note in notes)]
    csv.writer(text, lineterminator=end).writerows(rows)
    run("score - -o out.parquet --encoding utf-16", text.getvalue().encode("utf-16"))
    assert load("out.parquet")["note"].to_pylist() == notes


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a,0.5,0.7", "<stdin>, row 401, columns p0,p1"),
        ("a,0.5", "<stdin>: row 401 has 2 fields"),
        ('"a,0.5,0.5', "<stdin>: line 402: the quote"),
    ],
)
def test_a_late_fault_of_a_stream_fails_with_its_place(run, small_batches, line, message):
    result = run.attempt("score - -o -", "id,p0,p1\n" + "a,0.5,0.5\n" * 400 + f"{line}\n")
    assert result.exit_code == 1
    assert message in result.stderr


def test_a_stream_does_not_change_how_it_reads_quotes(run, small_batches):
    text = "id\tp0\tp1\n" + '"a"\t0.5\t0.5\n' * 400 + '12" disc\t0.5\t0.5\n'
    assert "--quotes literal" in run.fails("evaluate -", text)
    assert "401 rows" in run("evaluate - --quotes literal", text).stdout


@pytest.mark.parametrize("name", ["csv", "jsonl", "arrows"])
def test_an_empty_stream_is_a_failure(run, name):
    assert "<stdin>" in run.fails(f"score - --format {name} -o -", b"")


def test_groups_on_standard_output_leave_the_report_to_stderr(run, save, parity):
    save(parity, "in.csv")
    result = run("evaluate in.csv --by y -o -")
    assert [line[:3] for line in result.stdout.splitlines()] == ["y,n", "0,1", "2,1", "3,1"]
    assert result.stderr.startswith("3 rows")


def test_the_final_reading_keeps_nothing():
    data = bytes(range(256)) * 4096
    source = byte_streams._Replay(io.BytesIO(data))
    assert source.open(False).read(10) == data[:10]
    assert source.open(True).read() == data
    assert len(source.kept) <= 1 << 16


@pytest.mark.skipif(sys.platform == "win32", reason="a closed pipe is another error there")
@pytest.mark.parametrize("name", ["csv", "arrows"])
def test_an_endless_stream_is_scored_until_the_pipe_closes(monkeypatch, name):
    monkeypatch.setenv("ORDMAP_BATCH_BYTES", str(1 << 17))
    command = [sys.executable, "-m", "ordmap_fast.cli"]
    command += f"score - -o - --output-format {name} --backend numpy".split()
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:

        def feed():
            with suppress(BrokenPipeError):
                process.stdin.write(b"p0,p1\n")
                while True:
                    process.stdin.write(b"0.25,0.75\n" * 400)

        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        assert b"ord_map" in io.BufferedReader(process.stdout).read(1000)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
        feeder.join()
