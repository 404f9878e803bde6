"""What the Gaussian posterior offers beyond its mean: each pixel's variance, and draws.

A draw's departure from the mean has two independent parts: what complete data would leave, and the
Wiener filter of the error in the filled data.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np
import scipy

from natim._restoration.gaussian.determinant import DENSE_LIMIT, cholesky
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.hole_crop import HoleCrop, least_dtype
from natim._restoration.gaussian.law import NoisyLaw
from natim._restoration.gaussian.solver import HoleSolver, first_guess
from natim._spectra.holes import random_signs
from natim._util import parallel
from natim._util.arrays import Array

# A deviation from this many draws is good to 10%.
_DRAWS = 48
# A draw's solve adds at most this share to its variance.
_DRAW_TOLERANCE = 0.01
# If the scene outweighs the noise at this frequency, holes bear only on the pixels near them.
_LOCAL_K = 0.25


class GaussianPosterior:
    """Of one image, in units of its span. `domain` is in float64."""

    def __init__(self, domain: SpectralDomain, law: NoisyLaw, valid: Array | None) -> None:
        self.domain, self.law, self.missing = domain, law, domain.missing(valid)
        signal = domain.signal(law)
        # Each coefficient's posterior variance, were no data missing.
        self._left = signal / domain.variance(law, signal) * domain.noise_variance(law)

    def variance(self) -> Array:
        """Each pixel's, (H, W)."""
        domain, law = self.domain, self.law
        variance = _pixel_variance(domain, self._left)
        if self.missing is None:
            return domain.crop(variance)
        # Under heavy noise, a hole's effect spreads past any crop.
        is_local = domain.psf is None and math.exp(law.log_c) * _LOCAL_K**-law.m > law.noise
        crop = HoleCrop(domain, law, self.missing)
        if is_local and not crop.is_whole:
            near = dataclasses.replace(crop.domain, dtype=domain.dtype)
            variance[crop.index] += _added_variance(near, law, crop.missing)
        else:
            variance += _added_variance(domain, law, self.missing)
        return domain.crop(variance)

    def draw(self, count: int, rng: "np.random.Generator") -> Array:
        """Departures from the posterior mean, (count, H, W)."""
        domain = self.domain
        out, colour = np.empty((count, *domain.shape)), domain.filter(np.sqrt(self._left))
        if self.missing is not None:
            # A stored result's draws must repeat for a seed, and they depend on the solver's path.
            fill_errors = _fill_errors(domain, self.law, self.missing, splines_only=True)
            wiener = domain.filter(domain.wiener_gain(self.law))
        for part in parallel.blocks(count, math.prod(domain.size)):
            size = (part.stop - part.start, *domain.size)
            draws = colour(rng.standard_normal(size))
            if self.missing is not None:
                draws += wiener(
                    fill_errors(rng.standard_normal(size, least_dtype(domain, self.law)))
                )
            out[part] = domain.crop(draws)
        return out


def _added_variance(domain: SpectralDomain, law: NoisyLaw, missing: Array) -> Array:
    """What the missing data add to each pixel's posterior variance."""
    if np.count_nonzero(missing) <= DENSE_LIMIT:
        stacks = _exact_errors(domain, law, missing)
    else:
        stacks = _sampled_errors(domain, law, missing)
        domain = dataclasses.replace(domain, dtype=least_dtype(domain, law))
    variance, wiener = np.zeros(domain.size), domain.filter(domain.wiener_gain(law))
    for errors in map(wiener, stacks):
        variance += np.einsum("nij,nij->ij", errors, errors)
    return variance


def _exact_errors(domain: SpectralDomain, law: NoisyLaw, missing: Array) -> Iterator[Array]:
    """Stacks of images whose outer products sum to the covariance of the missing data."""
    root = np.linalg.inv(cholesky(domain, 1 / domain.variance(law), missing))
    for part in parallel.blocks(len(root), missing.size):
        errors = np.zeros((len(root[part]), *missing.shape))
        errors[:, missing] = root[part]
        yield errors


def _sampled_errors(domain: SpectralDomain, law: NoisyLaw, missing: Array) -> Iterator[Array]:
    """As `_exact_errors`, to within sampling error."""
    fill_errors = _fill_errors(domain, law, missing, splines_only=False)
    rng = np.random.default_rng(0)
    for part in parallel.blocks(_DRAWS, missing.size):
        # Only the second moments count, and random signs are the quickest noise to draw.
        white = random_signs((part.stop - part.start, *missing.shape), rng).astype(np.float32)
        yield fill_errors(white) / math.sqrt(_DRAWS)


def _fill_errors(
    domain: SpectralDomain, law: NoisyLaw, missing: Array, *, splines_only: bool
) -> Callable[[Array], Array]:
    """Gives a function that makes data from white noise, and finds how far filling misses them.

    Draws need few digits, so they get single precision where the law allows.
    """
    domain = dataclasses.replace(domain, dtype=least_dtype(domain, law))
    variance = domain.variance(law)
    solver = HoleSolver(domain, missing, variance, splines_only=splines_only)
    colour = domain.filter(np.sqrt(variance))

    def fill_errors(white: Array) -> Array:
        truth = colour(white)
        filled = first_guess(domain, domain.crop(truth), np.broadcast_to(missing, truth.shape))
        solver.solve(filled, _DRAW_TOLERANCE)
        return np.subtract(truth, filled, out=truth)

    return fill_errors


def _pixel_variance(domain: SpectralDomain, variance: Array) -> Array:
    """Of an image whose coefficients are independent, with this `variance`."""
    if domain.periodic:
        return np.full(domain.size, domain.total(variance) / math.prod(domain.size))
    # A squared cosine is a constant plus the cosine of twice the frequency.
    for _ in range(2):
        side = variance.shape[1]
        terms = variance * np.exp(1j * np.pi * np.arange(side) / side)
        terms[:, 0] = 0
        terms = scipy.fft.ifft(terms, overwrite_x=True, workers=1)
        variance = (terms.real + variance.mean(axis=1, keepdims=True)).T
    return np.maximum(variance, 0)
