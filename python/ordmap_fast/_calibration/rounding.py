"""Whether a guarantee carries over to rows of another kind or float type.

The tail has a margin for rounding that changes each probability by a small factor. No margin helps
where a small probability is lost altogether, as in the difference of two cumulative values near 1.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._errors import keyword
from .guarantee import ROUNDING

_LEAST_POSITIVE = {"float16": 2.0**-24, "bfloat16": 2.0**-133, "float32": 2.0**-149, "float64": 0.0}
_SPACING_UNDER_ONE = {"float32": 2.0**-24, "float64": 2.0**-53}
FLOAT_TYPES = tuple(_LEAST_POSITIVE)


class InputForm(NamedTuple):
    """What a model's numbers are, and the float type that they were rounded to."""

    kind: str
    float_type: str

    @property
    def lost_mass(self) -> float:
        """How much of a class's probability rounding may take or add, beyond the tail's margin."""
        if self.float_type in ("float16", "bfloat16") and self.kind != "proba":
            return math.inf  # Their three digits leave fewer in a difference or an exponential.
        if self.kind in ("cdf", "survival"):
            return _SPACING_UNDER_ONE[self.float_type]
        if self.kind in ("proba", "weights"):
            return _LEAST_POSITIVE[self.float_type]
        return 0.0


def largest_spare_mass(
    tail: float, tail_of: Callable[[np.ndarray], float], proba: np.ndarray
) -> float:
    """Return the most that each probability can lose while `tail` keeps half of its margin."""
    for mass in sorted({*_LEAST_POSITIVE.values(), *_SPACING_UNDER_ONE.values()}, reverse=True):
        if tail_of(np.maximum(proba - mass, 0)) >= tail * (1 - ROUNDING / 2):
            return mass
    return 0.0


def check_carries_over(fitted_on: InputForm, given: InputForm, spare_mass: float) -> None:
    """Refuse another form, unless neither loses more than the guarantee can spare."""
    if given != fitted_on and max(fitted_on.lost_mass, given.lost_mass) > spare_mass:
        raise ValueError(
            "the calibration's guarantee is for "
            + keyword("kind", fitted_on.kind)
            + f" in {fitted_on.float_type}, and rounding could break it for "
            + keyword("kind", given.kind)
            + f" in {given.float_type}: calibrate on held-out rows of the kind and float type that"
            " you score. Converting rounded rows does not bring their digits back"
        )
