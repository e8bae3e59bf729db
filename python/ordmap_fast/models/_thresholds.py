"""The threshold structures of a cumulative link model, as linear maps of free parameters."""

import numpy as np
from numpy.typing import NDArray

from ordmap_fast.models._links import Floats, Link

STRUCTURES = ("flexible", "symmetric", "symmetric2", "equidistant")


def fitted_span(structure: str, seen: NDArray[np.bool_]) -> slice:
    """The classes left once the empty ends, whose thresholds go to infinity, are cut off."""
    below, above = int(seen.argmax()), int(seen[::-1].argmax())
    if structure == "equidistant":
        below = above = 0
    elif structure != "flexible":
        below = above = min(below, above)
    return slice(below, len(seen) - above)


def basis_and_start(structure: str, shares: Floats, link: Link) -> tuple[Floats, Floats]:
    """B such that thresholds = B @ parameters, and parameters that roughly give `shares`.

    The parameters are the widths of the inner classes, which a structure ties into groups, and
    the centre. A group without any rows is most likely at width 0, so it has no parameter.
    """
    inner = np.arange(len(shares) - 2)
    if structure == "equidistant":
        group = np.zeros_like(inner)
    else:
        group = inner if structure == "flexible" else np.minimum(inner, inner[::-1])
    member = group[:, None] == np.unique(group[shares[1:-1] > 0])
    basis = np.cumsum(np.vstack([np.zeros(member.shape[1]), member]), axis=0)
    basis -= basis[-1] / 2

    smoothed = 0.99 * shares + 0.01 / len(shares)
    guess = link.quantile(np.cumsum(smoothed)[:-1])
    widths = np.diff(guess) @ member / member.sum(axis=0)
    if structure == "symmetric2":
        return basis, widths
    centre = (guess[0] + guess[-1]) / 2
    return np.column_stack([basis, np.ones(len(basis))]), np.append(widths, centre)
