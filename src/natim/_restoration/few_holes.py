"""Inpaint noiseless data that lack few pixels, in work that grows with the holes.

Such an image needs no transform of the whole: a sample of tiles gives the power law, relaxation
gives that law's fill, and only the blocks that hold a hole are shrunk.
"""

import math
from typing import NamedTuple

import numpy as np

from natim._kernels.holes import Holes
from natim._restoration import checks, tuning
from natim._restoration.adaptive.inpaint import level_of, shrink_holes
from natim._restoration.channel import Inferred
from natim._restoration.gaussian.domain import SpectralDomain
from natim._restoration.gaussian.law import NoisyLaw
from natim._restoration.gaussian.stencil import relax
from natim._spectra.holes import fill
from natim._util.arrays import Array, contiguous
from natim._util.cache import cached

_TILES, _TILE_SIDE = 25, 32
_MAX_FITS = 6
# Values whose exponent of two is within this share of their type's range can be summed and divided.
_SAFE_EXPONENT = 0.5


class _Channel(NamedTuple):
    """In the units of the working image, but for the law, which is in units of the span."""

    unit: float  # of the working image, in the image's units
    mean: float
    span: float
    law: NoisyLaw
    is_gaussian: bool


def fill_few_holes(
    raw: Array, out: Array, valid: Array | None, threads: int
) -> list[Inferred] | None:
    """Write `raw` (C, H, W) to `out` with its holes filled; None if that takes a whole solve."""
    if valid is None or np.count_nonzero(valid) < (1 - tuning.FEW_HOLES) * valid.size:
        return None
    holes = Holes(contiguous(valid, bool))
    np.copyto(out, raw)
    depth = max(holes.interpolate(image) for image in out)
    channels = []
    for image in out:
        if (channel := _smooth_fill(image, holes, depth)) is None:
            return None
        channels.append(channel)
    if all(channel.is_gaussian for channel in channels):
        return None  # the power law's own estimate is the best, and a stencil is only close to it
    shrink_holes(out, holes, [level_of(one.law) * one.span for one in channels], threads=threads)
    for image, given, channel in zip(out, raw, channels, strict=True):
        if channel.unit != 1:
            image *= channel.unit
            np.copyto(image, given, where=valid)
    return [_inferred(channel) for channel in channels]


def _smooth_fill(image: Array, holes: Holes, depth: float) -> _Channel | None:
    """Improve an interpolated fill of `image` in place, and rescale it if its values are extreme.

    None if the holes are too deep for so smooth an image, or if its span overflows.
    """
    low, high = float(image.min()), float(image.max())
    if math.isinf(high - low):
        return None
    exponent, limit = math.frexp(max(-low, high))[1], np.finfo(image.dtype).maxexp - 2
    unit = 1.0
    if abs(exponent) > _SAFE_EXPONENT * limit:
        unit = 2.0 ** max(-limit, min(limit, exponent))
        image /= unit
    span = (high - low or abs(low) or 1.0) / unit
    if depth > tuning.NARROW_DEPTH:
        fill(image[None], holes.valid[None])  # interpolation would leave streaks
    mean = float(np.einsum("ij->i", image).sum(dtype=float)) / image.size
    use, m = _sample(holes.valid), tuning.FIRST_M
    # The kinks of too rough a fill flatten the fitted law, so a steep law is reached by steps.
    for _ in range(_MAX_FITS):
        if not relax(image, holes, m, depth):
            return None
        tiles = (_sample(image) - mean) / span
        law = _law_of(tiles, np.count_nonzero(use) / use.size)
        if law.m < m + tuning.SETTLED_M:
            break
        m = law.m
    return _Channel(unit, mean, span, law, _is_gaussian(tiles, use))


def _is_gaussian(tiles: Array, valid: Array) -> bool:
    """Whether the steps between neighbours are a Gaussian field's, which shrinkage would harm."""
    valid = valid.copy()
    valid[:, 0] = False  # so that no step goes from one tile to the next
    image, valid = (a.reshape(-1, a.shape[-1]) for a in (tiles, valid))
    return checks.is_gaussian(checks.kurtosis(image, valid), max(1, int(np.count_nonzero(valid))))


@cached
def _tile_corners(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """Spread evenly down the image, and across it by steps of the golden ratio."""
    steps = np.arange(_TILES) + 0.5
    down, across = (side - _TILE_SIDE + 1 for side in shape)
    return (steps / _TILES * down).astype(int), (steps * 0.618034 % 1 * across).astype(int)


def _sample(image: Array) -> Array:
    """Tiles (count, h, w) that stand for a contiguous image."""
    if image.size < 2 * _TILES * _TILE_SIDE**2 or min(image.shape) < _TILE_SIDE:
        return image[None]
    shape = (*(side - _TILE_SIDE + 1 for side in image.shape), _TILE_SIDE, _TILE_SIDE)
    windows = np.ndarray(shape, image.dtype, image, strides=image.strides * 2)
    return windows[_tile_corners(image.shape)]


def _law_of(tiles: Array, valid_share: float) -> NoisyLaw:
    domain = SpectralDomain(tiles.shape[1:], tiles.dtype)
    law = domain.binned(domain.forward(tiles)).best_law_with(domain.eps)
    # Pixels at their most probable values add nothing to the misfit.
    return law.widened(1 / max(valid_share, 0.5))


def _inferred(channel: _Channel) -> Inferred:
    span = channel.span * channel.unit
    return Inferred(
        mean=channel.mean * channel.unit,
        span=span,
        m=channel.law.m,
        c=math.exp(channel.law.log_c) * span,
        noise=0.0,
        noise_bands=None,
        noise_is_even=True,
        open_edges=False,
    )
