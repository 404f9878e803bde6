"""Checks of a Gaussian fit against its data, which find the noise where the fit cannot.

The best fit's noise is right only if the scene is a Gaussian power law and the noise is white and
even. Units are the data's span.
"""

import dataclasses
import functools
import math

import numpy as np
import scipy

from natim._kernels import noise as kernel
from natim._kernels.restoration import CELL
from natim._restoration import tuning
from natim._restoration.bands import SIDE, band_variances
from natim._restoration.gaussian.fit import Fitted
from natim._restoration.noise.model import Noise, cell_means
from natim._util.arrays import Array, contiguous

_LEAST_STEPS = 100  # between valid pixels; with fewer, the filled ones count too
_UNSEEN = 0.05  # the weight of the mean in each cell's noise, against 1 for a cell full of data


def kurtosis(image: Array, valid: Array | None) -> float:
    """Of the steps between valid neighbours: 3 if the image is Gaussian."""
    sums = kernel.steps(
        contiguous(image, image.dtype), None if valid is None else contiguous(valid, bool)
    )
    if valid is not None and sums[:, 0].min() < _LEAST_STEPS:
        return kurtosis(image, None)
    return sum(count * fourth / square**2 for count, square, fourth in sums.tolist() if fourth) / 2


def is_gaussian(step_kurtosis: float, pixels: int) -> bool:
    """Whether `kurtosis` is what a Gaussian image of this size may well show."""
    return step_kurtosis < tuning.GAUSSIAN_KURTOSIS + 2 * math.sqrt(24 / pixels)


def is_blurred_scene(noise: Noise, fitted: Fitted) -> bool:
    """Whether correlated "noise" has the spectrum that the blur gives to fine, random detail."""
    domain = fitted.domain
    if noise.bands is None or domain.transfer_power is None or fitted.law.m > tuning.FLAT_M:
        return False
    passed = band_variances(domain.frequencies, domain.transfer_power)
    low_oblique = np.s_[1:4, 1:4]
    return bool(np.log(noise.bands / passed)[low_oblique].std() < tuning.BLUR_LIKENESS)


def _squared_residuals(fitted: Fitted) -> Array:
    """The data less the blurred posterior mean, squared, over the whole domain.

    Under strong blur they are nearly all noise.
    """
    domain, law = fitted.domain, fitted.law
    residuals = domain.inverse(
        fitted.spectrum * (domain.noise_variance(law) / domain.variance(law))
    )
    return np.square(residuals, residuals)


def uneven_noise(fitted: Fitted) -> Array | None:
    """Under strong blur, the factor on the noise's variance in each 4×4 cell; None if even."""
    local = cell_means(_squared_residuals(fitted))
    seen = np.ones_like(local) if fitted.missing is None else cell_means(~fitted.missing)
    if not (mean := local.sum(dtype=float) / seen.sum(dtype=float)) > 0:
        return None
    # Cells without data tend to the mean.
    factors = (local / mean + _UNSEEN) / (seen + _UNSEEN)
    # Residuals in a narrow range of frequencies scatter more by chance.
    power, count = 1 / fitted.binned.variance(fitted.law), fitted.binned.count
    bandwidth = np.average(power, weights=count) ** 2 / np.average(power**2, weights=count)
    if np.average((factors - 1) ** 2, weights=seen) < tuning.UNEVEN_NOISE**2 / bandwidth:
        return None
    return contiguous(np.maximum(factors, tuning.LEAST_BLURRED_FACTOR), fitted.domain.dtype)


def unblurred_pixels(data: Array, fitted: Fitted) -> Array | None:
    """Pixels that the blur cannot have made, such as hot pixels and captions; None if none.

    They stand out at the frequencies that the blur blocks, by more than photon noise would.
    """
    wider = fitted.law.widened(tuning.OUTLIER_PRIOR)
    squares = fitted.domain.crop(_squared_residuals(dataclasses.replace(fitted, law=wider)))
    local = cell_means(squares)
    typical = np.quantile(local, 0.75)
    outliers = local > tuning.OUTLIER * typical
    if not outliers.any():
        return None
    shade = cell_means(data)
    per_photon = local / (shade - shade.min() + fitted.law.noise)
    outliers &= per_photon > tuning.OUTLIER * np.quantile(per_photon, 0.75)
    if local[outliers].sum() < tuning.OUTLIER_SHARE * local.sum():
        return None
    return outliers.repeat(CELL, axis=0).repeat(CELL, axis=1)[: data.shape[0], : data.shape[1]]


def oversharpened(data: Array, estimate: Array, valid: Array | None) -> Array | None:
    """Where undoing a mild blur has made ringing, as round a sharp caption; None if nowhere.

    A star or a dark line may pass the data's range on one side. Ringing passes it on one side, and
    the range of the data nearby on the other.
    """
    margin, size = tuning.RINGING, tuning.RINGING_WINDOW
    estimate = estimate if valid is None else estimate * valid
    too_high, too_low = estimate > data.max() + margin, estimate < data.min() - margin
    if not (too_high.any() or too_low.any()):
        return None
    near = functools.partial(scipy.ndimage.maximum_filter, size=size)
    above, below = estimate > near(data) + margin, estimate < -near(-data) - margin
    ringing = (near(too_high) & near(below)) | (near(too_low) & near(above))
    return near(ringing) & (True if valid is None else valid) if ringing.any() else None


def block_noise(data: Array) -> float:
    """The deviation of a JPEG's quantisation error, or 0 if `data` shows no 8×8 grid.

    The errors of two blocks are independent, so steps across their seam are larger than others.
    """
    excesses = []
    for lines in data, data.T:
        whole = (len(lines) - 1) // SIDE * SIDE
        if whole < 4 * SIDE:
            return 0.0
        sample = lines[:, :: 1 + lines.shape[1] // 256 * 2]
        steps = abs(sample[1 : whole + 1] - sample[:whole])
        # Roots give the smooth areas, where seams show best, as much say as the busy ones.
        peaks = _over_neighbours(np.sqrt(steps).mean(axis=1))
        # Quartiles over the blocks, so that a border or a few long edges do not count.
        low, typical, high = np.quantile(peaks, [0.25, 0.5, 0.75], axis=0)
        runner_up, seam = np.argsort(typical)[-2:]
        error = (high[seam] - low[seam]) / math.sqrt(len(peaks))
        # A pattern in the scene raises several phases, and a JPEG only one.
        if typical[seam] <= max(2 * error, 2 * typical[runner_up]):
            return 0.0
        steps = np.minimum(steps, tuning.LARGEST_SEAM)  # the scene's edges would swamp the seams
        excesses.append(max(0, np.median(_over_neighbours((steps * steps).mean(axis=1))[:, seam])))
    return math.sqrt(tuning.BLOCK_NOISE * np.mean(excesses))


def _over_neighbours(values: Array) -> Array:
    """Each line's value less the mean of its two neighbours', by block and phase: (blocks, 8)."""
    return (values - (np.roll(values, 1) + np.roll(values, -1)) / 2).reshape(-1, SIDE)
