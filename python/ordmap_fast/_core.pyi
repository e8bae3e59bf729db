import numpy as np

from ._backends.plan import Plan, Source

def instruction_sets() -> list[str]: ...

class Prepared:
    def __init__(
        self,
        plan: Plan,
        slots: np.ndarray,
        by_threshold: bool,
        single_suffices: bool,
        waits_for_memory: bool,
        row_nanoseconds: float,
        instruction_set: str,
        /,
    ) -> None: ...
    def run(
        self,
        source: Source,
        out: np.ndarray,
        threads: int,
        codes: np.ndarray | None,
        table: np.ndarray | None,
        first: int,
        /,
    ) -> int: ...
