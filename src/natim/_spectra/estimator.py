"""The ring spectrum that a slope is fitted to."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from natim._arrays import Array, Images
from natim._cache import cached
from natim._spectra import holes, lines, transforms
from natim._spectra.rings import Rings, Shape, Spacing, make_rings, ring_count, ring_width
from natim._spectra.spectrum import USE_VALID, require_in_range
from natim._spectra.windows import WindowName

Band: TypeAlias = tuple[float | None, float | None]

FIRST_RING = 4  # lower rings have few members, and take the most of any leak
MIN_RINGS = 3
BLEND = (3.3, 3.8)  # over these slopes the plain DCT gives way to that of the Laplacian


@dataclass(frozen=True, eq=False)
class Plan:
    fit: lines.Design
    pilots: tuple[lines.Design, ...]  # whose steepest slope picks the transform
    frequency: Array
    count: Array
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
    return Plan(
        fit, tuple(others), rings.frequency[chosen], rings.count[chosen], inflation, corners
    )


class Estimator:
    """Measures one block of images. Stand-ins for them get the same choice of transform."""

    def __init__(
        self, images: Images, part: slice, plan: Plan, rings: Rings, window: WindowName,
        spacing: Spacing, threads: int,
    ) -> None:  # fmt: skip
        self.images, self.part, self.plan, self.rings = images, part, plan, rings
        self.window, self.spacing, self.threads = window, spacing, threads
        self.steep = np.zeros(part.stop - part.start)  # the Laplacian's share, from 0 to 1
        self.checked = False

    def power(self) -> Array:
        return holes.estimate(self.images, self.part, self._measure, self.threads)

    def inflation(self) -> Array:
        """How many times the variance of a slope exceeds that from independent coefficients."""
        images, factor = self.images, np.full(len(self.steep), self.plan.inflation)
        if self.steep.any():
            factor += self.steep * (
                transforms.interior_window(images.shape, images.dtype).inflation - 1
            )
        if images.valid is not None:
            used = [np.count_nonzero(valid) for valid in images.valid[self.part]]
            factor *= images.pixels / np.array(used)
        return factor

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
        power = power[:, band]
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
        require_in_range(images, variance, self.part, images.dtype)
        if not above_rounding.all():
            index = start + int(np.argmin(above_rounding))
            pixels = (
                images.raw[index]
                if images.valid is None
                else images.raw[index][images.valid[index]]
            )
            problem = (
                "is constant, so it has no spectral slope"
                if pixels.min() == pixels.max()
                else f"has rings with no power above the rounding of {images.dtype}, as a pure "
                "pattern or a sharply filtered image has: choose a band without them"
            )
            images.require(above_rounding, problem, start)

    def _choose(self, power: Array) -> None:
        if self.window == "auto":
            logs = np.log(np.maximum(power, np.finfo(float).tiny))
            for pilot in self.plan.pilots:
                slope = lines.dot(logs[:, pilot.rings], pilot.weights)
                self.steep = np.maximum(self.steep, np.interp(slope, BLEND, (0.0, 1.0)))
