"""Ring spectra of images with holes.

Holes are filled smoothly, so that their rims leak little. The fill lacks fine detail. How much
is found by cutting the same holes in a stand-in: a whole random image with the same spectrum.
"""

import math
from collections.abc import Callable

import numpy as np

from natim import _fft
from natim._arrays import Array, Images, contiguous, working_dtype
from natim._kernels import fill as kernel
from natim._parallel import blocks
from natim._spectra.rings import Shape, make_rings
from natim._spectra.transforms import cosines

SWEEPS = 8
ROUNDS = 1  # corrections of the stand-in's spectrum


def estimate(images: Images, part: slice, measure: Callable[[Array], Array], threads: int) -> Array:
    """What `measure`, which gives ring powers, would find if some images had no holes.

    Its first call is on the images themselves.
    """
    if images.valid is None or images.valid[part].all():
        return measure(images.raw[part])
    valid = contiguous(images.valid[part], bool)
    stack = _filled_copy(images.raw[part], valid)
    power = measure(stack)
    stack = cosines(stack, threads)
    stack = _stand_in(stack, valid, threads)
    return power * _ratio(measure(stack), measure(fill(stack, valid)))


def fill(stack: Array, valid: Array) -> Array:
    """Interpolate the holes in place, from coarse to fine, close to Laplace's equation."""
    if not valid.all():
        kernel.refine(fill(*kernel.coarsen(stack, valid)), stack, valid, SWEEPS)
    return stack


def _filled_copy(stack: Array, valid: Array) -> Array:
    """Filled, less one valid pixel's value: that keeps a constant image exactly constant."""
    out = stack.astype(working_dtype(stack.dtype), order="C")
    flat = out.reshape(len(out), -1)
    flat -= np.take_along_axis(flat, valid.reshape(flat.shape).argmax(1, keepdims=True), 1)
    return fill(out, valid)


def _stand_in(coefficients: Array, valid: Array, threads: int) -> Array:
    """Random images which, once cut and filled, have the rings of these DCTs. Destroys them."""
    shape, ndim = valid.shape[1:], valid.ndim - 1
    rings = make_rings(shape, (1.0,) * ndim, "cosines", True)
    table = rings.index.reshape(*shape[:-2], -1, shape[-1] // 2 + 1)
    cells = [(np.arange(n) + 1) // 2 for n in shape]
    seen = rings.sums(coefficients, "dct", threads)
    coefficients *= _signs(shape)
    for _ in range(ROUNDS):
        trial = fill(_fft.idct(coefficients, threads, ndim=ndim), valid)
        trial = rings.sums(cosines(trial, threads), "dct", threads)
        gain = np.sqrt(_ratio(seen, trial))
        gain[:, -1] = 0  # the mean
        for rows in blocks(shape[0], valid[0, 0].size):
            slots = table[cells[0][rows]]
            for axis in range(1, ndim):
                slots = slots.take(cells[axis], axis)
            coefficients[:, rows] *= gain.take(slots, axis=1)
    return _fft.idct(coefficients, threads, ndim=ndim, overwrite=True)


def _signs(shape: Shape) -> Array:
    """The same random signs in every call, so that results repeat."""
    size = math.prod(shape)
    bits = np.frombuffer(np.random.default_rng(0).bytes(size // 8 + 1), np.uint8)
    return (2 * np.unpackbits(bits, count=size).view(np.int8) - 1).reshape(shape)


def _ratio(above: Array, below: Array) -> Array:
    return np.divide(above, below, out=np.ones_like(above), where=below > 0)
