"""What `ordmap evaluate` prints."""

import json
import math
from typing import Any

import ordmap_fast as om
from ordmap_fast.cli.evaluate import Evaluation


def as_text(evaluation: Evaluation, by: str | None, comparison: om.RuleComparison | None) -> str:
    if by is None:
        return str(evaluation.overall)
    sections = [f"== {by} {_name(key)} ==\n{report}" for key, report in evaluation.groups.items()]
    sections.append(f"== all rows ==\n{evaluation.overall}")
    if comparison:
        rows = zip(comparison.groups, comparison.mae_ord_map, comparison.mae_mode, strict=True)
        lines = [
            "== paired test ==",
            f"{f'mae by {by}':<26} {'ord_map':>11} {'mode':>11}",
            *(f"{_name(key):<26} {median:>11.4f} {mode:>11.4f}" for key, median, mode in rows),
            f"p_value {comparison.p_value:.3g} (one-sided Wilcoxon: the mode's MAE is greater)",
        ]
        sections.append("\n".join(lines))
    return "\n\n".join(sections)


def as_json(evaluation: Evaluation, by: str | None, comparison: om.RuleComparison | None) -> str:
    result = evaluation.overall.to_dict()
    if by is not None:
        result["by"] = by
        result["groups"] = [{"group": key, **r.to_dict()} for key, r in evaluation.groups.items()]
    if comparison:
        result["paired_test"] = {
            "groups": list(comparison.groups),
            "mae_ord_map": comparison.mae_ord_map.tolist(),
            "mae_mode": comparison.mae_mode.tolist(),
            "p_value": comparison.p_value,
        }
    return json.dumps(_finite(result), allow_nan=False, default=str)


def _name(key: Any) -> str:
    """A group's name, with any line breaks and terminal codes in it spelled out."""
    if key is None:
        return "(missing)"
    return str(key) if str(key).isprintable() else repr(key)


def _finite(value: Any) -> Any:
    """Standard JSON has no NaN and no infinity: they become null."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
