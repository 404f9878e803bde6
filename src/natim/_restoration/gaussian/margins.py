"""A preconditioner for an open domain's margins: the exact inverse on each of its two strips.

A strip goes right round the torus, so each frequency along it has a Toeplitz system of its own.
"""

from collections.abc import Callable

import numpy as np
import scipy

from natim._kernels.holes import solve_toeplitz
from natim._restoration.gaussian.domain import SpectralDomain, multiplicity
from natim._util.arrays import Array, contiguous
from natim._util.parallel import blocks

_BLOCK = 2**14  # coefficients


def _levinson(column: Array) -> tuple[Array, Array]:
    """The Levinson–Durbin recursion on Hermitian Toeplitz matrices, given as (count, depth).

    Returns each inverse's first column, over the square root of that column's first entry, and
    each matrix's log determinant.
    """
    predictor, error = np.zeros_like(column), column[:, 0].real * (1 + 1e-11)
    predictor[:, 0], log_det = 1, np.log(error)
    for n in range(1, column.shape[1]):
        reflection = np.einsum("ij,ij->i", predictor[:, :n], column[:, n:0:-1]) / error
        # Where rounding has used up the matrix, the recursion stops.
        reflection[abs(reflection) >= 1] = 0
        predictor[:, 1 : n + 1] -= reflection[:, None] * predictor[:, n - 1 :: -1].conj()
        error *= 1 - abs(reflection) ** 2
        log_det += np.log(error)
    return predictor / np.sqrt(error)[:, None], log_det


def _strip(column: Array) -> Callable[[Array], Array]:
    """Solves for strips of shape (..., depth, length)."""
    first = contiguous(_levinson(column)[0].T, complex)

    def solve(strips: Array) -> Array:
        along = scipy.fft.rfft(contiguous(strips, float), workers=1)
        solve_toeplitz(first, along)
        return scipy.fft.irfft(along, strips.shape[-1], workers=1)

    return solve


def _columns(domain: SpectralDomain, precision: Array) -> tuple[Array, Array]:
    """The first columns of the Toeplitz systems of the strips below the image and beside it."""
    (height, width), (rows, columns) = domain.shape, domain.size
    # The precision at (y, −x) is that at (−y, x).
    half = np.arange(rows // 2 + 1)
    whole_rows = np.hstack([precision[half], precision[-half, (columns - 1) // 2 : 0 : -1]])
    return _first_lags(precision.T, rows - height), _first_lags(whole_rows, columns - width)


def _first_lags(spectra: Array, count: int) -> Array:
    """The start of each row's inverse DFT, in double precision and a few rows at a time."""
    lags = np.empty((len(spectra), count), complex)
    for part in blocks(len(spectra), spectra.shape[1], _BLOCK):
        lags[part] = scipy.fft.ifft(contiguous(spectra[part], float), workers=1)[:, :count]
    return lags


def strips_log_det(domain: SpectralDomain, precision: Array) -> float:
    """The sum of the log determinants of the two strips' blocks of the precision."""
    pairs = zip(_columns(domain, precision), domain.size[::-1], strict=True)
    return sum(
        float((_levinson(column)[1] * multiplicity(length)).sum()) for column, length in pairs
    )


def margin_preconditioner(
    domain: SpectralDomain, precision: Array
) -> Callable[[Array, Array], None]:
    """Gives a function that adds each strip's solution for a residual to a correction."""
    height, width = domain.shape
    below, beside = map(_strip, _columns(domain, precision))

    def add(residual: Array, correction: Array) -> None:
        correction[..., height:, :] += below(residual[..., height:, :])
        correction[..., width:] += beside(residual[..., width:].mT).mT

    return add
