"""Images of a few flat levels, which no noise has touched however speckled they are."""

import numpy as np

from natim._restoration import tuning
from natim._util.arrays import Array

_GLANCE = 64  # pixels, which are enough to dismiss most images


def is_drawing(channel: Array, valid: Array | None) -> bool:
    """Whether the valid values of `channel` (H, W) lie on a few levels, and not as noise would.

    Counts of a few photons, and noise that is rounded to a few steps, have few levels too. Those
    are evenly spaced, and the highest is rare.
    """
    values = channel.ravel() if valid is None else channel[valid]
    if len(set(values[:: 1 + len(values) // _GLANCE].tolist())) > tuning.DRAWING_LEVELS:
        return False
    levels, counts = np.unique(values, return_counts=True)
    if not 2 < len(levels) <= tuning.DRAWING_LEVELS:
        return len(levels) <= 2
    gaps = np.diff(levels.astype(float))
    steps = gaps / gaps.min()
    is_even = abs(steps - np.rint(steps)).max() < 0.05 and steps.sum() < 2 * len(levels)
    return not (is_even and 2 * counts[-1] < counts[:-1].max())
