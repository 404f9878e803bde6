"""The adaptive estimate of one channel, from its Gaussian fit. Units are the data's span."""

import math

from natim._restoration import tuning
from natim._restoration.adaptive import passes
from natim._restoration.adaptive.inpaint import continue_into_holes
from natim._restoration.adaptive.refine import refine
from natim._restoration.bands import SIDE, band_variances
from natim._restoration.gaussian.fit import Fitted
from natim._util.arrays import Array


def estimate(
    data: Array, fitted: Fitted, *, has_holes: bool, kurtosis: float, variance_map: Array | None
) -> Array:
    """The restored image, over the fit's whole domain. `variance_map` covers that too."""
    domain, law = fitted.domain, fitted.law
    spectrum: Array | None = fitted.spectrum
    missing = fitted.missing if has_holes else None
    if has_holes and fitted.is_mild:
        data, spectrum, missing = continue_into_holes(fitted), None, None
    levels = _noisy_levels(fitted, kurtosis)
    if domain.psf is not None:
        spectrum = domain.forward(data) if spectrum is None else spectrum
        noisy, draft = passes.draft_deblurred(
            domain, law, spectrum, levels, missing=missing, variance_map=variance_map
        )
        return refine(noisy, draft, domain.threads)
    if law.noise < 4 * domain.eps:
        return data
    variance = law.noise**2
    noisy = passes.Noisy(data, variance, variance_map)
    # In white noise, the learned pass sees as far as a block of the first halving does.
    coarse: dict[int, Array | float] = {level: variance for level in levels if level > 1}
    later: dict[int, Array | float] = {}
    if domain.noise_bands is not None and domain.noise_shape is not None:
        noisy = passes.Noisy(data, variance * domain.noise_bands, variance_map)
        for level in levels:
            coarse[level] = variance * band_variances(domain.frequencies, domain.noise_shape, level)
        # This network puts some coarse noise back, so the scales past its training come after it.
        later = {level: coarse.pop(level) for level in levels if level > tuning.TRAINED_LEVELS}
    if law.noise > tuning.SINGLE_PRECISION_NOISE:
        noisy = noisy.in_single_precision()
    draft = passes.draft_denoised(noisy, coarse, domain.threads, spectrum)
    image = refine(noisy, draft, domain.threads)
    del draft
    return passes.redo_low_frequencies(image, noisy, later, domain.threads, spectrum)


def _noisy_levels(fitted: Fitted, kurtosis: float) -> list[int]:
    """The numbers of halvings of the image at which noise still matters.

    That is where the noise's variance is above a share of the law's. A few bright features raise
    the law far above the rest of the image, as they do the kurtosis, so the share falls with that.
    """
    domain, law = fitted.domain, fitted.law
    levels = list(range(1, (min(domain.shape) // (3 * SIDE)).bit_length()))
    if kurtosis > tuning.SPARSE_KURTOSIS or domain.noise_bands is not None:
        return levels
    least = tuning.NOISY_SCALE / max(kurtosis, 1) * math.exp(2 * law.log_c)
    # The middle bands of a block lie at about 1.5 radians per pixel of the halved image.
    return [level for level in levels if law.noise**2 > least * (1.5 / 2**level) ** (-2 * law.m)]
