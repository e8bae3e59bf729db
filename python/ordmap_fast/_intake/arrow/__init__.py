"""Anything that speaks Arrow's C interface: PyArrow, Polars, DuckDB and others."""

from ...extras import needs_extra

with needs_extra("arrow"):
    from .chunks import chunked
    from .column import arrow_column
    from .matrices import UNNAMED_INDEX, arrow_matrix, table_matrix
    from .results import label_array

__all__ = [
    "UNNAMED_INDEX",
    "arrow_column",
    "arrow_matrix",
    "chunked",
    "label_array",
    "table_matrix",
]
