"""The power law's fill of narrow holes, by relaxation under a short stencil of its precision.

With L the five-point Laplacian, the precision k^2m is close to L^m. Between whole powers it is
taken as L^j ((1 − f) λ + f L), for m = j + f: a spline in tension.
"""

import functools
import math

import numpy as np

from natim._kernels.holes import TAP, Holes
from natim._restoration import tuning
from natim._util.arrays import Array


@functools.cache
def _powers(j: int) -> tuple[Array, Array]:
    """Taps for half of the stencil of L^(j + 1), and their weights (2, taps) in L^j and in that."""
    stencils = [np.pad([[1.0]], j + 1)]
    for _ in range(j + 1):
        last = stencils[-1]
        stencils.append(4 * last - sum(np.roll(last, s, axis) for s in (1, -1) for axis in (0, 1)))
    dy, dx = np.nonzero(stencils[-1])
    # Those before the centre in reading order; the nearest, just updated by a sweep, comes last.
    dy, dx = dy[: len(dy) // 2], dx[: len(dx) // 2]
    taps = np.zeros(len(dy), TAP)
    taps["dy"], taps["dx"] = dy - j - 1, dx - j - 1
    return taps, np.array(stencils[-2:])[:, dy, dx]


def relax(image: Array, holes: Holes, m: float, depth: float) -> bool:
    """Move the missing pixels of `image` (H, W) towards their most probable values, in place.

    `depth` is what `holes.interpolate` gave. Returns False, with nothing done, if that would take
    too many sweeps.
    """
    m = max(m, 1)  # a flatter law would pull them towards the mean, which a stencil does not know
    sweeps = math.ceil(tuning.SWEEPS * (tuning.SWEEPS_PER_DEPTH * depth) ** m)
    if sweeps > tuning.MOST_SWEEPS:
        return False
    j = max(1, math.ceil(m) - 1)
    taps, (lower, higher) = _powers(j)
    weights = (j + 1 - m) * tuning.STENCIL_TENSION * lower + (m - j) * higher
    taps = taps.copy()
    taps["weight"] = weights * (tuning.STENCIL_OVERSHOOT / 2 / weights.sum())
    holes.relax(image, taps, sweeps)
    return True
