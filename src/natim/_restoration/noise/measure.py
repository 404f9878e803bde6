"""Measure the noise in an image whose detail comes and goes."""

import math
from typing import NamedTuple

import numpy as np

from natim._restoration import tuning
from natim._restoration.bands import SIDE
from natim._restoration.noise.blocks import Blocks, Pixels
from natim._restoration.noise.model import Noise, ShadeCurve
from natim._restoration.noise.network import Variances, variances
from natim._restoration.noise.places import may_vary, place_factors
from natim._restoration.noise.shades import shade_curve
from natim._util.arrays import Array


class Reading(NamedTuple):
    """The noise in a sample of an image's blocks, once these factors are taken out."""

    found: Variances  # of one group: all the blocks
    curve: ShadeCurve | None = None
    places: Array | None = None

    @classmethod
    def of(
        cls, sample: Blocks, curve: ShadeCurve | None = None, places: Array | None = None
    ) -> "Reading":
        evened = sample.without(curve)
        evened = evened if places is None else evened.evened(sample.at(places))
        return cls(variances(evened, sample.alive[None]), curve, places)

    def may_vary(self, sample: Blocks) -> bool:
        return may_vary(sample.without(self.curve), self.found)


def measure(pixels: Pixels, *, generous: bool = False, by_place: bool = False) -> Noise | None:
    """The noise in an image, or None if too few of its blocks are of use.

    What may be noise or texture is left out, unless the estimate is to be `generous`. Noise that
    varies from place to place is followed if `by_place` is set, and else has its median level.
    """
    sample = Blocks.of(pixels)
    if len(sample.alive) < tuning.FEWEST_BLOCKS:
        return Noise(0.0) if sample.mostly_blank else None
    reading = Reading.of(sample)
    if reading.found.sureness < tuning.SURE or reading.may_vary(sample):
        reading = _uneven(pixels, sample, reading, by_place)
    found, curve, places = reading
    cautious, median, upper = (x[0].reshape(SIDE, SIDE) for x in found[:3])
    if found.is_negligible and not generous:
        return Noise(0.0, upper=np.sqrt(upper))
    bands = median if generous and not found.is_white[0] else cautious
    bands = np.maximum(bands, tuning.LEAST_BAND * bands.mean())
    variance = float(bands.mean())
    shape = None if found.is_white[0] else bands / variance
    return Noise(math.sqrt(variance), shape, curve, places, upper=np.sqrt(upper))


def _uneven(pixels: Pixels, sample: Blocks, even: Reading, by_place: bool) -> Reading:
    """The reading that follows the noise by shade, by place, or by both."""
    curve = shade_curve(sample)
    shaded = even if curve is None else Reading.of(sample, curve)
    if not by_place or shaded.found.is_negligible or not shaded.may_vary(sample):
        return shaded
    blocks, readings = everywhere(pixels, sample), []
    # A loud or quiet place can fill a shade, and pass for a dependence on brightness.
    for start in [shaded] if curve is None or even.found.is_negligible else [shaded, even]:
        places = place_factors(blocks.without(start.curve), start.found, pixels.data.shape)
        if places is None:
            readings.append(start)
            break
        mapped = Reading.of(sample, start.curve, places)
        is_surer = mapped.found.sureness > start.found.sureness
        readings.append(mapped if is_surer else start._replace(places=places))
    return max(readings, key=lambda reading: reading.found.sureness)


def everywhere(pixels: Pixels, sample: Blocks) -> Blocks:
    """Blocks that leave no gaps between them, even among holes."""
    if sample.step <= tuning.PLACE_STEP and pixels.valid is None:
        return sample
    return Blocks.of(pixels, step=min(sample.step, tuning.PLACE_STEP), fullest=0)
