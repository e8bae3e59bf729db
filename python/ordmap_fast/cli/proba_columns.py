"""Which columns hold the probabilities, when --proba does not say."""

from typing import Any

import numpy as np
import pyarrow as pa

import ordmap_fast as om
from ordmap_fast.cli import cells, pandas_metadata
from ordmap_fast.cli.errors import PIVOT, Failure, listing
from ordmap_fast.cli.formats.part import ReadRequest
from ordmap_fast.cli.inputs import Inputs

SAMPLE_ROWS = 100
BY_CLASS = ("proba", "weights", "logits")
"""The kinds with a number for each class. The others have one for each threshold."""


@np.errstate(all="ignore")
def choose(inputs: Inputs, taken: set[str], classes: list[Any] | None, kind: str) -> list[str]:
    """The one sensible reading of the columns not `taken`; else a message that lists them all."""
    taken = taken.union(pandas_metadata.index_names(inputs.schema))
    types = {field.name: field.type for field in inputs.schema if field.name not in taken}
    free = [name for name in types if cells.may_hold_numbers(types[name])]
    first = inputs.parts[0]
    if not first.named and (first.separator is None or kind == "proba"):
        return free
    batch = next(inputs.batches(ReadRequest(free)), None) if free else None
    head = inputs.schema.empty_table() if batch is None else batch.rows.slice(0, SAMPLE_ROWS)
    sample = {name: cells.as_matrix(head[name].to_pylist()) for name in free}
    numeric = {n for n in free if not (cells.is_text(types[n]) and np.isnan(sample[n]).all())}
    spelled = {n for n in free if any(map(cells.spells_list, head[n].to_pylist()))}
    lists = [[name] for name in free if pa.types.is_nested(types[name]) or name in spelled]
    scalars = [name for name in free if [name] not in lists]
    cumulative = kind not in BY_CLASS  # The library sorts no thresholds.
    series = [sorted(s, key=s.__getitem__) if cumulative else [*s] for s in om.column_sets(scalars)]
    series = [names for names in series if numeric.intersection(names) or not numeric]
    index = {label: position for position, label in enumerate(classes or ())}
    named = [sorted(s, key=lambda name: index[s[name]]) for s in om.column_sets(scalars, index)]
    named = [names for names in named if not any({*names} < {*other} for other in series)]
    sets = list({frozenset(names): names for names in series + named + lists}.values())
    claimed = set().union(*sets)
    loose = [n for n in scalars if n not in claimed and (np.modf(abs(sample[n]))[0] > 0).any()]
    unordered = [loose] if len(loose) > 1 else []

    def rows(names: list[str]) -> np.ndarray:
        return np.hstack([sample[name] for name in names])

    whole = [names for names in named if len(names) >= len(index) - cumulative]
    fits = [s for s in whole or sets + unordered if kind == "proba" and _is_proba(rows(s))]
    if len(whole) == 1 and first.named:
        # Labels as dummies are named after the classes too, and features may be by their numbers.
        doubt = _is_hard(rows(whole[0])) or (kind != "proba" and {*whole[0]} in map(set, series))
        if not doubt or all(_is_hard(rows(names)) for names in sets if names not in whole):
            return whole[0]
    elif not (whole or fits):
        plain = [names for names in sets if not pa.types.is_struct(types[names[0]])]
        lone = [names for names in lists if plain == [names] and not _is_hard(rows(names))]
        fits = lone or [names for names in sets if numeric.issubset(names)]
    if len(fits) == 1 and fits != unordered and first.named:
        gap = 1 - rows(fits[0]).sum(axis=1, keepdims=True)
        rest = [n for n in scalars if n not in fits[0] and kind == "proba" and fits[0] not in lists]
        if not (
            rest := [n for n in rest if np.nansum(abs(gap - sample[n]) - abs(gap) / 2) < -1e-6]
        ):
            return fits[0]
        sets.append(fits[0] + rest)  # These bring the totals to 1, and so may be classes too.
    raise Failure(
        f"{inputs.parts[0].path}: name the probability columns with --proba, lowest class first."
        f"\nThe columns are {listing(inputs.schema.names)}"
        + "\nCandidates:" * bool(sets + unordered)
        + "".join(f"\n  --proba {listing(names)}" for names in sets)
        + "".join(f"\n  --proba {listing(names)}  (the names give no order)" for names in unordered)
        + f"\n{PIVOT}" * (len(loose) == 1 and not sets)
    )


def _is_hard(rows: np.ndarray) -> bool:
    known = rows[~np.isnan(rows)]
    return bool(known.size and np.isin(known, (0, 1)).all())


def _is_proba(rows: np.ndarray) -> bool:
    """A few bad rows must not hand the choice to other columns."""
    good = np.count_nonzero(abs(rows.sum(axis=1) - 1) <= 0.05)
    return bool(4 * good >= len(rows)) and not _is_hard(rows)
