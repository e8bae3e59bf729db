"""Noticing that scikit-learn has replaced the labels by 0, 1, 2, ... in sorted order.

Its ensembles and `cross_val_predict` do so, and then `fit` cannot tell low, medium, high from the
plain numbers 1, 2, 0. Nothing that they pass on says so. But they clone the estimator while they
hold the labels, so the call stack at that moment does.
"""

import inspect
from types import FrameType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ordmap_fast.extras import needs_extra

with needs_extra("sklearn"):
    from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
    from sklearn.preprocessing import LabelEncoder

ENSEMBLES = (BaggingClassifier, StackingClassifier, VotingClassifier)
CURE = (
    "cross_val_predict and scikit-learn's ensembles renumber labels in sorted order: wrap the"
    " ensemble in OrdMAPClassifier(ensemble, classes=...), and take out-of-fold probabilities from"
    " cross_validate(..., return_estimator=True)"
)


def replaced_labels() -> list[Any] | None:
    """The sorted labels that a caller, at any depth, has replaced by other numbers."""
    frame = inspect.currentframe()
    while frame is not None:
        labels = getattr(_encoder_in(frame), "classes_", None)
        if isinstance(labels, np.ndarray) and labels.tolist() != list(range(len(labels))):
            return labels.tolist()
        frame = frame.f_back
    return None


def refuse_lost_order(replaced: list[Any], scale: NDArray[Any], declared: bool) -> None:
    """Refuse to fit `scale` to the numbers that stand for the labels `replaced`, if it is wrong.

    It is right for numeric labels and no declared scale, and for a scale that is declared in the
    new numbers. Two classes give the same model in either order.
    """
    if len(scale) == 2:
        return
    if declared:
        is_wrong = set(replaced) <= set(scale.tolist())
    else:
        is_wrong = any(isinstance(label, str | bytes) for label in replaced)
    if is_wrong:
        raise ValueError(f"the labels {replaced} have lost their order on the way here. {CURE}")


def _encoder_in(frame: FrameType) -> Any:
    """The ensemble or encoder whose `classes_` this call is numbering, if it is one that does."""
    function = frame.f_code.co_name
    if function == "cross_val_predict":
        return next((v for v in frame.f_locals.values() if isinstance(v, LabelEncoder)), None)
    # Bagging clones in its workers. Voting may clone in a generator that another thread runs.
    if function in ("fit", "_make_estimator", "<genexpr>"):
        owner = frame.f_locals.get("self")
        is_own_code = frame.f_globals.get("__name__", "").startswith("sklearn.ensemble")
        return owner if is_own_code and isinstance(owner, ENSEMBLES) else None
    return None
