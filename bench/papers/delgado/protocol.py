"""How much of the paper's work a run does."""

from dataclasses import dataclass

from .ordinal_forest import ForestSize
from .tasks import NAMES

# The paper's ordinal forests were always right on the other seven.
IN_TABLE_B7 = ("wvs", "wine", "hearth")


@dataclass(frozen=True)
class Protocol:
    tasks: tuple[str, ...]
    nbests: tuple[int, ...]
    forest_in_table: ForestSize
    forest_elsewhere: ForestSize
    # Trees while tuning, then in the final forest. The paper says 3; its script gets R's 500.
    tuned_trees: tuple[tuple[int, int], ...]
    simulation_step: int

    def ordinal_forest(self, task: str) -> ForestSize:
        return self.forest_in_table if task in IN_TABLE_B7 else self.forest_elsewhere


PROTOCOLS = {
    "full": Protocol(
        tasks=tuple(NAMES),
        nbests=(8, 9, 10, 11, 12),
        forest_in_table=ForestSize(1000, 100, 1000),
        forest_elsewhere=ForestSize(1000, 100, 1000),
        tuned_trees=((3, 3), (500, 500)),
        simulation_step=10,
    ),
    "cut": Protocol(
        tasks=tuple(NAMES),
        nbests=(8, 9, 10, 11, 12),
        forest_in_table=ForestSize(100, 25, 500),
        forest_elsewhere=ForestSize(30, 10, 40),
        tuned_trees=((3, 3), (3, 50)),
        simulation_step=10,
    ),
    "quick": Protocol(
        tasks=("hearth",),
        nbests=(2,),
        forest_in_table=ForestSize(3, 3, 10),
        forest_elsewhere=ForestSize(3, 3, 10),
        tuned_trees=((1, 3),),
        simulation_step=1000,
    ),
}
