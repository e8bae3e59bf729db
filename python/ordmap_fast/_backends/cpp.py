"""The C++ backend: the kernels of cpp/, in the build that suits this processor."""

import os
from functools import cache

from .._core import Prepared, instruction_sets
from .plan import THRESHOLD_KINDS, Kernel, Plan

NAME, THREADED, COPIES = "cpp", True, False

INSTRUCTION_SETS = ("baseline", "avx2", "avx512")

# float32 has rounding to spare for this many classes. Other statistics always take float64.
_MOST_CLASSES_IN_SINGLE = {
    "mode": 65_536,
    **dict.fromkeys(["probabilities", "log_loss", "zero_one_risk"], 1024),
    "quantile": 256,  # Beyond, too many rows come near the threshold and are added up again.
    **dict.fromkeys(["crps", "brier", "entropy", "is_unimodal"], 128),
    **dict.fromkeys(["unimodality_deviation", "summary", "shape_summary"], 128),
    **dict.fromkeys(["risk", "absolute_risk"], 64),
}
_READING_TINY_MASSES = frozenset({"is_unimodal", "summary", "shape_summary"})
_SMOOTH = frozenset({"probabilities", "crps", "brier", "entropy", "unimodality_deviation"})
_FITTING = frozenset({"unimodality_deviation", "project_unimodal", "summary", "shape_summary"})
_READING = 0.1  # Nanoseconds for an entry whose arithmetic hides behind memory.


@cache
def instruction_set() -> str:
    """Return the widest instruction set that the processor has and ORDMAP_ISA allows."""
    cap = os.environ.get("ORDMAP_ISA", "").strip().lower() or INSTRUCTION_SETS[-1]
    if cap not in INSTRUCTION_SETS:
        raise ValueError(f"ORDMAP_ISA must be one of {list(INSTRUCTION_SETS)}, not {cap!r}")
    return instruction_sets()[: INSTRUCTION_SETS.index(cap) + 1][-1]


def prepare(plan: Plan) -> Kernel:
    """Return the kernel that carries out `plan`."""
    per_class = _class_nanoseconds(plan)
    waits_for_memory = per_class == _READING
    row_nanoseconds = 0.2 + per_class * plan.class_count + 0.2 * plan.outputs
    return Prepared(
        plan,
        plan.slot_array(),
        plan.kind in THRESHOLD_KINDS,
        _single_suffices(plan),
        waits_for_memory,
        row_nanoseconds,
        instruction_set(),
    ).run


def _single_suffices(plan: Plan) -> bool:
    """Return whether float32 arithmetic keeps scores within 1e-5, and decisions the same."""
    name, kind = plan.statistic, plan.kind
    most_classes = _MOST_CLASSES_IN_SINGLE.get(name, 0)
    if name == "quantile":
        if plan.parameters.min() < 1e-30:  # A mass that underflows could reach this level.
            return False
        if kind == "logits":  # Adding up again costs less than exp in float64.
            return True
        if kind == "coral" and plan.outputs == 1:
            return False  # The finer the rounding, the more rows can just count their thresholds.
    if kind == "corn":  # Every factor of a product is rounded.
        most_classes = min(most_classes, 128 if name == "quantile" else 32)
    if plan.class_count > most_classes or plan.tolerance > 0.5:
        return False
    # Differences are rounded, which a repair, a tie or the check of a total would feel.
    if plan.repair and kind in THRESHOLD_KINDS:
        return False
    if plan.slack and (name not in _SMOOTH or len(plan.slots) == plan.class_count):
        return False
    if name == "mode":  # Rounding must not choose among nearly equal masses.
        return kind not in THRESHOLD_KINDS
    if name in _READING_TINY_MASSES:
        return kind == "proba"
    if name == "log_loss":
        return kind in ("proba", "logits")
    if name in ("crps", "entropy"):  # Their parameters multiply the rounding too.
        return max(plan.parameters.tolist()) <= 1.5
    if name == "risk":  # Terms of one sign cannot cancel, unless they are differences already.
        return kind != "coral" and plan.parameters.min() >= 0 and plan.parameters.max() < 1e20
    return True


def _class_nanoseconds(plan: Plan) -> float:
    """Return roughly what an entry costs, which decides whether threads are worth starting."""
    classes = plan.class_count
    per_class = _READING
    if plan.kind in ("logits", "coral", "corn") or plan.statistic == "entropy":
        per_class += 0.2
    if plan.statistic in _FITTING:
        per_class += min(0.03 * classes, 4)
    elif plan.statistic in ("risk", "least_risk"):
        per_class += 0.02 * classes
    elif plan.statistic == "quantile":
        per_class += 0.04 * (plan.outputs - 1)
    return per_class
