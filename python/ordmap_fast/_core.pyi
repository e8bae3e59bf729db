import numpy as np

from ._backends.plan import Kernel, Plan

def instruction_sets() -> list[str]: ...
def number(values: np.ndarray, /) -> tuple[np.ndarray, np.ndarray]: ...
def Prepared(
    plan: Plan,
    single_suffices: bool,
    waits_for_memory: bool,
    row_nanoseconds: float,
    instruction_set: str,
    /,
) -> Kernel: ...
