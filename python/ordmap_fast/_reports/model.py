"""The argument `models` of a comparison."""

from collections.abc import Mapping
from typing import Any

from .._engine.keywords import EXCERPT, SHARES_COLUMNS, Keywords
from .._engine.model import Model, called
from .._errors import brief

OWN_KEYWORDS = ("kind", "columns", "calibration", "repair", "axis", "dim", "sum_tolerance")


def models_given(models: Any, keywords: Keywords) -> dict[Any, Model]:
    """Return each model with the keywords of the call, and over those its own."""
    if not isinstance(models, Mapping):
        raise TypeError(
            f"models must be a dictionary of names and predictions, not {type(models).__name__}"
        )
    if len(models) < 2:
        raise ValueError(f"comparing needs a baseline and another model, not {list(models)}")
    found = {}
    for name, given in models.items():
        own = dict(given) if isinstance(given, Mapping) else {"proba": given}
        if "proba" not in own or own.keys() - {"proba", EXCERPT, *OWN_KEYWORDS}:
            raise TypeError(
                f"{called(name)} is a dictionary, so it needs 'proba' and may have any of"
                f" {list(OWN_KEYWORDS)}, not {brief(list(own))}"
            )
        if keywords.get("columns") is not None and "columns" not in own:
            own[SHARES_COLUMNS] = True
        found[name] = Model(own.pop("proba"), {**keywords, **own})
    return found
