"""Several results of each row, from one pass."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple, Unpack

from .._backends.plan import Plan, Step
from .._engine.keywords import Keywords, with_keywords
from .._engine.request import Context
from .._engine.rows import named_columns
from . import decisions, losses, moments, scores, unimodality
from .calling import per_row, required

Arguments = Mapping[str, Any]


def _one_column(name: str, context: Context, step: Step, given: Arguments) -> list[str]:
    return [name]


def _column_for_each_class(name: str, context: Context, step: Step, given: Arguments) -> list[str]:
    return [f"{name}_{label}" for label in context.scale.classes]


def _column_for_each_level(name: str, context: Context, step: Step, given: Arguments) -> list[str]:
    return [f"{name}_{level}" for level in step.entries or [float(given["q"])]]


def _column_for_each_bound(name: str, context: Context, step: Step, given: Arguments) -> list[str]:
    return [f"{name}_{label}" for label in step.entries or [given["at_least"]]]


def _lower_and_upper(name: str, context: Context, step: Step, given: Arguments) -> list[str]:
    return ["lower", "upper"]


class Output(NamedTuple):
    """A function that `score` can compute.

    Attributes:
        recipe: Gives its step, from the context and its arguments by name.
        needs: The arguments of `score` that must be given for it.
        accepts: Those that may be given.
        columns: Gives the names of its columns.
    """

    recipe: Callable[..., Step]
    needs: tuple[str, ...] = ()
    accepts: tuple[str, ...] = ()
    columns: Callable[[str, Context, Step, Arguments], list[str]] = _one_column

    @property
    def arguments(self) -> tuple[str, ...]:
        return self.needs + self.accepts


OUTPUTS = {
    "ord_map": Output(decisions.ord_map_step),
    "mode": Output(decisions.mode_step),
    "quantile": Output(decisions.quantile_step, needs=("q",), columns=_column_for_each_level),
    "interval": Output(decisions.interval_step, accepts=("coverage",), columns=_lower_and_upper),
    "unimodality_deviation": Output(unimodality.unimodality_deviation_step),
    "project_unimodal": Output(unimodality.project_unimodal_step, columns=_column_for_each_class),
    "is_unimodal": Output(unimodality.is_unimodal_step),
    "crps": Output(scores.crps_step, accepts=("normalize", "threshold_weights")),
    "brier": Output(scores.brier_step),
    "log_loss": Output(scores.log_loss_step, accepts=("eps",)),
    "entropy": Output(scores.entropy_step, accepts=("base",)),
    "bayes_decision": Output(losses.bayes_decision_step, accepts=("loss",)),
    "expected_loss": Output(
        losses.expected_loss_step, accepts=("loss",), columns=_column_for_each_class
    ),
    "to_proba": Output(moments.to_proba_step, columns=_column_for_each_class),
    "mean": Output(moments.mean_step),
    "variance": Output(moments.variance_step),
    "exceedance": Output(
        moments.exceedance_step, needs=("at_least",), columns=_column_for_each_bound
    ),
}

ARGUMENTS = tuple(dict.fromkeys(name for each in OUTPUTS.values() for name in each.arguments))
"""The arguments that `score` hands on to its outputs."""


@with_keywords
def score(
    y_true: Any,
    proba: Any,
    outputs: Sequence[str] | None = None,
    q: float | Sequence[float] | None = None,
    loss: Any = None,
    *,
    at_least: Any = None,
    coverage: float | None = None,
    normalize: bool | None = None,
    threshold_weights: Any = None,
    eps: float | None = None,
    base: float | None = None,
    **keywords: Unpack[Keywords],
) -> dict[str, Any] | Any:
    """Return several results from one pass: a dictionary of arrays, or a frame for a frame.

    `outputs` lists names of functions. By default they are `ord_map`, `unimodality_deviation`,
    `crps` unless `y_true` is None, and `interval` for a calibration with a guarantee. The other
    arguments are those functions' own, and each adds its function if none listed takes it.
    A result with a last axis gives a column for each entry, such as ``quantile_0.9``; those of
    `interval` are ``lower`` and ``upper``.

    >>> result = score([2], [[0.25, 0.25, 0.5]], q=0.9)
    >>> {name: column.item() for name, column in result.items()}
    {'ord_map': 1, 'unimodality_deviation': 0.0, 'crps': 0.3125, 'quantile_0.9': 2}
    """
    # The outputs that these add come in this order.
    arguments = {
        "normalize": normalize,
        "threshold_weights": threshold_weights,
        "base": base,
        "eps": eps,
        "loss": loss,
        "at_least": at_least,
        "coverage": coverage,
        "q": q,
    }
    given = [(name, value) for name, value in arguments.items() if value is not None]
    labelled = y_true is not None
    return per_row(_score, (labelled, outputs, *given), y_true, proba, keywords, named_columns)


def _score(context: Context, labelled: bool, outputs: Any, *arguments: tuple[str, Any]) -> Plan:
    given = dict(arguments)
    names = _default_outputs(context, labelled) if outputs is None else _listed_outputs(outputs)
    for argument in given:
        takers = [name for name, output in OUTPUTS.items() if argument in output.arguments]
        if not any(name in names for name in takers):
            names.append(takers[0])
    if not names:
        raise ValueError("outputs lists no function")
    return context.plan(_named_step(context, labelled, name, given) for name in names)


def _default_outputs(context: Context, labelled: bool) -> list[str]:
    names = ["ord_map", "unimodality_deviation"]
    if labelled:
        names.append("crps")
    if context.calibration is not None and context.calibration.tail is not None:
        names.append("interval")
    return names


def _listed_outputs(outputs: Any) -> list[str]:
    """Return the names in `outputs`, checked and each once."""
    if isinstance(outputs, Set):
        raise TypeError(f"outputs must list names in order, not be the set {outputs!r}")
    names = [outputs] if isinstance(outputs, str) else list(dict.fromkeys(outputs))
    for name in names:
        if name not in OUTPUTS:
            raise ValueError(f"the output {name!r} is not one of {list(OUTPUTS)}")
    return names


def _named_step(context: Context, labelled: bool, name: str, given: Arguments) -> Step:
    """Return an output's step, which carries the names of its columns for `named_columns`."""
    output = OUTPUTS[name]
    for argument in output.needs:
        if argument not in given:
            raise TypeError(f"the output {name!r} needs {argument}=")
    step = output.recipe(context, **{key: given[key] for key in output.arguments if key in given})
    if step.statistic.labelled:
        required(labelled or None, name)
    columns = output.columns(name, context, step, given)
    if step.entries is None:
        return Step(step.statistic, step.parameters, name=columns[0])
    return Step(step.statistic, step.parameters, entries=columns)
