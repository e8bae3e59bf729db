"""The CUDA backend: the statistics of cpp/, compiled at first use for the GPU that has the rows."""

from functools import cache
from typing import Any

import numpy as np

from ...extras import needs_extra
from ..plan import Codes, Plan
from .form import design
from .launching import Job, Launch, Program
from .trial import hold_against_cpu

NAME, THREADED = "cuda", False

_trusted: dict[Any, Any] = {}


@cache
def gpu(number: int) -> Any:
    """Return the `driver.Gpu` of this number."""
    with needs_extra("cuda"):
        from .driver import Gpu
    return Gpu(number)


class _Kernel:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._programs: dict[Any, Program] = {}

    def fill(self, rows: int, source: Any, labels: Codes | None, outs: list[Any], _: int) -> int:
        return self._run(Job(rows, source, labels, None, 1, None, outs, []))

    def add(
        self,
        rows: int,
        source: Any,
        labels: Codes | None,
        groups: Codes | None,
        group_count: int,
        weights: Any,
        tables: list[np.ndarray],
    ) -> int:
        return self._run(Job(rows, source, labels, groups, group_count, weights, [], tables))

    def _run(self, job: Job) -> int:
        if not job.rows:
            return -1
        place = job.source.place
        device = gpu(place.device)
        with device.current():
            launch = Launch(device, job, self._plan.reading.class_count)
            key = device, launch.usage
            if key not in self._programs:
                self._programs[key] = self._program(launch)
            return launch.run(self._programs[key])

    def _program(self, launch: Launch) -> Program:
        device, place, own = launch.gpu, launch.place, design(self._plan, launch.usage)
        key = device, own.code
        if key not in _trusted:
            with device.loaded(own) as kernel:
                hold_against_cpu(device, place, self._plan, Program(own, kernel))
            _trusted[key] = kernel
        return Program(own, _trusted[key])


prepare = _Kernel
