"""exp and log in plain arithmetic, good to a few ulps. The C library's are not vectorised."""

import math

import numpy as np

from .tile import jitable

_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # The first times n is exact.
_ROUNDER = 1.5 * 2.0**52  # Adding it rounds to an integer, which the lowest bits then hold.
_ROUNDER_BITS, _ROOT_HALF_BITS = np.array([_ROUNDER, 0.5**0.5]).view(np.int64).tolist()
_LIFT = 64  # This power of two takes a subnormal number among the normal ones.
_EXP = tuple(1 / math.factorial(n) for n in range(14))
_ATANH = tuple(1 / (2 * n + 1) for n in range(10))


@jitable
def _polynomial(x: float, terms: tuple[float, ...]) -> float:
    even, odd = terms[-2], terms[-1]  # Two chains, which the processor runs side by side.
    for n in range(len(terms) - 4, -1, -2):
        even, odd = even * (x * x) + terms[n], odd * (x * x) + terms[n + 1]
    return even + odd * x


@jitable
def exp(x: float) -> float:
    """Return exp(x) for x <= 0 or NaN."""
    gone = x < -746.0  # Underflowing to that 0 would be slow.
    x = 0.0 if gone else x
    rounded = x * (1 / _LN2_HIGH) + _ROUNDER
    n = rounded - _ROUNDER
    power = np.int64((np.float64(rounded).view(np.int64) + 1023 + _LIFT) << 52).view(np.float64)
    lifted = _polynomial(x - n * _LN2_HIGH - n * _LN2_LOW, _EXP) * power
    return lifted * (0.0 if gone else 2.0**-_LIFT)


@jitable
def log(x: float) -> float:
    """Return log(x) for 0 <= x < 1e280."""
    bits = np.float64(x * 2.0**_LIFT).view(np.int64)
    power = (bits - _ROOT_HALF_BITS) >> 52
    near_one = np.int64(bits - (power << 52)).view(np.float64)
    n = np.int64(_ROUNDER_BITS + power - _LIFT).view(np.float64) - _ROUNDER
    s = (near_one - 1) / (near_one + 1)
    return n * math.log(2) + 2 * s * _polynomial(s * s, _ATANH) + (-np.inf if x == 0 else 0.0)
