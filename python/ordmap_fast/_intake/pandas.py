"""pandas frames and series. They are read without Arrow, which pandas does not require."""

from typing import Any

import numpy as np
import pandas as pd

from .arrays import ArrayColumn, ArrayMatrix, as_floats
from .column import Column, Factor
from .matrix import Matrix


class _PandasMatrix(Matrix):
    """Gives results on the input's index."""

    result_order = "F"

    def wrap(
        self, result: np.ndarray, names: Any, labels: np.ndarray | None, nullable: bool
    ) -> Any:
        def values(column: np.ndarray) -> Any:
            if labels is None:
                return column
            if labels.dtype.kind not in "biuf":
                return pd.Categorical.from_codes(column, labels, ordered=True, validate=False)
            return pd.array(labels).take(column, allow_fill=True) if nullable else labels[column]

        if result.ndim == 1:
            return pd.Series(values(result), self.index, copy=False)
        if labels is None:
            return pd.DataFrame(result, self.index, names, copy=False)
        frame = pd.DataFrame(dict(enumerate(map(values, result.T))), self.index, copy=False)
        return frame.set_axis(names, axis=1)


class _FrameMatrix(_PandasMatrix):
    """A frame with a column for each class."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.index, self.names = frame.index, frame.columns.tolist()
        self.shape, self.width = frame.shape[:1], frame.shape[1]
        self._columns = [_values(series) for _, series in frame.items()]
        dtypes = [getattr(c.dtype, "numpy_dtype", c.dtype) for c in self._columns]
        for name, dtype in zip(self.names, dtypes, strict=True):
            if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf":
                raise TypeError(f"column {name!r} of proba must hold real numbers, not {dtype}")
        self._choose_type(dtypes)
        self.in_place = all(
            isinstance(c, np.ndarray) and c.dtype == self.dtype and c.flags.aligned
            for c in self._columns
        )

    def read(self, start: int, stop: int) -> list[np.ndarray]:
        return [
            as_floats(column[start:stop], self.dtype)
            if isinstance(column, np.ndarray)
            else column[start:stop].to_numpy(self.dtype, na_value=np.nan)
            for column in self._columns
        ]

    def buffers(self) -> list[np.ndarray]:
        return [column for column in self._columns if isinstance(column, np.ndarray)]


class _SeriesMatrix(_PandasMatrix):
    """A series of lists or arrays, as `read_parquet` makes of a list column."""

    in_place = False

    def __init__(self, series: pd.Series) -> None:
        self.index, self.shape, self._series = series.index, series.shape, series
        first = ArrayMatrix(series.iloc[int(series.notna().argmax())])
        self.width, self.dtype, self.narrow = first.width, first.dtype, first.narrow

    def read(self, start: int, stop: int) -> np.ndarray:
        piece = self._series.iloc[start:stop]
        rows = piece.tolist()
        for row in np.flatnonzero(piece.isna()):
            rows[row] = np.full(self.width, np.nan, self.dtype)
        for row, values in enumerate(rows):
            if not hasattr(values, "__len__") or len(values) != self.width:
                raise self.ragged(start + row, np.size(values))
        return as_floats(ArrayMatrix(rows).read(0, len(rows)), self.dtype)

    def buffers(self) -> list[np.ndarray]:
        return []


def pandas_matrix(proba: Any) -> Matrix:
    """Open a frame, a series of lists, or a series that is a single row."""
    if isinstance(proba, pd.DataFrame):
        return _FrameMatrix(proba)
    series = pd.Series(proba, copy=False)
    if series.dtype.kind == "O" and series.notna().any():
        if np.ndim(series.iloc[int(series.notna().argmax())]) == 1:
            return _SeriesMatrix(series)
    row = ArrayMatrix(series.to_numpy())
    if not isinstance(series.index, pd.RangeIndex):
        row.names = series.index.tolist()
    return row


class _FactorizedColumn(Column):
    """Objects, text and nullable types, which pandas' own hash table turns into codes."""

    in_place = False

    def __init__(self, values: Any, name: str) -> None:
        self.name, self.shape, self._values = name, values.shape, values

    def read(self, start: int, stop: int) -> Factor:
        codes, values = pd.factorize(self._values[start:stop])
        return Factor(codes, values.tolist())

    def buffers(self) -> list[np.ndarray]:
        return []


def pandas_column(values: Any, name: str, index: Any) -> Column:
    """Open a series, whose rows pair with those of a frame on `index` by position."""
    if isinstance(values, pd.DataFrame):
        if values.shape[1] != 1:
            raise ValueError(f"{name} must be one column, not a frame of shape {values.shape}")
        values = values.iloc[:, 0]
    if isinstance(values, pd.Series) and index is not None:
        _refuse_shuffled(values.index, index, name)
    values = _values(values)
    if isinstance(values, pd.Categorical):
        categories = values.categories.tolist()
        column = ArrayColumn(values.codes, name, categories)
        column.order = categories if values.ordered else None
        return column
    if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
        return ArrayColumn(values, name)
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        from .arrow import ArrowColumn

        return ArrowColumn(values.__arrow_array__(), name)
    return _FactorizedColumn(values, name)


def _values(series: Any) -> Any:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind not in "mM":
        return series.to_numpy()
    return getattr(series, "array", series)


def _refuse_shuffled(own: pd.Index, other: pd.Index, name: str) -> None:
    if len(own) == len(other) and not own.equals(other) and own.isin(other).all():
        raise ValueError(
            f"{name} and proba have the same index in different orders: pass"
            f" {name}.loc[proba.index] to pair rows by index, or {name}.to_numpy() by position"
        )
