"""Lazy queries, as of Spark and DuckDB, which run again each time that they are read."""

from functools import lru_cache
from typing import Any

QUERY_CURE = (
    "name its columns to scan, as in ordmap_fast.scan(query, label=..., proba=...).evaluate(),"
    " which reads them together; or collect the query once, with .toArrow() in Spark,"
    " .to_arrow_table() in DuckDB or .collect() in Polars, and take every argument from that table"
)

# A table in memory has none of these. Each engine's lazy frame has at least one.
_MEMBERS_OF_QUERIES = ("collect", "execute", "explain", "spark")


def is_query(values: Any) -> bool:
    """Return whether `values` is a plan for rows. Dask's are not: those we pair block by block."""
    return _is_query_type(type(values))  # type: ignore[arg-type]


def refuse_query(values: Any, name: str) -> None:
    """Refuse a query whose rows would be paired by position with those of another argument."""
    if is_query(values):
        raise TypeError(
            f"{name} is a lazy query, whose rows may come in another order each time that it runs,"
            f" so they cannot be paired with those of another argument: {QUERY_CURE}"
        )


@lru_cache
def _is_query_type(container: type) -> bool:
    if hasattr(container, "__dask_graph__"):
        return False
    return any(hasattr(container, member) for member in _MEMBERS_OF_QUERIES)
