"""Polars frames and series: read through Arrow, and given back as Polars."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from .arrays import ColumnsMatrix
from .arrow import UNNAMED_INDEX, arrow_column, arrow_matrix, chunked, label_array, table_matrix
from .column import Column
from .declared import enum_order
from .matrix import Matrix
from .scale import Scale


def polars_matrix(proba: pl.DataFrame | pl.Series) -> Matrix:
    """Open a frame, a series of lists or structs, or a series that is a single row."""
    if isinstance(proba, pl.DataFrame) and any(map(UNNAMED_INDEX.match, proba.columns)):
        proba = proba.select(pl.exclude(UNNAMED_INDEX.pattern))
    if isinstance(proba, pl.Series):
        matrix = arrow_matrix(proba)
    elif proba.width == 1 and proba.dtypes[0].is_nested():
        matrix = arrow_matrix(proba.to_series())
    else:
        matrix = _frame_matrix(proba)
    if matrix.shape:
        matrix.pack = partial(_pack, matrix.names is not None)
    return matrix


def _frame_matrix(frame: pl.DataFrame) -> Matrix:
    columns = frame.get_columns()
    floats = set(map(type, frame.dtypes)) in ({pl.Float32}, {pl.Float64})
    if floats and all(column.n_chunks() == 1 and not column.null_count() for column in columns):
        matrix = ColumnsMatrix([column.to_numpy() for column in columns])
        matrix.names = frame.columns
        return matrix
    # Column by column, Polars hands over its chunks without joining them.
    return table_matrix(list(map(chunked, columns)), frame.columns)


@lru_cache(16)
def _labels(scale: Scale) -> pl.Series:
    labels = pl.Series(label_array(scale))
    return labels.cast(pl.Enum(labels)) if labels.dtype == pl.String else labels


def _pack(
    as_frame: bool, result: np.ndarray, names: Any, scale: Scale | None, nullable: bool
) -> Any:
    def values(column: np.ndarray) -> pl.Series:
        series = pl.Series(column)
        if scale is None:
            return series
        return _labels(scale).gather(series.replace(-1, None) if nullable else series)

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
    if column.order is None:
        column.order = enum_order(values)
    return column
