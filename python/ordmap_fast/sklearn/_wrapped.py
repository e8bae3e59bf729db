"""What a wrapped estimator holds, at any depth, that must know of the scale or the labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ordmap_fast.extras import needs_extra
from ordmap_fast.sklearn._estimator import (
    OrdinalClassifier,
    OrdinalScorer,
    declared_scale,
    loss_on,
    positions,
)
from ordmap_fast.sklearn._renumbering import ENSEMBLES

with needs_extra("sklearn"):
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.dummy import DummyClassifier
    from sklearn.frozen import FrozenEstimator
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.metrics import get_scorer, get_scorer_names
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.utils.validation import column_or_1d

# These number the labels that they find 0..M-1, in sorted order, before their parts see them.
_RENUMBERING = (*ENSEMBLES, CalibratedClassifierCV, LogisticRegressionCV)
# The parts of these do not learn from our labels: they are fitted already, or learn yes or no.
_SEALED = (FrozenEstimator, OneVsRestClassifier)
_FITTED_PARTS = ("best_estimator_", "calibrated_classifiers_", "estimators_", "estimator_")
_GRIDS = ("param_grid", "param_distributions")
_KEYED_BY_LABEL = ("class_weight", "class_weights", "sampling_strategy")
# These have an entry for each class, in sorted order: the priors one in all, the scores one a row.
_PRIORS = ("priors", "class_prior")
_SCORES = ("init_score", "base_margin")
_SCORES_OF_EVAL_SETS = ("eval_init_score", "base_margin_eval_set")
_METHODS_OF_CLASSES = ("predict_proba", "decision_function", "fit_resample")


def scale_within(estimator: Any) -> ArrayLike | None:
    """The scale declared to this estimator, or to one inside a pipeline, search or ensemble."""
    for part in _parts(estimator, fitted=True):
        if isinstance(part, OrdinalClassifier) and getattr(part, "_scale_is_declared", False):
            return part.scale_
        if isinstance(part, OrdinalClassifier | OrdinalScorer) and part.classes is not None:
            return part.classes
    return None


def pass_scale_on(estimator: Any, scale: NDArray[Any], indices: NDArray[np.intp]) -> None:
    """Give `scale` to the parts of a clone that have none. `indices` are the training labels'."""
    narrow = _without_empty_classes(estimator)
    for part in _ordinal_parts(estimator):
        if part.classes is None:
            part.classes = scale[np.unique(indices)] if part in narrow else scale


class Codes:
    """Numbers that stand for labels, in everything that a wrapped estimator is told.

    The classes that have rows are 0..M-1, so an ensemble's own renumbering changes nothing. They
    are in the order of the scale, which a metric of the numbers takes for granted. The other
    classes follow.
    """

    def __init__(self, estimator: Any, scale: NDArray[Any], indices: NDArray[np.intp]) -> None:
        """`indices` are the training labels' positions on `scale`."""
        seen = scale[np.unique(indices)]
        # The columns of a part that is fitted already are sorted, and the others must match them.
        self.seen = np.sort(seen) if _has_fitted_classifier(estimator) else seen
        self.labels = np.concatenate([self.seen, np.setdiff1d(scale, seen)])

    def rewrite(self, estimator: Any, declared: NDArray[Any] | None) -> None:
        """Put codes for the labels in the parameters of a clone and of everything in it."""
        parts = list(_parts(estimator, _SEALED))
        told = [p for p in parts if any(hasattr(p, method) for method in _METHODS_OF_CLASSES)]
        for part in filter(lambda part: hasattr(part, "set_params"), parts):
            for name, value in part.get_params(deep=False).items():
                if name in _GRIDS:
                    part.set_params(**{name: self._grid(value, part.estimator, told)})
                elif part in told and (coded := self._parameter(part, name, value)) is not value:
                    part.set_params(**{name: coded})
        narrow = _without_empty_classes(estimator)
        for part in _ordinal_parts(estimator):
            scale = declared_scale(None, declared if part.classes is None else part.classes)
            if scale is not None:
                order = self._of(self._as_labels(scale.tolist()), "a wrapped estimator's classes")
                if isinstance(part, OrdinalClassifier):  # Its names are not those of the codes.
                    part.loss = loss_on(scale, part.loss)
                most = len(self.seen if part in narrow else self.labels)
                part.classes = np.array([code for code in order if code < most])

    def _as_labels(self, classes: list[Any]) -> list[Any]:
        """A part's classes. They may be the numbers that an ensemble gives the sorted labels."""
        given, labels = set(classes), self.labels.tolist()
        if given != set(range(len(classes))) or given <= set(labels) or len(given) > len(labels):
            return classes
        in_order = sorted(self.seen.tolist()) + labels[len(self.seen) :]
        return [in_order[int(number)] for number in classes]

    def fit_parameter(self, name: str, value: Any) -> Any:
        """Validation labels, and scores for each class, must follow the training labels."""
        if value is None or name.endswith("weight_eval_set"):
            return value
        if name.endswith(_SCORES_OF_EVAL_SETS):
            return [self.fit_parameter("init_score", scores) for scores in value]
        if name.endswith(_SCORES):
            return self._scores(np.asarray(value))
        if name.endswith("eval_set"):
            return [(X, positions(column_or_1d(y), self.seen, name)) for X, y in value]
        if name.endswith("eval_y") and isinstance(value, tuple):
            return tuple(self.fit_parameter(name, y) for y in value)
        if name.endswith(("eval_y", "y_val")):
            return positions(column_or_1d(value), self.labels, name)
        if name.endswith("eval_class_weight"):
            return [self._parameter(None, "class_weight", weights) for weights in value]
        return value

    def _scores(self, scores: NDArray[Any]) -> NDArray[Any]:
        """A booster's starting scores, which were given for the classes in sorted order."""
        if scores.ndim == 2 and scores.shape[1] > 1:
            return self._in_order_of_codes(scores)
        if len(self.seen) == 2:  # The log-odds of the second class.
            return scores if self.seen[0] < self.seen[1] else -scores
        return self._in_order_of_codes(scores.reshape(len(self.seen), -1).T)  # Class by class.

    def _in_order_of_codes(self, by_sorted_class: ArrayLike) -> NDArray[Any]:
        entries = np.asarray(by_sorted_class)
        if entries.shape[-1] != len(self.seen):  # The estimator will say what is wrong.
            return entries
        return entries[..., np.argsort(np.argsort(self.seen))]

    def _parameter(self, owner: Any, path: str, value: Any) -> Any:
        name = path.rpartition("__")[2]
        if name in _KEYED_BY_LABEL and isinstance(value, dict):
            pairs = zip(self._of(list(value), path), value.values(), strict=True)
            return {code: amount for code, amount in pairs if code < len(self.seen)}
        if name in _PRIORS and value is not None:
            return self._in_order_of_codes(value)
        is_label = name == "pos_label" or (
            name == "constant" and isinstance(owner, DummyClassifier)
        )
        return self._of([value], path)[0] if is_label and value is not None else value

    def _grid(self, grid: Any, estimator: Any, told: list[Any]) -> Any:
        """Number the candidates for parameters of the parts in `told`."""
        if isinstance(grid, list | tuple):
            return [self._grid(each, estimator, told) for each in grid]
        return grid | {
            path: [self._parameter(owner, path, candidate) for candidate in candidates]
            for path, candidates in grid.items()
            if isinstance(candidates, list | tuple | np.ndarray)
            for owner in _owners(path, estimator, grid)
            if owner in told
        }

    def _of(self, labels: list[Any], name: str) -> list[int]:
        return positions(np.fromiter(labels, object), self.labels, name).tolist()


def _owners(path: str, estimator: Any, grid: dict[str, Any]) -> list[Any]:
    """The estimators on which a search may set a parameter: a grid can swap them too."""
    owner = path.rpartition("__")[0]
    if not owner:
        return [estimator]
    if owner in grid:
        return list(grid[owner])
    outer = [each for each in _owners(owner, estimator, grid) if hasattr(each, "get_params")]
    return [each.get_params().get(owner.rpartition("__")[2]) for each in outer]


def needs_codes(estimator: Any, scale: NDArray[Any], declared: bool) -> bool:
    """Whether the labels as given would be refused, or be renumbered away from their scale.

    XGBoost takes only 0..M-1 as labels, and scikit-learn refuses fractions and intervals. LightGBM
    numbers the labels in sorted order before its metrics and objectives see them.
    """
    parts, learners = list(_parts(estimator)), list(_parts(estimator, _SEALED))
    if any(_comes_from("xgboost", part) for part in parts):
        return True
    reordered = (scale != np.sort(scale)).any() and not _has_fitted_classifier(estimator)
    if reordered and any(_comes_from("lightgbm", part) for part in learners):
        return True
    ensembles = [part for part in learners if isinstance(part, _RENUMBERING)]
    if declared and _ordinal_parts(ensembles):
        return True
    unusual = scale.dtype.kind == "O" or (scale.dtype.kind == "f" and (scale % 1).any())
    models = [part for part in parts if isinstance(part, OrdinalClassifier)]
    return bool(unusual) and scale_within(models) is None


def _comes_from(package: str, part: Any) -> bool:
    return any(base.__module__.startswith(f"{package}.") for base in type(part).__mro__)


def _has_fitted_classifier(estimator: Any) -> bool:
    """Whether a classifier in `estimator` will not be fitted again, and so keeps its columns."""
    return any(
        hasattr(part, "classes_") for part in _parts(estimator) if isinstance(part, FrozenEstimator)
    )


def _parts(value: Any, sealed: tuple[type, ...] = (), fitted: bool = False) -> Iterator[Any]:
    """The estimators and CRPS scorers in `value` at every depth, a search's candidates included.

    The types in `sealed` are left out, with all that they hold, and so are imputers, whose models
    learn a feature. With `fitted`, the fitted copies that an estimator keeps come before the
    parameters that they were cloned from.
    """
    inner: Any = ()
    if isinstance(value, (type, *sealed)) or hasattr(value, "missing_values"):
        return
    if isinstance(value, OrdinalScorer):
        yield value
    elif hasattr(value, "get_params"):
        yield value
        copies = [getattr(value, name, None) for name in _FITTED_PARTS if fitted]
        inner = [*copies, *value.get_params(deep=False).values()]
    elif isinstance(value, dict):
        inner = value.values()
    elif isinstance(value, list | tuple):
        inner = value
    elif fitted:
        inner = [value.estimator] if hasattr(value, "estimator") else ()  # A calibrated pair.
    for each in inner:
        yield from _parts(each, sealed, fitted)


def _ordinal_parts(estimator: Any) -> list[OrdinalClassifier | OrdinalScorer]:
    """What has yet to see the labels in a fit of `estimator`, and needs their order."""
    return [
        p for p in _parts(estimator, _SEALED) if isinstance(p, OrdinalClassifier | OrdinalScorer)
    ]


def _without_empty_classes(estimator: Any) -> list[OrdinalClassifier]:
    """The models whose probabilities go to an ensemble or a metric that takes no spare column."""
    takers = [
        part
        for part in _parts(estimator, _SEALED)
        if isinstance(part, _RENUMBERING) or _reads_columns(getattr(part, "scoring", None))
    ]
    return [part for part in _ordinal_parts(takers) if isinstance(part, OrdinalClassifier)]


def _reads_columns(scoring: Any) -> bool:
    """Whether `scoring` holds one of scikit-learn's metrics of probabilities, such as log loss."""
    if isinstance(scoring, dict | list | tuple | set):
        return any(map(_reads_columns, scoring.values() if isinstance(scoring, dict) else scoring))
    scorer = get_scorer(scoring) if scoring in get_scorer_names() else scoring
    return getattr(scorer, "_response_method", "predict") != "predict"
