"""The keywords that every function takes."""

from numbers import Integral, Real
from typing import Any, Literal, NamedTuple, TypedDict, get_args

import numpy as np

Kind = Literal["proba", "weights", "logits", "cdf", "survival", "coral", "corn"]
KINDS = get_args(Kind)


class Keywords(TypedDict, total=False):
    """The keywords that every function takes.

    Attributes:
        classes: The scale, lowest first. Labels and decisions are then its members, not indices.
        columns: The class that each column holds, where that is not `classes` in order.
        kind: What the numbers are: "proba" (the default), "weights", "logits", "cdf",
            "survival", "coral" or "corn".
        repair: Replace cumulative values that cross by their isotonic fit. Default False.
        axis: The class axis of an array. Default -1.
        nan_policy: "raise" (the default), or "propagate" to give rows with a missing value or
            label NaN, index -1 or a null label.
        sum_tolerance: How far a row's total may be from 1. Default 0.005 K, at most 0.05.
        out: A NumPy array to fill and return.
        backend: "cpp", "numba" or "numpy". Default: ORDMAP_BACKEND, else the first that loads.
        threads: Default: ORDMAP_THREADS, else OMP_NUM_THREADS, else the cores available.
    """

    classes: Any
    columns: Any
    kind: Kind
    repair: bool
    axis: int
    nan_policy: Literal["raise", "propagate"]
    sum_tolerance: float | None
    out: np.ndarray | None
    backend: str | None
    threads: int | None


class Options(NamedTuple):
    """`Keywords` with the defaults filled in."""

    classes: Any = None
    columns: Any = None
    kind: str = "proba"
    repair: bool = False
    axis: int = -1
    nan_policy: str = "raise"
    sum_tolerance: float | None = None
    out: np.ndarray | None = None
    backend: str | None = None
    threads: int | None = None


_DEFAULTS = Options()


def check_flag(value: Any, name: str) -> None:
    """Refuse anything but True and False: a list or a word in their place is a slip."""
    if not isinstance(value, int | np.bool_) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def parse_options(keywords: Keywords) -> Options:
    """Check the keywords that can be checked without the data."""
    if not keywords:
        return _DEFAULTS
    try:
        options = Options(**keywords)
    except TypeError:
        name = min(keywords.keys() - Options._fields)
        raise TypeError(
            f"unexpected keyword {name!r}; the keywords are {list(Options._fields)}"
        ) from None
    if options.kind not in KINDS:
        raise ValueError(f"kind must be one of {list(KINDS)}, not {options.kind!r}")
    if options.nan_policy not in ("raise", "propagate"):
        raise ValueError(f"nan_policy must be 'raise' or 'propagate', not {options.nan_policy!r}")
    if options.repair is not False:
        check_flag(options.repair, "repair")
    if not isinstance(options.axis, (int, np.integer)):
        raise TypeError(f"axis must be an integer, not {options.axis!r}")
    tolerance, threads = options.sum_tolerance, options.threads
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise ValueError(f"sum_tolerance must be a non-negative number, not {tolerance!r}")
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise ValueError(f"threads must be a positive integer, not {threads!r}")
    return options
