"""A power law under blur and white noise, and its best fit to a spectrum."""

import math
from dataclasses import dataclass

import numpy as np

from natim import _powerlaw
from natim._arrays import Array

# A flatter law could not be told from the noise.
M_RANGE = 0.3, 5.0
_LOG_C_RANGE = -40.0, 10.0
_TYPICAL_M = 1.3


@dataclass(frozen=True)
class Law:
    """Coefficients have the deviation exp(log_c)·k^−m; `noise` is the deviation of the noise."""

    m: float
    log_c: float
    noise: float


def best_law(
    power: Array, count: Array, log_k: Array, passed: Array, noise_range: tuple[float, float]
) -> Law:
    """Fit cells that hold `count` coefficients each, whose squares sum to `power`."""
    count, power = count.copy(), power.copy()
    count[0] = power[0] = 0
    # Even a constant image is known only to within its rounding.
    power += count * (1e-3 * noise_range[0]) ** 2
    nodes = _powerlaw.Nodes(count, log_k, 1 / passed)
    bounds = np.array([M_RANGE, _LOG_C_RANGE, np.log(noise_range)])
    theta, _ = _powerlaw.refine(power / passed, nodes, _start(power, count, log_k, passed), bounds)
    return Law(float(theta[0]), float(theta[1]), math.exp(theta[2]))


def _start(power: Array, count: Array, log_k: Array, passed: Array) -> Array:
    """The level from the cells where a typical image is strongest, the noise from the weakest."""
    shape = passed * np.exp(-2 * _TYPICAL_M * log_k)
    order = np.argsort(shape)
    share = np.cumsum(count[order]) / count.sum()
    weak = order[: np.searchsorted(share, 0.2) + 1]
    strong = order[np.searchsorted(share, 0.97) :]
    level = (power[strong] / shape[strong]).sum() / count[strong].sum()
    floor = power[weak].sum() / count[weak].sum()
    return np.array([_TYPICAL_M, math.log(level) / 2, math.log(floor / 2) / 2])
