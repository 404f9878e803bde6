"""Restore one grey image: fit the power law, check the fit against the data, and estimate."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from natim._restoration import checks, tuning
from natim._restoration.adaptive.estimate import estimate
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.evidence import Evidence
from natim._restoration.gaussian.fit import Fitted, complete, fit, least_noise
from natim._restoration.noise.blocks import Pixels
from natim._restoration.noise.measure import measure
from natim._restoration.noise.model import Noise
from natim._util.arrays import Array


@dataclass(frozen=True, eq=False, kw_only=True)
class Task:
    """What is known of an image besides its pixels."""

    domain: SpectralDomain
    valid: Array | None
    clipped: Array | None  # true, or a share of the channels, where pixels are clipped
    noise: float | None  # as given, in the image's units
    adaptive: bool
    shade: Array | None = None  # a colour image's brightness, on which its noise may depend
    is_chroma: bool = False

    def pixels(self, data: Array) -> Pixels:
        return Pixels(
            data, valid=self.valid, clipped=self.clipped, shade=self.shade, is_chroma=self.is_chroma
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Inferred:
    """What was inferred of one channel, in the image's units."""

    mean: float
    span: float
    m: float
    c: float
    noise: float
    noise_bands: Array | None  # (8, 8) variances over their mean; None for white noise
    noise_is_even: bool
    open_edges: bool
    evidence: Evidence | None = None
    upper_noise: Array | None = None  # (8, 8) deviations for error bars, if over the above


class _Estimate(NamedTuple):
    fitted: Fitted  # after the checks
    image: Array  # over the fit's whole domain
    noise_is_even: bool = True
    upper_noise: Array | None = None  # (8, 8) deviations that the noise is unlikely to exceed


def extent(raw: Array, valid: Array | None) -> tuple[float, float]:
    """The least and the greatest valid value."""
    pixels = raw if valid is None else _plugged(raw, valid)
    return float(pixels.min()), float(pixels.max())


def _plugged(raw: Array, valid: Array) -> Array:
    """With one of the valid values in every hole."""
    return np.where(valid, raw, raw.flat[valid.argmax()])


def normalise(
    raw: Array, valid: Array | None, out: Array, least_span: float
) -> tuple[float, float]:
    """Give `out` a mean of zero and a span of one, and zeros in its holes.

    Returns the mean and the span that were taken out.
    """
    pixels = raw if valid is None else _plugged(raw, valid)
    low, high = extent(pixels, None)
    span = max(high - low, least_span) or abs(low) or 1.0
    if math.isinf(span):
        raise ValueError("image spans more than the largest float64: rescale it")
    # A power of two first, which is exact: differences and sums then stay in range at any scale.
    limit = np.finfo(out.dtype).maxexp - 2
    scale = 2.0 ** -max(-limit, min(limit, math.frexp(span)[1]))
    np.multiply(pixels, scale, out, dtype=out.dtype)
    mean = out.dtype.type(low * scale)
    if high > low:
        if valid is not None:
            out *= valid
        count = out.size if valid is None else np.count_nonzero(valid)
        mean = out.dtype.type(np.einsum("ij->i", out).sum(dtype=float) / count)
    out -= mean
    out *= 1 / (span * scale) if valid is None else valid * out.dtype.type(1 / (span * scale))
    return float(mean) / scale, span


def restore_channel(raw: Array, out: Array, task: Task) -> Inferred:
    """Write the estimate of `raw` (H, W) to `out`."""
    mean, span = normalise(raw, task.valid, out, task.noise or 0)
    given = None if task.noise is None else task.noise / span
    fitted = fit(out, task.valid, task.domain, given, rough=task.adaptive)
    evidence = None if task.adaptive else Evidence.of(fitted, given, span)
    kept = None
    if task.adaptive and task.domain.psf is not None:
        fitted, task, kept = _without_unblurred_pixels(out, fitted, task, given)
    if fitted.is_mild:
        fitted, image, is_even, upper = _with_little_blur(out, fitted, task, given)
    else:
        fitted, image, is_even, upper = _with_strong_blur(out, fitted, task)
    domain, law = fitted.domain, fitted.law
    np.multiply(domain.crop(image), span / 2, out, dtype=out.dtype)
    out += mean / 2
    out *= 2  # by halves, since a span can be twice the largest float
    if kept is not None:
        np.copyto(out, raw, where=kept)
    is_as_given = given is not None and law.noise <= 1.1 * max(given, least_noise(domain))
    return Inferred(
        mean=mean,
        span=span,
        m=law.m,
        c=math.exp(law.log_c) * span,
        noise=task.noise if task.noise is not None and is_as_given else law.noise * span,
        noise_bands=domain.noise_bands,
        noise_is_even=is_even,
        open_edges=domain.periodic,
        evidence=evidence,
        upper_noise=None if upper is None else upper * span,
    )


def _without_unblurred_pixels(
    data: Array, fitted: Fitted, task: Task, given: float | None
) -> tuple[Fitted, Task, Array | None]:
    """The fit and the task without any pixels that were added after the blur, and those pixels."""
    suspects = checks.unblurred_pixels(data, fitted)
    if suspects is None:
        return fitted, task, None
    valid = ~suspects if task.valid is None else task.valid & ~suspects
    if 2 * np.count_nonzero(valid) < (valid.size if task.valid is None else task.valid.sum()):
        return fitted, task, None
    other = fit(data, valid, dataclasses.replace(task.domain, periodic=True), given, rough=True)
    # Bright stars are suspects too, but they do not raise the fitted noise.
    if other.law.noise > tuning.OUTLIER_NOISE * fitted.law.noise:
        return fitted, task, None
    suspects = suspects if task.valid is None else suspects & task.valid
    return other, dataclasses.replace(task, valid=valid), suspects


def _with_little_blur(data: Array, fitted: Fitted, task: Task, given: float | None) -> _Estimate:
    """The noise is hidden under the scene's detail, and shows only where that is absent."""
    if not task.adaptive and given is not None:
        return _Estimate(fitted, fitted.posterior_mean())
    # The steps of a very smooth field are too alike for their kurtosis to say anything.
    if not task.adaptive and fitted.law.m > tuning.STEEP_M and fitted.binned.follows(fitted.law):
        return _of_gaussian_field(data, fitted, fitted.posterior_mean(), task)
    pixels = data.size if task.valid is None else int(np.count_nonzero(task.valid))
    kurtosis = checks.kurtosis(data, task.valid)
    data_are_gaussian = checks.is_gaussian(kurtosis, pixels)
    follows_law = data_are_gaussian and fitted.binned.follows(fitted.law)
    if data_are_gaussian and (follows_law or task.adaptive):
        # Single bright pixels show only in the data, and a faint scene only in the estimate.
        plain = fitted.posterior_mean()
        kurtosis = max(kurtosis, checks.kurtosis(fitted.domain.crop(plain), task.valid))
        if follows_law and checks.is_gaussian(kurtosis, pixels):
            return _of_gaussian_field(data, fitted, plain, task)
        del plain
    found = None if given is not None else _measured(data, fitted, task, data_are_gaussian)
    if found is None:
        found = Noise(fitted.law.noise)
    else:
        fitted = _resolved(data, fitted.with_noise(found.deviation, found.bands), task)
    if not task.adaptive:
        return _Estimate(fitted, fitted.posterior_mean(), upper_noise=found.upper)
    variance_map = None
    if found.deviation > 0:
        variance_map = found.variance_map(data, task.shade, task.clipped, fitted.domain.size)
    image = estimate(
        data, fitted, has_holes=task.valid is not None, kurtosis=kurtosis, variance_map=variance_map
    )
    if fitted.domain.psf is not None:
        inside = fitted.domain.crop(image)
        if (ringing := checks.oversharpened(data, inside, task.valid)) is not None:
            np.copyto(inside, data, where=ringing)
    return _Estimate(fitted, image, found.curve is None and found.places is None)


def _of_gaussian_field(data: Array, fitted: Fitted, mean: Array, task: Task) -> _Estimate:
    """The fit stands. But a field that outweighs its noise everywhere may hide some."""
    found = None
    if not task.adaptive and not fitted.binned.shows_noise(fitted.law):
        found = measure(task.pixels(data))
    return _Estimate(fitted, mean, upper_noise=None if found is None else found.upper)


def _measured(data: Array, fitted: Fitted, task: Task, data_are_gaussian: bool) -> Noise | None:
    """The noise that the quiet blocks show; None if the fit's own is to be kept."""
    is_blurred = fitted.domain.psf is not None
    # Too much noise harms a denoised image, but too little harms deblurring.
    found = measure(task.pixels(data), generous=is_blurred, by_place=task.adaptive)
    if found is not None and data_are_gaussian and checks.is_blurred_scene(found, fitted):
        return None
    if found is not None and is_blurred:
        # Too little noise would be amplified, and the quietest blocks may have the least.
        least = max(checks.block_noise(data), tuning.EVIDENCE_SHARE * fitted.law.noise)
        found = found.at_least(least)
    return found


def _with_strong_blur(data: Array, fitted: Fitted, task: Task) -> _Estimate:
    """The noise lies bare at the frequencies that the blur blocks."""
    law = fitted.binned.checked_against_blur(fitted.law)
    if task.noise is None and (blocky := checks.block_noise(data)) > law.noise:
        law = dataclasses.replace(law, noise=blocky)
    checked = fitted if law is fitted.law else dataclasses.replace(fitted, law=law)
    if task.noise is None and (found := _correlated_under_blur(data, checked, task)):
        checked = fitted.with_noise(found.deviation, found.bands)
    if checked is not fitted:
        fitted = _resolved(data, checked, task)
    del checked
    plain = fitted.posterior_mean()
    if not task.adaptive:
        return _Estimate(fitted, plain)
    kurtosis = checks.kurtosis(fitted.domain.crop(plain), task.valid)
    if checks.is_gaussian(kurtosis, data.size):
        return _Estimate(fitted, plain)
    del plain
    variance_map = checks.uneven_noise(fitted)
    image = estimate(
        data, fitted, has_holes=task.valid is not None, kurtosis=kurtosis, variance_map=variance_map
    )
    return _Estimate(fitted, image, variance_map is None)


def _correlated_under_blur(data: Array, fitted: Fitted, task: Task) -> Noise | None:
    """Correlated noise that is clearly stronger at the frequencies that the blur passes."""
    found = measure(task.pixels(data))
    if found is None or found.bands is None or checks.is_blurred_scene(found, fitted):
        return None
    white = fitted.law.noise
    if found.deviation**2 * found.bands[1, 1] < tuning.CORRELATED_EXCESS * white**2:
        return None
    return found.at_least(white)


def _resolved(data: Array, fitted: Fitted, task: Task) -> Fitted:
    """With its missing data filled again under its new law, unless a rough fill will do."""
    if fitted.missing is None or task.adaptive:
        return fitted
    return complete(data, fitted.missing, fitted.domain, fitted.law, fitted.binned, rough=False)
