"""Shrinkage in the undecimated 8×8 cosine filter bank. csrc/restoration/shrink.h has the rules."""

import functools
import math
from typing import NamedTuple

import numpy as np

from natim._kernels import restoration as kernel
from natim._restoration.bands import SIDE
from natim._util import parallel
from natim._util.arrays import Array, contiguous
from natim._util.cache import cached

# The largest tile, whose scratch memory still fits a core's own cache.
_LARGEST_TILE = 256, 96


class Grid(NamedTuple):
    """The blocks whose first rows and columns have these parities."""

    row: int
    column: int


class Tiles(NamedTuple):
    """The parts of an image to work on. Each vector lane takes one."""

    shape: tuple[int, int]
    corners: Array  # (count, 2): each tile's first row and column


@cached
def _covering(shape: tuple[int, ...], lanes: int) -> Tiles:
    """The tiles that cover an image and waste the least on their rims and on idle lanes."""

    height, width = shape

    def sides(length: int, longest: int) -> list[int]:
        least = math.ceil(length / longest)
        return sorted({4 * math.ceil(length / (4 * parts)) for parts in range(least, least + 8)})

    def cost(tile: tuple[int, int]) -> int:
        count = math.ceil(height / tile[0]) * math.ceil(width / tile[1])
        return math.ceil(count / lanes) * (tile[0] + SIDE) * (tile[1] + SIDE)

    heights, widths = map(sides, (height, width), _LARGEST_TILE)
    tile = min(((h, w) for h in heights for w in widths), key=cost)
    corners = np.mgrid[: height : tile[0], : width : tile[1]].reshape(2, -1).T
    return Tiles(tile, contiguous(corners, np.int64))


def shrink(
    noisy: Array,
    variance: Array | float,
    grid: Grid,
    *,
    pilot: Array | None = None,
    variance_map: Array | None = None,
    threads: int = 1,
) -> Array:
    """Shrink each block of `noisy` (H, W), and average the blocks.

    With no `pilot`, coefficients whose squares are under `variance` (8, 8) are set to zero. With
    one, `variance` is the noise's, and the gains are Wiener's. It is scaled by `variance_map`,
    which has one factor for each 4×4 pixels.
    """
    dtype, lanes = noisy.dtype, kernel.lanes(noisy.itemsize)
    shape, corners = _covering(noisy.shape, lanes)
    # A variance of zero would give a blank block the gain 0 / 0.
    bands = np.full((SIDE, SIDE), math.sqrt(np.finfo(dtype).tiny), dtype)
    bands += variance
    out = np.empty_like(noisy)
    run = functools.partial(kernel.shrink, grid=grid, pilot=pilot, variance_map=variance_map)
    parts = parallel.blocks(len(corners), math.prod(shape), group=lanes)
    parallel.run(lambda part: run(noisy, bands, out, corners[part], shape), parts, threads)
    return out
