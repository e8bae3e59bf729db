"""Polars frames and series: read through Arrow, and given back as Polars."""

from functools import partial
from typing import Any

import numpy as np
import polars as pl

from .arrow import TableMatrix, arrow_column, arrow_matrix, chunked, label_array
from .column import Column
from .matrix import Matrix


def polars_matrix(proba: pl.DataFrame | pl.Series) -> Matrix:
    """Open a frame, a series of lists or structs, or a series that is a single row."""
    if isinstance(proba, pl.DataFrame) and not (proba.width == 1 and proba.dtypes[0].is_nested()):
        # Column by column, Polars hands over its chunks without joining them.
        matrix: Matrix = TableMatrix(list(map(chunked, proba.get_columns())), proba.columns)
    else:
        matrix = arrow_matrix(proba if isinstance(proba, pl.Series) else proba.to_series())
    if matrix.pack is not None:
        matrix.pack = partial(_pack, matrix.names is not None)
    return matrix


def _pack(
    as_frame: bool, result: np.ndarray, names: Any, labels: np.ndarray | None, nullable: bool
) -> Any:
    def values(column: np.ndarray) -> pl.Series:
        series = pl.Series(column)
        if labels is None:
            return series
        scale = pl.Series(label_array(labels))
        scale = scale.cast(pl.Enum(scale)) if scale.dtype == pl.String else scale
        return scale.gather(series.replace(-1, None) if nullable else series)

    if result.ndim == 1:
        return values(result)
    if as_frame:
        return pl.DataFrame(list(map(values, result.T)), list(map(str, names)), orient="col")
    return values(result.reshape(-1)).reshape(result.shape)


def polars_column(values: pl.DataFrame | pl.Series, name: str, _index: Any) -> Column:
    """Open a series, or a frame of one column."""
    if isinstance(values, pl.DataFrame) and values.width == 1:
        values = values.to_series()
    column = arrow_column(values, name)
    if isinstance(values, pl.Series) and isinstance(values.dtype, pl.Enum):
        column.order = values.dtype.categories.to_list()
    return column
