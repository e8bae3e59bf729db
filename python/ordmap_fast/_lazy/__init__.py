"""Containers that wrap the local function: Dask collections, xarrays and Polars expressions."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from importlib import import_module
from typing import Any

from .._engine.keywords import Keywords, checked
from .._engine.request import Recipe
from .._intake import is_lazy, library_of_type
from .._intake.scale import label_list
from .._intake.xarray import is_xarray

_MODULES = {"dask": "dask", "xarray": "xarray", "expression": "polars"}


@lru_cache
def row_mapper(container: type) -> Callable[..., Any] | None:
    """Return the `map_rows` that gives results in this kind of container, if it needs one."""
    module = _MODULES.get(library_of_type(container) or "")
    return None if module is None else import_module(f"{__name__}.{module}").map_rows


def block_reducer(probas: list[Any]) -> Callable[..., Any] | None:
    """Return the `reduce_blocks` that sums up these predictions, if any of them come in blocks."""
    if any(is_xarray(proba) and is_lazy(proba.data) for proba in probas):
        return import_module(f"{__name__}.xarray").reduce_blocks
    if any(map(is_lazy, probas)):
        return import_module(f"{__name__}.dask").reduce_blocks
    return None


def check_dimensions(proba: Any, keywords: Keywords) -> None:
    """Refuse an xarray whose classes seem to lie elsewhere than the keywords say."""
    if is_xarray(proba):
        import_module(f"{__name__}.xarray").ClassDimension(proba, keywords)


def deferred(keywords: Keywords) -> Keywords:
    """Return checked keywords for a call that another engine makes later, on each of its cores."""
    given = checked(keywords)
    if given["out"] is not None:
        raise TypeError("out cannot be filled lazily: store the lazy result instead")
    keywords = {**keywords, "threads": given["threads"] or 1}
    for name in ("classes", "columns"):  # The caller may change a list before it is computed.
        if (labels := keywords.get(name)) is not None:
            keywords[name] = label_list(labels, name)
    keywords["values"] = deepcopy(given["values"])
    return keywords


def function_name(recipe: Recipe) -> str:
    """Return the name of the public function that a recipe stands beside."""
    return recipe.__name__.strip("_").removesuffix("_step")
