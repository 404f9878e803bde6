"""The learned pass, which corrects a draft. csrc/restoration/refine.h describes it."""

import math

import numpy as np

from natim._kernels.restoration import BAND, CELL, RIM, Refiner
from natim._restoration import tuning
from natim._restoration.adaptive import network
from natim._restoration.adaptive.passes import Noisy
from natim._util import parallel
from natim._util.arrays import Array

_FAR = 1e6  # from every value of an image whose span is one
# The most pixels in one call, which takes about a second and cannot be interrupted.
_LONGEST_RUN = 2**24
# The kernel's scratch is as large as 2,000 rows, so a wide image with fewer than this is turned.
_FEW_ROWS = 256


def refine(noisy: Noisy, draft: Array, threads: int) -> Array:
    """The corrected draft, in single precision unless the noise is too weak for that."""
    if draft.shape[0] < _FEW_ROWS <= draft.shape[1]:
        return np.ascontiguousarray(refine(noisy.transposed(), draft.T, threads).T)
    refiner = prepare(noisy, draft)
    weights, biases = network.for_noise(noisy.bands, refiner.dtype)
    out = np.empty(refiner.shape, refiner.dtype)
    # Each run repeats the rows round its ends, so there are as few runs as will do.
    runs = threads * math.ceil(out.size / threads / _LONGEST_RUN)
    parts = parallel.blocks(len(out), 1, limit=math.ceil(len(out) / runs) + BAND - 1, group=BAND)
    parallel.run(lambda at: refiner.rows(weights, biases, out, at.start, at.stop), parts, threads)
    out = out[: draft.shape[0], : draft.shape[1]]
    # The network's slight bias would add up in the total flux.
    out -= np.einsum("ij->i", out - draft).sum(dtype=float) / out.size
    return out


def prepare(noisy: Noisy, draft: Array) -> Refiner:
    """The kernel's view of an image and its draft."""
    variance = float(np.mean(noisy.bands))
    dtype = np.dtype(np.float32) if variance > tuning.SINGLE_PRECISION_NOISE**2 else draft.dtype
    # Its square must not underflow.
    least = np.finfo(dtype).tiny ** 0.25
    deviation = np.full([math.ceil(n / CELL) for n in draft.shape], math.sqrt(variance), dtype)
    if noisy.variance_map is not None:
        deviation *= np.sqrt(noisy.variance_map)
    np.maximum(deviation, least, out=deviation)
    return Refiner(_framed(noisy.image, 0, deviation), _framed(draft, _FAR, deviation), deviation)


def _framed(image: Array, rim: float, cells: Array) -> Array:
    """`image` mirrored out to whole `cells`, in their type, within a rim of this value."""
    framed = np.empty([CELL * count + 2 * RIM for count in cells.shape], cells.dtype)
    framed[:RIM] = framed[-RIM:] = framed[:, :RIM] = framed[:, -RIM:] = rim
    inside, (height, width) = framed[RIM:-RIM, RIM:-RIM], image.shape
    inside[:height, :width] = image
    for lines, count in (inside[:, :width], height), (inside.T, width):
        lines[count:] = lines[count - 1 :: -1][: len(lines) - count]
    return framed
