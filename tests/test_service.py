"""What a long-lived process needs: threads, forks, signals, huge input, a locked-down install."""

import os
import shutil
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import ordmap_fast as om
from ordmap_fast import _backends
from ordmap_fast._engine.cores import cpu_quota, default_threads

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def run(code, **environment):
    prelude = "import numpy as np, ordmap_fast as om\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + textwrap.dedent(code)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done


def needs(name):
    if isinstance(_backends.load(name), Exception):
        pytest.skip(f"the {name} backend did not load")


@pytest.fixture
def copy_without_cpp(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "_core.*")
    shutil.copytree(Path(om.__file__).parent, tmp_path / "ordmap_fast", ignore=ignored)
    return tmp_path


def test_concurrent_calls_each_get_their_own_result(backend):
    votes = np.random.default_rng(0).integers(1, 9, (8, 100_000, 6))
    expected = (2 * votes.cumsum(axis=2) >= votes.sum(axis=2, keepdims=True)).argmax(axis=2)
    proba = votes / votes.sum(axis=2, keepdims=True)
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda i: om.ord_map(proba[i % 8], threads=3), range(32)))
    np.testing.assert_array_equal(found, np.tile(expected, (4, 1)))


@posix_only
def test_a_forked_child_can_use_threads_again(backend):
    code = """
        import os
        x = np.tile([0.2, 0.2, 0.6], (500_000, 1))
        om.ord_map(x, threads=2)
        if os.fork() == 0:
            os._exit(int(om.ord_map(x, threads=2).min()))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(code).stdout == "2\n"


@pytest.mark.skipif(sys.platform != "linux", reason="counts the threads in /proc")
def test_ctrl_c_stops_a_call_early_and_leaves_no_thread(backend):
    code = """
        import os, signal, threading, time
        row = np.random.default_rng(0).dirichlet(np.ones(100))
        x, out = np.broadcast_to(row, (50_000_000, 100)), np.zeros(50_000_000)
        om.unimodality_deviation(x[:1])

        def count_threads():
            return len(os.listdir("/proc/self/task"))

        def interrupt():
            while not out[0]:
                time.sleep(0.01)
            print(count_threads() - before - 1)
            os.kill(os.getpid(), signal.SIGINT)

        before = count_threads()
        (watcher := threading.Thread(target=interrupt)).start()
        try:
            om.unimodality_deviation(x, out=out, threads=2)
        except KeyboardInterrupt:
            watcher.join()
            for _ in range(100):  # A joined thread stays listed for a moment.
                time.sleep(0.02 * (count_threads() > before))
            print(count_threads() - before, out[-1])
    """
    workers_during, workers_after, last_row = run(code).stdout.split()
    assert (workers_during, workers_after, last_row) == ("1", "0", "0.0")


@pytest.mark.parametrize("name", ["cpp", "numba"])
def test_more_than_two_to_the_31_elements(name):
    needs(name)
    # Overlapping rows pass 2**31 entries in little memory: row i is entries i.. of one array.
    rows, classes = 2**24 + 2, 128
    entries = np.zeros(rows + classes - 1, np.float32)
    entries[::classes] = 1
    x = np.lib.stride_tricks.sliding_window_view(entries, classes)
    assert x.size > 2**31
    np.testing.assert_array_equal(om.ord_map(x, backend=name), -np.arange(rows) % classes)


@posix_only
def test_rows_more_than_two_to_the_32_entries_apart(backend, tmp_path):
    sparse = np.memmap(tmp_path / "sparse", np.float32, "w+", shape=(200, 2**25))
    x = np.asarray(sparse[:, :9])
    x[np.arange(200), np.arange(200) % 9] = 1
    np.testing.assert_array_equal(om.ord_map(x), np.arange(200) % 9)


def test_without_cpp_a_fallback_works_and_says_so_once(copy_without_cpp):
    code = "print(om.ord_map([[0.2, 0.8]]), om.mode([[0.2, 0.8]])); om.show_config()"
    done = run(code, PYTHONPATH=str(copy_without_cpp), ORDMAP_BACKEND="", PYTHONWARNINGS="always")
    assert done.stdout.startswith("[1] [1]\n")
    assert "cpp backend: did not load" in done.stdout
    assert done.stderr.count("because the C++ one did not load") == 1


def test_numba_works_where_nothing_can_be_written(copy_without_cpp):
    needs("numba")
    # A file in the way stops root too.
    blocked = copy_without_cpp / "ordmap_fast" / "_backends" / "numba" / "__pycache__"
    blocked.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    code = "print(om.mode([[0.2, 0.8]], backend='numba'))"
    assert run(code, PYTHONPATH=str(copy_without_cpp), **homes).stdout == "[1]\n"


def test_numba_compiles_only_what_a_call_needs_and_only_once(tmp_path):
    needs("numba")
    code = "om.score([1], [[0.2, 0.8]], ['mode', 'crps'], backend='numba')"
    settings = {"NUMBA_CACHE_DIR": str(tmp_path), "NUMBA_DEBUG_CACHE": "1"}
    first, second = run(code, **settings).stdout, run(code, **settings).stdout
    assert first.count("data saved") == 4  # The loop, the kind and two statistics.
    assert (second.count("data loaded"), second.count("data saved")) == (4, 0)
    other = run(code.replace("backend=", "kind='weights', backend="), **settings).stdout
    assert (other.count("data loaded"), other.count("data saved")) == (3, 1)


def test_importing_loads_no_other_library():
    code = """
        import sys
        names = {name.partition(".")[0] for name in sys.modules}
        print(*sorted(names & {"numba", "scipy", "pandas", "polars", "pyarrow", "torch", "dask"}))
    """
    assert run(code).stdout == "\n"


def test_ordmap_isa_caps_the_instruction_set():
    needs("cpp")
    assert "instruction set: baseline" in run("om.show_config()", ORDMAP_ISA="baseline").stdout
    with pytest.raises(AssertionError, match="ORDMAP_ISA must be one of"):
        run("om.ord_map([[0.5, 0.5]], backend='cpp')", ORDMAP_ISA="sse")


def test_a_call_leaves_the_floating_point_mode_alone(backend):
    om.ord_map(np.full((1000, 4), 0.25))
    assert np.finfo(float).tiny / 4 > 0


def test_thread_variables_take_precedence_in_order(monkeypatch):
    monkeypatch.delenv("ORDMAP_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", "5,2")
    assert default_threads() == 5
    monkeypatch.setenv("ORDMAP_THREADS", "3")
    assert default_threads() == 3
    monkeypatch.setenv("ORDMAP_THREADS", "many")
    with pytest.raises(ValueError, match="ORDMAP_THREADS"):
        default_threads()


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/a/b", {"a/cpu.max": "250000 100000", "a/b/cpu.max": "max 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        (
            "3:cpuacct,cpu:/a",
            {"cpu,cpuacct/a/cpu.cfs_quota_us": "200", "cpu,cpuacct/a/cpu.cfs_period_us": "100"},
            2,
        ),
    ],
)
def test_the_tightest_cpu_quota_counts(tmp_path, membership, files, cores):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert cpu_quota(str(tmp_path), str(tmp_path / "membership")) == cores
