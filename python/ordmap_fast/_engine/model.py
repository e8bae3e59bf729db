"""A model's predictions with its own keywords, and its name among those that are compared."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .._backends.blocks import as_matrix
from .._errors import RowError, message_of
from .._intake import Matrix, open_matrix
from .._intake.xarray import class_axis
from .binding import settle_width
from .pieces import split

SOLE = ...
"""The name of the model in a call that has no other."""


class Model(NamedTuple):
    """Predictions, the keywords that say how to read them, and the names of an array's columns."""

    proba: Any
    keywords: Any
    names: list[Any] | None = None

    def opened(self) -> Matrix:
        proba = self.proba
        rank = np.ndim(proba[:1]) if isinstance(proba, list | tuple) else getattr(proba, "ndim", 0)
        # A constant forecast has one axis, whichever holds the classes of the other models.
        own = {} if rank == 1 else self.keywords
        return open_matrix(proba, own.get("axis", -1), own.get("dim"))

    def class_dimension(self) -> tuple[Any, Any]:
        """Return that of an xarray, and the xarray without its coordinates along it."""
        proba, own = self.proba, self.keywords
        dim = proba.dims[class_axis(proba, own.get("axis", -1), own.get("dim"))]
        return dim, proba.drop_vars([key for key, c in proba.coords.items() if dim in c.dims])

    def as_array(self, array: Any, names: list[Any] | None) -> "Model":
        """Return the model with other memory, whose last axis holds the columns."""
        return Model(array, self.keywords | {"axis": -1, "dim": None}, self.names or names)


@contextmanager
def blaming(name: Any) -> Iterator[None]:
    """Make an error say which model it is about."""
    try:
        yield
    except RowError as error:
        argument = called(name) if error.argument == "proba" else error.argument
        raise RowError(error.row, error.cause, argument, error.column) from None
    except (TypeError, ValueError) as error:
        if name is SOLE:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        cause = message_of(error)
        raise kind(f"with {called(name)} as proba: " + cause) from error


def called(name: Any) -> str:
    """Return a model's name as an error spells it."""
    return "proba" if name is SOLE else f"models[{name!r}]"


def is_constant(matrix: Matrix) -> bool:
    """Return whether this is one row, which stands for a constant forecast."""
    return matrix.shape in ((), (1,))


def all_rows(matrix: Matrix, keywords: Any, declared: Any) -> np.ndarray:
    """Return the numbers, copied into one array."""
    settle_width(matrix, declared, keywords)
    size = math.prod(matrix.shape)
    array = np.empty((size, matrix.width), matrix.dtype)
    for start, stop in split(0, size, matrix.cuts, size + 1):
        array[start:stop] = as_matrix(matrix.read(start, stop), slice(0, stop - start))
    return array
