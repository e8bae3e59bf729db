"""The keywords that every function takes."""

import inspect
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral, Real
from typing import Any, Literal, Protocol, TypedDict, TypeVar, get_args, runtime_checkable

import numpy as np

from .._errors import mention

Kind = Literal["proba", "weights", "logits", "cdf", "survival", "coral", "corn"]
Backend = Literal["cpp", "numba", "numpy", "cuda"]
Function = TypeVar("Function", bound=Callable[..., Any])


@runtime_checkable
class Calibrated(Protocol):
    """What a sweep needs of a `Calibration`."""

    @property
    def classes(self) -> Sequence[Any] | None: ...
    @property
    def columns(self) -> Sequence[Any] | None: ...
    @property
    def names(self) -> Sequence[str] | None: ...
    @property
    def class_count(self) -> int: ...
    @property
    def map(self) -> Sequence[float] | None: ...
    @property
    def tail(self) -> float | None: ...
    def _check_guarantee_holds(self, kind: str, float_type: str) -> None: ...


class Keywords(TypedDict, total=False):
    """The keywords that every function takes.

    Keyword Args:
        classes: The scale, lowest first. Labels and decisions are then its members, not indices.
        columns: The class that each column holds, where that is not `classes` in order.
        values: A rising number for each class, in whose units distances then are. Default: steps.
        kind: What the numbers are: "proba", "weights", "logits", "cdf", "survival", "coral" or
            "corn".
        repair: Replace cumulative values that cross by their isotonic fit.
        axis: The class axis of an array.
        dim: The class dimension of an xarray. Default: the one at `axis`.
        calibration: A `Calibration` to apply first. It brings its classes.
        ignore_label: Leave out the rows that have this label.
        nan_policy: "raise", or "propagate" to give rows with a missing value or label NaN, index
            -1 or a null label.
        sum_tolerance: How far a row's total may be from 1. Default 0.005 K, at most 0.05.
        out: A NumPy array to fill and return, for a function with one result for each row.
        backend: "cpp", "numba" or "numpy". Default: ORDMAP_BACKEND, else the first that loads.
            Input on a GPU takes "cuda".
        threads: Default: ORDMAP_THREADS, else OMP_NUM_THREADS, else the cores available.
    """

    classes: Any
    columns: Any
    values: Any
    kind: Kind
    repair: bool
    axis: int
    dim: Hashable | None
    calibration: Calibrated | None
    ignore_label: Any
    nan_policy: Literal["raise", "propagate"]
    sum_tolerance: float | None
    out: np.ndarray | None
    backend: Backend | None
    threads: int | None


EXCERPT = "_excerpt"
"""An internal keyword, for a call on a batch of a larger input: see `batches.py`."""

SHARES_COLUMNS = "_shares_columns"
"""An internal keyword, for a model whose `columns` are those of a whole comparison."""

DEFAULTS: dict[str, Any] = dict.fromkeys(Keywords.__annotations__)
DEFAULTS |= {"kind": "proba", "repair": False, "axis": -1, "nan_policy": "raise"}
_PARAMETERS = [
    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
    for name, default in DEFAULTS.items()
]


def with_keywords(function: Function) -> Function:
    """Spell out ``**keywords`` in the signature and the text that `help` shows."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *_PARAMETERS])
    if function.__doc__:
        described = inspect.cleandoc(Keywords.__doc__ or "").partition("\n\n")[2]
        function.__doc__ = f"{inspect.cleandoc(function.__doc__)}\n\n{described}"
    return function


def check_flag(value: Any, name: str) -> None:
    """Refuse anything but True and False: a list or a word in their place is a slip."""
    if not isinstance(value, int | np.bool_) or value not in (True, False):
        raise TypeError(f"{name} must be True or False, not {value!r}")


def checked(keywords: Keywords) -> dict[str, Any]:
    """Return the keywords with their defaults, having checked what can be without the data."""
    if unknown := keywords.keys() - DEFAULTS.keys() - {EXCERPT, SHARES_COLUMNS}:
        raise TypeError(
            f"unexpected keyword argument {min(unknown)!r}; the keywords are {list(DEFAULTS)}"
        )
    given = DEFAULTS | keywords
    if given["kind"] not in get_args(Kind):
        raise ValueError(f"kind must be one of {list(get_args(Kind))}, not {given['kind']!r}")
    if given["nan_policy"] not in ("raise", "propagate"):
        raise ValueError(f"nan_policy must be 'raise' or 'propagate', not {given['nan_policy']!r}")
    check_flag(given["repair"], "repair")
    tolerance, threads, calibration = map(given.get, ("sum_tolerance", "threads", "calibration"))
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise ValueError(
            mention("sum_tolerance") + f" must be a non-negative number, not {tolerance!r}"
        )
    if threads is not None and not (isinstance(threads, Integral) and int(threads) >= 1):
        raise ValueError(f"threads must be a positive integer, not {threads!r}")
    if calibration is not None and not isinstance(calibration, Calibrated):
        raise TypeError(
            f"calibration must come from calibrate or Calibration.load, not be {calibration!r}"
        )
    return given
