import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

import ordmap_fast as om

MAIN = "from ordmap_fast.cli import main; main()"


def ordmap(line, before="pass", **options):
    command = [sys.executable, "-c", f"import sys; {before}; {MAIN}", *line.split()]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, text=True, **pipes | options)


def without(*packages):
    return f"sys.modules.update(dict.fromkeys({packages}))"


def test_help_needs_none_of_the_heavy_packages():
    result = ordmap("score --help", without("pyarrow", "polars", "scipy", "matplotlib", "numba"))
    assert result.returncode == 0
    assert "--proba" in result.stdout


@pytest.mark.parametrize(
    ("package", "line", "extra"),
    [
        ("click", "info", "cli"),
        ("pyarrow", "evaluate in.csv", "tables"),
        ("polars", "score in.csv -o out.csv --backend numpy", "tables"),
        ("matplotlib", "evaluate in.csv --plot page.png", "plot"),
    ],
)
def test_a_missing_extra_is_named(run, save, parity, package, line, extra):
    save(parity, "in.csv")
    result = ordmap(line, without(package))
    assert result.returncode == 1
    (message,) = result.stderr.splitlines()
    assert f"'{extra}' extra" in message


def test_info_names_the_backend(run, backend):
    assert f"backend: {backend}" in run("info").stdout


def test_a_bad_setting_gives_no_traceback():
    result = ordmap("info", env=os.environ | {"ORDMAP_BACKEND": "gpu"})
    assert result.returncode == 1
    assert result.stderr.startswith("Error: ")


def test_the_progress_bar_is_for_terminals_only(run):
    pty = pytest.importorskip("pty")
    np.save("p.npy", np.full((700_000, 2), 0.5))
    line = "evaluate p.npy --json --backend numpy"
    piped = ordmap(line)
    assert (piped.returncode, piped.stderr) == (0, "")

    screen, terminal = pty.openpty()
    assert ordmap(line, stderr=terminal).stdout == piped.stdout
    os.close(terminal)
    shown = b""
    with open(screen, "rb", buffering=0) as file, suppress(OSError):
        while text := file.read(4096):
            shown += text
    assert b"100%" in shown


def test_a_class_that_the_terminal_lacks_is_spelled_out(run, save, parity):
    save(parity, "in.csv")
    line = "evaluate in.csv --classes ≤1,b,c,é --proba p0,p1,p2,p3 --backend numpy"
    result = ordmap(line, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, encoding="cp1252")
    assert r"\u22641 < b < c < é" in result.stdout


def test_the_version_is_the_library_s(run):
    assert om.__version__ in run("--version").stdout
