"""Every FFT and DCT goes through here to scipy.fft, so that a user's backend applies.

Transforms act on the last `ndim` axes. Forward DFTs are unscaled unless `norm` says otherwise;
DCTs are orthonormal. `overwrite` lets a transform work in place in its argument.
"""

import math

import numpy as np
import scipy.fft

from natim._arrays import Array
from natim._cache import cached
from natim._kernels import pack

_SMALL_FACTORS = math.factorial(100)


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


def in_place(name: str, x: Array, axis: int, threads: int = 1, *, norm: str = "backward") -> None:
    """ "fft" or "ifft" along one axis of `x`, which may be a view."""
    result = getattr(scipy.fft, name)(x, None, axis, norm, True, threads)
    if not np.may_share_memory(result, x):  # another backend may not overwrite
        x[...] = result


def irfft_rows(spectra: Array, out: Array) -> Array:
    """The inverse real FFT of each row of a stack, straight into the contiguous planes of `out`.

    Rows of `spectra` may stop short of Nyquist; the rest counts as zero.
    """
    width = out.shape[-1]
    if width % 2 == 0:
        pack.rows(spectra, _twiddles(width, out.dtype), out)
        in_place("ifft", out.view(spectra.dtype), -1, norm="forward")
    elif math.gcd(width, _SMALL_FACTORS) * 100 < width:
        _irfft_pairs(spectra, out)
    else:
        out[...] = scipy.fft.irfft(spectra, width, workers=1)
    return out


def _irfft_pairs(spectra: Array, out: Array) -> None:
    """With a large prime factor a real FFT costs as much as a complex one, which does two rows."""
    (count, rows, known), width = spectra.shape, out.shape[-1]
    both = np.zeros((count, (rows + 1) // 2, width), spectra.dtype)
    ahead, behind = both[..., :known], both[..., : width - known : -1]
    np.multiply(spectra[:, 1::2], 1j, out=ahead[:, : rows // 2])
    np.subtract(spectra[:, ::2, 1:], ahead[..., 1:], out=behind)
    np.conjugate(behind, out=behind)
    ahead[..., 1:] += spectra[:, ::2, 1:]
    both[..., 0].real = spectra[:, ::2, 0].real
    in_place("ifft", both, -1)
    out[:, ::2], out[:, 1::2] = both.real, both.imag[:, : rows // 2]


@cached
def _twiddles(width: int, dtype: np.dtype[np.floating]) -> Array:
    """Z[k] = a[k] X[k] + b[k] conj X[width/2 − k], as factors of each real and of its partner."""
    turns = 1j * np.exp(2j * np.pi / width * np.arange(width // 2))
    a, b = (1 + turns) / width, (1 - turns) / width
    table = np.array([(a.real, a.real), (-a.imag, a.imag), (b.imag, b.imag), (b.real, -b.real)])
    # As in irfft, the imaginary parts at zero and at Nyquist do not count.
    table[range(4), (1, 0, 0, 1), 0] = 0
    return np.ascontiguousarray(table.swapaxes(1, 2), dtype)


def dct(x: Array, threads: int = 1, *, ndim: int = 2, overwrite: bool = False) -> Array:
    return scipy.fft.dctn(x, axes=_last(ndim), norm="ortho", overwrite_x=overwrite, workers=threads)


def idct(x: Array, threads: int = 1, *, ndim: int = 2, overwrite: bool = False) -> Array:
    axes = _last(ndim)
    return scipy.fft.idctn(x, axes=axes, norm="ortho", overwrite_x=overwrite, workers=threads)


def fast_length(length: int) -> int:
    return int(scipy.fft.next_fast_len(length, real=True))
