"""The learned step from the statistics of an image's blocks to the variance of its noise.

Noise is a Gaussian floor that many blocks share. A scene has heavy tails, and goes on falling in
ever quieter blocks. Neither sign is sure, so a small network weighs them and says how sure it is.
"""

import math
from typing import NamedTuple

import numpy as np

from natim._restoration import tuning
from natim._restoration.bands import SIDE
from natim._restoration.noise.blocks import Blocks
from natim._restoration.noise.floor import UNSHADED, Features, features
from natim._restoration.noise.layers import Layer, stored_layer
from natim._util.arrays import Array

CODE = 6  # numbers that the whole image passes to each band


def forward(given: Features, layer: Layer) -> tuple[Array, Array]:
    """Two layers sum up the image, and two more, which the bands share, judge each band.

    Returns the log odds of white noise and its log variance, (groups, 2), and the logs of each
    band's cautious, median and upper variances, (groups, 64, 3). Variances are over `given.unit`.
    """
    count = len(given.whole)
    summary = layer("whole 2", layer("whole 1", given.whole, True), True)
    codes = layer("codes", summary, False).reshape(count, SIDE**2, CODE)
    inputs = np.concatenate([codes, given.bands], axis=2).reshape(count * SIDE**2, -1)
    shares = layer("shares", layer("band 2", layer("band 1", inputs, True), True), False)
    bands = shares[:, :3].reshape(count, SIDE**2, 3) + given.floor[..., None]
    return layer("white", summary, False)[:, :2], bands


class Variances(NamedTuple):
    """The noise's variance in each band, (groups, 64), for each group of blocks."""

    cautious: Array  # the best to denoise with: what may well be scene is left out
    median: Array
    upper: Array  # the noise has more than this one time in twenty
    is_white: Array  # (groups,); if so, `cautious` is the same in every band

    @property
    def sureness(self) -> float:
        """The cautious variance over the upper one, in the bands that show noise best."""
        return float(self.cautious[:, UNSHADED].sum() / self.upper[:, UNSHADED].sum())

    @property
    def is_negligible(self) -> bool:
        """Whether the noise is as good as none."""
        return self.sureness < tuning.NEGLIGIBLE


def variances(blocks: Blocks, groups: Array) -> Variances:
    """For each row of `groups`, which holds indices of blocks."""
    given = features(blocks, groups)
    white, bands = forward(given, stored_layer)
    is_white = white[:, 0] > 0
    bands[is_white, :, 0] = white[is_white, 1:]
    # On images unlike any in training, the network is not to run far past the data.
    most = given.floor.max(axis=1)[:, None, None] + math.log(tuning.MOST_OVER_FLOOR)
    bands = np.exp(np.minimum(bands, most), dtype=float) * given.unit[:, None, None]
    cautious = bands[..., 0]
    median = np.maximum(bands[..., 1], cautious)
    return Variances(cautious, median, np.maximum(bands[..., 2], median), is_white)
