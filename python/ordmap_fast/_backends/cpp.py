"""The C++ backend: the kernels of cpp/, in the build that suits this processor."""

import os
from functools import cache

from .._core import Prepared, instruction_sets, number
from .plan import Kernel, Plan

__all__ = ["number", "prepare"]

NAME, THREADED = "cpp", True

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")


@cache
def instruction_set() -> str:
    """Return the widest instruction set that the processor has and ORDMAP_ISA allows."""
    cap = os.environ.get("ORDMAP_ISA", "").strip().lower() or INSTRUCTION_SETS[-1]
    if cap not in INSTRUCTION_SETS:
        raise ValueError(f"ORDMAP_ISA must be one of {list(INSTRUCTION_SETS)}, not {cap!r}")
    return instruction_sets()[: INSTRUCTION_SETS.index(cap) + 1][-1]


def prepare(plan: Plan) -> Kernel:
    """Return the kernel that carries out `plan`."""
    # Rough nanoseconds, which decide whether threads are worth starting.
    classes = plan.reading.class_count
    arithmetic = sum(step.statistic.cost(classes, step.outputs) for step in plan.steps)
    arithmetic += 0.2 * (plan.reading.kind in ("logits", "coral", "corn")) + (plan.map is not None)
    row = 0.2 + (0.1 + arithmetic) * classes + 0.2 * plan.outputs
    return Prepared(plan, plan.single_suffices, not arithmetic, row, instruction_set())
