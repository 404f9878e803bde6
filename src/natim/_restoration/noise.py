"""The noise level of an image whose detail comes and goes, read from its quietest blocks.

White noise is independent from band to band. So blocks that are chosen for their weak low bands
show it in their high bands without bias.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natim import _fft
from natim._arrays import Array, contiguous
from natim._restoration.shrink import SIDE
from natim._spectra.holes import fill

_BLOCKS = 3000
_QUIET = 0.1
_U, _V = np.indices((SIDE, SIDE)).reshape(2, -1)
_LOW, _HIGH = (_U + _V > 0) & (_U + _V < 7), _U + _V >= 7
# What is left of the image in a quiet block falls about as 1 / k².
_DETAIL = 1 / (_U**2 + _V**2)[_HIGH]
_TREND = (_DETAIL - _DETAIL.mean()) / (_DETAIL.var() * len(_DETAIL))


def quiet_noise(data: Array, valid: Array | None) -> float | None:
    """None if too few blocks are of use."""
    # Blocks that overlap much tell little more, so only small images use them.
    side = math.sqrt(data.size)
    step = math.ceil(max(side / math.sqrt(_BLOCKS), min(6, side / 16)))

    def blocks_of(image: Array) -> Array:
        return sliding_window_view(image, (SIDE, SIDE))[::step, ::step].reshape(-1, SIDE * SIDE)

    blocks = blocks_of(data)
    use = None if valid is None else blocks_of(valid)
    if use is not None:
        counts = use.sum(axis=1)
        fullest = counts >= max(SIDE, np.quantile(counts, 0.6))
        blocks, use = blocks[fullest], use[fullest]
        if len(blocks) and not use.all():
            blocks = _filled(blocks, use)
    if not len(blocks):
        return None
    # Blank and saturated blocks have lost their noise.
    low, high = blocks.min(axis=1), blocks.max(axis=1)
    clipped = (blocks == low.min()) | (blocks == high.max())
    blank = high - low <= 1e-6 * np.maximum(high, -low)
    alive = ~blank & (clipped.sum(axis=1) < 3)
    if np.count_nonzero(alive) < 16:
        return 0.0 if blank.mean() > 0.5 else None
    power, count = _high_bands(blocks[alive])
    if use is not None and not use.all():
        # Filling colours the noise, and by how much is seen in noise that is known.
        white = np.random.default_rng(0).standard_normal(use[alive].shape, np.float32)
        power /= _high_bands(_filled(white, use[alive]))[0]
    # Only a trend that stands out of its own sampling error is taken for detail.
    trend = float(power @ _TREND) - power.mean() * math.sqrt(2 / count * (_TREND @ _TREND))
    return math.sqrt(max(0.0, power.mean() - max(0.0, trend) * _DETAIL.mean()))


def _filled(blocks: Array, use: Array) -> Array:
    square = (-1, SIDE, SIDE)
    return fill(blocks.reshape(square), contiguous(use, bool).reshape(square)).reshape(use.shape)


def _high_bands(blocks: Array) -> tuple[Array, int]:
    """Their mean power in the quietest blocks, and the number of those."""
    power = _fft.dct(blocks.reshape(-1, SIDE, SIDE)).reshape(blocks.shape) ** 2
    quiet = np.argsort(power[:, _LOW].sum(axis=1))[: max(24, int(_QUIET * len(blocks)))]
    return power[quiet][:, _HIGH].mean(axis=0, dtype=float), len(quiet)
