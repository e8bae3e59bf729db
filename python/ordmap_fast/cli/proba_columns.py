"""Which columns hold the probabilities, when --proba does not say."""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ordmap_fast.cli import cells, pandas_metadata
from ordmap_fast.cli.errors import Failure, listing
from ordmap_fast.cli.formats.part import Request
from ordmap_fast.cli.inputs import Batch, Inputs

NUMBERED = re.compile(r"(.*?)(\d+)(\W*)")
DECORATION = re.compile(r"^#\s*|(?<=\d)\s*\+(?=\W*$)")
"""What leaves a name in its series: np.savetxt's # before the first, a + after the last."""
OPEN_END = re.compile(
    r"above|and|below|fewer|g[et]|l[et]|less|many|more|none|or|others?|over|plus|rest|than|under|up"
    r"|zero"
)
SAMPLE_ROWS = 100


class Candidate(NamedTuple):
    names: list[str]
    doubt: str = ""
    """Why the names alone do not give the whole scale in order."""


def is_list(dtype: pa.DataType) -> bool:
    return isinstance(dtype, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def is_number(dtype: pa.DataType) -> bool:
    return pa.types.is_floating(dtype) or pa.types.is_integer(dtype) or pa.types.is_decimal(dtype)


def named_after(classes: list[str], names: list[str]) -> list[list[str]]:
    """Each set of columns that differ only in a class, as p_low and p_high, in scale order."""
    if not classes:
        return []
    case_matters = any(len({t.casefold() for t in each}) < len(each) for each in (classes, names))
    spelled = cells.word if case_matters else lambda text: cells.word(text).casefold()
    by_word, labels = {spelled(name): name for name in names}, list(map(spelled, classes))
    by_word = {DECORATION.sub("", word): name for word, name in by_word.items()} | by_word
    frames = [
        (name[: found.start()], name[found.end() :])
        for name in by_word
        for found in re.finditer(rf"(?<!\d){re.escape(labels[0])}(?!\d)", name)
    ]
    matches = dict.fromkeys(
        tuple(by_word[before + label + after] for label in labels)
        for before, after in frames
        if all(before + label + after in by_word for label in labels)
    )
    return list(map(list, matches))


def choose(inputs: Inputs, taken: set[str], classes: list[str], kind: str) -> list[str]:
    """The one sensible reading of the columns not `taken`; else a message that lists them all."""
    taken = taken.union(pandas_metadata.index_names(inputs.schema))
    fields = [field for field in inputs.schema if field.name not in taken]
    lists = [f.name for f in fields if is_list(f.type) and is_number(f.type.value_type)]
    scalars = [f.name for f in fields if is_number(f.type) or cells.is_text(f.type)]
    sample = _sample(inputs, lists + scalars)

    candidates = [Candidate(names) for names in named_after(classes, scalars)]
    named = {frozenset(candidate.names) for candidate in candidates}
    candidates += [family for family in _numbered(scalars) if frozenset(family.names) not in named]
    candidates += [Candidate([name]) for name in lists]
    if sample:
        # One dirty cell must not hand the choice to another candidate, so most cells decide.
        numeric = [c for c in candidates if all(name in sample for name in c.names)]
        candidates = numeric or candidates
    claimed = {name for candidate in candidates for name in candidate.names}
    others = [name for name in sample if name not in claimed]
    if kind != "weights":
        others = [name for name in others if (np.abs(np.modf(sample[name])[0]) > 0).any()]
    if len(others) > 1:
        candidates.append(Candidate(others, "the names give no order"))
    if kind == "proba" and len(candidates) > 1:
        candidates = [c for c in candidates if _adds_up_to_one(c, sample)] or candidates

    if len(candidates) == 1 and not candidates[0].doubt:
        names = candidates[0].names
        # With the classes given, a column too few is an error anyway.
        strays = [] if classes or names[0] in lists else _left_out(names, scalars, sample, kind)
        if not strays:
            return names
        candidates = [
            Candidate(names, f"leaves out {listing(strays)}, which may hold a class"),
            Candidate(sorted(names + strays, key=scalars.index), "in file order"),
        ]
    lines = [
        f"  --proba {listing(names)}" + (f"  ({doubt})" if doubt else "")
        for names, doubt in candidates
    ]
    raise Failure(
        f"{inputs.parts[0].path}: name the probability columns with --proba, lowest class first."
        f"\nThe columns are {listing(inputs.schema.names)}"
        + ("\n".join(["\nCandidates:", *lines]) if lines else "")
    )


def _numbered(names: list[str]) -> list[Candidate]:
    families = defaultdict(list)
    for name in names:
        if match := NUMBERED.fullmatch(DECORATION.sub("", name)):
            families[match[1], match[3]].append((int(match[2]), name))
    found = []
    for family in families.values():
        numbers = [number for number, _ in family]
        in_order = numbers == list(range(numbers[0], numbers[0] + len(numbers)))
        doubt = "" if in_order else "in the file, these numbers skip or are out of order"
        if len(family) > 1:
            found.append(Candidate([name for _, name in sorted(family)], doubt))
    return found


def _left_out(
    series: list[str], names: list[str], sample: dict[str, np.ndarray], kind: str
) -> list[str]:
    """The other columns that may be classes too, as p3_or_more is after p0, p1 and p2."""
    if not all(name in sample for name in series):
        return []
    rows = np.array([sample[name] for name in series])
    beside = names.index(series[0]) - 1, names.index(series[-1]) + 1

    def may_be_class(name: str, values: np.ndarray) -> bool:
        akin = _continues(name, series, names.index(name) in beside)
        if kind != "proba":
            return akin and not any(np.allclose(values, s, equal_nan=True) for s in (total, most))
        known = np.isfinite(total + values)
        without, within = (np.abs(t[known] - 1).sum() for t in (total, total + values))
        return bool(within <= without if akin else within < without / 2 - 1e-6)

    with np.errstate(all="ignore"):
        total, most = rows.sum(axis=0), rows.max(axis=0)
        others = (name for name in names if name in sample and name not in series)
        return [name for name in others if may_be_class(name, sample[name])]


def _continues(name: str, series: list[str], is_beside: bool) -> bool:
    """Whether a name reads like one more of a numbered series."""
    first, last = (NUMBERED.fullmatch(DECORATION.sub("", series[i])) for i in (0, -1))
    assert first is not None
    assert last is not None
    stem = re.sub(r"[\W_]+$", "", first[1]).casefold()
    word = DECORATION.sub("", name).casefold()
    rest = word.removeprefix(stem)
    numbers, words = re.findall(r"\d+", rest), re.findall(r"[^\W\d_]+", rest)
    has_stem = word.startswith(stem) and not rest[:1].isalpha()
    next_numbers = int(first[2]) - 1, int(last[2]) + 1
    if has_stem and any(is_beside or int(n) in next_numbers for n in numbers):
        return True
    return is_beside and bool(numbers or words) and all(map(OPEN_END.fullmatch, words))


def _sample(inputs: Inputs, names: list[str]) -> dict[str, np.ndarray]:
    """The first rows of the columns that mostly hold numbers. A list stands as its total."""
    batch = next(inputs.batches(Request(names)), None) if names else None
    if batch is None:
        return {}
    batch = replace(batch, rows=batch.rows.slice(0, SAMPLE_ROWS))
    sample = {name: _values(batch, name) for name in names}
    return {name: values for name, values in sample.items() if not np.isnan(values).all()}


def _values(batch: Batch, name: str) -> np.ndarray:
    column = batch.rows[name]
    if is_list(column.type):
        return np.array([np.array(row, float).sum() for row in column.to_pylist()])
    if cells.is_text(column.type):
        text = pc.replace_substring(column.cast(pa.string()), ",", ".").to_pylist()
        return np.array([_number(cell) for cell in text])
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _number(cell: str | None) -> float:
    with suppress(TypeError, ValueError):
        return float(cell)  # type: ignore[arg-type]
    return np.nan


def _adds_up_to_one(candidate: Candidate, sample: dict[str, np.ndarray]) -> bool:
    if not all(name in sample for name in candidate.names):
        return False
    totals = sum(sample[name] for name in candidate.names)
    return bool(np.mean(np.abs(totals - 1) <= 0.05) >= 0.25)
