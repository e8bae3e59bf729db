"""Hand-written Numba loops on all cores, and the memory floor."""

import numba
import numpy as np

parallel = numba.njit(parallel=True, fastmath=True)
BLOCK = 256


@parallel
def _touch(words, y, out):
    width = len(words) // len(out)
    for block in numba.prange(-(-len(out) // BLOCK)):
        start, stop = block * BLOCK, (block + 1) * BLOCK
        read, written, labels = words[start * width : stop * width], out[start:stop], y[start:stop]
        mixed = np.int32(0)
        for i in range(len(read)):
            mixed = np.int32(mixed ^ read[i])
        for i in range(len(labels)):
            mixed = np.int32(mixed ^ labels[i])
        for i in range(len(written)):
            written[i] = mixed


def floor(y, p, labelled):
    """Read the input in memory order and write a fresh output, with no arithmetic to speak of."""
    out = np.empty(len(p), p.dtype if labelled else np.intp)
    _touch(p.ravel("K").view(np.int32), y if labelled else y[:0], out)
    return out


def _filling(kernel, result):
    """NumPy allocates the result: it asks for huge pages, which makes these loops faster."""

    def call(y, p):
        out = result(p)
        kernel(y, p, out)
        return out

    return call


@parallel
def _ord_map(y, p, out):
    for r in numba.prange(len(p)):
        cumulative, below = 0.0, 0
        for j in range(p.shape[1] - 1):
            cumulative += p[r, j]
            below += cumulative < 0.5
        out[r] = below


@parallel
def _crps(y, p, out):
    for r in numba.prange(len(p)):
        cumulative = score = 0.0
        for j in range(p.shape[1] - 1):
            cumulative += p[r, j]
            score += (cumulative - (y[r] <= j)) ** 2
        out[r] = score


@numba.njit(inline="always")
def _pool(row, means, sizes, errors):
    """Fit `row` rising, note the error of every prefix, and return the number of blocks."""
    top, error = 0, 0.0
    errors[0] = 0.0
    for j in range(len(row)):
        mean, size = row[j] * 1.0, 1.0
        while top and means[top - 1] > mean:
            top -= 1
            gap, share = means[top] - mean, sizes[top] / (size + sizes[top])
            error += gap * gap * size * share
            mean += gap * share
            size += sizes[top]
        means[top], sizes[top], errors[j + 1] = mean, size, error
        top += 1
    return top


@numba.njit(inline="always")
def _best_split(row, means, sizes, up, down):
    _pool(row, means, sizes, up)
    _pool(row[::-1], means, sizes, down)
    least, split = np.inf, 0
    for s in range(len(row) + 1):
        if up[s] + down[len(row) - s] < least:
            least, split = up[s] + down[len(row) - s], s
    return least, split


@numba.njit(inline="always")
def _write_fit(row, means, sizes, errors, out):
    j = 0
    for block in range(_pool(row, means, sizes, errors)):
        for _ in range(int(sizes[block])):
            out[j] = means[block]
            j += 1


@parallel
def _deviation(y, p, out):
    for block in numba.prange(-(-len(p) // BLOCK)):
        work = np.empty((4, p.shape[1] + 1))
        for r in range(block * BLOCK, min(len(p), (block + 1) * BLOCK)):
            out[r] = np.sqrt(_best_split(p[r], work[0], work[1], work[2], work[3])[0])


@parallel
def _projection(y, p, out):
    for block in numba.prange(-(-len(p) // BLOCK)):
        work = np.empty((4, p.shape[1] + 1))
        for r in range(block * BLOCK, min(len(p), (block + 1) * BLOCK)):
            s = _best_split(p[r], work[0], work[1], work[2], work[3])[1]
            _write_fit(p[r, :s], work[0], work[1], work[2], out[r, :s])
            _write_fit(p[r, s:][::-1], work[0], work[1], work[2], out[r, s:][::-1])


ord_map = _filling(_ord_map, lambda p: np.empty(len(p), np.intp))
crps = _filling(_crps, lambda p: np.empty(len(p), p.dtype))
unimodality_deviation = _filling(_deviation, lambda p: np.empty(len(p), p.dtype))
project_unimodal = _filling(_projection, np.empty_like)


def three_figures(y, p):
    return ord_map(y, p), crps(y, p), unimodality_deviation(y, p)
