"""Every FFT and DCT goes through here to scipy.fft, so that a user's backend applies.

Transforms act on the last `ndim` axes. Forward DFTs are unscaled unless `norm` says otherwise;
DCTs are orthonormal. `overwrite` lets a transform work in place in its argument.
"""

import scipy.fft

from natim._arrays import Array


def _last(ndim: int) -> tuple[int, ...]:
    return tuple(range(-ndim, 0))


def rfft(x: Array, threads: int = 1, *, ndim: int = 2, norm: str = "backward") -> Array:
    return scipy.fft.rfftn(x, axes=_last(ndim), norm=norm, workers=threads)


def irfft(spectrum: Array, width: int, threads: int = 1, *, norm: str = "backward") -> Array:
    """The inverse of a 2-D `rfft`. Destroys `spectrum`, which spares irfft2's copy of it."""
    columns = scipy.fft.ifft(spectrum, axis=-2, norm=norm, overwrite_x=True, workers=threads)
    return scipy.fft.irfft(columns, width, norm=norm, overwrite_x=True, workers=threads)


def along(name: str, x: Array, length: int | None, axis: int, threads: int = 1) -> Array:
    """One of "fft", "ifft", "rfft" and "irfft" along one axis. The complex ones destroy `x`."""
    transform = getattr(scipy.fft, name)
    return transform(x, length, axis, overwrite_x=name != "rfft", workers=threads)


def dct(x: Array, threads: int = 1, *, ndim: int = 2, overwrite: bool = False) -> Array:
    return scipy.fft.dctn(x, axes=_last(ndim), norm="ortho", overwrite_x=overwrite, workers=threads)


def idct(x: Array, threads: int = 1, *, ndim: int = 2, overwrite: bool = False) -> Array:
    axes = _last(ndim)
    return scipy.fft.idctn(x, axes=axes, norm="ortho", overwrite_x=overwrite, workers=threads)


def fast_length(length: int) -> int:
    return int(scipy.fft.next_fast_len(length, real=True))
