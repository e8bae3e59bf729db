"""Giving results back as Arrow."""

from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa

from ..._errors import brief
from ..scale import Scale


def pack(
    as_table: bool, result: np.ndarray, names: Any, scale: Scale | None, nullable: bool
) -> Any:
    """Return a result as an array, or a matrix as a table or a column of lists."""

    def values(column: np.ndarray) -> pa.Array:
        if scale is None:
            return pa.array(column)
        codes = pa.array(column, mask=column < 0 if nullable else None)
        categories = label_array(scale)
        if not pa.types.is_string(categories.type):
            return categories.take(codes)
        return pa.DictionaryArray.from_arrays(codes, categories, ordered=True, safe=False)

    if result.ndim == 1:
        return values(result)
    if as_table:
        return pa.table(list(map(values, result.T)), list(map(str, names)))
    return pa.FixedSizeListArray.from_arrays(values(result.reshape(-1)), result.shape[1])


@lru_cache(16)
def label_array(scale: Scale) -> pa.Array:
    """Return the classes as a column, which has one type."""
    try:
        return pa.array(scale.classes)
    except (pa.ArrowException, OverflowError) as error:
        raise TypeError(
            f"the classes {brief(scale.classes)} do not fit one column type: give them as text"
        ) from error
