"""What the learned pass is given for a clean piece: a noisy image, and natim's own draft of it."""

import io

import numpy as np
from PIL import Image
from scenes import log_uniform

from natim._restoration import tuning
from natim._restoration.adaptive import passes
from natim._restoration.bands import band_variances
from natim._restoration.gaussian.domain import SpectralDomain

F32 = np.dtype(np.float32)
LEVELS = range(1, tuning.TRAINED_LEVELS + 1)


def _deviation(rng):
    """Mostly as in benchmarks, but from under one grey level to more than the scene has."""
    grey_levels = rng.uniform(10, 55) if rng.random() < 0.8 else log_uniform(rng, 0.7, 150)
    return F32.type(grey_levels / 255)


def white(clean, rng):
    deviation = _deviation(rng)
    # The level is inferred, and so is never quite right.
    variance = float(deviation * np.exp(rng.normal(0, 0.015))) ** 2
    noisy = passes.Noisy(clean + deviation * rng.standard_normal(clean.shape, F32), variance)
    coarse = {2: variance} if 255 * deviation > rng.uniform(0, 25) else {}
    return noisy, passes.draft_denoised(noisy, coarse, threads=1)


def smoothed(clean, rng):
    """Noise as interpolation, a camera or compression leaves it."""
    domain = SpectralDomain(clean.shape, F32)
    y2, x2 = domain.frequencies.y2[:, None], domain.frequencies.x2
    down, across = log_uniform(rng, 0.3, 1.6) * rng.uniform(0.8, 1.2, 2)
    exponent = (down**2 * y2 + across**2 * x2) ** rng.uniform(0.7, 1.5)
    spectrum = (np.exp(-exponent) + log_uniform(rng, 1e-4, 0.2)).astype(F32)
    spectrum *= (_deviation(rng) / 2) ** 2 / spectrum.mean()
    grain = domain.inverse(rng.standard_normal(clean.shape, F32) * np.sqrt(spectrum))
    spectrum *= F32.type(np.exp(rng.normal(0, 0.15)))  # such noise is harder to measure
    return _drafted(clean + grain, domain, spectrum)


def compressed(clean, rng):
    """White noise, and then JPEG compression. The spectrum is what a blank area would show."""
    quality, deviation = int(rng.integers(60, 95)), log_uniform(rng, 5, 25) / 255

    def saved(scene):
        file, noisy = io.BytesIO(), scene + deviation * rng.standard_normal(clean.shape)
        grey = Image.fromarray(np.rint(255 * noisy + 128).clip(0, 255).astype(np.uint8))
        grey.save(file, "JPEG", quality=quality)
        return (np.asarray(Image.open(file), F32) - 128) / 255

    domain = SpectralDomain(clean.shape, F32)
    return _drafted(saved(clean), domain, domain.forward(saved(0)) ** 2)


def _drafted(image, domain, spectrum):
    bands = {level: band_variances(domain.frequencies, spectrum, level) for level in (0, *LEVELS)}
    noisy = passes.Noisy(image, bands.pop(0))
    return noisy, passes.draft_denoised(noisy, bands, threads=1)


def _psf(rng):
    """A Gaussian, a disc, or the path of a shaken camera."""
    y, x = np.ogrid[-7:8, -7:8]
    kind = rng.integers(5)
    if kind < 2:
        psf = np.exp(-(y * y + x * x) / (2 * log_uniform(rng, 0.5, 2.5) ** 2))
    elif kind == 2:
        psf = np.clip(rng.uniform(1.5, 4.5) - np.hypot(y, x), 0, 1)
    else:
        t = np.linspace(-1, 1, 200)
        path = rng.normal(0, (3, 1.5, 1), (2, 3)) @ [t, t**2 - 1 / 3, t**3 - t / 2]
        psf = np.histogram2d(*path.clip(-7, 7), np.arange(-7.5, 8))[0]
    return psf / psf.sum()


def blurred(clean, rng):
    """The noise that inverting a blur has amplified. The blur wraps round the piece's edges."""
    deviation = F32.type(log_uniform(rng, 0.4, 10) / 255)
    domain = SpectralDomain(clean.shape, F32, _psf(rng), periodic=True, margins=(0, 0))
    spectrum = domain.forward(clean) * domain.transfer
    spectrum += domain.forward(deviation * rng.standard_normal(clean.shape, F32))
    law = domain.binned(spectrum).best_law_with(float(deviation))
    return passes.draft_deblurred(domain, law, spectrum, [1] if deviation > 0.01 else [])


def correlated(clean, rng):
    fits_8_bits = abs(clean).max() < 0.5
    kind = rng.choice(
        [smoothed, blurred, compressed if fits_8_bits else smoothed], p=[0.4, 0.45, 0.15]
    )
    return kind(clean, rng)
