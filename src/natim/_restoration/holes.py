"""The most probable values of missing data, given a stationary Gaussian model of all of it.

With Q the data's precision, the missing part solves Q_mm z_m = −Q_mo z_o. Once the data are
whole, one Wiener filter gives the posterior mean, whatever the blur and the noise.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from natim._arrays import Array
from natim._restoration.frame import Frame
from natim._restoration.multilevel import multilevel

MAX_STEPS = 400


def dot(a: Array, b: Array) -> float:
    """Summed in double from row to row, and without a BLAS's threads."""
    return float(np.einsum("...i,...i", a, b).sum(dtype=float))


class Holes:
    def __init__(self, frame: Frame, missing: Array, variance: Array) -> None:
        self.frame, self.missing, self.precision = frame, missing, 1 / variance
        self.count = int(np.count_nonzero(missing))

    @functools.cached_property
    def precondition(self) -> Callable[[Array], Array]:
        return multilevel(self.frame, self.missing, self.precision)

    def apply(self, images: Array) -> Array:
        """Q times `images`, at the missing pixels, and zero elsewhere."""
        product = self.frame.filter(images, self.precision)
        product *= self.missing
        return product

    def fill(self, images: Array, tolerance: float, steps: int = MAX_STEPS) -> Array:
        """Improve the missing pixels of a stack in place, by conjugate gradients.

        `tolerance` bounds the squared error, in posterior variances per missing pixel.
        """
        goal, gains = tolerance * self.count * len(images), []
        for direction, length, fit in self.descent(self.apply(images)):
            images -= direction * length
            # What the later steps gain adds up to the error that an earlier one left.
            gains.append(length * fit)
            if len(gains) >= steps or sum(gains[-(2 + len(gains) // 4) :]) <= goal:
                break
        return images

    def descent(self, residual: Array) -> Iterator[tuple[Array, Any, float]]:
        """Each step's direction, its length, and the residual's norm. Destroys `residual`."""
        direction = self.precondition(residual)
        fit = dot(residual, direction)
        while fit > 0:
            product = self.apply(direction)
            curvature = dot(direction, product)
            if not curvature > 0:
                return
            yield direction, fit / curvature, fit
            product *= fit / curvature
            residual -= product
            product = self.precondition(residual)
            before, fit = fit, dot(residual, product)
            direction *= fit / before
            direction += product
