"""The exp and log that the Numba backend writes out, against NumPy's."""

import numpy as np
import pytest

numba = pytest.importorskip("numba")

from ordmap_fast._backends.numba import elementary  # noqa: E402


def test_exp_keeps_its_digits_down_to_the_smallest_float():
    x = np.r_[-np.geomspace(1e-20, 800, 20_001), 0, -745.1, -1e300, -np.inf, np.nan]
    with np.errstate(invalid="ignore"):
        found = numba.vectorize(elementary.exp)(x)
    np.testing.assert_allclose(found, np.exp(x), rtol=1e-15, atol=5e-324)


def test_log_keeps_its_digits_near_one_and_down_to_zero():
    x = np.r_[np.geomspace(5e-324, 1e279, 10_001), np.linspace(0, 2, 10_001), 1 - 1e-15]
    with np.errstate(divide="ignore"):
        np.testing.assert_allclose(numba.vectorize(elementary.log)(x), np.log(x), rtol=1e-15)
