"""Ring spectra of images with holes.

Holes are filled smoothly, so that their rims leak little. The fill lacks fine detail. How much
is found by cutting the same holes in a stand-in: a whole random image with the same spectrum.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from natim._kernels import spectra as kernels
from natim._spectra import tuning
from natim._spectra.lines import dot
from natim._spectra.options import Binning, Shape
from natim._spectra.rings import expand, make_rings, ring_means
from natim._spectra.scaling import per_image
from natim._spectra.transforms import cosines, inverse_cosines
from natim._util.arrays import Array


def fill(stack: Array, valid: Array) -> Array:
    """Interpolate the holes in place, from coarse to fine, close to Laplace's equation.

    Both arrays are contiguous stacks of one shape, and every image has a valid pixel.
    """
    if not valid.all():
        kernels.refine(fill(*kernels.coarsen(stack, valid)), stack, valid, tuning.FILL_SWEEPS)
    return stack


@dataclass(frozen=True, eq=False)
class Holes:
    """The holes of a stack, and how to fill them in it and in its stand-ins.

    Where neighbours are unlike, a smooth fill would blow the noise on a rim up into a large blob,
    so the fill is drawn towards the mean.
    """

    valid: Array
    smoothness: Array  # (count,) from 0 for the mean to 1 for the smooth fill

    @classmethod
    def of(cls, stack: Array, valid: Array) -> "Holes":
        correlation = _neighbour_correlation(stack, valid)
        return cls(valid, np.interp(correlation, tuning.SMOOTH_FILL_CORRELATION, (0.0, 1.0)))

    def fill(self, stack: Array) -> Array:
        """Fill a contiguous stack in place."""
        fill(stack, self.valid)
        rough = np.flatnonzero(self.smoothness < 1)
        if len(rough):
            part = slice(None) if len(rough) == len(stack) else rough
            pixels, use, axes = stack[part], self.valid[part], tuple(range(1, stack.ndim))
            mean = (pixels * use).sum(axes, dtype=float) / np.count_nonzero(use, axes)
            pull = per_image(mean.astype(stack.dtype), stack) - pixels
            pull *= ~use
            pull *= per_image(1 - self.smoothness[part], stack)
            stack[part] += pull
        return stack

    def correction(self, filled: Array, measure: Callable[[Array], Array], threads: int) -> Array:
        """The factors (count, bins) that undo the fill's effect on `measure`. Destroys `filled`."""
        stand_in = self.stand_in(filled, threads)
        whole = measure(stand_in)
        return _ratio(whole, measure(self.fill(stand_in)))

    def stand_in(self, filled: Array, threads: int) -> Array:
        """Whole random images which, once cut and filled, have the rings of `filled`.

        It destroys `filled`.
        """
        shape, coefficients = filled.shape[1:], cosines(filled, threads)
        rings = make_rings(Binning(shape, (1.0,) * len(shape), corners=True), True)
        seen = ring_means(rings, np.square(coefficients), "dct", threads)
        coefficients *= random_signs(shape, np.random.default_rng(0))  # so that results repeat
        trial = cosines(self.fill(inverse_cosines(coefficients.copy(), threads)), threads)
        got = ring_means(rings, np.square(trial, out=trial), "dct", threads)
        del trial
        coefficients *= expand(
            rings, np.sqrt(_ratio(seen, got)).astype(coefficients.dtype), "dct", 1
        )
        return inverse_cosines(coefficients, threads)


def _neighbour_correlation(stack: Array, valid: Array) -> Array:
    """The correlation of valid neighbours, on a sample of rows; 1 where that tells nothing."""
    count, width = len(stack), stack.shape[-1]
    sample = slice(None, None, stack[0].size // tuning.CORRELATION_SAMPLE | 1)
    rows, use = (a.reshape(count, -1, width)[:, sample] for a in (stack, valid))
    both = (use[..., 1:] & use[..., :-1]).reshape(count, -1)
    left, right = (
        np.where(both, a.reshape(count, -1), np.float64(0)) for a in (rows[..., :-1], rows[..., 1:])
    )
    total, gap = left + right, left - right
    total -= total.sum(1, keepdims=True) / np.maximum(both.sum(1, keepdims=True), 1)
    total *= both
    same, different = dot(total, total), dot(gap, gap)
    return _ratio(same - different, same + different)


def random_signs(shape: Shape, rng: "np.random.Generator") -> Array:
    """±1, in int8."""
    size = math.prod(shape)
    bits = np.frombuffer(rng.bytes(size // 8 + 1), np.uint8)
    return (2 * np.unpackbits(bits, count=size).view(np.int8) - 1).reshape(shape)


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.ones_like(above), where=below > 0)
