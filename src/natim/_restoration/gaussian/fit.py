"""Fit the power law and the noise to one image by their evidence, and complete its data.

Everything here is in units that give the data a mean of about zero and a span of one.
"""

import dataclasses
from dataclasses import dataclass

import numpy as np

from natim._restoration import tuning
from natim._restoration.gaussian import incomplete
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.hole_crop import HoleCrop, least_dtype
from natim._restoration.gaussian.kinks import has_kinks
from natim._restoration.gaussian.law import MAX_NOISE, BinnedSpectrum, NoisyLaw
from natim._restoration.gaussian.solver import HoleSolver, first_guess
from natim._util.arrays import Array

# Under this much noise, margins cannot be solved for in floats of 4 and of 8 bytes.
_LEAST_OPEN_NOISE = {4: 2e-5, 8: 1e-6}
# Images with fewer pixels than this are solved ever more closely, down to rounding.
_SMALL_IMAGE = 2**14


@dataclass(frozen=True, eq=False)
class Fitted:
    domain: SpectralDomain
    law: NoisyLaw
    binned: BinnedSpectrum
    missing: Array | None  # over the whole domain, margins included
    spectrum: Array  # of the data, with the missing ones at their most probable values

    @property
    def is_mild(self) -> bool:
        """Whether there is no blur, or one that passes a fair share of every frequency."""
        passed = self.domain.transfer_power
        return passed is None or bool(passed.min() > tuning.MILD_BLUR)

    def posterior_mean(self) -> Array:
        """Over the whole domain."""
        gain = self.domain.wiener_gain(self.law)
        same_type = gain.dtype == self.spectrum.dtype
        return self.domain.inverse(np.multiply(gain, self.spectrum, gain if same_type else None))

    def with_noise(self, noise: float, bands: Array | None = None) -> "Fitted":
        """The best law for this noise. Missing data stay as they were filled."""
        domain, binned = self.domain, self.binned
        if bands is not None:
            domain = dataclasses.replace(domain, noise_bands=bands)
            binned = domain.binned(self.spectrum)
        best = binned.best_law_with if bands is None else binned.best_law_over
        law = best(max(noise, least_noise(domain)))
        return Fitted(domain, law, binned, self.missing, self.spectrum)


def least_noise(domain: SpectralDomain) -> float:
    """What stands in for no noise at all."""
    is_open = domain.periodic and domain.psf is not None
    return _LEAST_OPEN_NOISE[domain.dtype.itemsize] if is_open else domain.eps


def fit(
    data: Array, valid: Array | None, domain: SpectralDomain, noise: float | None, *, rough: bool
) -> Fitted:
    """Fit the law, and the noise unless it is given. Edges are opened if mirroring does not fit.

    A `rough` fit is the start of something better, and spends less on holes.
    """
    domain = dataclasses.replace(domain)  # whose tables last only as long as this fit
    least = least_noise(domain)
    noise_range = (least, MAX_NOISE) if noise is None else (max(least, noise),) * 2
    missing = domain.missing(valid)
    if missing is not None:
        law, binned = incomplete.fit(data, valid, domain, noise_range, rough=rough)
        fitted = complete(data, missing, domain, law, binned, rough=rough)
    else:
        spectrum = domain.forward(data)
        binned = domain.binned(spectrum)
        fitted = Fitted(domain, binned.best_law(noise_range), binned, None, spectrum)
        del spectrum
    law, is_sharp = fitted.law, domain.psf is None
    may_kink = not rough and law.m > tuning.STEEP_M if is_sharp else missing is None
    if not may_kink or not has_kinks(domain, law, fitted.spectrum, domain.variance(law)):
        return fitted
    opened = dataclasses.replace(domain, periodic=True)
    if not is_sharp:
        del fitted, domain  # and their tables
        return fit(data, valid, opened, noise, rough=rough)
    binned = fitted.binned
    if valid is None:
        law, binned = incomplete.steep_fit(data[None], domain, law, noise_range) or (law, binned)
    if not binned.shows_noise(law):
        # With no noise to smooth away, the edges are kept as they are.
        return dataclasses.replace(fitted, law=law, binned=binned)
    margins = opened.missing(valid)
    assert margins is not None
    return complete(data, margins, opened, law, binned, rough=rough)


def complete(
    data: Array,
    missing: Array,
    domain: SpectralDomain,
    law: NoisyLaw,
    binned: BinnedSpectrum,
    *,
    rough: bool,
) -> Fitted:
    """Fill the missing data with their most probable values under `law`."""
    tolerance = tuning.ROUGH_TOLERANCE if rough else tuning.FINE_TOLERANCE
    if rough and domain.psf is not None:
        tolerance = tuning.BLURRED_TOLERANCE
    tolerance *= max(min(1, missing.size / _SMALL_IMAGE) ** 8, domain.eps)
    crop = HoleCrop(domain, law, missing)
    whole = np.zeros(domain.size, domain.dtype)
    domain.crop(whole)[...] = data
    part = first_guess(crop.domain, crop.domain.crop(crop.take(whole))[None], crop.missing[None])
    solved = False
    if tolerance > 1e-4 and (crop.domain.dtype != domain.dtype or not crop.is_whole):
        # Most of the work is done on fewer pixels, or in single precision.
        variance = (domain if crop.is_whole else crop.domain).variance(law).astype(part.dtype)
        solver = HoleSolver(crop.domain, crop.missing, variance)
        solved = solver.improve(part, tolerance, tuning.STEPS) and (crop.is_whole or rough)
        del solver, variance
    crop.put(whole, part[0])
    del part
    while not solved:
        solver = HoleSolver(domain, missing, domain.variance(law))
        if domain.psf is None or law.noise > tuning.STIFF_NOISE:
            solver.solve(whole[None], tolerance)
            break
        steps = tuning.STEPS if rough else tuning.PATIENT_STEPS
        solved = solver.improve(whole[None], tolerance, steps)
        if not solved:
            # Blur with hardly any noise cannot be inverted: more noise makes the system solvable.
            left = domain.binned(domain.forward(whole)).best_law((law.noise, MAX_NOISE))
            law = dataclasses.replace(law, noise=max(left.noise, 3 * law.noise))
    return Fitted(domain, law, binned, missing, domain.forward(whole, overwrite=True))


def complete_residual(
    residual: Array, missing: Array, domain: SpectralDomain, law: NoisyLaw
) -> Array:
    """The spectrum of the image `residual`, which is destroyed, with its holes roughly filled."""
    pixels = residual.astype(least_dtype(domain, law), copy=False)
    pixels *= ~missing
    variance = domain.variance(law).astype(pixels.dtype, copy=False)
    solver = HoleSolver(dataclasses.replace(domain, dtype=pixels.dtype), missing, variance)
    del variance
    solver.improve(pixels[None], tuning.ROUGH_TOLERANCE, tuning.RESIDUAL_STEPS)
    del solver
    return domain.forward(pixels.astype(domain.dtype, copy=False))
