"""Matplotlib pictures of ordinal predictions. Needs the `plot` extra."""

from ordmap_fast import Profile
from ordmap_fast.extras import needs_extra

with needs_extra("plot"):
    from ordmap_fast.plot._panels import (
        confusion_matrices,
        confusion_matrix,
        deviations,
        gain_against_entropy,
        projection,
    )
    from ordmap_fast.plot._reliability import pit_histogram, reliability_curves
    from ordmap_fast.plot._summary import summary

__all__ = [
    "Profile",
    "confusion_matrices",
    "confusion_matrix",
    "deviations",
    "gain_against_entropy",
    "pit_histogram",
    "projection",
    "reliability_curves",
    "summary",
]
