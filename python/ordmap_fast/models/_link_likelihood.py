"""The likelihood of a cumulative link model: its maximum, or the proof that it has none."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ordmap_fast.extras import needs_extra
from ordmap_fast.models._links import Floats, Link

with needs_extra("sklearn"):
    from scipy import linalg, optimize

# Predictors are whitened and weights sum to 1, so these hold for data of any size and unit.
_SETTLED = 1e-5  # A Newton step that moves no row's latent value further leaves about its square.
_FLAT = 1e-14  # Curvature below this is rounding.
_SLACK = 1e-7  # HiGHS's feasibility tolerance.
_BLOCK_ROWS = 4096

Intervals = list[tuple[Floats, Floats, Floats]]


class Block(NamedTuple):
    """Rows of one class, few enough to stay in cache."""

    k: int
    X: Floats
    weights: Floats


def blocks_by_class(X: Floats, y: NDArray[np.intp], weights: Floats) -> list[Block]:
    """A copy of the rows that have weight."""
    blocks = []
    for k in np.unique(y):
        rows = np.flatnonzero((y == k) & (weights > 0))
        parts = (rows[start : start + _BLOCK_ROWS] for start in range(0, len(rows), _BLOCK_ROWS))
        blocks += [Block(int(k), X[part], weights[part]) for part in parts]
    return blocks


@dataclass(frozen=True)
class LinkLikelihood:
    """The weighted mean log-likelihood. A point is the threshold parameters, then the slopes."""

    link: Link
    basis: Floats
    blocks: list[Block]

    def split(self, point: Floats) -> tuple[Floats, Floats]:
        """The thresholds and the slopes."""
        n_free = self.basis.shape[1]
        return self.basis @ point[:n_free], point[n_free:]

    def intervals(self, point: Floats) -> Intervals:
        """For each block, the bounds on the latent error that give its class, and the log-mass."""
        thresholds, slopes = self.split(point)
        edges, intervals = np.r_[-np.inf, thresholds, np.inf], []
        for k, X, _ in self.blocks:
            lower, upper = edges[k : k + 2, None] - X @ slopes
            intervals.append((lower, upper, self.link.log_mass(lower, upper)))
        return intervals

    def value(self, intervals: Intervals) -> float:
        pairs = zip(self.blocks, intervals, strict=True)
        return float(sum(block.weights @ log_mass for block, (_, _, log_mass) in pairs))

    def derivatives(self, intervals: Intervals) -> tuple[Floats, Floats]:
        """The gradient, and minus the Hessian."""
        n_slopes = self.blocks[0].X.shape[1]
        # Gathered for all K + 1 edges and the slopes, then mapped to the parameters.
        to_point = linalg.block_diag(np.pad(self.basis, ((1, 1), (0, 0))), np.eye(n_slopes))
        gradient, information = np.zeros(len(to_point)), np.zeros((len(to_point),) * 2)
        slopes = slice(len(self.basis) + 2, None)
        for (k, X, weights), (lower, upper, log_mass) in zip(self.blocks, intervals, strict=True):
            f_lower, df_lower = self.link.density_ratios(lower, log_mass)
            f_upper, df_upper = self.link.density_ratios(upper, log_mass)
            # The derivatives of ln(F(upper) - F(lower)) in its two bounds; the second negated.
            first = weights * np.array([-f_lower, f_upper])
            mixed = -f_lower * f_upper
            second = weights * np.array(
                [[f_lower**2 + df_lower, mixed], [mixed, f_upper**2 - df_upper]]
            )
            edges, shifted = slice(k, k + 2), second.sum(axis=0)
            gradient[edges] += first.sum(axis=1)
            gradient[slopes] -= first.sum(axis=0) @ X
            information[edges, edges] += second.sum(axis=2)
            information[edges, slopes] -= shifted @ X
            information[slopes, slopes] += X.T * shifted.sum(axis=0) @ X
        information[slopes, : slopes.start] = information[: slopes.start, slopes].T
        return gradient @ to_point, to_point.T @ information @ to_point

    def maximise(self, point: Floats, max_iter: int) -> tuple[Floats, int, bool]:
        """Newton's method with step halving: the last point, the steps, and whether it is a peak.

        The test is on the step. The gradient also vanishes on the way to a maximum at infinity.
        """
        intervals = self.intervals(point)
        for iteration in range(1, max_iter + 1):
            gradient, information = self.derivatives(intervals)
            curvatures, axes = np.linalg.eigh(information)
            # The absolute value keeps the step uphill where the cauchit is not concave. A level
            # axis is left where it is, so that the others still settle.
            rises, bends = gradient @ axes, np.maximum(np.abs(curvatures), _FLAT)
            level = np.maximum(np.abs(rises), bends) <= _FLAT
            step = axes @ np.where(level, 0, rises / bends)
            thresholds, slopes = self.split(step)
            moved = max(np.abs(block.X @ slopes).max() for block in self.blocks)
            if moved + np.abs(thresholds).max() < _SETTLED:
                return point + step, iteration, bool((curvatures > _FLAT).all())
            to_beat = self.value(intervals) * (1 + 1e-13)  # Rounding must not veto a step.
            for length in 0.5 ** np.arange(60):
                intervals = self.intervals(point + length * step)
                if self.value(intervals) >= to_beat:
                    break
            else:
                return point, iteration, False
            point = point + length * step
        return point, max_iter, False

    def is_separated(self) -> bool:
        """Whether some direction widens a row's interval and narrows none.

        That is a linear programme with a constraint for each finite bound. Few of them bind, so
        they are added as they are found violated.
        """
        widening = np.vstack(
            [
                sign * np.hstack([np.tile(self.basis[threshold], (len(X), 1)), -X])
                for k, X, _ in self.blocks
                for sign, threshold in [(-1, k - 1), (1, k)]
                if 0 <= threshold < len(self.basis)
            ]
        )
        cost, active = -widening.mean(axis=0), np.zeros(len(widening), dtype=bool)
        while True:
            direction = optimize.linprog(
                cost, A_ub=-widening[active], b_ub=np.zeros(active.sum()), bounds=(-1, 1)
            ).x
            gains = widening @ direction
            violated = np.flatnonzero((gains < -_SLACK) & ~active)
            if not len(violated):
                return bool(gains.max() > 1000 * _SLACK)
            active[violated[np.argsort(gains[violated])[:100]]] = True
