"""Where the offsets of POCL and POUL start. The slides do not say, and the verdict turns on it."""

import numpy as np

STARTS = ("default", "integers", "random")
# How many offsets a method has, less the number of classes.
N_OFFSETS = {"POCL": -1, "POUL": 0}


def starting_offsets(method: str, start: str, n_classes: int, seed: int) -> list[float] | None:
    """The `offsets` of the method's layer."""
    count = n_classes + N_OFFSETS[method]
    match start:
        case "integers":
            return list(range(count))
        case "random":
            # The layer's parameters, drawn as the network's weights are.
            first, *steps = np.random.default_rng([seed, 1]).normal(0, 0.1, count)
            return np.cumsum([first, *np.square(steps)]).tolist()
    return None
