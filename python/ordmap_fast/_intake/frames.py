"""Small tables of any library: putting columns together, and reading the names of their axes."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, Literal

from .xarray import class_names, is_xarray

Library = Literal["pandas", "polars", "pyarrow"]
_FRAMES = {"pandas": "DataFrame", "polars": "DataFrame", "pyarrow": "table"}


def library_of(container: Any) -> Any:
    """Return which of the data frame libraries made this, or None."""
    packages = (base.__module__.partition(".")[0] for base in type(container).__mro__)
    return next((package for package in packages if package in _FRAMES), None)


def gathered(columns: dict[str, Any], library: Library | None = None) -> Any:
    """Return a frame of `library` or of the columns' own, and else the dictionary."""
    library = library or library_of(next(iter(columns.values())))
    if library is None:
        return columns
    if library not in _FRAMES:
        raise ValueError(f"library must be one of {list(_FRAMES)}, not {library!r}")
    frame = getattr(import_module(library), _FRAMES[library])
    return frame(columns, copy=False) if library == "pandas" else frame(columns)


def axis_names(table: Any) -> list[list[Any] | None]:
    """Return the names along each axis of a mapping, series, frame or xarray, where it has any."""
    if isinstance(table, Mapping):
        return [list(table)]
    if is_xarray(table):
        return [class_names(table, dim) for dim in table.dims]
    if library_of(table) == "pandas" and hasattr(table, "axes"):
        return [axis.tolist() for axis in table.axes]
    columns = getattr(table, "column_names", getattr(table, "columns", None))
    return [] if columns is None else [None, list(columns)]
