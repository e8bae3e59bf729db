"""What a call needs besides its rows. It is kept, since a service repeats one call many times."""

import math
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _backends
from .._backends.plan import Kernel, Plan, Source
from .._intake import Matrix
from .._intake.labels import LabelEncoder
from .._intake.scale import Scale, resolve_scale
from .options import Options
from .statistic import Statistic

_MOST_KEPT = 64
_MOST_CLASSES_KEPT = 1024
_MOST_REORDERED = 32
_PLAIN_TYPES = frozenset({str, int, float, bool})
_NO_KEY = object()


class Setup(NamedTuple):
    """A statistic bound to a scale and a backend. Calls share it, and none changes it."""

    backend: ModuleType
    scale: Scale
    encoder: LabelEncoder
    last_axis: tuple[int, ...]
    plan: Plan
    kernel: Kernel


_kept: dict[Any, Setup] = {}


def set_up(statistic: Statistic, matrix: Matrix, declared: Any, options: Options) -> Setup:
    """Return the setup for `matrix`, where the labels declare the order `declared`."""
    backend = _backends.select(options.backend)
    labels = (_key(options.classes), _key(options.columns), _key(declared), _key(matrix.names))
    if not statistic.reusable or _NO_KEY in labels:
        return _build(statistic, matrix, declared, options, backend)
    reading = (options.kind, options.repair, options.nan_policy, options.sum_tolerance)
    key = (statistic, backend, matrix.width, matrix.narrow, matrix.by_columns, reading, labels)
    setup = _kept.get(key)
    if setup is None:
        setup = _build(statistic, matrix, declared, options, backend)
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        if setup.scale.size <= _MOST_CLASSES_KEPT:
            _kept[key] = setup
    return setup


def _key(labels: Any) -> Any:
    """Return a snapshot that equals another only for the same labels: 1 is not 1.0 here."""
    if labels is None or type(labels) is range:
        return labels
    if type(labels) is np.ndarray and labels.dtype.kind in "biufUO":
        labels = labels.tolist()
    if type(labels) not in (list, tuple):
        return _NO_KEY
    types = tuple(map(type, labels))
    return (tuple(labels), types) if _PLAIN_TYPES.issuperset(types) else _NO_KEY


def _build(
    statistic: Statistic, matrix: Matrix, declared: Any, options: Options, backend: ModuleType
) -> Setup:
    scale = resolve_scale(
        options.classes, options.columns, declared, matrix.names, matrix.width, options.kind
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
    if matrix.by_columns and matrix.width == scale.size <= _MOST_REORDERED and not scale.is_plain:
        # Kernels are fastest on columns in scale order.
        in_order = backend.prepare(plan._replace(slots=range(scale.size)))
        kernel: Kernel = partial(_reordered, in_order, np.argsort(scale.slots).tolist())
    else:
        kernel = backend.prepare(plan)
    return Setup(backend, scale, LabelEncoder(scale), last_axis, plan, kernel)


def _reordered(kernel: Kernel, order: list[int], source: Source, *arguments: Any) -> int:
    columns = source if isinstance(source, list) else source.T
    return kernel([columns[position] for position in order], *arguments)
