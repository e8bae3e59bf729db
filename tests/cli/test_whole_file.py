import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pyarrow as pa
import pytest

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and links")

# Tiny batches at a walking pace, so that a signal finds the output half written.
SLOW = """
import itertools, os, signal, time
from ordmap_fast._tables import scoring
from ordmap_fast.cli import main

def slowly(*arguments, decide=scoring.score, calls=itertools.count(), **keywords):
    if next(calls) == 5:
        print("writing", flush=True)
    time.sleep(0.02)
    return decide(*arguments, **keywords)

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
scoring.score, os.environ["ORDMAP_BATCH_BYTES"] = slowly, "16"
main()
"""
# Writes beyond the limit fail as they do on a full disk.
FULL = """
import resource
from ordmap_fast.cli import main
resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))
main()
"""


def start(script, output):
    arguments = ["score", "in.parquet", "-o", output, "--backend", "numpy"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-B", "-c", script, *arguments], **pipes)


def folder():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


@pytest.mark.parametrize("suffix", ["parquet", "csv", "csv.gz", "arrow", "npy"])
@pytest.mark.parametrize("nameless", [True, False])
def test_a_late_bad_row_changes_nothing(
    run, save, many, small_batches, monkeypatch, suffix, nameless
):
    if not nameless:
        monkeypatch.delattr(os, "O_TMPFILE", raising=False)
    save(many, "good.parquet")
    save(many.set_column(2, "y", [[0] * 499 + [9]]), "bad.parquet")
    run(f"score good.parquet -o earlier.{suffix} --label y")
    before = folder()
    assert len(before) == 3
    threads = set(threading.enumerate())
    for name in ("earlier", "new"):
        assert "row 500" in run.fails(f"score bad.parquet -o {name}.{suffix} --label y")
    assert folder() == before
    assert set(threading.enumerate()) <= threads


@posix
@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("SIGINT", "out.parquet"),
        ("SIGINT", "out.csv"),
        ("SIGTERM", "out.csv"),
        ("SIGHUP", "out.arrow"),
        ("SIGKILL", "out.csv"),
    ],
)
def test_a_signal_leaves_the_earlier_output(run, save, many, name, output):
    save(pa.concat_tables([many] * 4), "in.parquet")
    Path(output).write_text("earlier")
    before = folder()
    with start(SLOW, output) as process:
        assert process.stdout.readline() == "writing\n"
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (128 + getattr(signal, name), -getattr(signal, name))
    after = folder()
    if name == "SIGKILL":  # A file system without nameless files keeps the hidden one.
        after = {key: data for key, data in after.items() if not key.endswith(".partial")}
    assert after == before


@posix
@pytest.mark.parametrize("output", ["out.parquet", "out.csv", "out.csv.gz", "out.arrow", "out.npy"])
def test_a_full_disk_leaves_the_earlier_output(run, save, many, output):
    save(many, "in.parquet")
    Path(output).write_text("earlier")
    before = folder()
    with start(FULL, output) as process:
        (message,) = process.communicate()[1].splitlines()
    assert process.returncode == 1
    assert message.startswith(f"Error: {output}: ")
    assert "too large" in message
    assert folder() == before


@posix
def test_the_input_is_not_clobbered_under_any_name(run, save, parity):
    save(parity, "in.csv")
    save(parity, "parts/a.csv")
    os.symlink("in.csv", "soft.csv")
    os.link("in.csv", "hard.csv")
    os.symlink("../in.csv", "parts/b.csv")
    before = Path("in.csv").read_bytes()
    for output in ("in.csv", "parts/../in.csv", "soft.csv", "hard.csv"):
        assert "is also an input" in run.fails(f"score in.csv -o {output}")
    assert "is also an input" in run.fails("score parts -o in.csv")
    assert "inside the input folder" in run.fails("score parts -o parts/new.csv")
    assert Path("in.csv").read_bytes() == before


@posix
def test_a_replaced_output_keeps_its_permissions_and_links(run, save, load, parity):
    save(parity, "in.csv")
    Path("private.csv").touch(0o600)
    os.symlink("private.csv", "latest.csv")
    run("score in.csv -o latest.csv")
    assert Path("latest.csv").is_symlink()
    assert Path("private.csv").stat().st_mode & 0o777 == 0o600
    assert len(load("private.csv")) == 3


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root may give a file away")
def test_a_replaced_output_keeps_its_owner_and_group(run, save, parity):
    save(parity, "in.csv")
    Path("out.csv").touch()
    os.chown("out.csv", 1234, 5678)
    run("score in.csv -o out.csv")
    assert (os.stat("out.csv").st_uid, os.stat("out.csv").st_gid) == (1234, 5678)


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root may give a file away")
def test_a_group_that_cannot_be_kept_passes_no_rights_to_another(run, save, parity, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    save(parity, "in.csv")
    Path("out.csv").touch()
    os.chown("out.csv", 1234, 5678)
    os.chmod("out.csv", 0o664)
    monkeypatch.setattr(os, "fchown", refuse)
    run("score in.csv -o out.csv")
    assert os.stat("out.csv").st_mode & 0o777 == 0o644
