"""Ord-MAP decisions and the CRPS for any probabilistic classifier in scikit-learn."""

from ordmap_fast.sklearn._classifier import OrdMAPClassifier

# Pickles of release 0.2.0 look for the scorer's class here.
from ordmap_fast.sklearn._scorer import _CRPSScorer, make_crps_scorer  # noqa: F401

__all__ = ["OrdMAPClassifier", "make_crps_scorer"]
