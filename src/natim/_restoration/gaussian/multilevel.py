"""A preconditioner for wide holes: a sum over scales of the splines that fit inside them.

It is an additive multilevel preconditioner of the BPX kind, on quadratic B-splines. Splines part
the scales poorly where the spectrum falls steeply, as it does under blur. There the finest scales
get the data's own covariance, with its large variances capped.
"""

import math
from collections.abc import Callable

import numpy as np

from natim._kernels.holes import project, prolong
from natim._restoration import tuning
from natim._restoration.gaussian.domain import SpectralDomain
from natim._util.arrays import Array, contiguous


def _all_children(inside: Array, periodic: bool) -> Array:
    """Which splines along the rows' axis lie wholly inside; the last two axes come back swapped."""
    side = inside.shape[-2]
    rows = inside.take(np.arange(-1, side + 2), -2, mode="wrap" if periodic else "clip")
    pairs = rows[..., :-1:2, :] & rows[..., 1::2, :]
    return (pairs[..., :-1, :] & pairs[..., 1:, :]).mT


class Multilevel:
    """A cheap stand-in for the inverse of the precision's block for the missing pixels.

    With `splines_only`, the capped covariance is not used however steep the spectrum is.
    """

    def __init__(
        self, domain: SpectralDomain, missing: Array, precision: Array, splines_only: bool
    ) -> None:
        self.missing, self.periodic = missing, domain.periodic
        grid, pixels = domain.frequencies, math.prod(domain.size)
        count = int(np.count_nonzero(missing))
        variance = pixels / domain.total(precision)  # of one pixel, given all the others
        self._finest, covered = _finest_scales(domain, precision, variance, splines_only)
        self._weights: list[Array] = []
        y, x = np.ones(len(grid.y2)), np.ones(len(grid.x2))
        inside, total = missing, count * variance
        while max(inside.shape[-2:]) > 2:
            inside = _all_children(_all_children(inside, domain.periodic), domain.periodic)
            splines = np.count_nonzero(inside)
            # A few small holes, such as where scratches cross, do not repay a level's cost.
            if splines <= (0 if self._weights else min(count // 50, 100)):
                break
            half = 2 ** len(self._weights) / 2
            y *= (2 * np.cos(half * np.sqrt(grid.y2, dtype=float)) ** 3) ** 2
            x *= (2 * np.cos(half * np.sqrt(grid.x2, dtype=float)) ** 3) ** 2
            weighted = x * grid.multiplicity
            energy = (np.einsum("ij,j->i", precision, weighted) * y).sum() / pixels
            before, variance = variance, max(variance, y.sum() * weighted.sum() / pixels / energy)
            total += splines * (variance - before)
            # A scale adds only the variance that the finer ones lack.
            share = max(0, 1 - max(before, covered) / variance)
            self._weights.append(
                contiguous(inside, domain.dtype) * domain.dtype.type(share / energy)
            )
        while self._weights and not self._weights[-1].any():
            self._weights.pop()
        # The missing pixels' total posterior variance, over that of the coarsest spline.
        self.effective_modes = total / variance

    def __call__(self, residual: Array) -> Array:
        correction = self._finest(residual)
        self._add_splines(residual, correction, 0)
        correction *= self.missing
        return correction

    def _add_splines(self, residual: Array, correction: Array, level: int) -> None:
        if level < len(self._weights):
            residual = project(residual, self.periodic)
            coarse = residual * self._weights[level]
            self._add_splines(residual, coarse, level + 1)
            prolong(coarse, correction, self.periodic)


def _finest_scales(
    domain: SpectralDomain, precision: Array, variance: float, splines_only: bool
) -> tuple[Callable[[Array], Array], float]:
    """Their part of the preconditioner, and the variance up to which they need no splines."""
    cap = variance * (
        tuning.COVARIANCE_CAP if domain.psf is None else tuning.BLURRED_COVARIANCE_CAP
    )
    capped = 1 / (precision + 1 / cap)
    is_steep = domain.total(capped) > tuning.STEEP_COVARIANCE * variance * math.prod(domain.size)
    if is_steep and not splines_only:
        return domain.filter(capped), tuning.COVERED_SHARE * cap
    return lambda residual: residual * variance, variance
