"""The one mechanism for input that comes in batches, whether from files, streams or Dask.

The first rows give a `Binding`. Each batch is then an ordinary call that is told its place, and
gives a `Subtotal`. Those add, in the order of the rows, and their sum is judged once. So the result
and any refusal are those of one call on all the rows, however they were split.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from .binding import Binding, Excerpt
from .keywords import EXCERPT, Keywords
from .plausibility import Evidence


@dataclass(frozen=True)
class Subtotal:
    """A summary of consecutive rows, and the evidence on each `proba` that they were read from."""

    summary: Any
    evidence: tuple[Evidence | None, ...]

    @classmethod
    def of(cls, summary: Any, *excerpts: Excerpt) -> Subtotal:
        """Return the subtotal of a call that was given these excerpts."""
        return cls(summary, tuple(excerpt.evidence for excerpt in excerpts))

    def __add__(self, later: Subtotal) -> Subtotal:
        pairs = zip(self.evidence, later.evidence, strict=True)
        evidence = tuple(None if a is None or b is None else a + b for a, b in pairs)
        return Subtotal(self.summary + later.summary, evidence)

    @property
    def is_a_sample(self) -> bool:
        """Whether the summary is a sample of the rows, which is drawn by their positions."""
        return getattr(self.summary, "is_a_sample", False)

    @property
    def needs_first_row(self) -> bool:
        """Whether such a subtotal depends on where its rows lie in the whole input."""
        return self.is_a_sample or any(each and each.sample for each in self.evidence)

    @property
    def is_in_doubt(self) -> bool:
        """Whether these rows leave any mix-up possible."""
        return any(each and (each.suspicions or each.sample) for each in self.evidence)

    def judged(self, *blames: AbstractContextManager[None]) -> Any:
        """Return the summary, unless these rows, taken as the whole input, show a mix-up.

        `blames` make the error say which `proba` it is about.
        """
        for evidence, blame in zip_longest(self.evidence, blames):
            if evidence is not None:
                with blame or nullcontext():
                    evidence.judge()
        return self.summary


def subtotal(
    call: Callable[[Keywords], Any], keywords: Keywords, binding: Binding, first_row: int
) -> Subtotal:
    """Return the subtotal of ``call(keywords)``, on a batch that starts at `first_row`."""
    excerpt = Excerpt(binding, first_row)
    return Subtotal.of(call({**keywords, EXCERPT: excerpt}), excerpt)  # type: ignore[misc]
