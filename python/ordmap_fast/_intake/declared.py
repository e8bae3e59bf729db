"""The scale that is declared before any predictions are seen."""

from typing import Any

from . import as_column, is_lazy, library_of_type
from .scale import label_list


def declared_classes(y_true: Any, classes: Any = None) -> list[Any] | None:
    """Return the scale that `classes` or else the type of `y_true` declares, lowest first.

    An ordered pandas categorical, a Polars `Enum` and an ordered Arrow dictionary declare their
    categories. Other labels declare nothing, and give None. Every function here follows this
    rule, and an estimator of your own can follow it too.

    >>> import pandas as pd
    >>> declared_classes(pd.Categorical(["high"], ["low", "high"], ordered=True))
    ['low', 'high']
    >>> declared_classes([1, 2, 3]) is None
    True
    """
    if classes is None:
        classes = _order_of(y_true)
    return None if classes is None else label_list(classes, "classes")


def enum_order(values: Any) -> list[Any] | None:
    """Return the categories of a Polars series of enums, or of a frame of one such series."""
    import polars as pl

    dtypes = values.dtypes if isinstance(values, pl.DataFrame) else [values.dtype]
    if len(dtypes) == 1 and isinstance(dtypes[0], pl.Enum):
        return dtypes[0].categories.to_list()
    return None


def _order_of(y_true: Any) -> list[Any] | None:
    if is_lazy(y_true):  # Dask may not know the categories until it has read a partition.
        y_true = y_true.partitions[0].compute()
    library = library_of_type(type(y_true))  # type: ignore[arg-type]
    if library == "polars":  # Opening the column would need PyArrow.
        return enum_order(y_true)
    return as_column(y_true, "y_true").order if library in ("pandas", "arrow") else None
