"""The passes of shrinkage that denoise or deblur a complete image.

A hard threshold gives a first estimate, whose coefficients give Wiener gains, as in the
BM3D method without its grouping of blocks. The low frequencies are redone at halved sizes. That
draft is what the learned pass corrects.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from natim import _fft
from natim._kernels.restoration import CELL
from natim._restoration import tuning
from natim._restoration.adaptive.shrink import Grid, shrink
from natim._restoration.bands import band_variances
from natim._restoration.gaussian.domain import SpectralDomain, squared
from natim._restoration.gaussian.fit import complete_residual
from natim._restoration.gaussian.law import NoisyLaw
from natim._util.arrays import Array, contiguous


@dataclass(frozen=True, eq=False)
class Noisy:
    """An image, and the noise in it as `shrink` takes it."""

    image: Array
    bands: Array | float
    variance_map: Array | None = None

    def transposed(self) -> "Noisy":
        factors = None if self.variance_map is None else self.variance_map.T
        return Noisy(self.image.T, np.transpose(self.bands), factors)

    def in_single_precision(self) -> "Noisy":
        factors = self.variance_map
        factors = None if factors is None else contiguous(factors, np.float32)
        return Noisy(contiguous(self.image, np.float32), self.bands, factors)


def draft_denoised(
    noisy: Noisy, coarse: Mapping[int, Array | float], threads: int, cosines: Array | None = None
) -> Array:
    """`coarse` has the band variances after each number of halvings that is to be used.

    `cosines` is the image's DCT, if it is known.
    """
    draft = _threshold_then_wiener(noisy, tuning.DENOISE, threads)
    return redo_low_frequencies(draft, noisy, coarse, threads, cosines)


def draft_deblurred(
    domain: SpectralDomain,
    law: NoisyLaw,
    spectrum: Array,
    levels: Sequence[int],
    *,
    missing: Array | None = None,
    variance_map: Array | None = None,
) -> tuple[Noisy, Array]:
    """Invert the blur and shrink the amplified noise; then do the same with the residual.

    `spectrum` is the data's, with any `missing` ones filled. Returns the second inversion, and
    the draft that was made from it.
    """
    first, second = tuning.DEBLUR
    gain = domain.wiener_gain(law.widened(first.prior_factor))
    noise = _amplified_noise(domain, law, gain)
    bands = band_variances(domain.frequencies, noise)
    coarse = {level: band_variances(domain.frequencies, noise, level) for level in levels}
    gain *= spectrum
    noisy = Noisy(domain.inverse(gain), bands, variance_map)
    del gain, noise
    draft = _threshold_then_wiener(noisy, first, domain.threads)
    draft = redo_low_frequencies(draft, noisy, coarse, domain.threads)

    wider = law.widened(second.prior_factor)
    known = domain.forward(draft, overwrite=True)
    del noisy, draft
    residual = known * domain.transfer
    np.subtract(spectrum, residual, out=residual)
    if missing is not None:
        residual = domain.inverse(residual)
        residual = complete_residual(residual, missing, domain, wider)
    gain = domain.wiener_gain(wider)
    bands = band_variances(domain.frequencies, _amplified_noise(domain, law, gain))
    residual *= gain
    residual += known
    del gain, known
    noisy = Noisy(domain.inverse(residual), bands, variance_map)
    del residual
    return noisy, _threshold_then_wiener(noisy, second, domain.threads, column=1)


def _amplified_noise(domain: SpectralDomain, law: NoisyLaw, gain: Array) -> Array:
    noise = squared(gain)
    noise *= domain.noise_variance(law)
    return noise


def _threshold_then_wiener(
    noisy: Noisy, rule: tuning.Shrinkage, threads: int, column: int = 0
) -> Array:
    """The two passes use different blocks, so that their errors are less alike."""
    image, bands, factors = noisy.image, noisy.bands, noisy.variance_map
    threshold, grid = rule.threshold**2 * bands, Grid(0, column)
    pilot = shrink(image, threshold, grid, variance_map=factors, threads=threads)
    variance, grid = rule.wiener_factor * bands, Grid(1, 1 - column)
    return shrink(image, variance, grid, pilot=pilot, variance_map=factors, threads=threads)


def redo_low_frequencies(
    draft: Array,
    noisy: Noisy,
    coarse: Mapping[int, Array | float],
    threads: int,
    cosines: Array | None = None,
) -> Array:
    """Denoise smaller copies, where a block sees more of the scene, and merge them in the DCT."""
    if not coarse:
        return draft
    if cosines is None:
        cosines = _fft.dct(noisy.image, threads)
    merged = _fft.dct(draft, threads, overwrite=True)
    for level, bands in coarse.items():
        corner = tuple(slice(side >> level) for side in merged.shape)
        small = _fft.idct(contiguous(cosines[corner], merged.dtype), threads)
        factors = noisy.variance_map
        if factors is not None:
            cells = (np.arange(0, side, CELL) // CELL << level for side in small.shape)
            factors = factors[np.ix_(*cells)]
        small = _threshold_then_wiener(Noisy(small, bands, factors), tuning.DENOISE, threads)
        y, x = (
            np.linspace(0, 1 / tuning.MERGE_FREQUENCY, side, dtype=small.dtype) ** 2
            for side in small.shape
        )
        change = _fft.dct(small, threads, overwrite=True) - merged[corner]
        change *= np.clip(1.5 - np.sqrt(y[:, None] + x), 0, 1)
        merged[corner] += change
    return _fft.idct(merged, threads, overwrite=True)
