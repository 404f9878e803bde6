"""The ring spectrum that a slope is fitted to."""

import functools
import sys
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from natim._arrays import Array, Images
from natim._cache import cached
from natim._spectra import holes, lines, transforms
from natim._spectra.checks import USE_VALID, require_in_range, span
from natim._spectra.rings import Rings, Shape, Spacing, make_rings, ring_count, ring_width
from natim._spectra.windows import WindowName

Band: TypeAlias = tuple[float | None, float | None]

FIRST_RING = 4  # lower rings have few members, and take the most of any leak
MIN_RINGS = 3
BLEND = (3.3, 3.8)  # over these slopes the plain DCT gives way to that of the Laplacian

# A finite image blurs its spectrum. To first order, the DCT of a power law loses a share
# loss(β) / (f L) of each ring, where L is the harmonic mean of the sides. These are exact
# expectations, for images and for volumes, which tests/test_spectral_slope.py works out again.
LOSS_BETA = np.arange(9) / 2
LOSS = {
    2: np.array([0, 0.19, 0.29, 0.34, 0.34, 0.30, 0.20, 0, 0]),
    3: np.array([0, 0.27, 0.46, 0.57, 0.65, 0.69, 0.68, 0.63, 0.53]),
}


@dataclass(frozen=True, eq=False)
class Plan:
    fit: lines.Design
    pilots: tuple[lines.Design, ...]  # whose steepest slope picks the transform
    frequency: Array
    count: Array
    coarseness: Array  # 1 / (f L)
    inflation: float  # of variances, by the window
    corners: bool


def rings_for(shape: Shape, spacing: Spacing, window: WindowName, corners: bool) -> Rings:
    return make_rings(shape, spacing, "cosines" if window == "auto" else "quadrant", corners)


@cached
def plan(
    shape: Shape, spacing: Spacing, window: WindowName, band: Band, dtype: np.dtype[Any]
) -> Plan:
    width, last = ring_width(shape, spacing), ring_count(shape, spacing)
    first = min(FIRST_RING, max(1, last // 8))
    usual = ((first - 0.5) * width, (last + 0.5) * width)
    low, high = (default if end is None else end for end, default in zip(band, usual, strict=True))
    corners = high > usual[1] or low < width / 2
    rings = rings_for(shape, spacing, window, corners)
    inflation = (
        1.0 if window == "auto" else transforms.unitary_window(window, shape, dtype).inflation
    )
    # A window ties coefficients together along every axis; a ring extends along all but one.
    degrees = np.maximum(rings.count / inflation ** (1 - 1 / len(shape)), 1)

    def between(low: float, high: float) -> slice:
        start, stop = np.searchsorted(rings.frequency, [low * (1 - 1e-12), high * (1 + 1e-12)])
        return slice(int(start), int(stop))

    chosen = between(low, high)
    if chosen.stop - chosen.start < MIN_RINGS:
        raise ValueError(
            f"the band from {low:.4g} to {high:.4g} holds fewer than {MIN_RINGS} rings: they are "
            f"{width:.4g} apart, and Nyquist is {0.5 / max(spacing):.4g} cycles per unit of spacing"
        )
    # Noise can hide a steep fall from the whole band, but not from its lower part.
    parts = [(between(*usual), MIN_RINGS), (between(usual[0], usual[1] / 4), 4 * FIRST_RING)]
    pilots = [part for part, least in parts if part.stop - part.start >= least]
    fit, *others = (lines.design(rings.frequency, degrees, part) for part in [chosen, *pilots])
    frequency = rings.frequency[chosen]
    step = np.mean([1 / (n * d) for n, d in zip(shape, spacing, strict=True)])
    coarseness = np.minimum(step / frequency, 1)
    return Plan(fit, tuple(others), frequency, rings.count[chosen], coarseness, inflation, corners)


class Estimator:
    """Measures one block of images. Stand-ins for them get the same choice of transform."""

    def __init__(
        self, images: Images, part: slice, plan: Plan, rings: Rings, window: WindowName,
        spacing: Spacing, threads: int,
    ) -> None:  # fmt: skip
        self.images, self.part, self.plan, self.rings = images, part, plan, rings
        self.window, self.spacing, self.threads = window, spacing, threads
        self.steep = np.zeros(part.stop - part.start)  # the Laplacian's share, from 0 to 1
        self.regain: Array | float = 1.0
        self.checked = False

    def power(self) -> Array:
        return holes.estimate(self.images, self.part, self._measure, self.threads)

    def inflation(self) -> Array:
        """How many times fewer independent coefficients the windows leave."""
        factor = self.plan.inflation + 0 * self.steep
        if self.steep.any():
            window = transforms.interior_window(self.images.shape, self.images.dtype)
            factor += self.steep * (window.inflation - 1)
        return factor

    def share_valid(self) -> Array | float:
        if self.images.valid is None:
            return 1.0
        valid = self.images.valid[self.part]
        return np.count_nonzero(valid.reshape(len(valid), -1), axis=1) / self.images.pixels

    def _measure(self, stack: Array) -> Array:
        rings, threads, band = self.rings, self.threads, self.plan.fit.rings
        if self.window == "auto":
            sums = rings.sums(transforms.cosines(stack, threads), "dct", threads)
        else:
            sums = rings.sums(transforms.fourier(stack, self.window, threads), "complex", threads)
        power = rings.means(sums)
        if not self.checked:
            self._check(sums, power)
            self._choose(power)
            self.checked = True
        power = power[:, band] * self.regain
        if self.steep.any():
            some = slice(None) if self.steep.all() else self.steep > 0
            sums = rings.sums(
                transforms.steep_cosines(stack[some], self.spacing, threads), "dct", threads
            )
            other, share = rings.means(sums)[:, band], self.steep[some, None]
            # A plane has no Laplacian, and is all kink.
            other = np.where(other > 0, other, power[some])
            power[some] = power[some] ** (1 - share) * other**share
        return power

    def _check(self, sums: Array, power: Array) -> None:
        images, start = self.images, self.part.start
        images.require_finite(sums, USE_VALID, start)
        variance = sums[:, :-1].sum(axis=1) / images.pixels
        least = power[:, self.plan.fit.rings].min(axis=1)
        above_rounding = least > (2 * float(np.finfo(images.dtype).eps)) ** 2 * variance
        require_in_range(images, variance, start)
        if not above_rounding.all():
            problem = (
                "is constant, so it has no spectral slope"
                if span(images, start + int(np.argmin(above_rounding))) == 0
                else f"has rings with no power above the rounding of {images.dtype}, as a pure "
                "pattern or a sharply filtered image has: choose a band without them"
            )
            images.require(above_rounding, problem, start)

    def _choose(self, power: Array) -> None:
        if self.window == "auto" and self.plan.pilots:
            logs = np.log(np.maximum(power, sys.float_info.min))
            slopes = [lines.dot(logs[:, pilot.rings], pilot.weights) for pilot in self.plan.pilots]
            self.steep = np.interp(functools.reduce(np.maximum, slopes), BLEND, (0.0, 1.0))
            # The loss is in the lowest rings, so the last pilot knows it best.
            loss = np.interp(slopes[-1], LOSS_BETA, LOSS[len(self.images.shape)])
            self.regain = np.exp(loss[:, None] * self.plan.coarseness)
