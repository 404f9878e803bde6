"""From stacks of pixels to coefficients whose squares estimate the power spectrum."""

import functools
import math
from typing import Any

import numpy as np

from natim import _fft
from natim._arrays import Array, contiguous, working_dtype
from natim._cache import cached
from natim._kernels import taper
from natim._spectra.rings import Shape, Spacing, over_rows
from natim._spectra.windows import Window, WindowName, make_window


def _buffer(like: Array) -> Array:
    """Room for a stack. Rows a power of two apart would evict each other in a column transform."""
    dtype, width = working_dtype(like.dtype), like.shape[-1]
    padding = 64 // dtype.itemsize if width * dtype.itemsize % 1024 == 0 else 0
    return np.empty((*like.shape[:-1], width + padding), dtype)[..., :width]


def _rows(stack: Array) -> tuple[int, int]:
    return math.prod(stack.shape[1:-1]), stack.shape[-1]


def centred(stack: Array, threads: int, window: Window | None = None) -> tuple[Array, Array]:
    """A copy with the mean taken out and the window applied, and the means."""
    out = _buffer(stack)
    if window is None:
        window = make_window(None, stack.shape[1:], out.dtype, 1.0)
    if not (stack.dtype == out.dtype and stack.flags.c_contiguous and stack.flags.aligned):
        source, stack = stack, out
        planes = (stack.shape[1], math.prod(stack.shape[2:]))
        over_rows(lambda part: np.copyto(out[:, part], source[:, part]), *planes, threads)
    rows, width = _rows(stack)
    first = stack[(slice(None), *[0] * (stack.ndim - 1))].astype(np.float64)
    parts = over_rows(functools.partial(taper.excess, stack), rows, width, threads)
    excess = functools.reduce(np.add, parts) / (rows * width)
    job = functools.partial(taper.taper, stack, out, first, excess, window.down, window.along)
    over_rows(job, rows, width, threads)
    return out, first + excess


def unitary_window(name: WindowName, shape: Shape, dtype: np.dtype[Any]) -> Window:
    return make_window(name, shape, working_dtype(dtype), math.prod(shape) ** -0.5)


def fourier(stack: Array, name: WindowName, threads: int) -> Array:
    """The unitary real FFT under a window. The mean stays at the zero frequency alone."""
    shape = stack.shape[1:]
    window = unitary_window(name, shape, stack.dtype)
    tapered, mean = centred(stack, threads, window)
    spectra = _fft.rfft(tapered, threads, ndim=len(shape))
    if name is not None:
        spectra[(slice(None), *window.low)] *= window.low_gain
    spectra[(slice(None), *[0] * len(shape))] = mean * math.sqrt(math.prod(shape))
    return spectra


def cosines(stack: Array, threads: int) -> Array:
    """The DCT, which sees the image mirrored at its edges: no jump leaks, but a kink does."""
    return _fft.dct(centred(stack, threads)[0], threads, ndim=stack.ndim - 1, overwrite=True)


def interior_window(shape: Shape, dtype: np.dtype[Any]) -> Window:
    return make_window(("interior",), shape, working_dtype(dtype), 1.0)


def steep_cosines(stack: Array, spacing: Spacing, threads: int) -> Array:
    """The same for spectra so steep that the kink shows.

    The Laplacian flattens them, so that a slight window is enough; its response is divided out.
    """
    out = _buffer(stack)
    shape, weights = stack.shape[1:], tuple((min(spacing) / d) ** 2 for d in spacing)
    window = interior_window(shape, out.dtype)
    source = contiguous(stack, out.dtype)
    job = functools.partial(taper.laplacian, source, out, weights, window.down, window.along)
    over_rows(job, *_rows(out), threads)
    out = _fft.dct(out, threads, ndim=len(shape), overwrite=True)
    response = _laplacian_response(shape, weights, out.dtype)
    over_rows(functools.partial(taper.divide, out, *response), *_rows(out), threads)
    out[(slice(None), *[0] * len(shape))] = 0
    return out


@cached
def _laplacian_response(shape: Shape, weights: Spacing, dtype: np.dtype[Any]) -> tuple[Array, ...]:
    *down, along = (
        4 * weight * np.sin(np.pi / (2 * n) * np.arange(n)) ** 2
        for n, weight in zip(shape, weights, strict=True)
    )
    return functools.reduce(np.add.outer, down).ravel().astype(dtype), along.astype(dtype)
