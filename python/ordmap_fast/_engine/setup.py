"""What a call needs besides its rows: the scale, the plan and its kernel."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _backends
from .._backends.plan import MARKS, THRESHOLD_KINDS, Kernel, Plan, Reading, Step, Tally
from .._errors import brief, keyword
from .._intake import Matrix
from .._intake.device import DeviceMatrix
from .._intake.labels import LabelEncoder
from .._intake.matrix import rounding_error
from .._intake.scale import Scale, label_list, resolve_scale
from .keywords import Keywords, checked
from .remembered import check_order_is_known, remembered_columns
from .request import Context, Figure, Layout, Recipe, Request, class_values


class Result(NamedTuple):
    """The form of a figure's result.

    Attributes:
        last_axis: The shape of one row's.
        names: What that axis runs over.
        dtype: Its type, with decisions as indices.
        labels: What those indices stand for, on a named scale.
    """

    last_axis: tuple[int, ...]
    names: Any
    dtype: np.dtype
    labels: np.ndarray | None


class Sums(NamedTuple):
    """The form of a table: a group's cells, and where each named term is among a cell's."""

    shape: tuple[int, ...]
    places: dict[str, int | slice]


class Setup(NamedTuple):
    """A request bound to a scale and a backend. Calls share it, and none changes it."""

    backend: ModuleType
    context: Context
    scale: Scale
    encoder: LabelEncoder
    plan: Plan
    kernel: Kernel
    results: dict[str, Result]
    tables: dict[str, Sums]


def set_up(
    recipe: Recipe,
    arguments: tuple[Any, ...],
    matrix: Matrix,
    labelled: bool,
    declared: Any,
    keywords: Keywords,
) -> Setup:
    """Return the setup for `matrix`, where the labels declare the order `declared`."""
    given = checked(keywords)
    backend = _backends.select(given["backend"], isinstance(matrix, DeviceMatrix))
    calibration = given["calibration"]
    resolve = scale_resolver(matrix.names, matrix.width, declared, given)
    scale, kind = resolve(labelled), given["kind"]
    propagate, ignored = given["nan_policy"] == "propagate", given["ignore_label"]
    leaves_out = ("dropped",) * propagate + ("ignored",) * (labelled and ignored is not None)
    values = None if given["values"] is None else class_values(given["values"], scale)
    settle = (lambda: scale) if labelled else partial(resolve, True)
    names = scale.in_order(matrix.names)
    context = Context(scale.size, names, values, calibration, leaves_out, settle)

    request = recipe(context, *arguments)
    if isinstance(request, Figure):
        request = Request({request.statistic.name: request})
    results = {name: _result(f, context, scale, matrix) for name, f in request.figures.items()}
    steps = tuple(map(_step, request.figures.values(), results.values()))
    places = _places(dict(zip(results, steps, strict=True)), results)
    tables = {name: _table(each, places, request.weighted) for name, each in request.tables.items()}

    tie, tolerance = 2.0**-22 if matrix.narrow else 1e-12, given["sum_tolerance"]
    tolerance = rounding_error(matrix.width) if tolerance is None else float(tolerance)
    repair = bool(given["repair"])
    plan = Plan(
        Reading(kind, scale.size, scale.slots, tie, tolerance + tie, repair, propagate),
        None if calibration is None or calibration.map is None else np.array(calibration.map),
        steps,
        tuple(tally for tally, _ in tables.values()),
    )
    encoder, sums = LabelEncoder(scale, ignored), {name: each[1] for name, each in tables.items()}
    return Setup(backend, context, scale, encoder, plan, backend.prepare(plan), results, sums)


def scale_resolver(
    names: list[Any] | None, width: int, declared: Any, given: Mapping[str, Any]
) -> Callable[[bool], Scale]:
    """Return what settles the scale, given whether the call reads labels or returns classes."""
    calibration, columns, kind = given["calibration"], given["columns"], given["kind"]
    classes = scale_given(given, declared)
    if columns is None and calibration is not None:
        labels = declared if classes is None else label_list(classes, "classes")
        columns = remembered_columns(calibration, names, kind, labels)

    def resolve(uses_classes: bool) -> Scale:
        scale = resolve_scale(classes, columns, declared, names, width, kind, uses_classes)
        if calibration is not None and calibration.class_count != scale.size:
            raise ValueError(
                f"the calibration is for {calibration.class_count} classes, but proba has"
                f" {scale.size}"
            )
        if calibration is not None and columns is None and kind not in THRESHOLD_KINDS:
            check_order_is_known(calibration, scale, names)
        return scale

    return resolve


def scale_given(keywords: Mapping[str, Any], declared: Any) -> Any:
    """Return `classes`, or those that a calibration brings."""
    classes, calibration = keywords.get("classes"), keywords.get("calibration")
    if calibration is None:
        return classes
    own = list(calibration.classes or range(calibration.class_count))
    other = declared if classes is None else label_list(classes, "classes")
    if other is not None and other != own:
        raise ValueError(
            f"the calibration is for the classes {brief(own)}, not {brief(other)}: fit it with the"
            " same " + keyword("classes")
        )
    return calibration.classes if classes is None else classes


def _result(figure: Figure, context: Context, scale: Scale, matrix: Matrix) -> Result:
    names: Any = figure.axis or figure.statistic.fields or None
    if names == "classes":
        names = scale.classes
        if not scale.named and context.names and len(context.names) == scale.size:
            names = context.names
    last_axis = () if names is None else (len(names),)
    if figure.statistic.result != "decision":
        dtype = matrix.dtype if figure.statistic.result == "score" else np.dtype(np.bool_)
        return Result(last_axis, names, dtype, None)
    labels = scale.as_array(bool(context.leaves_out)) if context.scale.named else None
    return Result(last_axis, names, np.dtype(np.intp), labels)


def _step(figure: Figure, result: Result) -> Step:
    numbers = np.ascontiguousarray(figure.parameters, float).reshape(-1)
    return Step(figure.statistic, numbers, math.prod(result.last_axis))


def _places(steps: dict[str, Step], results: dict[str, Result]) -> dict[str, int | range]:
    """Return where each name's results are among all of a row's."""
    places: dict[str, int | range] = {}
    start = 0
    for name, step in steps.items():
        places[name] = range(start, start + step.outputs) if results[name].last_axis else start
        places |= {field: start + i for i, field in enumerate(step.statistic.fields)}
        start += step.outputs
    return places | {mark: start + i for i, mark in enumerate(MARKS)}


def _table(layout: Layout, places: dict[str, Any], weighted: bool) -> tuple[Tally, Sums]:
    def place(name: Any) -> Any:
        if type(name) is tuple:
            return places[name[0]][name[1]]
        return (
            -1 if name is None else places["kept" if name == "weighed" and not weighted else name]
        )

    terms: list[tuple[int, int, int]] = []
    found: dict[str, int | slice] = {}
    for name, (result, other, power) in layout.terms.items():
        several = isinstance(place(result), range)
        own = [(power * weighted, r, place(other)) for r in np.atleast_1d(place(result)).tolist()]
        if several or own[0] not in terms:  # Without weights, their powers give the same sums.
            terms += own
        found[name] = slice(len(terms) - len(own), len(terms)) if several else terms.index(own[0])
    axes = tuple((place(name), float(scale), size) for name, scale, size in layout.axes)
    return Tally(axes, np.array(terms, np.int32)), Sums(tuple(axis[2] for axis in axes), found)
