"""The fit to data with holes or open margins, whose spectrum cannot be seen directly."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from natim._restoration import tuning
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.law import BinnedSpectrum, NoisyLaw
from natim._restoration.gaussian.solver import HoleSolver, first_guess
from natim._util.arrays import Array

_MAX_ROUNDS = 10
# With little noise, a solve under blur would take all its steps in every round.
_BLURRED_STEPS = 60
# A large image is represented by this many pieces of it.
_TILES = 16
# The least and the greatest side of a tile, for a rough fit and for a close one.
_TILE_SIDES = {True: (32, 64), False: (64, 256)}
_TOLERANCE = 0.05  # of each round's solve
# An image is fitted under a taper alone if it has this many pixels, and PSFs, along each side.
_TAPER_SIDE, _TAPER_PSFS = 128, 8
_SINGLE_VARIANCE = 1e-9  # the least variance of a coefficient that single precision resolves
_SETTLED = 0.03  # the RMS change in log variance at which the rounds end


class _Window(NamedTuple):
    """A power of a sine that rises over this share of each side."""

    rim: float
    exponent: int


_TUKEY = _Window(rim=0.25, exponent=2)
_BELL = _Window(rim=0.5, exponent=6)  # its leakage falls as k^-14, faster than any law here
_BELL_LOBE = 12  # the reach of that leakage, in steps of the DCT's frequencies
_LEAST_SEEN = 200  # coefficients that stand above the noise, for a law to be fitted to them
# On Gaussian fields, whole and cropped. Tiles and the bell both hide the lowest frequencies, so a
# close fit needs this many such coefficients without them, or else this share of all.
_WELL_SEEN, _WELL_SEEN_SHARE = 2500, 0.25
_VERY_STEEP_M = 2.7  # past this, kinks bias a fit more than the bell's loss of data scatters it


def fit(
    data: Array,
    valid: Array | None,
    domain: SpectralDomain,
    noise_range: tuple[float, float],
    *,
    rough: bool,
) -> tuple[NoisyLaw, BinnedSpectrum]:
    """The best law, and the spectrum that it fits. A `rough` fit looks at less of the image."""
    reach = (1, 1) if domain.psf is None else domain.psf.shape
    if valid is None and np.all(
        data.shape >= np.maximum(_TAPER_SIDE, np.multiply(_TAPER_PSFS, reach))
    ):
        binned = _tapered(domain, data[None])
        law = binned.best_law(noise_range)
        # A taper smears the narrow nulls of a blur, so the noise must show elsewhere too.
        if binned.shows_noise(law) or noise_range[0] == noise_range[1]:
            return law, binned

    use = np.ones(data.shape, bool) if valid is None else valid
    least, most = _TILE_SIDES[rough]
    # A power of two near an eighth of the image, and at least four PSFs.
    shape = [
        min(n, max(least, 4 * r, min(most, 2 ** int(math.log2(n / 8)))))
        for n, r in zip(data.shape, reach, strict=True)
    ]
    if (pieces := _tiles(data, use, shape)) is not None:
        law, binned = _by_draws(*pieces, domain, noise_range, rough=rough)
        # Under heavy noise the law shows only at frequencies too low for a tile.
        if _sees_scene(binned, law, well=not rough):
            return law, binned
    return _by_draws(data[None], use[None], domain, noise_range, rough=rough)


def _by_draws(
    tiles: Array,
    use: Array,
    domain: SpectralDomain,
    noise_range: tuple[float, float],
    *,
    rough: bool,
) -> tuple[NoisyLaw, BinnedSpectrum]:
    """Fit the power law to tiles (count, H, W) with missing pixels, by fixed-point iteration.

    Filled holes lack power, which would bias the fit. Each round draws an image from the current
    law, masks and fills it as the data were, and divides its power by the law's variance. That
    gives each cell's effective number of observed coefficients. The law is refitted with those
    counts until it settles. This is a stochastic solution of the likelihood equations.
    """
    domain = dataclasses.replace(domain, shape=tiles.shape[1:], threads=1)
    missing = domain.missing(use)
    assert missing is not None
    filled = first_guess(domain, tiles, missing)
    binned = _tapered(domain, domain.crop(filled))
    law = binned.best_law(noise_range)
    steep = None if rough else steep_fit(domain.crop(filled), domain, law, noise_range)
    if steep:
        law = steep[0]
    single = dataclasses.replace(domain, dtype=np.dtype(np.float32))
    double, white, failures = domain, _unit_spectra(single, len(tiles)), 0
    for _ in range(_MAX_ROUNDS):
        domain = single if binned.variance(law).min() > _SINGLE_VARIANCE else double
        variance = domain.variance(law)
        draw = domain.crop(domain.inverse(white * np.sqrt(variance)))
        # Both start afresh and take the same steps, so stopping early treats them alike.
        pair = np.stack([filled, first_guess(domain, draw, missing)], dtype=domain.dtype)
        steps = tuning.STEPS if domain.psf is None else _BLURRED_STEPS
        solved = HoleSolver(domain, missing, variance).improve(pair, _TOLERANCE, steps)
        failures += not solved
        spectra = domain.forward(_faded(domain, pair, _BELL) if steep else pair)
        binned = domain.binned(spectra[0])
        count = np.maximum(domain.cells.power(spectra[1], variance), 1e-9 * binned.count)
        if not solved:
            count = _corrected_counts(
                count, domain.cells.power(spectra[0], variance), binned.count, use
            )
        binned = dataclasses.replace(binned, count=count)
        binned = _past_main_lobe(binned, domain) if steep else binned
        before, law = law, binned.best_law(noise_range)
        # Unfinished solves bias m upwards, which slows the next solve: stop after two of them.
        if binned.distance(before, law) < _SETTLED or failures == 2:
            break
    return law, binned


def _corrected_counts(count: Array, misfit: Array, whole: Array, use: Array) -> Array:
    """Correct the effective counts for a solve that was stopped early.

    The unsolved error in the draw inflates `count` past the number of valid pixels. Data that are
    smooth round their holes are solved much sooner, so the excess is kept only up to the excess
    in the data's own `misfit`. `whole` holds the counts without holes.
    """
    measured = whole * (np.count_nonzero(use) / whole.sum())
    left, shown = count.sum() - measured.sum(), max(misfit.sum() - measured.sum(), 0)
    return count if left <= shown else measured + (count - measured) * (shown / left)


def _tiles(data: Array, valid: Array, shape: list[int]) -> tuple[Array, Array] | None:
    """Pieces that are spread evenly over the valid pixels; None if they would not serve."""
    if 2 * _TILES * math.prod(shape) > data.size:
        return None
    down, across = (n // side for n, side in zip(data.shape, shape, strict=True))
    grids = [
        a[: down * shape[0], : across * shape[1]].reshape(down, shape[0], across, shape[1])
        for a in (data, valid)
    ]
    counts = np.count_nonzero(grids[1], axis=(1, 3))
    if 2 * counts.sum() < np.count_nonzero(valid) or counts.max() < 100:
        return None
    # Steps of the golden ratio fall on no one column of the grid.
    places = (np.arange(_TILES) + np.arange(_TILES) * 0.618034 % 1) / _TILES
    chosen = np.unique(np.searchsorted(np.cumsum(counts), places * counts.sum(), side="right"))
    tiles, use = (grid[chosen // across, :, chosen % across] for grid in grids)
    return tiles, use


def steep_fit(
    images: Array, domain: SpectralDomain, law: NoisyLaw, noise_range: tuple[float, float]
) -> tuple[NoisyLaw, BinnedSpectrum] | None:
    """The fit to complete (count, H, W) under a window that hides their edges wholly.

    The kinks at mirrored edges have power that falls as k^-4, and would mask a steeper law. None
    if the first estimate, `law`, is not steep, or if the window would hide the scene too.
    """
    if domain.psf is not None or law.m < tuning.STEEP_M:
        return None
    binned = _past_main_lobe(_tapered(domain, images, _BELL), domain)
    if binned.count.sum() < _LEAST_SEEN:
        return None
    steep = binned.best_law(noise_range)
    return (steep, binned) if _sees_scene(binned, steep, well=law.m < _VERY_STEEP_M) else None


def _sees_scene(binned: BinnedSpectrum, law: NoisyLaw, *, well: bool) -> bool:
    seen = binned.count[binned.signal(law) > 3 * law.noise**2].sum()
    needed = min(_WELL_SEEN, _WELL_SEEN_SHARE * binned.count.sum()) if well else 0
    return bool(seen > max(_LEAST_SEEN, needed))


def _past_main_lobe(binned: BinnedSpectrum, domain: SpectralDomain) -> BinnedSpectrum:
    """Without the cells into which the bell smears the far stronger lowest frequencies."""
    return binned.where(binned.log_k > math.log(_BELL_LOBE * math.pi / min(domain.shape)))


def _tapered(domain: SpectralDomain, images: Array, window: _Window = _TUKEY) -> BinnedSpectrum:
    return domain.binned(domain.forward(_faded(domain, images, window), overwrite=True))


def _faded(domain: SpectralDomain, images: Array, window: _Window) -> Array:
    """Images (..., H, W) less their means, under a window that keeps their power."""
    y, x = (
        np.sin(np.pi / 2 * np.minimum(1, np.minimum(t, t[::-1]) / window.rim)) ** window.exponent
        for t in ((np.arange(side) + 0.5) / side for side in domain.shape)
    )
    y *= math.sqrt(math.prod(domain.size) / (y * y).sum() / (x * x).sum())
    faded = np.zeros((*images.shape[:-2], *domain.size), domain.dtype)
    inside = domain.crop(faded)
    np.subtract(images, images.mean(axis=(-2, -1), keepdims=True), out=inside)
    inside *= y.astype(domain.dtype)[:, None]
    inside *= x.astype(domain.dtype)
    return faded


def _unit_spectra(domain: SpectralDomain, count: int) -> Array:
    """Random signs or phases, the same in every call, and nothing for the mean."""
    white = np.random.default_rng(0).random((count, *domain.size), np.float32) - 0.5
    white = np.sign(domain.forward(white) if domain.periodic else white)
    white[:, 0, 0] = 0
    return white
