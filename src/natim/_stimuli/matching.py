"""Giving a set of images one amplitude spectrum."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from natim import _fft, _options, _parallel
from natim._arrays import Array, Images, as_images, map_blocks
from natim._kernels import phase
from natim._spectra.rings import make_rings
from natim._stimuli import stacks


class _Coefficients:
    """Measures and scales each Fourier coefficient on its own. Spectra are (pictures, C, H, X)."""

    def amplitudes(self, spectra: Array) -> Array:
        each = np.abs(spectra)
        if spectra.shape[1] == 1:
            return each[:, 0]
        return np.sqrt(np.einsum("pcyx,pcyx->pyx", each, each, dtype=float)).astype(each.dtype)

    def per_coefficient(self, values: Array) -> Array:
        return values[:, None]


class _Rings:
    """The same for whole rings, out to the corners. The last value stands for the mean."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.rings = make_rings(shape, (1.0, 1.0), "quadrant", True)
        self.count = np.ones(self.rings.slots)
        self.count[self.rings.used] = self.rings.count
        rows = np.arange(shape[0])
        self.rows = np.minimum(rows, shape[0] - rows)

    def amplitudes(self, spectra: Array) -> Array:
        sums = self.rings.sums(spectra.reshape(-1, *spectra.shape[2:]), "complex")
        return np.sqrt(sums.reshape(*spectra.shape[:2], -1).sum(axis=1) / self.count)

    def per_coefficient(self, values: Array) -> Array:
        return values.take(self.rings.index, axis=1).take(self.rows, axis=1)[:, None]


class _Block:
    """Some pictures' spectra, with the means set aside."""

    def __init__(self, images: Images, part: slice, unit: _Coefficients | _Rings, threads: int):
        spectra = stacks.transform(images, part, threads)
        self.spectra = spectra.reshape(-1, images.channels, *spectra.shape[1:])
        self.means = self.spectra[..., 0, 0].copy()
        self.spectra[..., 0, 0] = 0
        stacks.require_contrast(images, part, "it has no spectrum to match")
        with np.errstate(over="ignore"):
            self.amplitudes = unit.amplitudes(self.spectra)
        largest = self.amplitudes.reshape(len(self.spectra), -1).max(axis=1)
        each_plane = np.repeat(largest, images.channels)
        images.require_finite(each_plane, stacks.FILL_FIRST, part.start)
        images.require(
            each_plane > 1e-140, "has values too small to square: rescale it", part.start
        )
        # The transform's rounding error: a phase down there says nothing of the image.
        largest = np.maximum(largest, np.abs(self.means).max(axis=1))
        self.rounding = 16 * np.finfo(images.dtype).eps * largest / np.sqrt(images.pixels)


def match_spectrum(
    images: ArrayLike,
    *,
    mode: Literal["radial", "full"] = "radial",
    target: ArrayLike | None = None,
    channel_axis: int | None = None,
    out: Array | None = None,
    workers: int | None = None,
) -> Array:
    """Give a set of images their average amplitude spectrum. Each keeps its phases and its mean.

    Parameters
    ----------
    images : array_like, (..., H, W)
        The set: images of one size, none of them constant.
    mode : {"radial", "full"}
        "radial" matches the power in each ring of frequency, so that every image keeps its own
        orientations. "full" matches every Fourier amplitude.
    target : array_like, (..., H, W), optional
        An image, or another set, whose average spectrum to use instead.
    channel_axis : int, optional
        The axis of the colour channels, in `target` too. They share one filter, which matches
        their summed power.
    out : ndarray, optional
        Where to put the result. It may be `images` itself.
    workers : int, optional
        Threads, as in `scipy.fft`.

    Returns
    -------
    ndarray
        In the input's shape and units. Nothing is clipped, so values can leave the input's range.
    """
    radial = _options.one_of("mode", mode, ("radial", "full")) == "radial"
    group = as_images(images, channel_axis=channel_axis, name="images")
    unit = _Rings(group.shape) if radial else _Coefficients()

    def analyse(source: Images) -> dict[int, _Block]:
        def job(part: slice, threads: int) -> tuple[int, _Block]:
            return part.start, _Block(source, part, unit, threads)

        return dict(
            _parallel.over_images(job, len(source), source.pixels, workers, source.channels)
        )

    model = group if target is None else as_images(target, channel_axis=channel_axis, name="target")
    if (model.shape, model.channels) != (group.shape, group.channels):
        raise ValueError(
            f"target has {model.channels} channel(s) of shape {model.shape}, "
            f"but the images have {group.channels} of shape {group.shape}"
        )
    if target is None and len(group) == group.channels:
        raise ValueError("one image has nothing to be matched to: pass several, or a target")
    blocks = analyse(model)
    total = sum(block.amplitudes.sum(axis=0, dtype=float) for block in blocks.values())
    wanted = np.asarray(total * (model.channels / len(model)), group.dtype)
    if target is not None:
        blocks = analyse(group)

    def job(part: slice, threads: int) -> Array:
        block = blocks.pop(part.start)
        spectra, amplitudes = block.spectra, block.amplitudes
        missing = amplitudes <= block.rounding.reshape(-1, *[1] * wanted.ndim)
        amplitudes[missing] = 1
        if np.any(missing & (wanted > 0)):
            np.copyto(spectra, _stand_in(group, spectra), where=unit.per_coefficient(missing))
        spectra *= unit.per_coefficient(np.divide(wanted, amplitudes, dtype=group.dtype))
        spectra[..., 0, 0] = block.means
        return _fft.irfft(spectra.reshape(-1, *spectra.shape[2:]), group.shape[1], threads)

    return map_blocks(group, job, out, workers)


def _stand_in(images: Images, like: Array) -> Array:
    """Unit amplitudes for frequencies that an image lacks. Equal phases would make a spike."""
    spectrum = np.full((1, *like.shape[2:]), images.channels**-0.5, like.dtype)
    phase.scramble(spectrum, images.shape[1], np.zeros(1, np.uint64), 1.0)
    return spectrum
