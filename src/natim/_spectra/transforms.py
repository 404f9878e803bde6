"""From stacks of pixels to coefficients whose squares estimate the power spectrum."""

import functools
import math
from typing import Any

import numpy as np

from natim import _fft
from natim._arrays import Array, contiguous, working_dtype
from natim._cache import cached
from natim._kernels import taper
from natim._parallel import blocks, run
from natim._spectra.rings import Shape, Spacing, over_rows
from natim._spectra.windows import INTERIOR, Window, WindowName, make_window, profile

_ZERO = (slice(None), 0, 0, 0)  # each spectrum's zero frequency
_STRIP_BYTES = 2**20  # stays in cache from the window to the end of its rows' FFTs


def _buffer(stack: Array, columns: int) -> Array:
    """Complex room for a stack. In a column FFT, rows a power of two apart evict each other."""
    dtype = np.dtype(np.complex64 if working_dtype(stack.dtype) == np.float32 else np.complex128)
    padding = 64 // dtype.itemsize if columns * dtype.itemsize % 1024 == 0 else 0
    return np.empty((*stack.shape[:-1], columns + padding), dtype)[..., :columns]


def rows_of(stack: Array) -> tuple[int, int]:
    return math.prod(stack.shape[1:-1]), stack.shape[-1]


def typical(rows: Array) -> Array:
    """A value to take from each image before its transform, so that an offset costs no digits.

    The median of three pixels is exact for a constant image, and is never a lone hot pixel.
    """
    down, along = (slice(n // 4, None, n // 4) for n in rows.shape[1:])
    three = rows[:, down, along].diagonal(0, 1, 2)[:, :3].astype(np.float64)
    three.sort()
    return three[:, 1].copy()


def _along_rows(
    stack: Array, out: Array, window: Window | None, threads: int
) -> tuple[Array, Array]:
    """Each row's real FFT under a window, or else its DCT, less an offset for each image.

    Returns the offsets and, with a window, the sums of the images less them.
    """
    dtype, (height, width) = working_dtype(stack.dtype), rows_of(stack)
    rows = stack.reshape(len(stack), height, width)
    offset = typical(rows)
    ready = rows.dtype == dtype and rows.flags.aligned and rows.strides[-1] == dtype.itemsize
    turns = None if window else _turns(width, dtype)

    def job(part: slice) -> Array:
        strip = rows[:, part] if ready else contiguous(rows[:, part], dtype)
        pairs = np.empty((len(strip), (strip.shape[1] + 1) // 2, width), out.dtype)
        gains = (window.down[part], window.along) if window else (None, None)
        total = taper.pair(strip, pairs, offset, *gains)
        taper.part(_fft.along("fft", pairs, None, -1), out, turns, part)
        return total

    strips = blocks(height, width * dtype.itemsize, _STRIP_BYTES, 8)
    return offset, functools.reduce(np.add, run(job, strips, threads))


def unitary_window(name: WindowName, shape: Shape, dtype: np.dtype[Any]) -> Window:
    return make_window(name, shape, working_dtype(dtype), math.prod(shape) ** -0.5)


def fourier(stack: Array, name: WindowName, threads: int) -> Array:
    """The unitary real FFT under a window. The mean stays at the zero frequency alone."""
    shape, size = stack.shape[1:], stack[0].size
    window = unitary_window(name, shape, stack.dtype)
    spectra = _buffer(stack, shape[-1] // 2 + 1)
    offset, total = _along_rows(stack, spectra, window, threads)
    # The rest of the mean is known only now, and has the window's own spectrum.
    excess, touched = total / size, spectra[..., : len(window.along_spectrum)]
    job = functools.partial(taper.subtract, touched, excess, window.down, window.along_spectrum)
    over_rows(job, *rows_of(touched), threads)
    for axis in range(1, len(shape)):
        spectra = _fft.along("fft", spectra, None, axis, threads)
    if name is not None:
        spectra[window.low] *= window.low_gain
    spectra[_ZERO[: stack.ndim]] = (offset + excess) * math.sqrt(size)
    return spectra


@cached
def _turns(length: int, dtype: np.dtype[Any]) -> Array:
    angle = np.pi / (2 * length) * np.arange(length // 2 + 1)
    return (np.array([np.cos(angle), np.sin(angle)]) / math.sqrt(2 * length)).astype(dtype)


def cosines(stack: Array, threads: int) -> Array:
    """The orthonormal DCT, with 0 for the mean.

    It sees the image mirrored at its edges: no jump leaks, but a kink does.
    """
    dtype, width = working_dtype(stack.dtype), stack.shape[-1]
    out = _buffer(stack, (width + 1) // 2)
    _along_rows(stack, out, None, threads)
    for axis in range(1, stack.ndim - 1):
        out, length = _fft.along("fft", out, None, axis, threads), stack.shape[axis]
        job = functools.partial(taper.turn, out.swapaxes(axis, -2), _turns(length, dtype))
        over_rows(job, length // 2 + 1, stack[0].size // length, threads)
    out = out.view(dtype)[..., :width]
    out[_ZERO[: stack.ndim]] = 0
    return out


def interior_window(shape: Shape, dtype: np.dtype[Any]) -> Window:
    return make_window(INTERIOR, shape, working_dtype(dtype), 1.0)


def steep_cosines(stack: Array, spacing: Spacing, threads: int) -> Array:
    """The same for spectra so steep that the kink shows.

    The Laplacian flattens them, so that a slight window is enough; its response is divided out.
    """
    out = np.empty(stack.shape, working_dtype(stack.dtype))
    shape, weights = stack.shape[1:], tuple((min(spacing) / d) ** 2 for d in spacing)
    window = interior_window(shape, out.dtype)
    arguments = (contiguous(stack, out.dtype), out, weights, window.down, window.along)
    over_rows(functools.partial(taper.laplacian, *arguments), *rows_of(out), threads)
    del arguments
    out = cosines(out, threads)
    response = _laplacian_response(shape, weights, out.dtype)
    over_rows(functools.partial(taper.divide, out, *response), *rows_of(out), threads)
    out[_ZERO[: stack.ndim]] = 0
    return out


@cached
def _laplacian_response(
    shape: Shape, weights: Spacing, dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    """For rows and for columns: the Laplacian's terms, and the window's gains.

    The slowest cosines are strongest at the edges, so the window takes more from them.
    """
    terms, gains = [], []
    for n, weight in zip(shape, weights, strict=True):
        k, squares = np.arange(n), profile(INTERIOR, n) ** 2
        terms.append(4 * weight * np.sin(np.pi / (2 * n) * k) ** 2)
        ripple = (np.fft.fft(squares / squares.sum()) * np.exp(-1j * np.pi / n * k)).real
        gains.append(np.sqrt(1 + ripple * (k > 0)))
    down = functools.reduce(np.add.outer, terms[:-1]), functools.reduce(np.outer, gains[:-1])
    return np.array(down, dtype), np.array([terms[-1], gains[-1]], dtype)
