"""The latent distributions of a cumulative link model, accurate far into both tails."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ordmap_fast.extras import needs_extra

with needs_extra("sklearn"):
    from scipy import special

Floats = NDArray[np.float64]
Curve = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Link:
    """A distribution F with density f. `log_sf` is ln(1 - F), and `slope` is f' / f."""

    log_cdf: Curve
    log_sf: Curve
    log_pdf: Curve
    slope: Curve
    quantile: Curve

    def mirrored(self) -> "Link":
        """The distribution of -Z."""
        return Link(
            log_cdf=lambda z: self.log_sf(-z),
            log_sf=lambda z: self.log_cdf(-z),
            log_pdf=lambda z: self.log_pdf(-z),
            slope=lambda z: -self.slope(-z),
            quantile=lambda p: -self.quantile(1 - p),
        )

    @np.errstate(all="ignore")
    def log_mass(self, lower: Floats, upper: Floats) -> Floats:
        """ln(F(upper) - F(lower)), from the nearer tail. NaN where the bounds cross."""
        right, left = np.nonzero(lower > 0), np.nonzero(~(lower > 0))
        near, far = np.empty_like(lower), np.empty_like(lower)
        near[right], far[right] = self.log_sf(lower[right]), self.log_sf(upper[right])
        near[left], far[left] = self.log_cdf(upper[left]), self.log_cdf(lower[left])
        return np.where(near == far, -np.inf, near + np.log(-np.expm1(far - near)))

    @np.errstate(all="ignore")
    def density_ratios(self, z: Floats, log_mass: Floats) -> tuple[Floats, Floats]:
        """f(z) / mass and f'(z) / mass, for bounds that are all finite or all infinite."""
        if np.isinf(z[0]):
            return np.zeros_like(z), np.zeros_like(z)
        ratio = np.exp(self.log_pdf(z) - log_mass)
        return ratio, np.where(ratio > 0, ratio * self.slope(z), 0)


_CLOGLOG = Link(
    # Below -40, 1 - exp(-exp(z)) is exp(z) to the last digit, and would soon underflow.
    log_cdf=lambda z: np.where(z < -40, z, np.log(-np.expm1(-np.exp(z)))),
    log_sf=lambda z: -np.exp(z),
    log_pdf=lambda z: z - np.exp(z),
    slope=lambda z: -np.expm1(z),
    quantile=lambda p: np.log(-np.log1p(-p)),
)

LINKS = {
    "logit": Link(
        log_cdf=special.log_expit,
        log_sf=lambda z: special.log_expit(-z),
        log_pdf=lambda z: -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z))),
        slope=lambda z: -np.tanh(z / 2),
        quantile=special.logit,
    ),
    "probit": Link(
        log_cdf=special.log_ndtr,
        log_sf=lambda z: special.log_ndtr(-z),
        log_pdf=lambda z: -(z**2 + np.log(2 * np.pi)) / 2,
        slope=lambda z: -z,
        quantile=special.ndtri,
    ),
    "loglog": _CLOGLOG.mirrored(),
    "cloglog": _CLOGLOG,
    "cauchit": Link(
        log_cdf=lambda z: np.log(np.arctan2(1, -z) / np.pi),
        log_sf=lambda z: np.log(np.arctan2(1, z) / np.pi),
        log_pdf=lambda z: -np.log(np.pi * (1 + z**2)),
        slope=lambda z: -2 * z / (1 + z**2),
        quantile=lambda p: np.tan(np.pi * (p - 0.5)),
    ),
}
