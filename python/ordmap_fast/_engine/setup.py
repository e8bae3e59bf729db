"""What a call needs besides its rows. It is kept, since a service repeats one call many times."""

import math
from collections.abc import Mapping
from os import environ
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _backends
from .._backends.plan import Kernel, Plan
from .._intake import Matrix
from .._intake.labels import LabelEncoder
from .._intake.scale import Scale, resolve_scale
from .options import Options
from .statistic import Statistic

_MOST_KEPT = 64
_MOST_LABELS_KEPT = 1024
_TINY_ENTRIES = 1 << 14
_UNCHANGING = frozenset({str, int, float, bool, range, type(None)})

# `environ.get` takes a third of a small call for a variable that is unset. Its dict does not.
_VARIABLES = environ._data  # type: ignore[attr-defined]
_BACKEND_VARIABLE = environ.encodekey("ORDMAP_BACKEND")


class Setup(NamedTuple):
    """A statistic bound to a scale and a backend. Calls share it, and none changes it.

    `dtype` is that of the result with decisions as indices, and `labels` what those stand for on a
    named scale. For fewer than `tiny_rows`, planning pieces or threads costs more than the work.
    """

    backend: ModuleType
    scale: Scale
    encoder: LabelEncoder
    last_axis: tuple[int, ...]
    dtype: np.dtype
    labels: np.ndarray | None
    plan: Plan
    kernel: Kernel
    tiny_rows: int


_kept: dict[Any, Setup] = {}


def recall(
    statistic: Statistic, width: int, dtype: np.dtype, given: Mapping[str, Any]
) -> Setup | None:
    """Return the setup that was made for the same, where `given` is all else that it rests on."""
    try:
        return _kept.get(_key(statistic, width, dtype, given))
    except TypeError:  # Nothing unhashable was kept.
        return None


def set_up(
    statistic: Statistic, matrix: Matrix, declared: Any, options: Options, given: Mapping[str, Any]
) -> Setup:
    """Return the setup for `matrix`, where the labels declare the order `declared`.

    `options` come from the keywords `given`.
    """
    if not statistic.reusable:
        return _build(statistic, matrix, declared, options)
    mixed = matrix.narrow and matrix.dtype.itemsize == 8
    if mixed or matrix.names is not None or declared is not None or options.out is not None:
        given = {**given, "out": None, "mixed": mixed, "names": matrix.names, "order": declared}
    setup = recall(statistic, matrix.width, matrix.dtype, given)
    if setup is None:
        setup = _build(statistic, matrix, declared, options)
        key = _key(statistic, matrix.width, matrix.dtype, given)
        is_small = setup.scale.size <= _MOST_LABELS_KEPT or not setup.scale.named
        if is_small and all(map(_is_lasting, key[6::3])):
            if len(_kept) >= _MOST_KEPT:
                _kept.clear()
            _kept[key] = setup
    return setup


def _is_lasting(types: tuple[type, ...]) -> bool:
    """Return whether values of these types are few, and cannot change while they are kept."""
    return len(types) <= _MOST_LABELS_KEPT and _UNCHANGING.issuperset(types)


def _key(
    statistic: Statistic, width: int, dtype: np.dtype, given: Mapping[str, Any]
) -> tuple[Any, ...]:
    """Return a snapshot. From entry 4 on it has a name, values and their types: 1 is not 1.0."""
    key: tuple[Any, ...] = (statistic, width, dtype, _VARIABLES.get(_BACKEND_VARIABLE))
    for name in given:
        value = given[name]
        if type(value) is np.ndarray and value.ndim == 1 and value.dtype.kind in "biufUO":
            value = value.tolist()
        if type(value) is list or type(value) is tuple:
            key += (name, (*value,), (*map(type, value),))
        else:
            key += (name, value, (type(value),))
    return key


def _build(statistic: Statistic, matrix: Matrix, declared: Any, options: Options) -> Setup:
    backend = _backends.select(options.backend)
    uses_classes = statistic.labelled or statistic.result == "decision"
    scale = resolve_scale(
        options.classes,
        options.columns,
        declared,
        matrix.names,
        matrix.width,
        options.kind,
        uses_classes,
    )
    last_axis = statistic.last_axis(scale.size)
    tolerance = options.sum_tolerance
    if tolerance is None:
        tolerance = min(0.005 * matrix.width, 0.05)
    tie = 2.0**-22 if matrix.narrow else 1e-12
    plan = Plan(
        statistic=statistic.name,
        parameters=np.ascontiguousarray(statistic.parameters(scale.size), float).reshape(-1),
        outputs=math.prod(last_axis),
        kind=options.kind,
        class_count=scale.size,
        slots=scale.slots,
        tie=tie,
        tolerance=float(tolerance) + tie,
        repair=bool(options.repair),
        propagate=options.nan_policy == "propagate",
    )
    decides_labels = statistic.result == "decision" and scale.named
    return Setup(
        backend=backend,
        scale=scale,
        encoder=LabelEncoder(scale),
        last_axis=last_axis,
        dtype=statistic.dtype(matrix.dtype),
        labels=scale.as_array(plan.propagate) if decides_labels else None,
        plan=plan,
        kernel=backend.prepare(plan),
        tiny_rows=_TINY_ENTRIES // (scale.size + plan.outputs),
    )
