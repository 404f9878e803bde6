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


class Survey(NamedTuple):
    """What a sample of an image's blocks shows."""

    found: Variances  # of one group: all of them
    curve: ShadeCurve | None
    may_vary_with_place: bool

    @classmethod
    def of(cls, sample: Blocks) -> "Survey":
        found, curve = variances(sample, sample.alive[None]), None
        is_uneven = may_vary(sample, found)
        if is_uneven and (curve := shade_curve(sample)) is not None:
            sample = sample.without(curve)
            found = variances(sample, sample.alive[None])
            is_uneven = may_vary(sample, found)
        return cls(found, curve, is_uneven and not found.is_negligible)


def measure(pixels: Pixels, *, generous: bool = False, by_place: bool = False) -> Noise | None:
    """The noise in an image, or None if too few of its blocks are of use.

    What may be noise or texture is left out, unless the estimate is to be `generous`. Noise that
    varies from place to place is followed if `by_place` is set, and else has its median level.
    """
    sample = Blocks.of(pixels)
    if len(sample.alive) < tuning.FEWEST_BLOCKS:
        return Noise(0.0) if sample.mostly_blank else None
    found, curve, may_vary_with_place = Survey.of(sample)
    places = None
    if by_place and may_vary_with_place:
        places = place_factors(everywhere(pixels, sample).without(curve), found, pixels.data.shape)
    if places is not None:
        found = variances(sample.without(curve).evened(sample.at(places)), sample.alive[None])
    cautious, median, upper = (x[0].reshape(SIDE, SIDE) for x in found[:3])
    if found.is_negligible and not generous:
        return Noise(0.0, upper=np.sqrt(upper))
    bands = median if generous and not found.is_white[0] else cautious
    bands = np.maximum(bands, tuning.LEAST_BAND * bands.mean())
    variance = float(bands.mean())
    shape = None if found.is_white[0] else bands / variance
    return Noise(math.sqrt(variance), shape, curve, places, upper=np.sqrt(upper))


def everywhere(pixels: Pixels, sample: Blocks) -> Blocks:
    """Blocks that leave no gaps between them, even among holes."""
    if sample.step <= tuning.PLACE_STEP and pixels.valid is None:
        return sample
    return Blocks.of(pixels, step=min(sample.step, tuning.PLACE_STEP), fullest=0)
