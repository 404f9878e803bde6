"""Noise that varies with brightness, as photon noise and that of a gamma-encoded photograph do."""

import numpy as np

from natim._restoration import tuning
from natim._restoration.noise.blocks import Blocks
from natim._restoration.noise.floor import UNSHADED
from natim._restoration.noise.model import ShadeCurve
from natim._restoration.noise.network import variances


def shade_curve(blocks: Blocks) -> ShadeCurve | None:
    """How the noise varies with intensity, if it clearly does. The factors' mean is 1."""
    shades = min(tuning.SHADES, len(blocks.alive) // tuning.LEAST_BLOCKS)
    if shades < 3:
        return None
    shade = blocks.shade[blocks.alive]
    groups = blocks.alive[np.argsort(shade)[: len(shade) // shades * shades]].reshape(shades, -1)
    found = variances(blocks, groups)
    level, upper = (x[:, UNSHADED].mean(axis=1) for x in (found.cautious, found.upper))
    sure = level > tuning.SURE * upper
    if np.count_nonzero(sure) < 2:
        return None
    centres = blocks.shade[groups].mean(axis=1, dtype=float)
    # A doubtful shade follows its neighbours as far as its own bounds allow.
    level = np.clip(np.interp(centres, centres[sure], level[sure]), level, upper)
    if level[sure].max() < tuning.SHADE_RATIO * upper.min():
        return None
    slope, offset = np.polyfit(centres, level, 1, w=1 / level) if np.ptp(centres) else (0, 0)
    misfit = abs((offset + slope * centres) / level - 1)[sure].max()
    if slope > 0 and misfit < tuning.PHOTON_MISFIT and 2 * found.is_white.sum() >= shades:
        # Photon noise goes on rising along its line, up to highlights too rare to be measured.
        centres = np.array([max((level.min() / 8 - offset) / slope, -1), 1])
        level = offset + slope * centres
    return ShadeCurve(centres, level / np.interp(shade, centres, level).mean())
