"""The scale: which classes there are, in which order, and which column holds each."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._backends.plan import THRESHOLD_KINDS
from .._errors import brief, keyword
from .column import is_missing, plain_list
from .names import are_names, check_thresholds, classes_named, indices_numbered

MAX_CLASSES = 65_536
BINARY_CURE = (
    "; for two classes and one number a row, pass one column with "
    + keyword("kind", "survival")
    + " (the probability of the higher class) or "
    + keyword("kind", "coral")
    + " (its logit)"
)


@dataclass(eq=False)
class Scale:
    """Ordered classes.

    Attributes:
        classes: The labels, lowest first; the indices where none were given.
        slots: For each column, the index of its class or threshold.
        named: Whether the classes are the user's labels.
        by_position: Whether the columns were taken in order, with nothing to confirm that.
    """

    classes: Sequence[Any]
    slots: Sequence[int]
    named: bool
    by_position: bool = False

    @property
    def size(self) -> int:
        """The number of classes, K."""
        return len(self.classes)

    @property
    def is_plain(self) -> bool:
        """Whether the columns are the classes, in order."""
        return self.slots == range(self.size)

    @cached_property
    def sorted_columns(self) -> np.ndarray | None:
        """The column that each class would have if they were sorted, where that is another one."""
        try:
            order = sorted(range(self.size), key=self.classes.__getitem__)
        except TypeError:  # Nor could a model have sorted them.
            return None
        return None if order == sorted(order) else np.argsort(order)

    @cached_property
    def index_type(self) -> np.dtype:
        """The narrowest type that holds every class index and -1."""
        return np.min_scalar_type(-self.size)

    def in_order(self, names: list[Any] | None) -> list[Any] | None:
        """Return the names of the columns, lowest class first."""
        if not names or len(names) != len(self.slots):
            return names
        return [names[column] for column in np.argsort(self.slots)]

    def as_array(self, with_null: bool) -> np.ndarray:
        """Return the labels, unchanged in value; `with_null` puts NaN or None at index -1."""
        return self._nullable_labels if with_null else self._labels

    @cached_property
    def _labels(self) -> np.ndarray:
        return self._label_array(False)

    @cached_property
    def _nullable_labels(self) -> np.ndarray:
        return self._label_array(True)

    def _label_array(self, with_null: bool) -> np.ndarray:
        types = set(map(type, self.classes))
        if types <= {int, float} and float in types:
            labels = np.array([*self.classes, *[np.nan] * with_null])
            if labels[: self.size].tolist() == self.classes:
                return labels
        if not with_null and len(types) == 1 and types <= {int, bool, str}:
            labels = np.array(self.classes)
            if labels.dtype.kind != "f" and labels.tolist() == self.classes:
                return labels
        return np.fromiter([*self.classes, *[None] * with_null], object)


def resolve_scale(
    classes: Any,
    columns: Any,
    declared: Any,
    names: list[Any] | None,
    width: int,
    kind: str,
    uses_classes: bool = True,
) -> Scale:
    """Settle the scale from the keywords, the labels' declared order and a frame's names.

    `uses_classes` is False for a call that neither reads labels nor returns classes.
    """
    size = width + (kind in THRESHOLD_KINDS)
    _check_size(size, upper_only=True)
    given = declared if classes is None else classes
    named = given is not None
    labels = label_list(given, "classes") if named else range(size)
    _check_size(len(labels))
    held = None if columns is None else label_list(columns, "columns")
    if kind in THRESHOLD_KINDS:
        _check_cumulative(labels, held, width, kind)
        if held is None and names:
            check_thresholds(names, labels if named else None)
        return Scale(labels, range(width), named)
    if held is None and are_names(names):
        held = classes_named(names, labels) if named else indices_numbered(names, uses_classes)
    if held is not None:
        return Scale(labels, _slots(held, labels, width, named), named)
    if len(labels) != width:
        raise ValueError(
            f"proba has {width} columns, but there are {len(labels)} classes: pass "
            + keyword("columns")
            + " to say which class each column holds, or "
            + keyword("kind")
            + " if they are cumulative"
        )
    scale = Scale(labels, range(width), named, by_position=True)
    if named and classes is None:
        _check_sorted(scale)
    return scale


def _check_cumulative(labels: Sequence[Any], held: list[Any] | None, width: int, kind: str) -> None:
    if held is not None and held != list(labels):
        cause = "the columns of " + keyword("kind", kind) + " are thresholds: "
        raise ValueError(cause + keyword("columns") + " cannot apply")
    if len(labels) != width + 1 and not (kind == "cdf" and len(labels) == width):
        raise ValueError(
            keyword("kind", kind)
            + f" needs {len(labels) - 1} columns for {len(labels)} classes, but proba has {width}"
        )


def _check_sorted(scale: Scale) -> None:
    """Refuse to read unnamed columns in the labels' order, where a model may have sorted them."""
    if scale.sorted_columns is not None:
        raise ValueError(
            "the labels declare an order that is not the sorted one, and no names say which class"
            " each column holds: pass "
            + keyword("columns", sorted(scale.classes))
            + " if they are sorted, as scikit-learn's are, or "
            + keyword("columns", list(scale.classes))
            + " if they are lowest first"
        )


def named_order(names: list[Any], classes: Any) -> np.ndarray:
    """Return the order that puts a loss frame's rows or columns in scale order."""
    try:
        scale = resolve_scale(classes, None, None, names, len(names), "proba", uses_classes=False)
    except ValueError as error:  # Its cure is for the columns of proba.
        raise ValueError(
            f"the names {brief(names)} of loss do not say which class each stands for: name them"
            " after the classes, or pass a plain array in the order of the scale"
        ) from error
    return np.argsort(scale.slots)


def implied_width(classes: Any, columns: Any, declared: Any, kind: str) -> int:
    """Return the number of columns that the keywords call for."""
    for labels in (columns, classes, declared):
        if labels is not None:
            return len(label_list(labels, "classes")) - (kind in THRESHOLD_KINDS)
    raise ValueError(
        "proba holds no row that shows the number of classes: pass " + keyword("classes")
    )


def _check_size(size: int, upper_only: bool = False) -> None:
    if size > MAX_CLASSES + upper_only or (size < 2 and not upper_only):
        raise ValueError(
            f"there must be 2 to {MAX_CLASSES:,} classes, not {size:,}:"
            " proba needs a column for each class along its class axis"
            + (BINARY_CURE if size == 1 else "")
        )


def label_list(given: Any, name: str) -> list[Any]:
    """Return any container of distinct labels as a new list of plain values."""
    if hasattr(given, "categories") and not hasattr(given, "__len__"):
        if not getattr(given, "ordered", type(given).__name__ == "Enum"):
            raise ValueError(f"{name} is an unordered categorical type: list them, lowest first")
        given = given.categories
    if isinstance(given, str | bytes | Set | Mapping) or not hasattr(given, "__len__"):
        raise TypeError(f"{name} must be a sequence of labels, in order, not {given!r}")
    _check_size(len(given), upper_only=True)
    if isinstance(given, np.ndarray):
        given = plain_list(given)
    elif hasattr(given, "to_pylist"):
        given = given.to_pylist()
    elif hasattr(given, "tolist"):
        given = given.tolist()
    labels = [
        plain_list(np.array([label]))[0] if isinstance(label, np.generic) else label
        for label in given
    ]
    if any(map(is_missing, labels)):
        raise ValueError(f"{name} has a missing label: {brief(labels)}")
    try:
        distinct = len(set(labels))
    except TypeError:
        raise TypeError(f"{name} must be a flat sequence of labels, not {brief(labels)}") from None
    if distinct < len(labels):
        raise ValueError(f"{name} has the duplicate {Counter(labels).most_common(1)[0][0]!r}")
    return labels


def _slots(held: list[Any], labels: Sequence[Any], width: int, named: bool) -> Sequence[int]:
    if len(held) != width:
        raise ValueError(f"columns lists {len(held)} classes, but proba has {width} columns")
    index = {label: position for position, label in enumerate(labels)}
    for label in held:
        if label not in index:
            cause = f"column {label!r} is not one of the classes {brief(labels)}"
            cure = ", and an order is never guessed: pass " + keyword("classes") + ", lowest first"
            raise ValueError(cause if named else cause + cure)
    slots = [index[label] for label in held]
    return range(width) if slots == list(range(width)) else slots


def indices_named(names: list[Any]) -> list[int] | None:
    """Return the columns' class indices if they are named 0..K-1, in whatever order."""
    texts = list(map(str, names))
    return list(map(int, texts)) if set(texts) == set(map(str, range(len(texts)))) else None
