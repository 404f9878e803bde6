"""Power spectra, and their means over rings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from natim import _options, _text
from natim._arrays import Array, Images, as_images, check_shape
from natim._parallel import over_images
from natim._spectra import holes
from natim._spectra.rings import Bins, Rings, check_spacing, choose_rings
from natim._spectra.transforms import fourier
from natim._spectra.windows import WindowName, check_window

Layout: TypeAlias = Literal["fft", "centred", "half"]
LAYOUTS = ("fft", "centred", "half")
USE_VALID = "leave them out with valid=numpy.isfinite(image)"


@dataclass(frozen=True, eq=False)
class RadialSpectrum:
    """Mean power in rings of frequency.

    Attributes
    ----------
    frequency : ndarray, (rings,) or (sectors, rings)
        The mean frequency of each bin's members, in cycles per pixel or per unit of `spacing`.
    power : ndarray, (..., rings) or (..., sectors, rings)
        Their mean power.
    count : ndarray, like `frequency`
        Their number in the full spectrum.
    orientation : ndarray or None
        The middle of each sector in degrees, from +x (along a row) towards +y (down a column).
    """

    frequency: Array
    power: Array
    count: Array
    orientation: Array | None = None

    def __str__(self) -> str:
        rings = self.frequency.shape[-1]
        title = f"Radial spectrum: {rings} rings"
        if self.orientation is not None:
            title += f" in {len(self.orientation)} sectors"
        if batch := self.power.shape[: -self.frequency.ndim]:
            title += f", batch of shape {batch}"
        shown = np.unique(np.geomspace(1, rings, 10).round().astype(int)) - 1
        columns = ((self.frequency, ".4g"), (self.power, ".4g"), (self.count, "d"))
        rows = ([_text.figure(a[..., i], spec) for a, spec in columns] for i in shown)
        return title + "\n" + _text.table(["frequency", "power", "count"], rows)


def check_ndim(ndim: int) -> int:
    return _options.whole("ndim", ndim, 2, 3)


def require_in_range(images: Images, peak: Array, part: slice, dtype: np.dtype[Any]) -> None:
    """Refuse images whose largest power, `peak`, overflows `dtype` or is lost below it."""
    limits = np.finfo(dtype)
    if limits.tiny <= peak.min() and peak.max() <= limits.max:
        return
    images.require(peak <= limits.max, f"has values too large for {dtype}: rescale it", part.start)
    pixels, axes = images.read(part), tuple(range(1, images.raw.ndim))
    use = True if images.valid is None else images.valid[part]
    span = pixels.max(axes, where=use, initial=-np.inf) - pixels.min(
        axes, where=use, initial=np.inf
    )
    lost = (peak < limits.tiny) & (span > 0) & (span < limits.tiny**0.25)
    images.require(
        ~lost, f"has values too small for its power to fit {dtype}: rescale it", part.start
    )


def _result(images: Images, rings: Rings, power: Array, sectors: int | None) -> RadialSpectrum:
    power = power.astype(images.dtype, copy=False)
    columns = [rings.frequency.copy(), images.per_image(power), rings.count.copy()]
    if sectors is None:
        return RadialSpectrum(columns[0], columns[1], columns[2])
    frequency, power, count = (a.reshape(*a.shape[:-1], -1, sectors).mT for a in columns)
    return RadialSpectrum(frequency, power, count, np.arange(sectors) * (180 / sectors))


def radial_mean(
    power: ArrayLike,
    *,
    layout: Layout = "fft",
    width: int | None = None,
    bins: Bins = "linear",
    corners: bool = False,
    sectors: int | None = None,
    spacing: float | Sequence[float] = 1.0,
    ndim: int = 2,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> RadialSpectrum:
    """Average a ready spectrum over rings of frequency.

    Parameters
    ----------
    power : array_like, (..., H, W)
        Power, or any other real function of frequency.
    layout : {"fft", "centred", "half"}
        As from `fft2`, after `fftshift`, or as from `rfft2`.
    width : int, optional
        The image's width. Needed with ``layout="half"``, whose columns fit two widths.
    bins, corners, sectors, spacing, ndim, channel_axis, workers
        As in `radial_spectrum`.

    Returns
    -------
    RadialSpectrum
    """
    half = _options.one_of("layout", layout, LAYOUTS) == "half"
    images = as_images(
        power, channel_axis=channel_axis, ndim=check_ndim(ndim), name="power", min_side=1
    )
    shape = images.shape
    if half:
        widths = (2 * shape[-1] - 2, 2 * shape[-1] - 1)
        if width not in widths:
            raise ValueError(
                f'layout="half" needs the image\'s width: width={widths[0]} or {widths[1]} '
                f"for {shape[-1]} columns, not {width}"
            )
        shape = (*shape[:-1], int(width))
    elif width not in (None, shape[-1]):
        raise ValueError(f'width={width} with {shape[-1]} columns needs layout="half"')
    check_shape(shape, "power")
    rings = choose_rings(shape, check_spacing(spacing, ndim), bins, corners, sectors)

    def job(part: slice, threads: int) -> Array:
        sums = rings.sums(images.read(part), layout, threads)
        images.require_finite(sums, "a spectrum must be finite", part.start)
        return rings.means(sums)

    means = np.concatenate(over_images(job, len(images), images.pixels, workers))
    return _result(images, rings, means, sectors)


def radial_spectrum(
    image: ArrayLike,
    *,
    window: WindowName = "hann",
    bins: Bins = "linear",
    corners: bool = False,
    sectors: int | None = None,
    spacing: float | Sequence[float] = 1.0,
    valid: ArrayLike | None = None,
    ndim: int = 2,
    channel_axis: int | None = None,
    workers: int | None = None,
) -> RadialSpectrum:
    """Estimate an image's mean power in rings of frequency.

    White noise of variance v has expected power v in every ring. The zero frequency is in none.

    Parameters
    ----------
    image : array_like, (..., H, W)
        An image or a batch of them.
    window : str, tuple or None
        Any window of `scipy.signal.get_window`. None gives the raw periodogram, in which the
        jumps between opposite edges hide whatever falls faster than f^-3.
    bins : {"linear", "log"}, int or array_like
        Rings one cycle per shorter side wide; four to an octave; that many of equal width; or
        their edges. An empty bin is merged with the next.
    corners : bool
        Cover every frequency but zero, those beyond Nyquist too. Given edges ignore this.
    sectors : int, optional
        Split each ring into this many orientations.
    spacing : float or one float for each axis
        The distance between pixels. It sets the unit of frequency, not that of power.
    valid : array_like of bool, optional
        True where a pixel is to be used. A masked array's mask is honoured too.
    ndim : {2, 3}
        3 for volumes, (..., D, H, W), whose rings are shells.
    channel_axis : int, optional
        The axis of colour channels, each of which gets its own result.
    workers : int, optional
        Threads, as in `scipy.fft`.

    Returns
    -------
    RadialSpectrum
    """
    check_window(window)
    images = as_images(
        image, channel_axis=channel_axis, ndim=check_ndim(ndim), valid=valid, holes=True
    )
    rings = choose_rings(images.shape, check_spacing(spacing, ndim), bins, corners, sectors)

    def job(part: slice, threads: int) -> Array:
        def measure(stack: Array) -> Array:
            sums = rings.sums(fourier(stack, window, threads), "complex", threads)
            images.require_finite(sums, USE_VALID, part.start)
            return rings.means(sums)

        power = holes.estimate(images, part, measure, threads)
        require_in_range(images, power.max(axis=1), part, images.dtype)
        return power

    with np.errstate(invalid="ignore", over="ignore"):
        power = np.concatenate(over_images(job, len(images), images.pixels, workers))
    return _result(images, rings, power, sectors)
