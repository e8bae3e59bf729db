"""What a call needs besides its rows: the scale, the plan and its kernel."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .. import _backends
from .._backends.plan import THRESHOLD_KINDS, Kernel, Plan, Reading, Step
from .._backends.statistics import INTERVAL, INTERVAL_FIT
from .._errors import brief, keyword
from .._intake import Matrix
from .._intake.device import DeviceMatrix
from .._intake.labels import LabelEncoder
from .._intake.matrix import rounding_error
from .._intake.names import are_read_in_order
from .._intake.scale import Scale, label_list, resolve_scale
from .keywords import Keywords, checked
from .remembered import check_order_is_known, remembered_columns
from .request import Context, Recipe, class_values


class Setup(NamedTuple):
    """A plan that is ready to run. Calls share it, and none changes it.

    Attributes:
        backend: The module that prepared `kernel`.
        context: What the recipe was told about the call.
        scale: The classes, and the column of each.
        encoder: Turns labels into class indices.
        plan: What the recipe asked for.
        kernel: Carries out the plan.
        dtypes: The type of each `Statistic.result`, with decisions as class indices.
        labels: What those indices stand for, if the plan has decisions and the scale is named.
    """

    backend: ModuleType
    context: Context
    scale: Scale
    encoder: LabelEncoder
    plan: Plan
    kernel: Kernel
    dtypes: dict[str, np.dtype]
    labels: np.ndarray | None

    def dtype_of(self, step: Step) -> np.dtype:
        """Return the type of a step's results, with decisions as class indices."""
        return self.dtypes[step.statistic.result]

    def labels_of(self, step: Step) -> np.ndarray | None:
        """Return what a step's results stand for, if they are decisions on a named scale."""
        return self.labels if step.statistic.result == "decision" else None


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
    resolve = scale_resolver(matrix.names, matrix.width, declared, given)
    scale = resolve(labelled)
    names = scale.in_order(matrix.names)
    context = Context(
        reading=_reading(matrix, scale, given),
        names=names,
        class_entries=_class_entries(scale, names, given),
        values=None if given["values"] is None else class_values(given["values"], scale),
        calibration=given["calibration"],
        leaves_out=_ways_to_leave_out(labelled, given),
        settle=(lambda: scale) if labelled else partial(resolve, True),
    )

    plan = recipe(context, *arguments)
    if isinstance(plan, Step):
        plan = context.plan([plan])
    has_intervals = any(step.statistic in (INTERVAL, INTERVAL_FIT) for step in plan.steps)
    if has_intervals and context.calibration is not None:
        context.calibration._check_guarantee_holds(given["kind"], matrix.float_type)

    labels = None
    decides = any(step.statistic.result == "decision" for step in plan.steps)
    if decides and context.scale.named:
        labels = scale.as_array(bool(context.leaves_out))
    dtypes = {"score": matrix.dtype, "decision": np.dtype(np.intp), "flag": np.dtype(np.bool_)}
    encoder = LabelEncoder(scale, given["ignore_label"])
    return Setup(backend, context, scale, encoder, plan, backend.prepare(plan), dtypes, labels)


def _class_entries(
    scale: Scale, names: list[Any] | None, given: Mapping[str, Any]
) -> Sequence[Any]:
    """Return the names for a result's columns, which another call must read as the same classes.

    `names` are the input's, lowest class first. They serve unless they say something else.
    """
    if scale.named or names is None or len(names) != scale.size:
        return scale.classes
    # What a keyword has settled about the names, the next call must not have to ask again.
    is_settled = given["columns"] is not None or given["calibration"] is not None
    return names if are_read_in_order(names, uses_classes=is_settled) else scale.classes


def _reading(matrix: Matrix, scale: Scale, given: Mapping[str, Any]) -> Reading:
    tie = 1e-12 if matrix.float_type == "float64" else 2.0**-22
    tolerance = given["sum_tolerance"]
    if tolerance is None:
        tolerance = rounding_error(matrix.width)
    return Reading(
        kind=given["kind"],
        class_count=scale.size,
        slots=scale.slots,
        tie=tie,
        tolerance=float(tolerance) + tie,
        repair=bool(given["repair"]),
        propagate=given["nan_policy"] == "propagate",
    )


def _ways_to_leave_out(labelled: bool, given: Mapping[str, Any]) -> tuple[str, ...]:
    marks = []
    if given["nan_policy"] == "propagate":
        marks.append("dropped")
    if labelled and given["ignore_label"] is not None:
        marks.append("ignored")
    return tuple(marks)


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
