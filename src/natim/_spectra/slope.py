"""The exponent of a power law through an image's ring spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from natim import _options, _text
from natim._arrays import Array, Images, PerImage, as_images
from natim._parallel import over_images
from natim._powerlaw import Nodes, solve
from natim._spectra import estimator, lines
from natim._spectra.blur import Blur
from natim._spectra.rings import check_spacing
from natim._spectra.spectrum import check_ndim
from natim._spectra.windows import WindowName, check_window

RESIDUAL_BIAS = 0.01  # on crops of power-law fields; it joins the sampling error in quadrature


@dataclass(frozen=True, eq=False)
class SpectralSlope:
    """A power law, exp(intercept) · f^-beta + noise, fitted to a ring spectrum.

    Attributes
    ----------
    beta : float or ndarray
        The exponent of power; positive for photographs.
    stderr : float or ndarray
        Its standard error, if the image is a Gaussian field that follows the law.
    intercept : float or ndarray
        The natural log of the law's power at frequency 1.
    correlation : float or ndarray
        Pearson's r between log power and log frequency; near -1 for a steep, straight fall.
    noise : float or ndarray
        The variance of the white noise; 0 unless it was fitted.
    frequency, count : ndarray, (rings,)
        The mean frequency and the number of coefficients of each ring in the band.
    power, fitted : ndarray, (..., rings)
        The rings' power, with any `psf` divided out, and the fitted law there, noise included.
    method : str
    overlap : float
        How many neighbouring rings the window ties together; 1 by default.
    """

    beta: PerImage
    stderr: PerImage
    intercept: PerImage
    correlation: PerImage
    noise: PerImage
    frequency: Array
    count: Array
    power: Array
    fitted: Array
    method: str
    overlap: float

    @property
    def band(self) -> tuple[float, float]:
        """The frequencies of the first and the last ring used."""
        return float(self.frequency[0]), float(self.frequency[-1])

    @property
    def m(self) -> PerImage:
        """The exponent of amplitude, β/2."""
        return self.beta / 2

    @property
    def alpha(self) -> PerImage:
        """Barnett and MacKay's scaling exponent of an image, β/2 − 1."""
        return self.beta / 2 - 1

    def quadratic_test(self) -> lines.ShapeTest:
        """Test whether a parabola fits log power against log frequency better than a line."""
        return self._bends().quadratic()

    def two_piece_test(self) -> lines.ShapeTest:
        """Test whether two joined lines, with the best corner, fit better than one."""
        return self._bends().two_piece()

    def _bends(self) -> lines.Bends:
        rings = lines.design(self.frequency, np.maximum(self.count / self.overlap, 1), slice(None))
        return lines.Bends(rings, self.power, self.overlap)

    def __str__(self) -> str:
        f, (low, high) = _text.figure, self.band
        text = f"β = {f(self.beta, '.3f')} ± {f(self.stderr, '.3f')}"
        if np.ndim(self.beta):
            text += f" in a batch of shape {self.beta.shape}"
        text += f" by {self.method} on {len(self.frequency)} rings from {low:.4g} to {high:.4g}"
        text += f", r = {f(self.correlation, '.4f')}"
        return text + (f", noise variance {f(self.noise)}" if np.any(self.noise) else "")


def spectral_slope(
    image: ArrayLike,
    *,
    method: Literal["regression", "likelihood"] | None = None,
    band: estimator.Band | None = None,
    window: WindowName = "auto",
    noise: Literal["fit"] | None = None,
    psf: ArrayLike | None = None,
    spacing: float | Sequence[float] = 1.0,
    valid: ArrayLike | None = None,
    ndim: int = 2,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> SpectralSlope:
    """Estimate β, where an image's power falls with frequency as f^-β.

    Parameters
    ----------
    image : array_like, (..., H, W)
        An image or a batch of them. It need not be periodic.
    method : {"regression", "likelihood"}, optional
        Regression, the default, draws a line through log power against log frequency, one point
        a ring: the slope that the literature reports. Likelihood, the default with `noise`,
        weights every coefficient alike: tighter on a true power law, but ruled by the top octave.
    band : (low, high), optional
        Use the rings whose mean frequency lies here, in cycles per unit of `spacing`. An end that
        is None keeps its default: 4 cycles per shorter side (fewer under 64 pixels), and Nyquist.
    window : str, tuple or None
        "auto" mirrors the image at its edges, and flattens a steep spectrum before it measures
        it. Anything else is a window for the FFT, as in `radial_spectrum`.
    noise : {"fit", None}
        Fit a floor of white noise under the power law.
    psf : array_like, optional
        The point-spread function of the lens or beam, on the image's grid, to be divided out.
        The default band then ends where it passes 1% of the power, or a millionth with `noise`.
    spacing, valid, ndim, channel_axis, workers
        As in `radial_spectrum`.

    Returns
    -------
    SpectralSlope
    """
    check_window(window)
    _options.one_of("noise", noise, (None, "fit"))
    if method is None:
        method = "likelihood" if noise else "regression"
    if _options.one_of("method", method, ("regression", "likelihood")) == "regression" and noise:
        raise ValueError('noise="fit" needs method="likelihood"')
    images = as_images(
        image, channel_axis=channel_axis, ndim=check_ndim(ndim), valid=valid, holes=True
    )
    steps, band = check_spacing(spacing, ndim), _check_band(band)
    blur = None if psf is None else Blur(psf, images.shape, steps)
    if blur and band[1] is None:
        # A fitted floor allows for the noise that the division brings up.
        band = band[0], blur.reach(1e-6 if noise else 1e-2)
    plan = estimator.plan(images.shape, steps, window, band, images.dtype)
    response = blur.response(plan.frequency) if blur else 1.0
    floor_shape = np.ones(len(plan.count)) / response if noise else None
    rings = estimator.rings_for(images.shape, steps, window, plan.corners)
    overlap = plan.inflation ** (1 / ndim)

    def job(part: slice, threads: int) -> tuple[Array, ...]:
        block = estimator.Estimator(images, part, plan, rings, window, steps, threads)
        power = block.power() / response
        logs = np.log(power)
        if method == "regression":
            beta, intercept, variance, floor = _regress(plan.fit, logs, overlap)
        else:
            beta, intercept, variance, floor = _maximise(plan, power, floor_shape, images, part)
        stderr = np.sqrt(variance * block.inflation() + RESIDUAL_BIAS**2)
        fitted = np.exp(intercept[:, None] - beta[:, None] * plan.fit.log_frequency)
        if floor_shape is not None:
            fitted += floor[:, None] * floor_shape
        spectra = (power.astype(images.dtype), fitted.astype(images.dtype))
        return beta, stderr, intercept, _correlation(plan.fit, logs), floor, *spectra

    with np.errstate(invalid="ignore", over="ignore"):
        parts = over_images(job, len(images), images.pixels, workers)
    columns = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    beta, stderr, intercept, correlation, floor, power, fitted = map(images.per_image, columns)
    return SpectralSlope(
        beta, stderr, intercept, correlation, floor, plan.frequency.copy(), plan.count.copy(),
        power, fitted, method, overlap,
    )  # fmt: skip


def _check_band(band: estimator.Band | None) -> estimator.Band:
    if band is None:
        return None, None
    if np.shape(band) != (2,):
        raise ValueError(f"band must be (low, high), not {band!r}")
    low, high = (
        end if end is None else np.inf if end == np.inf else _options.number("band", end, 0)
        for end in band
    )
    return low, high


def _regress(fit: lines.Design, logs: Array, overlap: float) -> tuple[Array, ...]:
    logs = logs - fit.bias
    beta = lines.dot(logs, fit.weights)
    intercept = logs.mean(axis=1) + beta * fit.log_frequency.mean()
    return beta, intercept, lines.dot(fit.weights**2, fit.variance) / overlap, np.zeros(len(logs))


def _maximise(
    plan: estimator.Plan, power: Array, floor_shape: Array | None, images: Images, part: slice
) -> tuple[Array, ...]:
    # In the band's own units, so that neither `spacing` nor the pixels' scale strains the solver.
    middle, level = plan.fit.log_frequency.mean(), power[:, -1]
    nodes = Nodes(plan.count.astype(float), plan.fit.log_frequency - middle, floor_shape)
    best = solve(power / level[:, None] * plan.count, nodes)
    images.require(best.found, "has a spectrum that no power law fits", part.start)
    beta = 2 * best.theta[:, 0]
    intercept = 2 * best.theta[:, 1] + np.log(level) + beta * middle
    floor = np.zeros(len(power)) if floor_shape is None else level * np.exp(2 * best.theta[:, 2])
    return beta, intercept, 4 * best.covariance[:, 0, 0], floor


def _correlation(fit: lines.Design, logs: Array) -> Array:
    logs = logs - logs.mean(axis=1, keepdims=True)
    scale = np.sqrt(lines.dot(logs, logs) * lines.dot(fit.weights, fit.weights))
    return -lines.dot(logs, fit.weights) / np.maximum(scale, 1e-300)
