"""What a reader is asked, and what it returns."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from natim._arrays import Array
from natim._colour import Gamma

MAX_FILE_PIXELS = 2**29


@dataclass(frozen=True, eq=False)
class Picture:
    """A file's pixels, and what the file says of them."""

    values: Array  # (..., H, W) or (..., H, W, 3)
    kind: str  # the suffix under which a processed copy is best stored
    gamma: Gamma = None  # how the values encode light; None for linear and scientific data
    depth: int | None = None  # the stored value of white, if not the largest of the dtype
    header: Any = None  # a FITS header

    @property
    def white(self) -> int:
        if self.depth is not None:
            return self.depth
        return np.iinfo(self.values.dtype).max if self.values.dtype.kind == "u" else 1


@dataclass(frozen=True)
class Request:
    hdu: int | str | None = None
    max_pixels: int = MAX_FILE_PIXELS

    def admit(self, shape: Sequence[int]) -> None:
        """Check the shape in a header, before any pixel is decoded."""
        if math.prod(shape) > self.max_pixels:
            raise ValueError(
                f"the header claims {' × '.join(map(str, shape))} pixels, over the limit of "
                f"{self.max_pixels:,}: raise max_pixels (--max-pixels) if that is right"
            )


def without_alpha(samples: Array) -> Array:
    """Grey or RGB from (..., channels) samples that may end in alpha."""
    return samples[..., 0] if samples.shape[-1] < 3 else samples[..., :3]


def from_palette(indices: Array, palette: Array) -> Array:
    """Look up an (entries, 3) palette; one of greys gives a grey image."""
    return (palette[:, 0] if (palette == palette[:, :1]).all() else palette).take(indices, axis=0)


def upright(values: Array, orientation: Any, colour: bool) -> Array:
    """Undo an EXIF or TIFF orientation. Other values than 2 to 8 leave the image alone."""
    rows, columns = (-3, -2) if colour else (-2, -1)
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(rows, columns)
    if orientation in (2, 3, 6, 7):
        values = np.flip(values, columns)
    if orientation in (3, 4, 7, 8):
        values = np.flip(values, rows)
    return values
