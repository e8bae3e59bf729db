"""What summaries share: they add, print as tables, and work out their figures when asked."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

from ..text import Line, table, visible

Value = TypeVar("Value")


class figure(Generic[Value]):
    """A property that is written for all groups at once. On a summary it gives the one group's."""

    def __init__(self, formula: Callable[[Any], Any]) -> None:
        self.formula, self.__doc__ = formula, formula.__doc__

    @overload
    def __get__(self, summary: None, owner: type) -> Self: ...
    @overload
    def __get__(self, summary: object, owner: type) -> Value: ...
    def __get__(self, summary: object, owner: type) -> Any:
        if summary is None:
            return self
        values = self.formula(summary)
        return None if values is None else values[0].item() if values.ndim == 1 else values[0]


class Summary:
    """A frozen dataclass that has `__add__`, `_caption` and `_lines`."""

    def _columns(self) -> dict[str, np.ndarray | None]:
        """Return each figure of every group."""
        declared = vars(type(self)).items()
        return {name: each.formula(self) for name, each in declared if isinstance(each, figure)}

    def _caption(self) -> str:
        raise NotImplementedError

    def _lines(self) -> list[Line]:
        raise NotImplementedError

    def __radd__(self, other: int) -> Self:
        return self if other == 0 else NotImplemented

    def __repr__(self) -> str:
        lines = [list(map(visible, line)) for line in self._lines()]
        return f"{visible(self._caption())}\n{table(lines, gap=2)}"

    def _repr_html_(self) -> str:
        from html import escape

        rows = "".join(
            f"<tr><th>{escape(name)}</th>{''.join(f'<td>{escape(c)}</td>' for c in cells)}</tr>"
            for name, *cells in self._lines()
        )
        # The two classes keep MathJax from reading a label's dollar signs as a formula.
        caption = f"<caption>{escape(self._caption())}</caption>"
        return f'<table class="tex2jax_ignore mathjax_ignore">{caption}{rows}</table>'


def require_count(value: Any, name: str) -> None:
    """Refuse anything but a positive whole number."""
    if not isinstance(value, Integral) or int(value) < 1:
        raise ValueError(f"{name} must be a positive integer, not {value!r}")


def scale_text(classes: Sequence[Any]) -> str:
    names = [str(label) for label in classes]
    return " < ".join(names if len(names) <= 12 else [*names[:3], "...", *names[-2:]])


def cell(value: float) -> str:
    """Return a number as a table shows it."""
    return f"{value:,}" if isinstance(value, int) else f"{value:.4f}"
