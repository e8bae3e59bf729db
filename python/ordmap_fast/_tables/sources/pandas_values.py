"""pandas' periods and intervals, which Arrow holds only as the numbers behind them."""

from typing import Any

import pyarrow as pa


def own_values(column: pa.Array | pa.ChunkedArray) -> Any:
    """Return labels or keys as pandas had them, if they are of its types, and else as they are."""
    is_coded = pa.types.is_dictionary(column.type)
    dtype = column.type.value_type if is_coded else column.type
    if not getattr(dtype, "extension_name", "").startswith("pandas."):
        return column
    import pandas as pd

    restore = dtype.to_pandas_dtype().__from_arrow__
    if not is_coded:
        return pd.Series(restore(column))

    def categorical(chunk: pa.DictionaryArray) -> pd.Series:
        codes = chunk.indices.fill_null(-1).to_numpy()
        categories = restore(chunk.dictionary)
        return pd.Series(pd.Categorical.from_codes(codes, categories, column.type.ordered))

    chunks = column.chunks if isinstance(column, pa.ChunkedArray) else [column]
    return pd.concat(map(categorical, chunks), ignore_index=True) if chunks else column
