"""What is known of the noise in an image, and how it varies from place to place."""

import dataclasses
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from natim._kernels.restoration import CELL
from natim._restoration import tuning
from natim._restoration.clipping import variance_left
from natim._util.arrays import Array, contiguous


class ShadeCurve(NamedTuple):
    """Factors on the noise's variance at some intensities, to interpolate between."""

    shade: Array
    factor: Array


@dataclass(frozen=True, eq=False)
class Noise:
    deviation: float  # of a pixel, before any clipping
    bands: Array | None = None  # (8, 8) variances over their mean; None for white noise
    curve: ShadeCurve | None = None
    places: Array | None = None  # a further factor on the variance in each 4×4 cell
    upper: Array | None = None  # (8, 8) deviations that the noise is unlikely to exceed

    def at_least(self, deviation: float) -> "Noise":
        """Raised in each band to the level of white noise of this deviation."""
        if self.bands is None:
            return dataclasses.replace(self, deviation=max(self.deviation, deviation))
        bands = np.maximum(self.deviation**2 * self.bands, deviation**2)
        variance = bands.mean()
        return dataclasses.replace(self, deviation=math.sqrt(variance), bands=bands / variance)

    def variance_map(
        self, data: Array, shade: Array | None, clipped: Array | None, size: tuple[int, ...]
    ) -> Array | None:
        """The factor on the variance in each 4×4 cell; None if that is 1 everywhere.

        The arguments are `measure`'s. The map is padded to cover `size` pixels.
        """
        factors = [] if self.places is None else [self.places]
        if self.curve is not None:
            factors.append(np.interp(cell_means(data if shade is None else shade), *self.curve))
        if clipped is not None:
            factors.append(variance_left(cell_means(clipped)))
        if not factors:
            return None
        cells = np.maximum(math.prod(factors), tuning.LEAST_FACTOR)
        padding = [(0, math.ceil(n / CELL) - has) for n, has in zip(size, cells.shape, strict=True)]
        return contiguous(np.pad(cells, padding, "edge"), data.dtype)


def cell_means(image: Array) -> Array:
    """The mean of `image` over about 8×8 pixels round each of its 4×4 cells."""
    if image.shape[0] % CELL or image.shape[1] % CELL:
        image = np.pad(image, [(0, -side % CELL) for side in image.shape], "symmetric")
    rows = image.reshape(-1, CELL, image.shape[1]).sum(axis=1, dtype=np.float32)
    cells = np.sum([rows[:, i::CELL] for i in range(CELL)], axis=0) / CELL**2
    for axis in 0, 1:
        cells = scipy.ndimage.correlate1d(cells, [0.25, 0.5, 0.25], axis)
    return cells
