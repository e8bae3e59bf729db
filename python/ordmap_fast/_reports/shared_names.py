"""Matching the columns of the models of a comparison to each other by their names."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._backends.plan import THRESHOLD_KINDS
from .._engine.keywords import SHARES_COLUMNS
from .._engine.model import Model, called
from .._engine.setup import scale_given
from .._engine.sweep import Sweep
from .._errors import brief, keyword
from .._intake.names import (
    are_default,
    are_names,
    check_same_thresholds,
    classes_agreed,
    counts_columns,
    numbers_of,
    speak_for_themselves,
)
from .._intake.scale import label_list
from .._intake.spelling import Classes, text_of


def stated_first(models: Mapping[Any, Model]) -> list[Any]:
    """Return the names of the models, led by those that say which class each column holds."""
    return sorted(models, key=lambda name: not _states_its_columns(models[name].keywords))


class SharedNames:
    """Makes the sweep of each model in turn, so that a name means what it did in the first."""

    def __init__(self, declared: Any, names_of_each: list[list[Any] | None]) -> None:
        self._declared = declared
        self._all_have_the_same_names = (
            len({frozenset(map(text_of, names or ())) for names in names_of_each}) == 1
        )
        self._one_has_no_names = not all(map(_are_telling, names_of_each))
        self._earlier: dict[Any, Sweep] = {}

    def sweep(
        self, name: Any, model: Model, names: list[Any] | None, sweep_with: Callable[..., Sweep]
    ) -> Sweep:
        """Return ``sweep_with(keywords, names)`` for a model whose columns have these names."""
        if names is None or not _are_telling(names):
            return sweep_with(model.keywords, model.names)
        if self._overrule_shared_columns(names, model.keywords):
            model = model._replace(keywords=model.keywords | {"columns": None})
        for other, earlier in self._earlier.items():
            columns = self._agreed(names, model.keywords, earlier, called(other))
            if columns is not None:
                sweep = sweep_with(model.keywords | {"columns": columns}, model.names)
                # An order that was in doubt for that model is in doubt for this one.
                scale = replace(sweep.setup.scale, by_position=earlier.setup.scale.by_position)
                sweep.setup = sweep.setup._replace(scale=scale)
                return sweep
        self._earlier[name] = sweep_with(model.keywords, model.names)
        return self._earlier[name]

    def _overrule_shared_columns(self, names: list[Any], keywords: Any) -> bool:
        """Return whether the names are classes, and others than the call's `columns` lists.

        Other names may or may not be meant by a `columns` that reorders another model, and numbers
        may just count the columns. Each doubt is an error.
        """
        if SHARES_COLUMNS not in keywords or keywords.get("kind") in THRESHOLD_KINDS:
            return False
        shared, labels = label_list(keywords["columns"], "columns"), self._labels(keywords)
        scale = list(range(len(names)) if labels is None else labels)
        named = Classes(scale).of_each(names)
        if named == shared:
            return False
        if None in named:
            if shared == scale or not self._one_has_no_names:
                return False
        elif not _may_count_columns(names):
            return True
        elif self._all_have_the_same_names:
            return False
        raise ValueError(
            f"its names {brief(names)} may say other classes than the call's "
            + keyword("columns", shared)
            + ": pass that only for the models that it describes, each as a dictionary of 'proba'"
            " and 'columns'"
        )

    def _labels(self, keywords: Any) -> list[Any] | None:
        """Return the scale, if there is one."""
        classes = scale_given(keywords, self._declared)
        return self._declared if classes is None else label_list(classes, "classes")

    def _agreed(
        self, names: list[Any], keywords: Any, earlier: Sweep, source: str
    ) -> list[Any] | None:
        """Return the class of each column as in the earlier model, or None if that is silent."""
        known, scale = list(map(text_of, earlier.matrix.names or ())), earlier.setup.scale
        is_cumulative = keywords.get("kind") in THRESHOLD_KINDS
        if is_cumulative or earlier.setup.plan.reading.by_threshold:
            check_same_thresholds(names, known, source)
            return None
        held = [scale.classes[slot] for slot in scale.slots]
        labels = self._labels(keywords)
        if _states_its_columns(keywords):
            # The call's `columns` cannot fit two orders of the same names. It is for the first.
            given = keywords.get("columns")
            same_names = sorted(map(text_of, names)) == sorted(known)
            if given is None or not same_names or label_list(given, "columns") != held:
                return None
        elif speak_for_themselves(names, labels):
            return None  # Another model's own `columns` say nothing of these.
        return classes_agreed(names, dict(zip(known, held, strict=True)), labels, source)


def _are_telling(names: list[Any] | None) -> bool:
    """Return whether a user gave the columns these names, and not a frame by default."""
    return are_names(names) and not are_default(names)


def _may_count_columns(names: list[Any]) -> bool:
    """Return whether the names are numbered from 0 or from 1, in whatever order."""
    return counts_columns(sorted(numbers_of(names) or ()))


def _states_its_columns(keywords: Mapping[str, Any]) -> bool:
    calibration = keywords.get("calibration")
    return keywords.get("columns") is not None or bool(getattr(calibration, "names", None))
