"""Checking and filling an array that a backend may not be able to write directly."""

import numpy as np

from .sweep import Sweep


def check_out(
    sweep: Sweep, out: np.ndarray, shape: tuple[int, ...], labels: np.ndarray | None
) -> None:
    """Refuse an `out` that cannot hold the result exactly, or whose filling would change input."""
    if not isinstance(out, np.ndarray) or isinstance(out, np.ma.MaskedArray):
        raise TypeError(f"out must be a plain NumPy array, not {type(out).__name__}")
    if out.shape != shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    _check_type(sweep, out.dtype, labels)
    inputs = sweep.matrix.buffers() + ([] if sweep.labels is None else sweep.labels.buffers())
    if any(_overlap(out, buffer) for buffer in inputs):
        raise ValueError("out overlaps the input, which is never changed: pass a separate array")
    reach = out.itemsize
    for stride, length in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if out.size and length > 1 and stride < reach:
            raise ValueError("out overlaps itself: pass an array whose entries are distinct")
        reach += stride * (length - 1)


def _check_type(sweep: Sweep, dtype: np.dtype, labels: np.ndarray | None) -> None:
    if sweep.statistic.result != "decision":
        if dtype.newbyteorder("=") != sweep.dtype:
            raise TypeError(f"out has dtype {dtype}, but the result has dtype {sweep.dtype}")
    elif labels is None or (labels.dtype.kind in "iu" and dtype.kind in "iu"):
        low, high = -int(sweep.plan.propagate), sweep.scale.size - 1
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


def fill(sweep: Sweep, out: np.ndarray, labels: np.ndarray | None) -> np.ndarray:
    """Write the statistic into `out`, with each decision replaced by its label if given."""
    row_axes = len(sweep.matrix.shape)
    rows = None
    if out.flags.c_contiguous or row_axes == 1:
        rows = np.asarray(out).reshape(sweep.size, *sweep.last_axis)
    if rows is not None and labels is None and out.dtype.isnative and out.flags.aligned:
        sweep.run_all(rows)
        return out

    def write(start: int, stop: int) -> None:
        piece = np.empty((stop - start, *sweep.last_axis), sweep.dtype)
        sweep.run(start, stop, piece)
        if labels is not None:
            piece = labels.take(piece)
        if rows is not None:
            rows[start:stop] = piece
        else:
            step = sweep.plan.outputs
            out.flat[start * step : stop * step] = piece.reshape(-1)

    sweep.each(write)
    return out
