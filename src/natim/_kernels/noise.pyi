from collections.abc import Sequence

from natim._util.arrays import Array

GROUP: int  # a layer's outputs come in multiples of this

def cosines(image: Array, step: int) -> tuple[Array, Array]:
    """The blocks' coefficients (rows, columns, 64), and their repeated pixels. See noise.h."""

def strata(cosines: Array, gain: Array, groups: Array, shares: Sequence[float]) -> Array:
    """(groups, 2, strata, 64) mean squares and magnitudes, for each row of indices in `groups`.

    `shares` are the quantiles of loudness at which the strata meet.
    """

def band_sums(cosines: Array, weights: Array) -> Array:
    """(sums, blocks): each block's squared cosines (..., 64), summed with `weights` (sums, 64)."""

def steps(image: Array, valid: Array | None) -> Array:
    """(2, 3): down and across, the valid steps' number and their central sums of powers 2 and 4."""

def layer(inputs: Array, weights: Array, rectify: bool) -> Array:
    """`weights[0] + inputs @ weights[1:]`, without the threads that a BLAS would start."""
