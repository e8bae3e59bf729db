"""Standard streams that are redirected, closed or left waiting, as a shell can leave them."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a shell and signals")

COMMAND = [sys.executable, "-m", "ordmap_fast.cli"]


@pytest.fixture
def shell(run, save, many, monkeypatch):
    """Run `ordmap LINE` in a shell, in a folder that holds x.csv."""
    monkeypatch.setenv("ORDMAP_BACKEND", "numpy")
    save(many, "x.csv")

    def shell(line):
        line = f"{shlex.join(COMMAND)} {line}"
        return subprocess.run(line, shell=True, capture_output=True, text=True, timeout=120)

    return shell


@pytest.mark.parametrize(
    "line",
    [
        "calibrate - --label y -o x.csv < x.csv",
        "evaluate - --by fold -o x.csv < x.csv",
        "score - --keep id -o x.csv < x.csv",
        "score x.csv -o - >> x.csv",
    ],
)
def test_a_redirection_does_not_hide_that_the_output_is_an_input(shell, line):
    before = Path("x.csv").read_bytes()
    result = shell(line)
    assert result.returncode == 1
    assert "is also an input: choose another output" in result.stderr
    assert Path("x.csv").read_bytes() == before


def test_redirections_to_other_files_are_accepted(shell, load):
    assert shell("score - -o - < x.csv > other.csv").returncode == 0
    assert load("other.csv")["id"].to_pylist() == list(range(500))


@pytest.mark.parametrize(
    "line",
    [
        "score - -o out.csv <&-",
        "score - --format parquet -o out.csv <&-",
        "score x.csv -o - >&-",
        "evaluate x.csv >&-",
        "info >&-",
    ],
)
def test_a_closed_stream_that_is_needed_is_a_failure_of_one_line(shell, line):
    result = shell(line)
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert message.startswith("Error: ")
    assert os.listdir() == ["x.csv"]


def test_closed_streams_that_are_not_needed_do_no_harm(shell, load):
    assert shell("score x.csv -o out.csv <&- >&- 2>&-").returncode == 0
    assert load("out.csv")["id"].to_pylist() == list(range(500))


def test_an_error_does_not_go_to_stdout_when_stderr_is_closed(shell):
    result = shell("score x.csv --label absent -o - 2>&-")
    assert (result.returncode, result.stdout) == (1, "")


@pytest.mark.parametrize("name", ["parquet", "csv"])
def test_a_signal_ends_a_wait_for_input_and_leaves_no_file(
    run, save, many, small_batches, monkeypatch, name
):
    save(many, f"in.{name}")
    Path("scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("scratch").resolve()))
    # Without nameless files, the unfinished output can be seen too.
    script = "import os; vars(os).pop('O_TMPFILE', 0); from ordmap_fast.cli import main; main()"
    arguments = f"score - --format {name} -o scratch/out.csv --backend numpy".split()
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, *arguments], **pipes) as process:
        process.stdin.write(Path(f"in.{name}").read_bytes())
        process.stdin.flush()
        while not any("ordmap-" in file for file in os.listdir("scratch")):
            assert process.poll() is None
            time.sleep(0.01)
        process.terminate()
        assert process.wait(timeout=120) == -signal.SIGTERM
        assert process.stderr.read() == b""
    assert os.listdir("scratch") == []


def test_the_copy_of_a_piped_file_is_removed_after_use(run, save, many, monkeypatch):
    save(many, "in.parquet")
    Path("scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", "scratch")
    assert "500 rows" in run("evaluate - --format parquet", Path("in.parquet").read_bytes()).stdout
    assert "<stdin>" in run.fails("evaluate - --format parquet", b"no Parquet")
    assert os.listdir("scratch") == []
