"""The filters for one shape, and the way from a spectrum to a band's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from natim import _fft, _options, _parallel
from natim._arrays import Array
from natim._cache import cached
from natim._kernels import spline

R = TypeVar("R")

STRIP_PIXELS = 2**15  # rows are transformed and used while they are still in the cache


def check_levels(levels: int | None, shape: tuple[int, ...]) -> int:
    deepest = min(shape).bit_length() - 1
    return deepest - 1 if levels is None else _options.whole("levels", levels, 1, deepest)


@dataclass(frozen=True, eq=False)
class Bank:
    """Bands count from 0, the finest, to `levels`, the residual. See csrc/spline.h."""

    height: int
    width: int
    levels: int
    gains: Array

    def energies(self, spectra: Array) -> Array:
        """The mean square of each band's pixels, of shape (count, levels + 1)."""
        out = np.empty((len(spectra), self.levels + 1))
        spline.energies(self, spectra, out)
        return out / float(self.height * self.width) ** 2

    def grid(self, band: int, order: int) -> tuple[int, int]:
        """The smallest quick grid that has the same mean of the band's `order`-th power."""
        if band < 2:  # these alias at the image's own size, and must do so alike
            return self.height, self.width
        rows, columns = (
            _fft.fast_length(order * (spline.reach(side, band) - 1) + 1)
            for side in (self.height, self.width)
        )
        return rows, columns

    def synthesise(
        self,
        spectra: Array,
        band: int,
        grid: tuple[int, int],
        room: Array,
        use: Callable[[slice, Array], R],
        threads: int,
    ) -> list[R]:
        """Call `use(rows, pixels)` on each strip of a band, sampled on `grid`.

        Values come out multiplied by the image's size over the grid's. `room` is scratch memory
        like `spectra`.
        """
        shape = (len(spectra), grid[0], grid[1] // 2 + 1)
        size = shape[0] * shape[1] * shape[2]
        fits = size <= room.size
        mixed = room.reshape(-1)[:size].reshape(shape) if fits else np.empty(shape, room.dtype)
        spline.filter(self, band, spectra, mixed)
        self.down_columns("ifft", band, mixed, threads)

        def strip(rows: slice) -> R:
            return use(rows, _fft.along("irfft", mixed[:, rows], grid[1], -1))

        return _parallel.run(strip, strips(grid), threads)

    def down_columns(self, transform: str, band: int, mixed: Array, threads: int) -> None:
        """Transform in place the columns that the band reaches, which halve with each octave."""
        reached = mixed[..., : spline.reach(self.width, band)]
        result = _fft.along(transform, reached, None, -2, threads)
        if not np.may_share_memory(result, mixed):
            reached[...] = result


def strips(grid: tuple[int, ...]) -> list[slice]:
    # scipy.fft fills its vectors with several rows at a time.
    return _parallel.blocks(grid[0], grid[1], STRIP_PIXELS, group=8)


@cached
def make_bank(shape: tuple[int, ...], levels: int, dtype: np.dtype[np.floating]) -> Bank:
    height, width = shape
    bank = Bank(height, width, levels, np.empty(spline.size(height, width, levels), dtype))
    spline.prepare(bank)
    return bank
