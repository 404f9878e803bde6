"""The most probable values of missing data, given a stationary Gaussian model of all of it.

With Q the data's precision, the missing part solves Q_mm z_m = −Q_mo z_o. Once the data are
whole, one Wiener filter gives the posterior mean, whatever the blur and the noise.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from natim._restoration import tuning
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.margins import margin_preconditioner
from natim._restoration.gaussian.multilevel import Multilevel
from natim._spectra.holes import fill
from natim._util.arrays import Array


def _dot(a: Array, b: Array) -> float:
    """Summed in double from row to row, and without a BLAS's threads."""
    return float(np.einsum("...i,...i", a, b).sum(dtype=float))


class Step(NamedTuple):
    """One step of conjugate gradients."""

    direction: Array
    length: float
    rz: float  # the residual before it, times the preconditioned residual


class HoleSolver:
    """Preconditioned conjugate gradients (Hestenes and Stiefel's method) on the missing pixels.

    `missing` covers the whole domain, and `variance` is that of each of the data's coefficients.
    `splines_only` is as for `Multilevel`.
    """

    def __init__(
        self, domain: SpectralDomain, missing: Array, variance: Array, *, splines_only: bool = False
    ) -> None:
        self.domain, self.missing, precision = domain, missing, 1 / variance
        self.count = int(np.count_nonzero(missing))
        self._times_precision = domain.filter(precision)
        has_holes = domain.crop(missing).any()
        self._inner = Multilevel(domain, missing, precision, splines_only) if has_holes else None
        self._add_margins = margin_preconditioner(domain, precision) if domain.periodic else None

    def precondition(self, residual: Array) -> Array:
        correction = np.zeros_like(residual) if self._inner is None else self._inner(residual)
        if self._add_margins is not None:
            self._add_margins(residual, correction)
        return correction

    def apply(self, images: Array) -> Array:
        """Q times `images`, at the missing pixels, and zero elsewhere."""
        product = self._times_precision(images)
        product *= self.missing
        return product

    def solve(self, images: Array, tolerance: float) -> None:
        """As `improve`, but an answer that is not within the tolerance is an error."""
        if not self.improve(images, tolerance, tuning.MAX_STEPS):
            raise ValueError(
                f"the {self.count} missing pixels were not solved for in {tuning.MAX_STEPS} steps, "
                "because the image is too smooth for holes this wide: crop blank borders, bin the "
                "image down, or give a higher noise="
            )

    def improve(self, images: Array, tolerance: float, steps: int) -> bool:
        """Move the missing pixels of a stack towards their solution, in place.

        `tolerance` bounds the squared error, in posterior variances per missing pixel. Returns
        whether it was met within `steps`.
        """
        modes: float = self.count
        if self._inner is not None:
            # In a wide hole a few modes carry the error, and each of them must be found.
            modes = min(modes, tuning.MODE_ERROR * self._inner.effective_modes)
        goal, gains = tolerance * modes * images.size / self.missing.size, []
        for step in self.steps(self.apply(images), self.precondition):
            images -= step.direction * step.length
            # Each step lowers the squared error by length × rz, so the last few steps' sum is a
            # lower bound on the error that was left before them.
            gains.append(step.length * step.rz)
            if sum(gains[-(2 + len(gains) // 4) :]) <= goal:
                break
            if len(gains) == steps:
                return False
        return True

    def steps(self, residual: Array, precondition: Callable[[Array], Array]) -> Iterator[Step]:
        """The steps that take `residual` to zero. It is updated in place."""
        direction = precondition(residual)
        rz = _dot(residual, direction)
        while rz > 0:
            product = self.apply(direction)
            curvature = _dot(direction, product)
            if not curvature > 0:
                return
            product *= rz / curvature
            residual -= product
            del product
            yield Step(direction, rz / curvature, rz)
            product = precondition(residual)
            before, rz = rz, _dot(residual, product)
            direction *= rz / before
            direction += product
            del product


def first_guess(domain: SpectralDomain, images: Array, missing: Array) -> Array:
    """A stack at the domain's size, with its holes and margins filled smoothly."""
    inside = fill(images.astype(domain.dtype, order="C"), ~domain.crop(missing))
    if not domain.periodic:
        return inside
    (height, width), whole = domain.shape, np.empty(missing.shape, domain.dtype)
    domain.crop(whole)[...] = inside
    for view, side in ((whole[..., :width], height), (whole.mT, width)):
        gap = view.shape[1] - side
        ramp = (np.arange(1, gap + 1) / (gap + 1))[:, None]
        view[:, side:] = view[:, side - 1 : side] * (1 - ramp) + view[:, :1] * ramp
    return whole
