"""Noise that varies from place to place, as on the rim of a sky map or beside a quiet strip.

Noise is nowhere stronger than the data. It is about as strong in a bare place: one whose coarse
bands stand no further above the noise's spectrum than its fine bands do. Fine texture can be bare
too, so a second small network judges each block by its surroundings.
"""

import math

import numpy as np
import scipy

from natim._kernels import noise as kernel
from natim._kernels.restoration import CELL
from natim._restoration import tuning
from natim._restoration.bands import SIDE
from natim._restoration.noise.blocks import Blocks
from natim._restoration.noise.floor import OBLIQUE, RING, UNSHADED, U, V
from natim._restoration.noise.layers import Layer, stored_layer
from natim._restoration.noise.network import Variances
from natim._util.arrays import Array, contiguous

# The bands from coarse to fine, without those that shading fills.
_ORDER = np.argsort(U * U + V * V, kind="stable")[3:]
_FINE_PARTS = np.array([U > V, ~OBLIQUE])  # an edge or a stripe fills these unevenly
_TOP = RING >= 10
_LEAST_ENDS = np.array([2, 4, 6])
_LOG_RANGE = -5, 7


def _quarters(bands: Array) -> Array:
    """(4, 64): the bands, from coarse to fine, that hold each quarter of these variances."""
    below = np.cumsum(bands[_ORDER])
    ends = np.searchsorted(below, below[-1] * np.array([0.25, 0.5, 0.75]))
    # Each quarter has at least two bands.
    ends = np.maximum.accumulate(np.clip(ends - _LEAST_ENDS, 0, [50, 51, 52])) + _LEAST_ENDS
    quarter = np.full(SIDE**2, -1)
    quarter[_ORDER] = np.searchsorted(ends, np.arange(len(_ORDER)), "right")
    return quarter == np.arange(4)[:, None]


def _levels(blocks: Blocks, members: Array, bands: Array) -> tuple[Array, Array]:
    """(sets, rows, columns): each block's power in sets of bands (sets, 64), over the noise's.

    Also returns each block's weight, which is 0 where it shows nothing. The levels are times that.
    """
    expected = bands if blocks.fill_response is None else bands * blocks.fill_response
    weights = contiguous(members / np.einsum("sb,b->s", members, expected)[:, None], np.float32)
    levels = kernel.band_sums(blocks.cosines, weights)
    levels *= blocks.gain**2 * blocks.seen
    return levels.reshape(-1, *blocks.grid), blocks.seen.reshape(blocks.grid).astype(np.float32)


def _with_neighbours(values: Array) -> Array:
    """Sums over 3×3 entries of the last two axes."""
    for axis in -1, -2:
        own, values = values.swapaxes(0, axis), values.copy()
        lines = values.swapaxes(0, axis)
        lines[1:] += own[:-1]
        lines[:-1] += own[1:]
    return values


def may_vary(blocks: Blocks, found: Variances, least: float) -> bool:
    """A quick test for places that are quieter than the noise, or bare and louder.

    `least` is the factor on the variance that counts.
    """
    if len(blocks.alive) < tuning.LEAST_BLOCKS:
        return False
    quarters, cautious = _quarters(found.cautious[0]), found.cautious[0]
    halves = quarters[::2] | quarters[1::2]
    levels, weight = _levels(blocks, halves, cautious)
    sums = _with_neighbours(np.concatenate([levels, weight[None]]))
    coarse, fine, count = sums.reshape(3, -1)[:, blocks.alive]
    # The relative error of the fine bands' power, summed over 3×3 blocks that may overlap.
    shares = cautious[halves[1]] / cautious[halves[1]].sum()
    error = math.sqrt(2 * (shares @ shares)) / min(3, 1 + 2 * blocks.step / SIDE)
    factor = max(least, math.exp(tuning.PLACE_CHANCE * error))
    loud = (fine > factor * count) & (coarse < tuning.BARE_COARSENESS * fine)
    differing = np.count_nonzero(loud | (factor * fine < count))
    return bool(differing > tuning.LEAST_PLACE * len(count))


def _log(levels: Array) -> Array:
    return np.log(np.clip(levels, math.exp(_LOG_RANGE[0]), math.exp(_LOG_RANGE[1])))


def _means(values: Array, weight: Array, side: int) -> Array:
    """Weighted means of (layers, rows, columns) over squares, and last the weight's own mean."""
    sums = np.concatenate([values * weight, weight[None]])
    sums = scipy.ndimage.uniform_filter(sums, (1, side, side), mode="constant")
    sums[:-1] /= sums[-1] + 0.1 / side**2  # an empty square gives 0
    return sums


def features(blocks: Blocks, found: Variances) -> Array:
    """(blocks, inputs): what the network is told of each block's surroundings."""
    cautious = found.cautious[0]
    quarters = _quarters(cautious)
    # The last band keeps these sets from being empty.
    parts = _FINE_PARTS & (quarters[2] | quarters[3]) | (RING.max() == RING)
    levels, weight = _levels(blocks, np.vstack([quarters, _TOP, parts]), cautious)
    near = (_with_neighbours(levels) + 0.01) / (_with_neighbours(weight) + 0.01)
    coarse, fine = _log((near[0:4:2] + near[1:4:2]) / 2)
    own = _log(np.where(weight > 0, levels, near))
    bare = weight / (1 + np.square(np.square(np.maximum(coarse - fine, 0) * 4)))
    local = [own, _log(near), _means(own, weight, 7), blocks.valid_share.reshape(1, *blocks.grid)]
    for side in 7, 21:
        least = _means(fine[None], weight * np.exp(-fine), side)[:1]  # a soft minimum
        local += [_means(fine[None], bare, side), least]
    mean = np.average(fine, weights=bare + 1e-9)
    judged, *doubts = (x[0, UNSHADED].sum() for x in (found.cautious, found.median, found.upper))
    whole = [
        mean,
        math.sqrt(np.average((fine - mean) ** 2, weights=bare + 1e-9)),
        bare.mean(),
        *(math.log(doubt / judged) for doubt in doubts),
        max(math.log(cautious[_TOP].mean() / cautious.mean()), _LOG_RANGE[0]),
        blocks.step / SIDE,
        blocks.valid_share[blocks.alive].mean(),
    ]
    everywhere = np.full((weight.size, len(whole)), whole, np.float32)
    inputs = np.hstack([np.concatenate(local).reshape(-1, weight.size).T, everywhere])
    return contiguous(inputs / 2, np.float32)


def forward(inputs: Array, layer: Layer) -> Array:
    """The network: the log of each block's factor on the cautious variances."""
    return layer("factor", layer("place 2", layer("place 1", inputs, True), True), False)[:, 0]


def place_factors(blocks: Blocks, found: Variances, shape: tuple[int, ...]) -> Array | None:
    """The noise's variance in each 4×4 cell of an image, over its median; None if nearly even."""
    if not len(blocks.alive):  # the sample had noise, but most of these blocks are drawn
        return None
    logs = np.clip(forward(features(blocks, found), stored_layer), *_LOG_RANGE)
    ordered, few = np.sort(logs[blocks.alive]), int(tuning.LEAST_PLACE * len(blocks.alive))
    typical = ordered[len(ordered) // 2]
    if max(typical - ordered[few], ordered[-1 - few] - typical) < math.log(tuning.EVEN_PLACE):
        return None
    logs = (logs - typical).reshape(blocks.grid)
    for side in shape:  # linear interpolation between the blocks' centres, one axis at a time
        at = np.clip((np.arange(0, side, CELL) + (CELL - SIDE) / 2) / blocks.step, 0, len(logs) - 1)
        before, part = at.astype(int), (at % 1).astype(np.float32)[:, None]
        logs = (logs[before] * (1 - part) + logs[np.ceil(at).astype(int)] * part).T
    return np.exp(logs)
