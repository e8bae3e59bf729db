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
        classes = order_of(y_true)
    return None if classes is None else label_list(classes, "classes")


def enum_order(values: Any) -> list[Any] | None:
    """Return the categories of a Polars series of enums, or of a frame of one such series."""
    import polars as pl

    dtypes = values.dtypes if isinstance(values, pl.DataFrame) else [values.dtype]
    if len(dtypes) == 1 and isinstance(dtypes[0], pl.Enum):
        return dtypes[0].categories.to_list()
    return None


def order_of(values: Any) -> list[Any] | None:
    """Return the categories of a column whose type declares them ordered."""
    if is_lazy(values):
        return _lazy_order(values)
    library = library_of_type(type(values))  # type: ignore[arg-type]
    if library == "polars":  # Opening the column would need PyArrow.
        return enum_order(values)
    return as_column(values, "y_true").order if library in ("pandas", "arrow") else None


def _lazy_order(values: Any) -> list[Any] | None:
    """Dask knows that a column is ordered, but maybe not its categories until it has read some."""
    if hasattr(type(values), "columns") and values.ndim == 2:
        values = values[values.columns[0]]
    if not getattr(getattr(values.dtype, "pyarrow_dtype", values.dtype), "ordered", False):
        return None
    if values.dtype.name == "category" and values.cat.known:
        return order_of(values._meta)
    return next(filter(None, (order_of(part.compute()) for part in values.partitions)), None)
