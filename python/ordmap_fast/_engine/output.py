"""Checking and filling an array that a backend may not be able to write directly."""

from typing import Any

import numpy as np

from .._backends.device import DeviceRows
from .._backends.plan import Step
from .._intake.device import Library, place_of
from .sweep import Sweep


def check_out(sweep: Sweep, step: Step, out: Any) -> None:
    """Refuse an `out` that cannot hold the result exactly, or whose filling would change input."""
    shape, place = sweep.matrix.shape + step.shape, sweep.place
    if place and (isinstance(out, np.ndarray) or place_of(out) != place):
        place = None
    if not place and (not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray)):
        other = ", or one of proba's library on its GPU" if sweep.place else ""
        raise TypeError(f"out must be a plain NumPy array{other}, not {type(out).__name__}")
    if tuple(out.shape) != shape:
        raise ValueError(f"out has shape {tuple(out.shape)}, but the result has shape {shape}")
    if not (place.is_writable(out) if place else out.flags.writeable):
        raise ValueError("out is read-only")
    if place:
        rows = _on_device(place, out, step, sweep.setup.labels_of(step))
        _check_type(sweep, step, rows.dtype)
        given: list[Any] = [sweep.matrix, sweep.beside(sweep.labels)]
        fault = _overlap_in(rows.outline(), [each.rows.outline() for each in given if each])
    else:
        _check_type(sweep, step, out.dtype)
        labels = [] if sweep.labels is None else sweep.labels.buffers()
        fault = _overlap_in(out, sweep.matrix.buffers() + labels)
    if fault:
        raise ValueError(fault)


def _overlap_in(out: np.ndarray, inputs: list[np.ndarray]) -> str | None:
    """This only returns: a traceback that showed the outline of a device's array would read it."""
    if any(_overlap(out, buffer) for buffer in inputs):
        return "out overlaps the input, which is never changed: pass a separate array"
    reach = out.itemsize
    for stride, length in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if out.size and length > 1 and stride < reach:
            return "out overlaps itself: pass an array whose entries are distinct"
        reach += stride * (length - 1)
    return None


def _on_device(place: Library, out: Any, step: Step, labels: np.ndarray | None) -> DeviceRows:
    rows = place.rows(out, "out", out.ndim - 1 if step.shape else None)
    rows.labels = labels
    return rows


def _check_type(sweep: Sweep, step: Step, dtype: np.dtype) -> None:
    setup = sweep.setup
    expected, labels, context = setup.dtype_of(step), setup.labels_of(step), setup.context
    if step.statistic.result != "decision":
        if dtype.newbyteorder("=") != expected:
            raise TypeError(f"out has dtype {dtype}, but the result has dtype {expected}")
    elif labels is None or (labels.dtype.kind in "iu" and dtype.kind in "iu"):
        low, high = -bool(context.leaves_out), context.size - 1
        if labels is not None:
            low, high = int(labels.min()), int(labels.max())
        if dtype.kind not in "iu":
            raise TypeError(f"out has dtype {dtype}, but decisions need an integer type")
        if not np.iinfo(dtype).min <= low <= high <= np.iinfo(dtype).max:
            raise ValueError(f"out has dtype {dtype}, which cannot hold decisions {low}..{high}")
    elif not np.can_cast(labels.dtype, dtype):
        raise TypeError(f"out has dtype {dtype}, which cannot hold labels of dtype {labels.dtype}")


def _overlap(a: np.ndarray, b: np.ndarray) -> bool:
    try:
        return np.shares_memory(a, b, max_work=100_000)  # type: ignore[arg-type]
    except np.exceptions.TooHardError:
        return True


def fill(sweep: Sweep, targets: list[tuple[Any, np.ndarray | None]]) -> None:
    """Write each step's results into its array, with decisions replaced by the labels if given."""
    outs: list[Any] = []
    direct = []
    for (out, labels), step in zip(targets, sweep.setup.plan.steps, strict=True):
        if sweep.place and not isinstance(out, np.ndarray):
            outs.append(_on_device(sweep.place, out, step, sweep.setup.labels_of(step)))
            direct.append(True)
            continue
        flat = out.flags.c_contiguous or out.ndim == 1 + len(step.shape)
        outs.append(np.asarray(out).reshape(sweep.size, *step.shape) if flat else out.flat)
        direct.append(flat and labels is None and out.dtype.isnative and out.flags.aligned)
    if all(direct):
        return sweep.fill_all(outs)

    def write(start: int, stop: int) -> None:
        pieces = sweep.new_outs(stop - start)
        own = [out[start:stop] if d else p for out, p, d in zip(outs, pieces, direct, strict=True)]
        sweep.fill(start, stop, own)
        for out, piece, (_, labels), done in zip(outs, pieces, targets, direct, strict=True):
            if done:
                continue
            piece = piece if labels is None else labels.take(piece)
            if isinstance(out, np.flatiter):
                out[start * piece[:1].size : stop * piece[:1].size] = piece.reshape(-1)
            else:
                out[start:stop] = piece

    return sweep.each(write)
