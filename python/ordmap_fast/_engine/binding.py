"""What the first rows of an input settle for all its batches, and a batch's place among them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from .._errors import RowError, brief, keyword
from .._intake import Column, Matrix, open_matrix
from .._intake.column import keeps_order
from .._intake.scale import Scale
from .keywords import EXCERPT, Keywords, checked
from .setup import scale_given, scale_resolver


class Binding(NamedTuple):
    """With the keywords, this decides the scale and the class of each column.

    Attributes:
        order: The scale that the labels declare, if no keyword states one.
        width, names: Those of the columns of `proba`.
        is_shown: False if no row showed the width, so that it is only what the scale calls for.
    """

    order: list[Any] | None
    width: int
    names: list[Any] | None
    is_shown: bool = True

    def scale(self, keywords: Keywords, labelled: bool = False) -> Scale:
        """Return the scale that a sweep of any batch finds, with labels or without."""
        return scale_resolver(self.names, self.width, self.order, checked(keywords))(labelled)

    def check_order(self, order: list[Any] | None) -> None:
        """A batch's labels may lack some of the categories, but not add or move any."""
        if self.order and order and not keeps_order(order, self.order):
            raise ValueError(
                f"the categories of the labels differ: {brief(self.order)} in the first rows, and"
                f" {brief(order)} in later ones: name the scale, lowest first, with "
                + keyword("classes")
            )

    def check_columns(self, matrix: Matrix) -> None:
        """Refuse a batch whose rows name other classes than the first, or have another length."""
        if self.is_shown and matrix.width != self.width:
            cause = f"has length {matrix.width}, but the first row has length {self.width}"
            raise RowError(0, cause)
        if (
            matrix.names
            and self.names
            and list(map(str, matrix.names)) != list(map(str, self.names))
        ):
            raise RowError(0, "has other classes than the first row: pass " + keyword("classes"))


def bind(
    first_rows: Any, order: list[Any] | None, keywords: Keywords, names: list[Any] | None = None
) -> Binding:
    """Return the binding for `proba` that starts with these rows. A frame needs to have none.

    `names` are those of the columns, if the rows have lost them.
    """
    matrix = open_matrix(first_rows, keywords.get("axis", -1), keywords.get("dim"))
    is_shown = matrix.width_known or matrix.shape != (0,)
    settle_width(matrix, order, keywords)
    return Binding(order, matrix.width, names or matrix.names, is_shown)


def settle_width(matrix: Matrix, order: list[Any] | None, keywords: Keywords) -> None:
    """Give rows that do not show their number of classes that of the scale.

    A batch takes from its binding the names that a bare array lacks, and the width of no rows.
    """
    excerpt = excerpt_in(keywords)
    if not matrix.width_known:
        if excerpt is not None and matrix.shape == (0,):
            matrix.width = excerpt.binding.width
        else:
            classes, kind = scale_given(keywords, order), keywords.get("kind", "proba")
            matrix.settle(classes, keywords.get("columns"), order, kind)
    if excerpt is not None and matrix.names is None:
        matrix.names = excerpt.binding.names


@dataclass
class Excerpt:
    """Tells a call, as its keyword `EXCERPT`, that it has only some of the input's rows.

    Attributes:
        first_row: The position of its first row in the whole input.
        evidence: The call leaves its `Evidence` here, since it cannot judge the whole input.
    """

    binding: Binding
    first_row: int
    evidence: Any = None


def excerpt_in(keywords: Any) -> Excerpt | None:
    """Return the excerpt of a call, or None if it has the whole input."""
    return keywords.get(EXCERPT)


def declared_order(labels: Column | None, excerpt: Excerpt | None) -> list[Any] | None:
    """Return the scale that the labels of the whole input declare."""
    order = None if labels is None else labels.order
    if excerpt is None:
        return order
    excerpt.binding.check_order(order)
    return excerpt.binding.order
