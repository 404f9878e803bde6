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

    def may_vary_with_shade(self, sample: Blocks) -> bool:
        return self.found.sureness < tuning.SURE or may_vary(sample, self.found, tuning.EVEN_SHADE)

    def may_vary_with_place(self, sample: Blocks) -> bool:
        if self.found.is_negligible:
            return False
        # Doubt about the level of a curve is a sign that it is not the whole story.
        is_doubtful = self.curve is not None and self.found.sureness < tuning.SURE
        return is_doubtful or may_vary(sample.without(self.curve), self.found, tuning.EVEN_PLACE)


def measure(pixels: Pixels, *, generous: bool = False, by_place: bool = False) -> Noise | None:
    """The noise in an image, or None if too few of its blocks are of use.

    What may be noise or texture is left out, unless the estimate is to be `generous`. Noise that
    varies from place to place is followed if `by_place` is set, and else has its median level.
    """
    sample = Blocks.of(pixels)
    if len(sample.alive) < tuning.FEWEST_BLOCKS:
        return Noise(0.0) if sample.mostly_blank else None
    reading = Reading.of(sample)
    if reading.may_vary_with_shade(sample):
        reading = _uneven(pixels, sample, reading, by_place)
    found, curve, places = reading
    cautious, median, upper = (x[0].reshape(SIDE, SIDE) for x in found[:3])
    if found.is_negligible and not generous:
        return Noise(0.0, upper=np.sqrt(upper))
    # Chroma that is surely noisy in some shades has little else in the others.
    generous |= pixels.is_chroma and curve is not None
    bands = median if generous and not found.is_white[0] else cautious
    bands = np.maximum(bands, tuning.LEAST_BAND * bands.mean())
    variance = float(bands.mean())
    shape = None if found.is_white[0] else bands / variance
    return Noise(math.sqrt(variance), shape, curve, places, upper=np.sqrt(upper))


def _uneven(pixels: Pixels, sample: Blocks, even: Reading, by_place: bool) -> Reading:
    """The reading that follows the noise by shade, by place or by both: the surest of several."""
    curve = shade_curve(sample)
    shaded = even if curve is None else Reading.of(sample, curve)
    if not by_place or not shaded.may_vary_with_place(sample):
        return shaded
    blocks, readings = everywhere(pixels, sample), []
    # A loud or quiet place can fill a shade, and pass for a dependence on brightness.
    for start in [shaded] if curve is None or even.found.is_negligible else [shaded, even]:
        places = place_factors(blocks.without(start.curve), start.found, pixels.data.shape)
        if places is None:
            readings.append(start)
            break
        readings.append(start._replace(places=places))
        # Evened out, texture looks more like noise. Only a strong map can be the cause of doubt.
        if places.max() > tuning.STRONG_PLACES * places.min():
            readings.append(Reading.of(sample, start.curve, places))
        # Texture roughens the map, so a quiet zone in otherwise even noise is tried by itself.
        is_quiet = places < 1 / tuning.EVEN_PLACE
        rest = sample.alive[~sample.at(is_quiet)[sample.alive]]
        if tuning.LEAST_BLOCKS <= len(rest) < (1 - tuning.LEAST_PLACE) * len(sample.alive):
            found = Reading.of(sample._replace(alive=rest), start.curve).found
            if found.is_white[0]:  # without its quietest parts, a texture passes for other noise
                readings.append(Reading(found, start.curve, np.where(is_quiet, places, 1)))
    return max(readings, key=lambda reading: reading.found.sureness)


def everywhere(pixels: Pixels, sample: Blocks) -> Blocks:
    """Blocks that leave no gaps between them, even among holes."""
    if sample.step <= tuning.PLACE_STEP and pixels.valid is None:
        return sample
    return Blocks.of(pixels, step=min(sample.step, tuning.PLACE_STEP), fullest=0)
