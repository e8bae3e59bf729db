"""A compiler can be wrong without a word, so each kernel is first held against a CPU backend."""

from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from .. import load
from ..blocks import as_matrix
from ..device import BFLOAT16, DeviceRows, Place
from ..plan import IGNORED, Codes, Plan, missing_value
from .form import Array
from .launching import Job, Launch, Program, Transfers

# So few blocks that each goes on to further rows, which it has fetched ahead, and then to a rest.
_BLOCKS, _ROWS = 2, 1201
_LEAST_ROWS, _MOST_ENTRIES = 9, 1 << 17
_VOTES = 256  # Their shares are exact even in bfloat16, so rows pass any tolerance.


def hold_against_cpu(gpu: Any, place: Place, plan: Plan, program: Program) -> None:
    """Raise unless `program` gives what the CPU does, on seeded rows and on some bad ones."""
    cpp, form = load("cpp"), program.design.form
    cpu: Any = load("numpy") if isinstance(cpp, Exception) else cpp
    reference, rng = cpu.prepare(plan), np.random.default_rng(0)
    count = min(max(_MOST_ENTRIES // form.classes, _LEAST_ROWS), _ROWS)
    x, classes = _rows(plan, count, rng)
    labels = _codes(form.labels, classes, form.classes, IGNORED)
    groups = _codes(form.groups, rng.integers(2, size=count), 2, 0)
    weights = _typed(rng.integers(4, size=count), form.weights) if form.weights.axes else None
    if plan.reading.propagate and "float" in form.source.type:
        x[3::17, 0] = np.nan
    spoilt = x.copy()
    spoilt[count // 2, 0], spoilt[-2:] = np.inf, np.nan
    binned = [tally.outer[2] * tally.inner[2] > 1 for tally in program.design.tallies]

    for numbers in x, spoilt:
        if "float" not in form.source.type:
            numbers = _whole(numbers, plan)
        source = _typed(numbers, form.source)
        job = Job(count, source, labels, groups, 1 + bool(groups), weights, [], [])
        expected, found = _on_cpu(reference, program, job), _on_gpu(gpu, place, program, job)
        agreed = map(_agree, expected[1], found[1], chain(binned, repeat(False)))
        if expected[0] != found[0] or (expected[0] < 0 and not all(agreed)):
            names = ", ".join(step.statistic.name for step in plan.steps)
            raise RuntimeError(
                f"the GPU kernel for {names} on {form.classes} classes of {form.source.type}"
                " differs from the CPU on test rows, so it is not used: try another version of"
                " NVRTC, or move the input to the CPU"
            )


def _rows(plan: Plan, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return valid rows that every float type holds exactly, and a likely class for each."""
    kind, classes, slots = plan.reading[:3]
    shares = rng.dirichlet(np.ones(classes if plan.reading.by_threshold else len(slots)), count)
    shares[::4].sort(axis=1)
    x = rng.multinomial(_VOTES, shares) / _VOTES
    likely = (x * rng.random(x.shape)).argmax(axis=1)
    if kind in ("cdf", "survival"):
        x = abs(x.cumsum(axis=1) - (kind == "survival"))[:, : len(slots)]
    elif kind in ("logits", "coral", "corn"):
        # None is another's negative, which would leave a tie to rounding.
        x = (4 * rng.integers(-64, 64, (count, len(slots))) + 1) / 64
        x = -np.sort(-x, axis=1) if kind == "coral" else x
    if plan.reading.repair and plan.reading.by_threshold and classes > 2:
        x[::5, :2] = x[::5, 1::-1]
    return (x[:, slots], likely) if plan.reading.by_threshold else (x, np.take(slots, likely))


def _whole(x: np.ndarray, plan: Plan) -> np.ndarray:
    """Return rows of 0s and 1s in place of these."""
    x = np.nan_to_num(x)
    if plan.reading.by_threshold:
        return x > 0.5
    return np.arange(x.shape[1]) == x.argmax(axis=1)[:, None]


def _typed(values: np.ndarray, array: Array) -> np.ndarray:
    if array.type == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16).view(BFLOAT16)
    return values.astype(array.type)


def _codes(array: Array, indices: np.ndarray, count: int, extra: int) -> Codes | None:
    if not array.axes:
        return None
    codes = indices % (2 if array.type == "bool" else 127)
    if not array.has_table:
        return Codes(_typed(codes, array))
    codes[::11] = -1
    return Codes(_typed(codes + 1, array), np.r_[extra, :count].astype(np.int32))


def _results(program: Program, job: Job) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return fresh outs, and fresh tables."""
    steps, tallies = program.design.steps, program.design.tallies
    outs = [np.zeros((job.rows, s.outputs), s.out.type) for _, s in steps if not tallies]
    return outs, [
        np.zeros((job.group_count * tally.outer[2] * tally.inner[2], tally.term_count))
        if tally.list < 0
        else np.zeros(job.rows, np.int64)
        for tally in tallies
    ]


def _on_cpu(reference: Any, program: Program, job: Job) -> tuple[int, list[np.ndarray]]:
    outs, tables = _results(program, job)
    source = job.source if job.source.dtype.kind in "fV" else job.source.astype(float)
    labels, groups = (c and c._replace(codes=c.codes.astype(int)) for c in (job.labels, job.groups))
    if tables:
        every = slice(0, job.rows)
        weights = None if job.weights is None else as_matrix(job.weights, every).astype(float)
        bad = reference.add(job.rows, source, labels, groups, job.group_count, weights, tables)
        return bad, tables
    plain = [np.zeros(out.shape) for out in outs]
    bad = reference.fill(job.rows, source, labels, plain, 1)
    for out, values, (_, stage) in zip(outs, plain, program.design.steps, strict=True):
        missing = _labels(program, out)[-1] if stage.out.has_table else missing_value(out.dtype)
        with np.errstate(all="ignore"):
            out[:] = np.where(np.isnan(values), missing, values)
    return bad, outs


def _labels(program: Program, out: np.ndarray) -> np.ndarray:
    return np.arange(program.design.form.classes).astype(out.dtype)


def _on_gpu(gpu: Any, place: Place, program: Program, job: Job) -> tuple[int, list[np.ndarray]]:
    memory, form = Transfers(gpu, place), program.design.form
    outs, tables = _results(program, job)

    def laid_out(values: np.ndarray, array: Array) -> DeviceRows:
        """Describe neighbouring rows with as many axes as the kernel expects."""
        rows = memory.put(values)
        axes = [(3, rows.axes[0][1] * 3**power) for power in reversed(range(array.axes))]
        return replace(rows, axes=axes)

    targets = [
        replace(laid_out(out, s.out), labels=_labels(program, out) if s.out.has_table else None)
        for out, (_, s) in zip(outs, program.design.steps, strict=False)
    ]
    job = job._replace(source=laid_out(job.source, form.source), outs=targets, tables=tables)
    bad = Launch(gpu, job, form.classes).run(program, _BLOCKS)
    for out, target in zip(outs, targets, strict=True):
        memory.get(target.address, out)
    return bad, outs + tables


def _agree(expected: np.ndarray, found: np.ndarray, binned: bool) -> bool:
    """Rounding may take the odd row across the edge of a bin, and nothing more."""
    expected, found = expected.astype(float), found.astype(float)
    if binned and expected.ndim == 1:
        return bool((expected != found).sum() <= 1 + len(expected) // 50)
    if binned:
        return bool((abs(expected - found).sum(0) <= 0.04 * abs(expected).sum(0) + 2).all())
    scale = abs(expected).max(axis=0, initial=1, where=np.isfinite(expected))
    return np.allclose(found / scale, expected / scale, 1e-4, 2e-5, equal_nan=True)
