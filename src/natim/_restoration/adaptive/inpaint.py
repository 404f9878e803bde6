"""Continue edges and textures into holes, by shrinkage at falling thresholds."""

import math
from collections.abc import Sequence

import numpy as np

from natim._kernels.holes import ROUND, Holes
from natim._restoration import tuning
from natim._restoration.bands import SIDE
from natim._restoration.gaussian.fit import Fitted
from natim._restoration.gaussian.law import NoisyLaw
from natim._util.arrays import Array
from natim._util.cache import cached

# A level is at least this share of the span, so that squares in units of it fit float32.
_LEAST_LEVEL = 1e-9
# A thread is started for each round, and needs this many missing pixels to repay that.
_HOLES_PER_THREAD = 2**14


def level_of(law: NoisyLaw) -> float:
    """The law's deviation at k = 2, in the middle of a block's bands: the thresholds' unit."""
    return max(math.exp(law.log_c) * 2.0**-law.m, _LEAST_LEVEL)


@cached
def _rounds(count: int) -> Array:
    rounds, turn = np.empty(count, ROUND), np.arange(count)
    # Each round has another grid, far from the last.
    rounds["row"] = (3 * turn + turn // 8) % SIDE
    rounds["column"] = (5 * turn + turn // 2 + turn // 16) % SIDE
    rounds["threshold"] = np.geomspace(*tuning.FILL_THRESHOLDS, count) ** 2
    rounds["step"] = np.linspace(*tuning.FILL_STEPS, count)
    return rounds


def shrink_holes(
    channels: Array, holes: Holes, levels: Sequence[float], *, noise: float = 0, threads: int
) -> None:
    """Improve a smooth fill of (C, H, W) in place. `noise` is a deviation, in units of `levels`."""
    rounds = _rounds(tuning.FILL_ROUNDS).copy()
    rounds["threshold"] += (tuning.FILL_NOISE * noise) ** 2 * (1 - holes.count / holes.valid.size)
    threads = max(1, min(threads, holes.count // _HOLES_PER_THREAD))
    holes.shrink(channels, np.array(levels), rounds, tuning.FILL_POOLING, threads)


def continue_into_holes(fitted: Fitted) -> Array:
    """The data over the fit's whole domain, with its smooth fill of the holes improved."""
    assert fitted.missing is not None
    whole, level = fitted.domain.inverse(fitted.spectrum.copy()), level_of(fitted.law)
    holes, noise = Holes(~fitted.missing), fitted.law.noise / level
    shrink_holes(whole[None], holes, [level], noise=noise, threads=fitted.domain.threads)
    return whole
