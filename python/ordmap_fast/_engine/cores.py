"""How many threads a call uses."""

import math
import os
from contextlib import suppress
from functools import cache
from itertools import product


def thread_count(asked: int | None) -> int:
    """Return how many threads a call may use."""
    return min(int(asked or default_threads()), 1024)


def default_threads() -> int:
    """Return ORDMAP_THREADS, else OMP_NUM_THREADS, else the cores that this process may use."""
    if asked := os.environ.get("ORDMAP_THREADS", "").strip():
        if not asked.isdecimal() or int(asked) < 1:
            raise ValueError(f"ORDMAP_THREADS must be a positive integer, not {asked!r}")
        return int(asked)
    # OpenMP lists one count for each level of nesting. The variable is not ours to refuse.
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if outermost.isdecimal() and int(outermost) >= 1:
        return int(outermost)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, cpu_quota() or cores or 1)


@cache
def cpu_quota(mount: str = "/sys/fs/cgroup", membership: str = "/proc/self/cgroup") -> int | None:
    """Return the tightest CPU quota of this process's control groups, in whole cores."""
    quotas = []
    for line in _words(membership):
        controllers, _, group = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        parts = group.split("/")
        # Version 1 mounts the controller with others, and not always in the order listed here.
        roots = (
            [name for name in _names(mount) if "cpu" in name.split(",")] if controllers else [""]
        )
        for root, depth in product(roots, range(1, len(parts) + 1)):
            folder = os.path.join(mount, root, *parts[:depth])
            limit = _words(f"{folder}/cpu.max") or (
                _words(f"{folder}/cpu.cfs_quota_us") + _words(f"{folder}/cpu.cfs_period_us")
            )
            if len(limit) == 2 and limit[0].isdecimal():
                quotas.append(math.ceil(int(limit[0]) / int(limit[1])))
    return min(quotas, default=None)


def _names(folder: str) -> list[str]:
    with suppress(OSError):
        return os.listdir(folder)
    return []


def _words(path: str) -> list[str]:
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        return file.read().split()
    return []
