"""The sample of an image's 8×8 blocks from which its noise is read."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from natim._kernels import noise as kernel
from natim._kernels.restoration import CELL
from natim._restoration import tuning
from natim._restoration.bands import SIDE
from natim._restoration.clipping import variance_left
from natim._restoration.noise.model import ShadeCurve
from natim._spectra.holes import fill
from natim._util.arrays import Array, contiguous

_RESPONSE_BLOCKS = 500
_LEAST_RESPONSE = 1e-4  # a lone valid row, once filled, leaves some bands empty


class Pixels(NamedTuple):
    """An image (H, W), and what else is known of each of its pixels."""

    data: Array
    valid: Array | None = None
    clipped: Array | None = None  # true, or a share of the channels, where pixels are clipped
    shade: Array | None = None  # the intensity that the noise may follow, if that is not `data`
    is_chroma: bool = False  # a difference between colours, which seldom has fine detail


class Blocks(NamedTuple):
    """An even grid of an image's blocks, in reading order."""

    step: int
    grid: tuple[int, ...]  # the numbers of rows and of columns
    cosines: Array  # (blocks, 64)
    gain: Array  # the factor on each block's cosines that evens out clipping and shade
    shade: Array  # each block's mean
    valid_share: Array
    seen: Array  # true for the blocks that holes and clipping have left of use
    alive: Array  # the indices of those among them that are neither blank nor drawn
    fill_response: Array | None  # where holes were filled: each band's power in unit white noise
    is_chroma: bool

    @classmethod
    def of(
        cls, pixels: Pixels, *, step: int | None = None, fullest: float = tuning.FULLEST_BLOCKS
    ) -> "Blocks":
        """Among holes, blocks are used from the quantile `fullest` of their valid pixels up."""
        data, valid, clipped, shade, is_chroma = pixels
        step = step or _sampling_step(data.size)

        def means(image: Array) -> Array:
            return kernel.cosines(contiguous(image, np.float32), step)[0][..., 0].ravel() / SIDE

        cosines, repeats = kernel.cosines(contiguous(data, data.dtype), step)
        grid, cosines = repeats.shape, cosines.reshape(-1, SIDE**2)
        repeated = repeats.ravel() / (SIDE * (SIDE - 1))
        seen, valid_share, use = (
            np.ones(len(cosines), bool),
            np.ones(len(cosines), np.float32),
            None,
        )
        if valid is not None:
            valid_share = np.rint(means(valid) * SIDE**2) / SIDE**2
            seen = valid_share >= max(1 / SIDE, np.quantile(valid_share, fullest))
            if (holed := seen & (valid_share < 1)).any():
                values, use = (
                    sliding_window_view(x, (SIDE, SIDE))[::step, ::step][holed.reshape(grid)]
                    for x in (data, valid)
                )
                repeated[holed] = _repeated_share(values, use)
                cosines[holed] = _filled_cosines(values, use)
        gain = np.ones(len(cosines), np.float32)
        if clipped is not None:
            share = means(clipped)
            gain /= np.sqrt(variance_left(share))
            seen &= share < tuning.MOST_CLIPPED
        # A drawing, or a few bright pixels on a level background, can have a white spectrum too.
        alive = seen & (repeated <= tuning.MOST_REPEATS)
        if 2 * np.count_nonzero(seen & ~alive & (repeated < 1)) > np.count_nonzero(alive):
            alive[:] = False
        response = None
        if use is not None and (holed & alive).any():
            response = _fill_response(use[alive[holed]], int(np.count_nonzero(alive & ~holed)))
        return cls(
            step=step,
            grid=grid,
            cosines=cosines,
            gain=gain,
            shade=cosines[:, 0] / SIDE if shade is None else means(shade),
            valid_share=valid_share,
            seen=seen,
            alive=alive.nonzero()[0].astype(np.int64, copy=False),
            fill_response=response,
            is_chroma=is_chroma,
        )

    @property
    def mostly_blank(self) -> bool:
        return bool(2 * len(self.alive) < np.count_nonzero(self.seen))

    def without(self, curve: ShadeCurve | None) -> "Blocks":
        """With the noise made the same in every shade."""
        return self if curve is None else self.evened(np.interp(self.shade, *curve))

    def evened(self, factors: Array) -> "Blocks":
        """With each block's power divided by its factor."""
        factors = np.maximum(factors, tuning.LEAST_FACTOR)
        return self._replace(gain=self.gain / np.sqrt(factors, dtype=np.float32))

    def at(self, cells: Array) -> Array:
        """Of values for each 4×4 cell, those at the blocks' centres."""
        rows, columns = ((np.arange(n) * self.step + SIDE // 2) // CELL for n in self.grid)
        return cells[np.ix_(rows, columns)].ravel()


def _sampling_step(pixels: int) -> int:
    # Blocks that overlap much tell little more, so only small images use them. An odd step meets
    # a JPEG's blocks and a camera's colour filters in every phase.
    side = math.sqrt(pixels)
    step = math.ceil(max(side / math.sqrt(tuning.NOISE_BLOCKS), min(5, side / 16)))
    return step + (step > 2 and step % 2 == 0)


def _repeated_share(pixels: Array, use: Array) -> Array:
    """In each block (blocks, 8, 8), the share of the valid pixels that equal the last valid one."""
    block = np.nonzero(use)[0]
    values = pixels[use]
    repeats = (values[1:] == values[:-1]) & (block[1:] == block[:-1])
    return np.bincount(block[1:], repeats, len(use)) / (np.bincount(block) - 1)


def _fill_response(use: Array, whole: int) -> Array:
    """Each band's power in unit white noise: over these (blocks, 8, 8), and some `whole` ones."""
    # Few blocks are repeated, so that the response is known better than their own power.
    tiled = np.tile(use, (math.ceil(_RESPONSE_BLOCKS / (len(use) + whole)), 1, 1))
    white = np.random.default_rng(0).standard_normal(tiled.shape, np.float32)
    response = np.mean(_filled_cosines(white, tiled) ** 2, axis=0)
    return (response * len(use) + whole) / (len(use) + whole) + _LEAST_RESPONSE


def _filled_cosines(pixels: Array, use: Array) -> Array:
    """(blocks, 64), from (blocks, 8, 8)."""
    filled = fill(contiguous(pixels, pixels.dtype), contiguous(use, bool))
    return kernel.cosines(filled.reshape(-1, SIDE), SIDE)[0][:, 0]
