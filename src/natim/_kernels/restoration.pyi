from typing import Any

import numpy as np

from natim._util.arrays import Array

CELL: int  # the side of a cell of a variance map
RIM: int  # pixels round the images of a `Refiner`
BAND: int  # its runs of rows start at multiples of this
OUTPUTS: int  # its last layer is padded to this many

def lanes(itemsize: int) -> int:
    """How many tiles `shrink` does at once."""

def shrink(
    noisy: Array,
    variance: Array,
    out: Array,
    corners: Array,
    tile_shape: tuple[int, int],
    *,
    grid: tuple[int, int],
    pilot: Array | None,
    variance_map: Array | None,
) -> None:
    """Write the tiles of `out` that start at `corners` (tiles, 2). See shrink.h."""

class Refiner:
    """The learned pass over one image. See refine.h."""

    shape: tuple[int, int]  # in whole cells, without the rim
    dtype: np.dtype[Any]
    def __init__(self, noisy: Array, draft: Array, deviation: Array) -> None: ...
    def rows(self, weights: Array, biases: Array, out: Array, first: int, last: int) -> None:
        """Write these rows of the corrected draft to `out`."""
    def features(self) -> Array:
        """The network's input, (H / 2, W / 2, 16)."""

class Frequencies:
    """Of a spectrum's rows and columns, squared, in radians per pixel. See blurred_cells.h."""

    y2: Array
    x2: Array
    multiplicity: Array  # how many real coefficients each column's entries stand for
    nbytes: int
    def __init__(self, y2: Array, x2: Array, multiplicity: Array) -> None: ...
    def cells(self, transfer_power: Array | None) -> Cells:
        """Group the coefficients that have nearly the same variance under any power law."""
    def law(self, m: float, log_c: float, ceiling: float) -> Array:
        """Each coefficient's variance exp(2 log_c) k^-2m, or `ceiling` if that is less."""

class Cells:
    number: Array  # each coefficient's cell, from 1; the mean's is 0
    count: Array  # of real coefficients in each cell
    log_k: Array
    transfer_power: Array
    nbytes: int
    def power(self, spectra: Array, variance: Array | None = None) -> Array:
        """Each cell's sum of squared coefficients, each divided by its `variance`."""
